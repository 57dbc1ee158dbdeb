"""usage: hta_path.py TRACE

Load one Kineto trace with Holistic Trace Analysis, and find the critical path of one step.
"""

import sys

from hta.trace_analysis import TraceAnalysis

(trace,) = sys.argv[1:]
analysis = TraceAnalysis(trace_files={0: trace}, trace_dir=".")
graph, has_path = analysis.critical_path_analysis(rank=0, annotation="ProfilerStep", instance_id=0)
print(len(graph.critical_path_nodes))
sys.exit(not has_path)

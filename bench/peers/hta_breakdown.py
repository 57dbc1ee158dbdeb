"""usage: hta_breakdown.py TRACE

Load one Kineto trace with Holistic Trace Analysis, and print its temporal breakdown.
"""

import sys

from hta.trace_analysis import TraceAnalysis

(trace,) = sys.argv[1:]
analysis = TraceAnalysis(trace_files={0: trace}, trace_dir=".")
print(analysis.get_temporal_breakdown(visualize=False).to_json(orient="records"))

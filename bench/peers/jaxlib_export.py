"""usage: jaxlib_export.py XPLANE LOG_DIR

Write an XPlane as gzipped JSON with the exporter that jax.profiler uses, its event cap lifted.
"""

import os
import sys
from pathlib import Path

os.environ["TF_PROFILER_TRACE_VIEWER_MAX_EVENTS"] = str(2**31 - 1)

from jaxlib import _profiler

source, log_dir = sys.argv[1:]
session = _profiler.ProfilerSession()
session.stop()
session.export(Path(source).read_bytes(), log_dir)

"""Benchmarks for asv, one module per topic.

`comparison/` times other packages. It has no __init__.py, so asv does not collect it.
"""

import os

# The libraries read these variables on import, so they must be set before any benchmark module loads.
for _library in ("MKL", "NUMBA", "OMP", "OPENBLAS", "RAYON"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"

"""Plots of alignments, matches, matrix profiles, clusters and hidden states. This module requires matplotlib.

Plots of the cost matrix have x on the horizontal axis and y on the vertical axis, following Salvador and Chan (2007).
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("fastdtw.plot requires matplotlib; install it with `pip install matplotlib`") from error

from fastdtw.plot._clusters import plot_clusters
from fastdtw.plot._levels import plot_levels
from fastdtw.plot._matches import plot_matches
from fastdtw.plot._matrix_profile import plot_matrix_profile
from fastdtw.plot._path import plot_path
from fastdtw.plot._states import plot_states
from fastdtw.plot._warping import plot_warping

__all__ = [
    "plot_clusters",
    "plot_levels",
    "plot_matches",
    "plot_matrix_profile",
    "plot_path",
    "plot_states",
    "plot_warping",
]

"""Dynamic time warping and hidden Markov models, and a drop-in replacement for fastdtw 0.3.4."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastdtw._version import __version__ as __version__

# Importing the submodule now prevents a later `import fastdtw.fastdtw` from shadowing the function of that name.
from fastdtw.fastdtw import dtw, fastdtw

# Limited to the 0.3.4 interface: programs star-import this package together with `scipy.spatial.distance`.
__all__ = ["dtw", "fastdtw"]

# Maps each remaining public name to its module, which is imported on first access to keep `import fastdtw` fast.
_LAZY_ATTRIBUTES = {
    "Alignment": "_alignment",
    "CollectionAlignment": "_align_collection",
    "Discords": "_motifs",
    "MatrixProfile": "_motifs",
    "Motifs": "_motifs",
    "SeriesCollection": "_inputs.series_collection",
    "accumulated_costs": "_align",
    "align": "_align",
    "align_collection": "_align_collection",
    "align_costs": "_align",
    "barycenter": "_barycenter",
    "compute_matrix_profile": "_motifs",
    "distance_matrix": "_matrix",
    "dtw_distance": "_align",
    "find_discords": "_motifs",
    "find_motifs": "_motifs",
    "find_subsequences": "_subsequences",
    "nearest_neighbors": "_neighbors",
    "paired_distances": "_matrix",
    "show_config": "_config",
    "silhouette_samples": "_silhouette",
}
_LAZY_SUBMODULES = (
    "bounds",
    "estimators",
    "hmm",
    "metrics",
    "plot",
    "soft",
    "steps",
    "stochastic",
    "streaming",
    "torch",
    "windows",
)

if TYPE_CHECKING:
    from fastdtw._align import accumulated_costs as accumulated_costs
    from fastdtw._align import align as align
    from fastdtw._align import align_costs as align_costs
    from fastdtw._align import dtw_distance as dtw_distance
    from fastdtw._align_collection import CollectionAlignment as CollectionAlignment
    from fastdtw._align_collection import align_collection as align_collection
    from fastdtw._alignment import Alignment as Alignment
    from fastdtw._barycenter import barycenter as barycenter
    from fastdtw._config import show_config as show_config
    from fastdtw._inputs.series_collection import SeriesCollection as SeriesCollection
    from fastdtw._matrix import distance_matrix as distance_matrix
    from fastdtw._matrix import paired_distances as paired_distances
    from fastdtw._motifs import Discords as Discords
    from fastdtw._motifs import MatrixProfile as MatrixProfile
    from fastdtw._motifs import Motifs as Motifs
    from fastdtw._motifs import compute_matrix_profile as compute_matrix_profile
    from fastdtw._motifs import find_discords as find_discords
    from fastdtw._motifs import find_motifs as find_motifs
    from fastdtw._neighbors import nearest_neighbors as nearest_neighbors
    from fastdtw._silhouette import silhouette_samples as silhouette_samples
    from fastdtw._subsequences import find_subsequences as find_subsequences
else:

    def __getattr__(name: str) -> Any:
        if name in _LAZY_SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name not in _LAZY_ATTRIBUTES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_LAZY_ATTRIBUTES[name]}")
        globals()[name] = getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY_ATTRIBUTES})

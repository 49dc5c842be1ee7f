from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastdtw._kernels.pairs import CompiledSteps, PairBlock
from fastdtw._typing import FloatArray, IndexArray

def compute_distances(pairs: PairBlock, steps: CompiledSteps) -> float: ...
def compute_paths(pairs: PairBlock, steps: CompiledSteps) -> None: ...
def search_chunk(pair: PairBlock, steps: CompiledSteps, input_boundary: bytes | None) -> tuple[float, int, bytes]: ...
def compute_accumulated_costs(pairs: PairBlock, steps: CompiledSteps, out: FloatArray) -> None: ...
def compute_expected_alignment(pairs: PairBlock, steps: CompiledSteps, out: FloatArray) -> None: ...
def sum_gradients(
    pairs: PairBlock,
    steps: CompiledSteps,
    weights: FloatArray,
    x_rows: IndexArray,
    dx: FloatArray,
    y_rows: IndexArray | None,
    dy: FloatArray | None,
) -> None: ...
def sum_matches(
    pairs: PairBlock,
    weights: FloatArray,
    first_rows: IndexArray,
    sums: FloatArray,
    weight_sums: FloatArray,
    channel_weights: FloatArray | None = None,
) -> None: ...
def compute_lower_bound(pairs: PairBlock, steps: CompiledSteps, use_envelope: bool) -> float: ...
def compute_keogh_bounds(
    template: PairBlock,
    x_frames: FloatArray,
    x_offsets: IndexArray,
    y_frames: FloatArray,
    y_offsets: IndexArray,
    out: FloatArray,
) -> None: ...
def normalize_subsequences(frames: FloatArray, starts: IndexArray, is_extreme: bool, out: FloatArray) -> None: ...
def bound_subsequences(
    template: PairBlock,
    order: IndexArray,
    frames: FloatArray,
    normalize: bool,
    cutoff: float,
    out: FloatArray,
    use_warping: bool = False,
) -> None: ...
def bound_subsequence_pairs(
    template: PairBlock,
    queries: FloatArray,
    orders: IndexArray,
    frames: FloatArray,
    normalize: bool,
    query_cutoffs: FloatArray,
    start_cutoffs: FloatArray,
    out: FloatArray,
    use_warping: bool,
) -> None: ...
def compute_frame_maxima(log_probs: NDArray[np.floating]) -> FloatArray: ...
def compute_forced_alignment(
    log_probs: NDArray[np.floating],
    targets: IndexArray,
    blank: int,
    wildcard_scores: FloatArray | None = None,
    is_first_optional: bool = False,
    is_last_optional: bool = False,
) -> tuple[float, IndexArray]: ...

class OnlineFill:
    def __init__(self, pair: PairBlock, steps: CompiledSteps, radius: int, jump_penalty: float) -> None: ...
    @property
    def frame_count(self) -> int: ...
    @property
    def column(self) -> int: ...
    @property
    def cost(self) -> float: ...
    def update(self, frames: FloatArray, first: int = 0) -> IndexArray: ...
    def get_state(self) -> tuple[Any, ...]: ...
    def set_state(self, state: tuple[Any, ...]) -> None: ...

from collections.abc import Callable
from typing import Protocol, TypeAlias

from fastdtw._typing import FloatArray, IndexArray

_Callback: TypeAlias = Callable[[int], object] | None

class TransitionSource(Protocol):
    # Frames are indexed across the stacked sequences. Matrix t is for the move into frame t.
    def compute_log_transitions(self, start: int, stop: int) -> FloatArray: ...
    # `counts` has one matrix per frame from `start`. Calls may cover a frame again; their counts add up.
    def add_counts(self, start: int, counts: FloatArray) -> None: ...

def run_viterbi(
    log_emissions: FloatArray,
    symbols: IndexArray | None,
    lengths: IndexArray,
    log_transitions: FloatArray | TransitionSource,
    log_start: FloatArray,
    log_end: FloatArray,
    states: IndexArray,
    callback: _Callback = None,
) -> tuple[FloatArray, IndexArray]: ...
def run_forward(
    log_emissions: FloatArray,
    symbols: IndexArray | None,
    lengths: IndexArray,
    log_transitions: FloatArray | TransitionSource,
    log_start: FloatArray,
    log_end: FloatArray,
    callback: _Callback = None,
    filtered: FloatArray | None = None,
    log_last: FloatArray | None = None,
) -> tuple[FloatArray, IndexArray]: ...
def run_forward_backward(
    log_emissions: FloatArray,
    symbols: IndexArray | None,
    lengths: IndexArray,
    log_transitions: FloatArray | TransitionSource,
    log_start: FloatArray,
    log_end: FloatArray,
    out: FloatArray,
    transition_counts: FloatArray | None = None,
    callback: _Callback = None,
) -> tuple[FloatArray, IndexArray]: ...

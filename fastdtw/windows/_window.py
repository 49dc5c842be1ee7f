"""A window with explicit column bounds for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastdtw._inputs.integers import find_invalid_integer
from fastdtw._inputs.series import to_finite_array
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw._typing import IndexArray, SeriesLike
from fastdtw.windows._base import BaseWindow, StepsProtocol

_MAX_BOUND = 2**53  # float64 represents every integer up to this


@public("fastdtw.windows")
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Window(BaseWindow):
    """An explicit window, in which row i allows the columns ``starts[i] <= j < stops[i]``.

    Parameters
    ----------
    starts, stops : array of shape (n,)
        The column bounds of each row. Each row must be reachable from the previous row by a move of one cell.

    See Also
    --------
    Band : A window of constant width around the diagonal.
    fastdtw.Alignment : Its ``window`` attribute is the explicit window that was searched.

    Examples
    --------
    >>> from fastdtw.windows import Window
    >>> Window([0, 0, 2], [2, 3, 4]).mask().astype(int)
    array([[1, 1, 0, 0],
           [1, 1, 1, 0],
           [0, 0, 1, 1]])
    """

    supports_open_ends = True

    starts: IndexArray
    stops: IndexArray

    def __init__(self, starts: SeriesLike, stops: SeriesLike):
        starts = _validate_bounds(starts, "starts")
        stops = _validate_bounds(stops, "stops")
        if len(starts) != len(stops):
            raise ValueError(
                f"starts and stops must have one entry per row, got {len(starts)} and {len(stops)}: "
                f"row {min(len(starts), len(stops))} has only one"
            )
        is_unreachable = stops <= np.maximum.accumulate(starts)
        is_unreachable[1:] |= starts[1:] > stops[:-1]
        if is_unreachable.any():
            row = int(is_unreachable.argmax())
            reason = "is empty" if starts[row] >= stops[row] else "is disconnected from the previous rows"
            raise ValueError(f"row {row} of the window, with start {starts[row]} and stop {stops[row]}, {reason}")
        vars(self).update(starts=starts, stops=stops)

    @property
    def cells(self) -> int:
        """The number of allowed cells."""
        return int((self.stops - self.starts).sum())

    def mask(self, columns: int | None = None) -> np.ndarray:
        """Return the allowed cells as a boolean matrix with `columns` columns, by default ``max(stops)``."""
        column_indices = np.arange(self.stops.max() if columns is None else columns)
        return (self.starts[:, None] <= column_indices) & (column_indices < self.stops[:, None])

    def check_compatibility(
        self,
        steps: StepsProtocol,
        shape: tuple[int, int] | None = None,
        open_begin: bool = False,
        open_end: bool = False,
    ) -> None:
        super().check_compatibility(steps, shape, open_begin, open_end)
        if shape is None:
            return
        n, m = shape
        row_count = len(self.starts)
        if row_count != n:
            reason = f"row {n} is out of range" if row_count > n else f"row {row_count} is missing"
            raise ValueError(f"the window has {row_count} rows, but x has {n} points: {reason}")
        if self.stops.max() > m:
            row = (self.stops > m).argmax()
            raise ValueError(f"row {row} of the window stops at {self.stops[row]}, but y has only {m} points")
        if self.starts[0] > 0 and not open_begin:
            raise ValueError(f"row 0 of the window must start at 0, where the path begins; got {self.starts[0]}")
        if self.stops[-1] < m and not open_end:
            raise ValueError(f"row {n - 1} of the window must stop at {m}, where the path ends; got {self.stops[-1]}")

    def get_parameters(self) -> dict[str, Any]:
        return {}

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        pairs.limit_to_rows(self.starts, self.stops)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self.starts, self.stops)

    def __repr__(self) -> str:
        return f"<Window of {self.cells} cells in {len(self.starts)} rows>"

    def _get_key(self) -> tuple[bytes, bytes]:
        return self.starts.tobytes(), self.stops.tobytes()


def _validate_bounds(values: SeriesLike, name: str) -> IndexArray:
    """Convert `values` to an immutable 1-D array of column indices."""
    bounds = to_finite_array(values, name)
    if bounds.ndim != 1 or bounds.size == 0:
        raise ValueError(f"{name} must have one entry per row, got shape {bounds.shape}")
    invalid_index = find_invalid_integer(bounds, minimum=0, maximum=_MAX_BOUND)
    if invalid_index is not None:
        (row,) = invalid_index
        raise ValueError(f"{name} must contain integers >= 0, but row {row} has {bounds[row]:g}")
    # An array backed by bytes cannot be made writable, so the kernels never receive unvalidated bounds.
    return np.frombuffer(bounds.astype(np.intp).tobytes(), dtype=np.intp)

"""The interface that windows implement for the engine."""

from typing import ClassVar, Protocol

import numpy as np

from fastdtw._inputs.parameters import ParameterValue
from fastdtw._kernels.pairs import CompiledSteps, PairBlock
from fastdtw._typing import IndexArray


class StepsProtocol(Protocol):
    """The members of a step pattern or an elastic measure that windows use."""

    @property
    def coarse_compiled(self) -> CompiledSteps: ...

    @property
    def projection_margin(self) -> int: ...

    def check_window(self, window: "BaseWindow") -> None: ...


class BaseWindow(ParameterValue):
    """Base class of windows, which select a range of columns in each row of the cost matrix.

    A subclass must implement `constrain_pairs`. The other members have conservative defaults.
    """

    # The window depends only on the lengths, and swapping the series transposes it.
    is_symmetric: ClassVar[bool] = False
    # The window is derived from the optimal path between downsampled series.
    is_multiresolution: ClassVar[bool] = False
    supports_multicell_moves: ClassVar[bool] = True
    supports_open_ends: ClassVar[bool] = False

    def check_compatibility(
        self,
        steps: StepsProtocol,
        shape: tuple[int, int] | None = None,
        open_begin: bool = False,
        open_end: bool = False,
    ) -> None:
        """Raise ValueError if this window is incompatible with the steps, the open ends or `shape`, if known."""
        if (open_begin or open_end) and not self.supports_open_ends:
            raise ValueError(
                f"window={self!r} connects the corners of the cost matrix, so it does not support open ends; "
                "use Multiscale or Window"
            )
        steps.check_window(self)

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        """Restrict `pairs` to this window, in place.

        The pairs must have passed `check_compatibility` and must have equal block keys.
        """
        raise NotImplementedError

    def compute_block_keys(self, x_lengths: IndexArray, y_lengths: IndexArray) -> IndexArray:
        """Compute one integer key per pair; only pairs with equal keys may share a block."""
        return np.zeros(len(x_lengths), np.intp)

    def estimate_cells_per_row(self, column_count: float) -> float:
        """Estimate the number of cells evaluated per row, for the cost model."""
        return column_count


class Unlimited(BaseWindow):
    """The window that allows every cell, which ``window=None`` selects."""

    is_symmetric = True
    supports_open_ends = True

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        pass

"""Step patterns, which define the moves of a warping path and their costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.scalars import check_choice, check_integer, check_real
from fastdtw._kernels.pairs import CompiledSteps
from fastdtw._public import public
from fastdtw._runtime import cost_model
from fastdtw.steps._arow import AROW
from fastdtw.steps._base import MAX_WEIGHT, BaseSteps, WindowProtocol
from fastdtw.steps._named_patterns import NAMED_PATTERNS, NAMES, RABINER_JUANG_MOVES, WEIGHTINGS, parse_pattern

_MAX_MOVE_COUNT = 255  # a backpointer is one byte
_MAX_MOVE_LENGTH = 1000
_AROW = AROW()


@public("fastdtw.steps")
class Move(NamedTuple):
    """One transition into cell ``(i, j)`` of the cost matrix.

    Attributes
    ----------
    rows, columns : int
        The move starts at ``(i - rows, j - columns)``.
    weight : float, default=1
        The multiplier of the point cost of ``(i, j)``.
    penalty : float or array of shape (m,), default=0
        A cost added once per move. An array gives the penalty for each column in which the move can end.
        ``inf`` forbids the move.
    via : sequence of (rows_back, columns_back, weight), default=()
        The intermediate cells, in path order, as offsets back from ``(i, j)``. They are part of the path, and their
        point costs are added with these weights.

    See Also
    --------
    StepPattern : A set of moves.
    """

    rows: int
    columns: int
    weight: float = 1.0
    penalty: Any = 0.0
    via: Sequence[tuple[int, int, float]] = ()


@public("fastdtw.steps")
@dataclass(frozen=True, init=False, repr=False)
class StepPattern(BaseSteps):
    """A set of moves and a normalization, which together define a DTW recurrence.

    ``print`` shows the recurrence. The first cell of a path always has weight 1.

    Parameters
    ----------
    moves : iterable of Move, or of tuples of a Move's fields
        The allowed moves. A tie in accumulated cost is resolved in favor of the earliest move.
    normalization : {"n+m", "n", "m"} or None, default=None
        The divisor of a normalized distance, where n and m are the lengths of x and y. None divides by n + m.
    name : str, optional
        The name in the repr and in error messages.

    See Also
    --------
    Move : One transition of a step pattern.
    rabiner_juang : Create one of Rabiner and Juang's step patterns.

    References
    ----------
    H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word recognition", IEEE Transactions
    on Acoustics, Speech, and Signal Processing 26(1), 1978.

    Examples
    --------
    >>> from fastdtw.steps import Move, StepPattern
    >>> print(StepPattern([Move(1, 1, weight=2), Move(0, 1, penalty=0.5), Move(1, 0, penalty=0.5)], "n+m"))
    g[i, j] = min(
        g[i-1, j-1] + 2 d[i, j],
        g[i, j-1] + d[i, j] + 0.5,
        g[i-1, j] + d[i, j] + 0.5,
    ), normalized by n+m
    >>> StepPattern.named("asymmetric").normalization
    'n'
    """

    averaging_method = "mean"
    supports_open_ends = True
    normalizes_open_end = True

    moves: tuple[Move, ...]
    normalization: str | None = field()
    name: str | None = field(compare=False)

    def __init__(self, moves: Iterable[Sequence[Any]], normalization: str | None = None, name: str | None = None):
        if isinstance(moves, str) or not isinstance(moves, Iterable):
            raise TypeError(f"moves must be a list of Move, got {moves!r}; for a name, use StepPattern.named")
        valid_moves = tuple(_validate_move(move, f"moves[{index}]") for index, move in enumerate(moves))
        if not 1 <= len(valid_moves) <= _MAX_MOVE_COUNT:
            raise ValueError(f"a step pattern must have 1 to {_MAX_MOVE_COUNT} moves, got {len(valid_moves)}")
        check_choice(normalization, "normalization", ("n+m", "n", "m", None))
        vars(self).update(moves=valid_moves, normalization=normalization, name=name)

    @staticmethod
    def named(name: str) -> "StepPattern":
        """Return the step pattern called `name`, which must be in ``fastdtw.steps.NAMES``."""
        if name not in NAMES:
            raise ValueError(f"the name of a step pattern must be one of {', '.join(NAMES)}; got {name!r}")
        return _build_named_pattern(name)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether the distance, normalized or not, is invariant to swapping the series."""
        transposed_moves = {_transpose_move(move) for move in self.moves}
        return transposed_moves == set(self.moves) and self.normalization in ("n+m", None) and not self.penalty_lengths

    @cached_property
    def compiled(self) -> CompiledSteps:
        return CompiledSteps(
            [(move.rows, move.columns, (*move.via, (0, 0, move.weight)), move.penalty) for move in self.moves]
        )

    @cached_property
    def coarse_compiled(self) -> CompiledSteps:
        """The same moves, in the tie-breaking order of `fastdtw` or, if they span several cells, with no gaps."""
        if self._has_multicell_moves:
            return StepPattern(map(_connect_move, self.moves)).compiled
        return StepPattern(sorted(self.moves, key=lambda move: (move.columns, move.rows))).compiled

    @cached_property
    def projection_margin(self) -> int:
        return 2 * max(max(move[:2]) for move in self.moves) if self._has_multicell_moves else 0

    @cached_property
    def penalty_lengths(self) -> set[int]:
        return {len(move.penalty) for move in self.moves if isinstance(move.penalty, tuple)}

    @cached_property
    def _has_multicell_moves(self) -> bool:
        return any(move.rows > 1 or move.columns > 1 for move in self.moves)

    def ignore_missing(self) -> BaseSteps:
        return _AROW if self == _build_named_pattern("symmetric1") else super().ignore_missing()

    def get_parameters(self) -> dict[str, Any]:
        return {}

    def estimate_cell_ns(self) -> float:
        return cost_model.UNIT_STEPS_CELL_NS if self.compiled.has_unit_moves else cost_model.GENERAL_STEPS_CELL_NS

    def check_window(self, window: WindowProtocol) -> None:
        if not window.is_multiresolution:
            return
        if self._has_multicell_moves and not window.supports_multicell_moves:
            raise ValueError(
                f"window={window!r} changes the slope of the coarse path, so it requires moves of one cell; "
                f"steps={self!r} has longer moves, which Multiscale supports"
            )
        if self.penalty_lengths:
            raise ValueError(f"window={window!r} changes the number of columns, so penalties cannot vary by column")

    def check_shape(self, n: int, m: int) -> None:
        if self.penalty_lengths and self.penalty_lengths != {m}:
            raise ValueError(
                f"steps={self!r} has penalties for {sorted(self.penalty_lengths)} columns, but y has {m} points"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return StepPattern, (tuple(map(tuple, self.moves)), self.normalization, self.name)

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<StepPattern {self.name}>"
        return f"<StepPattern with moves {', '.join(str(move[:2]) for move in self.moves)}>"

    def __str__(self) -> str:
        lines = "".join(f"    {_format_move(move)},\n" for move in self.moves)
        suffix = f", normalized by {self.normalization}" if self.normalization else ""
        return f"g[i, j] = min(\n{lines}){suffix}"


@public("fastdtw.steps")
def rabiner_juang(kind: int, weighting: str = "d", smoothed: bool = False) -> StepPattern:
    """Create a step pattern from Rabiner and Juang's classification.

    Parameters
    ----------
    kind : int
        The type of local continuity constraint, from 1 to 7.
    weighting : {"a", "b", "c", "d"}, default="d"
        The slope weighting. A stride of ``(di, dj)`` has weight ``min(di, dj)``, ``max(di, dj)``, ``di`` or
        ``di + dj``, respectively. "c" is normalized by n, and "d" by n + m.
    smoothed : bool, default=False
        Whether to replace the weight of each stride with the mean weight of its move.

    Returns
    -------
    StepPattern

    See Also
    --------
    StepPattern : Define a custom step pattern, or look one up by name.

    References
    ----------
    L. Rabiner and B.-H. Juang, "Fundamentals of Speech Recognition", Prentice Hall, 1993.

    Examples
    --------
    >>> from fastdtw.steps import rabiner_juang
    >>> print(rabiner_juang(3, "c"))
    g[i, j] = min(
        g[i-2, j-1] + 2 d[i, j],
        g[i-1, j-1] + d[i, j],
        g[i-1, j-2] + d[i, j],
    ), normalized by n
    """
    kind = check_integer(kind, "kind")
    check_choice(kind, "kind", tuple(RABINER_JUANG_MOVES))
    check_choice(weighting, "weighting", tuple(WEIGHTINGS))
    name = f"rabiner_juang({kind}, {weighting!r}{', smoothed=True' if smoothed else ''})"
    return StepPattern(*parse_pattern(RABINER_JUANG_MOVES[kind], weighting, smoothed), name)


@cache
def _build_named_pattern(name: str) -> StepPattern:
    return StepPattern(*parse_pattern(*NAMED_PATTERNS[name]), name)


def _transpose_move(move: Move) -> Move:
    via = tuple((j, i, weight) for i, j, weight in move.via)
    return move._replace(rows=move.columns, columns=move.rows, via=via)


def _connect_move(move: Move) -> Move:
    """Add the cells that `move` skips as via cells of weight 0, because projection requires a connected path."""
    i, j = move.rows, move.columns
    cells = []
    for next_i, next_j, weight in (*move.via, (0, 0, move.weight)):
        while (i, j) != (next_i, next_j):
            i = max(i - 1, next_i)
            j = max(j - 1, next_j)
            cells.append((i, j, weight if (i, j) == (next_i, next_j) else 0.0))
    return move._replace(via=cells[:-1])


def _validate_move(fields: Sequence[Any], name: str) -> Move:
    """Convert the fields of a move to a hashable Move of Python numbers."""
    try:
        move = Move(*fields)
        via = [(i, j, weight) for i, j, weight in move.via]
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be (rows, columns[, weight, penalty, via]), got {fields!r}") from None
    cells = [
        (
            check_integer(i, f"the rows of {name}"),
            check_integer(j, f"the columns of {name}"),
            check_real(weight, f"a weight of {name}", minimum=0, maximum=MAX_WEIGHT),
        )
        for i, j, weight in [(move.rows, move.columns, 0), *via, (0, 0, move.weight)]
    ]
    for (i, j, _), (next_i, next_j, _) in pairwise(cells):
        if next_i > i or next_j > j or (next_i, next_j) == (i, j):
            raise ValueError(f"{name} must advance from its origin, through each via cell, to (0, 0); got {move}")
    rows, columns, _ = cells[0]
    if max(rows, columns) > _MAX_MOVE_LENGTH:
        raise ValueError(f"{name} may span at most {_MAX_MOVE_LENGTH} rows and columns, got {(rows, columns)}")
    _, _, weight = cells[-1]
    return Move(rows, columns, weight, _validate_penalty(move.penalty, name), tuple(cells[1:-1]))


def _validate_penalty(penalty: Any, name: str) -> float | tuple[float, ...]:
    """Convert a penalty to a float, or to a tuple with one float per column."""
    values = np.asarray(penalty)
    if values.dtype.kind in "biuf" and values.ndim <= 1 and values.size > 0:
        values = values.astype(np.float64)
        if ((abs(values) <= MAX_WEIGHT) | (values == np.inf)).all():
            return tuple(values.tolist()) if values.ndim else float(values)
    raise ValueError(
        f"the penalty of {name} must be inf or a number within ±{MAX_WEIGHT:g}, or one such value per column; "
        f"got {penalty!r}"
    )


def _format_move(move: Move) -> str:
    """Format a move as one argument of the minimum in the recurrence."""
    terms = [f"g{_format_cell(move.rows, move.columns)}"]
    for rows_back, columns_back, weight in (*move.via, (0, 0, move.weight)):
        coefficient = "" if weight == 1 else f"{weight:g} "
        terms.append(f"{coefficient}d{_format_cell(rows_back, columns_back)}")
    if isinstance(move.penalty, tuple):
        terms.append("penalty[j]")
    elif move.penalty != 0:
        terms.append(f"{move.penalty:g}")
    return " + ".join(terms)


def _format_cell(rows_back: int, columns_back: int) -> str:
    return f"[i{-rows_back or ''}, j{-columns_back or ''}]"

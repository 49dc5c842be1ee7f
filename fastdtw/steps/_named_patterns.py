"""Definitions of the step patterns of Sakoe and Chiba (1978) and of Rabiner and Juang (1993)."""

from itertools import accumulate
from typing import Any

# A specification is a comma-separated list of moves. A move is a sequence of (di, dj) strides in path order:
# "11 01" advances one cell diagonally and then one cell along y.
RABINER_JUANG_MOVES = {
    1: "10, 11, 01",
    2: "11 10, 11, 11 01",
    3: "21, 11, 12",
    4: "11 10, 12 10, 11, 12",
    5: "11 10 10, 11 10, 11, 11 01, 11 01 01",
    6: "11 11 10, 11, 11 11 01",
    7: "11 10 10, 12 10 10, 13 10 10, 11 10, 12 10, 13 10, 11, 12, 13",
}
_SLOPE_HALF = "11 01 01, 11 01, 11, 11 10, 11 10 10"
_SLOPE_ONE = "11 01, 11, 11 10"
_SLOPE_TWO = "11 11 01, 11, 11 11 10"
# The values are (specification, weighting, smoothed). Sakoe and Chiba's symmetric forms have weighting "d", and their
# asymmetric forms have weighting "c" with smoothing.
NAMED_PATTERNS = {
    "symmetric1": ("11, 01, 10", "b", False),
    "symmetric2": ("11, 01, 10", "d", False),
    "asymmetric": ("10, 11, 12", "c", False),
    "symmetricP0": ("11, 01, 10", "d", False),
    "asymmetricP0": ("01, 11, 10", "c", True),
    "symmetricP05": (_SLOPE_HALF, "d", False),
    "asymmetricP05": (_SLOPE_HALF, "c", True),
    "symmetricP1": (_SLOPE_ONE, "d", False),
    "asymmetricP1": (_SLOPE_ONE, "c", True),
    "symmetricP2": (_SLOPE_TWO, "d", False),
    "asymmetricP2": (_SLOPE_TWO, "c", True),
}
NAMES = tuple(NAMED_PATTERNS)
WEIGHTINGS: dict[str, Any] = {"a": min, "b": max, "c": lambda stride: stride[0], "d": sum}
_NORMALIZATION_BY_WEIGHTING = {"c": "n", "d": "n+m"}


def parse_pattern(specification: str, weighting: str, smoothed: bool) -> tuple[list[tuple[Any, ...]], str | None]:
    """Parse a specification into the `moves` and `normalization` arguments of StepPattern."""
    moves = []
    for move in specification.split(", "):
        strides = [(int(di), int(dj)) for di, dj in map(tuple, move.split())]
        weights = [WEIGHTINGS[weighting](stride) for stride in strides]
        if smoothed:
            weights = [sum(weights) / len(weights)] * len(weights)
        cells = list(accumulate(strides, lambda cell, stride: (cell[0] + stride[0], cell[1] + stride[1])))
        rows, columns = cells[-1]
        via = [(rows - i, columns - j, weight) for (i, j), weight in zip(cells[:-1], weights, strict=False)]
        moves.append((rows, columns, weights[-1], 0.0, via))
    return moves, _NORMALIZATION_BY_WEIGHTING.get(weighting)

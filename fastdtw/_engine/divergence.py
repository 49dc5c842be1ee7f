"""The soft-DTW divergence, ``s(x, y) - s(x, x) / 2 - s(y, y) / 2``, for values and for gradients."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.steps import BaseSteps

Operand = TypeVar("Operand")


class Batch(NamedTuple):
    """One side of a list of pairs."""

    series: Collection
    indices: IndexArray  # (pair_count,), into `series`; an index may repeat
    gradient: FloatArray | None = None  # the output, in the shape of `series.frames`


def compute_divergence(
    steps: BaseSteps, evaluate_term: Callable[[Operand, Operand, float], Any], x: Operand, y: Operand
) -> Any:
    """Evaluate the three terms of the divergence and combine them.

    ``evaluate_term(first, second, coefficient)`` returns the soft-DTW value, unscaled. If it also accumulates
    gradients, it multiplies them by `coefficient`.
    """
    xy_cost = evaluate_term(x, y, 1.0)
    xx_cost = evaluate_term(x, x, -0.5)
    yy_cost = evaluate_term(y, y, -0.5)
    return steps.compute_divergence(xy_cost, xx_cost, yy_cost)


def compute_batch_divergences(
    steps: BaseSteps,
    evaluate_pairs: Callable[[Batch, Batch, Any], FloatArray],
    x: Batch,
    y: Batch,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Compute the divergence of each pair, comparing each distinct series with itself only once.

    ``evaluate_pairs(first, second, weights)`` returns the soft-DTW values, unscaled. If it also accumulates gradients,
    it multiplies them by `weights`, of shape (pair_count,). Without gradients, `weights` is None.
    """

    def evaluate_term(first: Batch, second: Batch, coefficient: float) -> FloatArray:
        if first is not second:
            return evaluate_pairs(first, second, weights)
        unique_indices, inverse = np.unique(first.indices, return_inverse=True)
        unique = Batch(first.series, unique_indices, first.gradient)
        summed_weights = None if weights is None else np.bincount(inverse, coefficient * weights).astype(np.float64)
        return evaluate_pairs(unique, unique, summed_weights)[inverse]

    return compute_divergence(steps, evaluate_term, x, y)

"""The inputs of the alignment kernels: blocks of pairs with their windows and results, and compiled steps."""

from fastdtw._kernels.pairs.block import (
    LANES,
    MAX_SERIES_LENGTH,
    MIN_COST,
    CallablePair,
    MagnitudeClass,
    PairBlock,
    classify_magnitudes,
    create_block,
    create_cost_matrix_pair,
    create_pair,
    create_pair_fast,
    create_streamed_pair,
    select_smallest,
    thresholds,
)
from fastdtw._kernels.pairs.steps import CompiledSteps
from fastdtw._kernels.pairs.traits import CellRule, MetricType

__all__ = [
    "LANES",
    "MAX_SERIES_LENGTH",
    "MIN_COST",
    "CallablePair",
    "CellRule",
    "CompiledSteps",
    "MagnitudeClass",
    "MetricType",
    "PairBlock",
    "classify_magnitudes",
    "create_block",
    "create_cost_matrix_pair",
    "create_pair",
    "create_pair_fast",
    "create_streamed_pair",
    "select_smallest",
    "thresholds",
]

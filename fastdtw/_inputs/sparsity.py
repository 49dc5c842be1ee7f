"""The penalty that keeps nearly empty series from representing a collection under ``missing="ignore"``.

A missing frame costs 0, and DTW-AROW's normalization at most doubles the sum. The distance from a series therefore
tends to 0 with its observed fraction, so a nearly empty series would be every series' medoid and nearest neighbor.
"""

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._typing import FloatArray

_PENALTY_EXPONENT = 1.5  # 1 would only undo the missing terms, but few observed frames also match by chance


def compute_sparsity_penalties(
    series: Collection, missing: str | None, weights: FloatArray | None = None, threshold: float = 0.75
) -> FloatArray:
    """Compute the factor, at least 1, by which the distances from each series are multiplied when it is a candidate.

    It exceeds 1 only for a series whose observed fraction is positive and below `threshold` times the median. The
    median is weighted by the fractions, so that it describes the usable series even if they are a minority.
    """
    penalties = np.ones(len(series))
    if missing != "ignore":
        return penalties
    packed = series.pack_frames()
    observed_counts = np.add.reduceat(np.count_nonzero(~np.isnan(packed.frames), axis=1), packed.offsets)
    fractions = observed_counts / (series.lengths * series.channel_count)
    order = fractions.argsort()
    cumulative_weights = (fractions if weights is None else fractions * weights)[order].cumsum()
    median = fractions[order[cumulative_weights.searchsorted(cumulative_weights[-1] / 2)]]
    is_sparse = (fractions > 0) & (fractions < threshold * median)
    penalties[is_sparse] = (median / fractions[is_sparse]) ** _PENALTY_EXPONENT
    return penalties

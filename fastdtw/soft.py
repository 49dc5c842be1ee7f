"""The derivatives of soft-DTW, for learning and for averaging."""

from math import inf

from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.errors import make_pair_no_path_error
from fastdtw._engine.gradients import compute_pair_gradients
from fastdtw._engine.pairing import check_pair_sorted, make_pair
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw._inputs.pair import read_pair
from fastdtw._inputs.scalars import check_choice
from fastdtw._kernels import warp
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._typing import Dist, FloatArray, SeriesLike
from fastdtw.steps import SoftDivergence, SoftDTW, StepsLike, parse_steps
from fastdtw.windows import WindowLike

__all__ = ["expected_alignment", "gradient"]

_DEFAULT_STEPS = SoftDivergence()


def gradient(
    x: SeriesLike,
    y: SeriesLike,
    *,
    steps: StepsLike = _DEFAULT_STEPS,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    constant: str | None = None,
) -> tuple[float, FloatArray, FloatArray]:
    """Compute soft-DTW or its divergence, and its gradient with respect to each series.

    Soft-DTW takes O(nm) time. The divergence also compares each series with itself, which takes O(n^2 + m^2) time and
    dominates if the lengths are very different; `constant` skips one of those terms. Memory grows more slowly than the
    number of cells, and does not depend on the order of the two series.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis. Their lengths may differ.
    steps : SoftDivergence, SoftDTW or Independent of either, default=SoftDivergence()
        The function to differentiate, with its smoothing parameter.
    dist : None, float, str or PointMetric, default="sqeuclidean"
        A built-in point cost. Where it is not differentiable, as the absolute difference at 0, its derivative is 0.
    window : Band or Itakura, optional
        The cells that a path may visit. `SoftDTW` supports every window, and treats it as a constant.
    constant : {"x", "y"}, optional
        A series that is not optimized, such as a target. Its gradient is returned as 0. The divergence then omits the
        term that compares this series with itself, which shifts `value` by a constant.

    Returns
    -------
    value : float
        The result of `dtw_distance` with the same options, apart from a term that `constant` omits.
    dx, dy : ndarray
        The gradients, in the shapes of x and y without their padding.

    See Also
    --------
    expected_alignment : The derivative with respect to each point cost.
    fastdtw.torch.SoftDTWLoss : The same function as a PyTorch loss over batches.

    References
    ----------
    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    M. Blondel, A. Mensch and J.-P. Vert, "Differentiable divergences between time series", AISTATS, 2021.

    Examples
    --------
    >>> from fastdtw.soft import gradient
    >>> value, dx, dy = gradient([0, 4, 0], [0, 5, 0])
    >>> round(value, 3), dx.round(3).tolist()
    (1.0, [0.0, -2.0, 0.0])
    """
    check_choice(constant, "constant", (None, "x", "y"))
    check_pair_sorted(x, y)
    metric = parse_metric(dist)
    x, y = read_pair(x, y, metric=metric)
    return compute_pair_gradients(x, y, metric, window, parse_steps(steps), constant)


def expected_alignment(
    x: SeriesLike, y: SeriesLike, *, gamma: float = 1.0, dist: Dist = "sqeuclidean", window: WindowLike = None
) -> FloatArray:
    """Compute the probability that each cell is on the path, when a path has the weight ``exp(-cost / gamma)``.

    This is also the derivative of soft-DTW with respect to each point cost.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis. Their lengths may differ.
    gamma : float, default=1.0
        The smoothing, in the units of the point cost. Toward 0, all probability goes to the optimal paths.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        The point cost: the order of a norm, the name of a metric, or a function of two frames.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.

    Returns
    -------
    ndarray of shape (n, m)
        The probabilities, which are 0 outside the window.

    See Also
    --------
    gradient : The derivatives with respect to the series.
    fastdtw.align : The single optimal path.

    References
    ----------
    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    Examples
    --------
    >>> from fastdtw.soft import expected_alignment
    >>> expected_alignment([0, 0], [0, 0]).round(3).tolist()
    [[1.0, 0.333], [0.333, 1.0]]
    """
    check_pair_sorted(x, y)
    pair = make_pair(x, y, dist)
    steps = SoftDTW(gamma)
    probabilities = allocate_matrix(pair.shape, "gradient computes the derivatives without it")
    apply_constraints(pair, window, steps)
    probabilities.fill(0)
    warp.compute_expected_alignment(pair, steps.compiled, probabilities)
    if pair.distance == inf:
        raise make_pair_no_path_error(pair, window, steps)
    return probabilities

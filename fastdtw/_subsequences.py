"""Subsequence search: the matches of a short query in a long series."""

from math import inf

import numpy as np

from fastdtw._alignment import Alignment
from fastdtw._engine.search.fixed_length import find_fixed_length_matches
from fastdtw._engine.search.request import ARGUMENT_NAMES, SearchRequest, make_search_config
from fastdtw._engine.search.variable_length import find_variable_length_matches
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.missing import MissingPolicy, check_finite
from fastdtw._inputs.pair import read_pair
from fastdtw._inputs.scalars import UNLIMITED, check_integer, check_real
from fastdtw._public import public
from fastdtw._runtime import cost_model
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_worker_count
from fastdtw._typing import Dist, SeriesLike
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike

_ROUNDING_MARGIN = 1 + 1e-12  # so that 0.29 of 100 points is 29


@public("fastdtw")
def find_subsequences(
    query: SeriesLike,
    series: SeriesLike,
    k: int | None = 1,
    *,
    dist: Dist = None,
    steps: StepsLike = None,
    window: WindowLike = None,
    znormalize: bool = False,
    max_distance: float = inf,
    overlap: float = 0.0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> list[Alignment]:
    """Find the k best matches of a query in a long series.

    The search is exact and greedy: it takes the match of minimum distance, then the best that does not overlap it,
    and so on. Ties go to the earlier match. The series is read in chunks, so it may be memory-mapped. A frame of the
    series with a NaN or masked channel is a gap, which no match spans.

    By default a match may have any length that `steps` allows: it is an alignment with both ends open. With
    `znormalize` or a `window`, the candidates are the subsequences as long as the query, aligned corner to corner.

    Parameters
    ----------
    query, series : array-like of shape (n,) or (n, ...)
        The pattern and the series to search, with time on the first axis.
    k : int or None, default=1
        The maximum number of matches. None finds every match.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost: the order of a norm, the name of a metric, or a function of two frames. None is the absolute
        difference, summed over channels. `align` lists the names. Without `znormalize`, a function receives the gaps.
    steps : str, StepPattern or elastic measure, optional
        The allowed moves and their costs; see `fastdtw.steps`. For matches of any length the default is "asymmetricP1",
        which keeps a match between half and twice the query's length. Otherwise it is "symmetric1". `Independent`
        needs matches of one length; their `path` is the diagonal, since each channel has its own.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The window between the query and a subsequence. With `znormalize`, it defaults to ``Band(fraction=0.1)``.
    znormalize : bool, default=False
        Whether to scale each channel of the query, and of each subsequence, to mean 0 and population standard
        deviation 1. A constant channel becomes zeros. Use it for any signal whose level or scale drifts.
    max_distance : float, default=inf
        Matches with a greater distance are omitted.
    overlap : float, default=0.0
        The fraction of the query's length that two matches may share, from 0 to 1.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    list of Alignment
        The matches, best first; fewer than k if no more exist. Each one's `span` and ``path[:, 1]`` index `series`.

    See Also
    --------
    align : One alignment, optionally with open ends.
    fastdtw.streaming.StreamMatcher : The same search in a stream.
    nearest_neighbors : The best matches among separate series.

    References
    ----------
    T. Rakthanmanon et al., "Searching and mining trillions of time series subsequences under dynamic time warping",
    KDD, 2012.

    Examples
    --------
    >>> from fastdtw import find_subsequences
    >>> matches = find_subsequences([1, 5, 1], [0, 1, 4, 1, 0, 0, 1, 5, 5, 1, 0], k=2)
    >>> [(match.distance, match.span) for match in matches]
    [(0.0, (6, 10)), (1.0, (1, 4))]
    >>> find_subsequences([1, 5, 1], [9, 8, 7, 100, 300, 100], znormalize=True)[0].span
    (3, 6)
    """
    k = UNLIMITED if k is None else check_integer(k, "k", minimum=1)
    max_distance = check_real(max_distance, "max_distance")
    overlap = check_real(overlap, "overlap", minimum=0, maximum=1)
    config = make_search_config(dist, window, steps, znormalize)
    check_time_sorted(query, "query")
    check_time_sorted(series, "series")
    missing = MissingPolicy.REJECT if znormalize else config.metric.missing_policy
    query, series = read_pair(query, series, ARGUMENT_NAMES, missing=missing, convert_y=False, metric=config.metric)
    if missing is MissingPolicy.REJECT:
        check_finite(query, "query", "only the series may have gaps, so impute it first")
        query = np.asarray(query)
    config.metric.check_frames(query, "query")
    max_shared_count = min(int(overlap * len(query) * _ROUNDING_MARGIN), len(query) - 1)
    request = SearchRequest(query, series, k, max_distance, config, max_shared_count)
    estimated_ns = (
        inf if config.metric.is_custom else cost_model.estimate_subsequence_search_ns(query.size, len(series))
    )
    worker_count = get_worker_count(n_jobs, estimated_ns)
    shape = len(query), len(series)
    # The point costs along the path are those of the raw series only without z-normalization.
    recorded_options = () if znormalize or config.steps.is_independent else (dist, config.steps)
    with ProgressBar(progress, len(series), "point") as bar:
        if config.window is None:
            matches = find_variable_length_matches(request, worker_count, bar)
        else:
            matches = find_fixed_length_matches(request, bool(znormalize), worker_count, bar)
        return [
            Alignment(distance, path, shape, config.steps.normalization, bounds, *recorded_options)
            for distance, path, bounds in matches
        ]

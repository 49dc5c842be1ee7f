"""k-means clustering under DTW, with barycenters as centers."""

from typing import Any

import numpy as np

from fastdtw._engine.averaging import CenterOptimizer, make_averaging_config
from fastdtw._inputs.collection import Collection, read_collection
from fastdtw._inputs.labels import rescale_weights
from fastdtw._inputs.scalars import check_choice, check_integer, check_real
from fastdtw._models.random_state import RandomStateLike, make_random_state
from fastdtw._public import public
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import CollectionLike, Dist, FloatArray, SeriesLike
from fastdtw.estimators._algorithms.lloyd import Clustering, LloydSolver, stack_centers
from fastdtw.estimators._clusterer import Clusterer
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike

# On the UCR datasets and on random walks, this gives a lower inertia than 2 or 3.5, and converges much faster than 1.
_STEP_SIZE = 2.5
_MIN_DEFAULT_TOL = 1e-4


@public("fastdtw.estimators")
class DTWKMeans(Clusterer):
    """Cluster series by k-means under DTW, with the barycenter of each cluster as its center.

    In each distance, the center is x and the series is y. The length of a center follows its own members: it starts at
    their median length, and returns to it on leaving their interquartile range. Explicit centers keep their lengths.
    The center of an empty cluster is reinitialized to the series farthest from any center.

    A barycenter minimizes the inertia, but its timing is arbitrary. `fastdtw.align_collection` computes the mean of a
    cluster with the timing of its members.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : "k-means++" or a collection of n_clusters series, default="k-means++"
        The initialization method, or the initial centers. With at least 500 series per cluster, k-means++ is followed
        by mini-batch updates.
    n_init : int, default=3
        The number of initializations; the run with the lowest inertia is kept. Explicit centers are run once.
    max_iter : int, default=50
        The maximum number of iterations per run.
    max_iter_barycenter : int, default=5
        The maximum number of averaging steps per center and iteration. Each iteration continues from the previous
        centers, so few steps are needed.
    tol : float, optional
        A run stops when an iteration lowers the inertia by at most this fraction. The default is ``0.5 / len(X)``,
        but at least 1e-4.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed or generator for random initialization.
    dist : str or PointMetric, default="sqeuclidean"
        The point cost, as in `fastdtw.barycenter`. A mean minimizes the squared Euclidean cost.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The constraint on the warping path; see `fastdtw.windows`.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.
    missing : {None, "ignore", "interpolate"}, default=None
        Whether NaN and masked values raise an error, are skipped, or are interpolated; see `fastdtw.align`.
    n_jobs : int, optional
        The number of workers; -1 is one per core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n) or (n_clusters, n, channels)
        The centers. They are a list of series if the training series or the initial centers differ in length.
    labels_ : ndarray of shape (count,)
        The cluster index of each training series, or -1 if it has no observed frame.
    inertia_ : float
        The weighted sum of the distances from the centers to their series.
    n_iter_ : int
        The number of iterations in the best run.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    DTWKMedoids : Cluster under any point cost or elastic measure.
    fastdtw.barycenter : Average one collection of series.

    References
    ----------
    F. Petitjean, A. Ketterlin and P. Gançarski, "A global averaging method for dynamic time warping, with
    applications to clustering", Pattern Recognition, 2011.

    D. Schultz and B. Jain, "Nonsmooth analysis and subgradient methods for averaging in dynamic time warping spaces",
    Pattern Recognition, 2018.

    Examples
    --------
    >>> from fastdtw.estimators import DTWKMeans
    >>> X = [[0, 4, 0, 0], [0, 0, 6, 0], [0, -2, 0, 0], [0, 0, -4, 0]]
    >>> model = DTWKMeans(2, init=[[0, 1, 0], [0, -1, 0]]).fit(X)
    >>> model.labels_.tolist(), model.cluster_centers_.tolist()
    ([0, 0, 1, 1], [[0.0, 5.0, 0.0], [0.0, -3.0, 0.0]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | CollectionLike = "k-means++",
        n_init: int = 3,
        max_iter: int = 50,
        max_iter_barycenter: int = 5,
        tol: float | None = None,
        random_state: RandomStateLike = None,
        dist: Dist = "sqeuclidean",
        window: WindowLike = None,
        steps: StepsLike = None,
        missing: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.max_iter_barycenter = max_iter_barycenter
        self.tol = tol
        self.random_state = random_state
        self.dist = dist
        self.window = window
        self.steps = steps
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: CollectionLike, y: Any = None, sample_weight: SeriesLike = None) -> "DTWKMeans":
        """Cluster the series X. A series of weight 2 counts as two copies, and one of weight 0 is only labeled."""
        run_count = check_integer(self.n_init, "n_init", minimum=1)
        max_iter = check_integer(self.max_iter, "max_iter", minimum=1)
        max_iter_barycenter = check_integer(self.max_iter_barycenter, "max_iter_barycenter", minimum=1)
        config = make_averaging_config(self.window, self.steps, self.dist, self.missing)
        with self._read_training_series(X) as series:
            config = config.compile_metric(series)
            weights = self._read_training_weights(sample_weight, series)
            cluster_count = self._validate_cluster_count(weights)
            relative_weights = rescale_weights(weights)
            weighted_indices = np.flatnonzero(relative_weights)
            optimizer = CenterOptimizer(config, max_iter_barycenter, self.n_jobs, self._get_tol(weights), _STEP_SIZE)
            solver = LloydSolver(
                optimizer,
                series.take(weighted_indices),
                relative_weights[weighted_indices],
                max_iter,
                resizes_centers=isinstance(self.init, str),
            )
            if isinstance(self.init, str):
                check_choice(self.init, "init", ("k-means++",))
                best, iteration_count = self._run_random_initializations(solver, cluster_count, run_count)
            else:
                initial = solver.initialize_from_centers(self._read_initial_centers(solver, series, cluster_count))
                with ProgressBar(self.progress, max_iter, "iteration") as bar:
                    best, iteration_count = solver.run_iterations(initial, bar)
            distances = best.lower_bounds if len(weighted_indices) == len(series) else None
            self._store_clustering(config, best.centers, series, weights, distances)
            self.n_iter_ = iteration_count
        return self

    def _run_random_initializations(
        self, solver: LloydSolver, cluster_count: int, run_count: int
    ) -> tuple[Clustering, int]:
        """Return the clustering and the iteration count of the run with the lowest inertia."""
        rng = make_random_state(self.random_state)
        iterations_per_run = solver.count_minibatches(cluster_count) + solver.max_iter
        with ProgressBar(self.progress, run_count * iterations_per_run, "iteration") as bar:
            initializations = (solver.initialize_randomly(cluster_count, rng, bar) for _ in range(run_count))
            runs = (solver.run_iterations(initial, bar) for initial in initializations)
            return min(runs, key=lambda run: run[0].inertia)

    def _get_tol(self, weights: FloatArray) -> float:
        """Return the validated `tol`, or by default half of one series' mean fraction of the inertia."""
        if self.tol is not None:
            return check_real(self.tol, "tol", minimum=0)
        return max(_MIN_DEFAULT_TOL, 0.5 / max(float(weights.sum()), int(np.count_nonzero(weights))))

    def _read_initial_centers(self, solver: LloydSolver, series: Collection, cluster_count: int) -> Collection:
        config = solver.optimizer.config
        centers = read_collection(self.init, "init", missing=config.missing_policy).convert_unit(series.unit)
        if len(centers) != cluster_count:
            raise ValueError(f"init must have n_clusters={cluster_count} series, got {len(centers)}")
        config.check_collections(centers, series)
        centers = config.prepare_collection(centers)
        return stack_centers([solver.make_center(center, None) for center in centers], series.frame_shape)

"""k-nearest-neighbor classification with a cross-validated band or warping penalty."""

from typing import Any

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.scalars import check_choice
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray, IndexArray
from fastdtw.estimators._algorithms.leave_one_out import ParameterGrid, find_leave_one_out_neighbors
from fastdtw.estimators._algorithms.voting import NeighborWeights, select_majority_classes
from fastdtw.estimators._neighbors import DTWKNeighborsClassifier
from fastdtw.estimators._targets import encode_classes
from fastdtw.steps import ADTW, StepsLike
from fastdtw.windows import Band, WindowLike, parse_window

_PERCENTAGES = np.arange(101)
_PENALTY_SCALE_SAMPLE_SIZE = 500  # The mean unwarped distance among this many series scales the penalties.


@public("fastdtw.estimators")
class DTWKNeighborsClassifierCV(DTWKNeighborsClassifier):
    """Classify series by their nearest neighbors, with the amount of warping selected by leave-one-out accuracy.

    The scores equal those of a separate evaluation of each candidate, but distances are reused between candidates.

    Parameters
    ----------
    tune : "window" or "penalty", default="window"
        The parameter to select. "window" evaluates bands of 0%, 1%, ... 100% of the length and selects the narrowest
        with the best score, as the UCR archive does. "penalty" evaluates `ADTW` with ``(i / 100) ** 5`` times the mean
        unwarped distance, for i from 1 to 100, and selects the median of the penalties with the best score.
    n_neighbors : int, default=1
        The number of neighbors.
    weights : "uniform", "distance" or callable, default="uniform"
        The weighting of the neighbors. "distance" uses inverse distances; if any neighbors are at distance zero, only
        those count. A callable maps distances of shape ``(count, n_neighbors)`` to weights of the same shape.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        The point cost. The default is that of the published results.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        A fixed window, for ``tune="penalty"``.
    steps : str, StepPattern or elastic measure, optional
        A fixed step pattern or elastic measure, for ``tune="window"``.
    normalize : bool, default=False
        Whether to divide each distance by the normalization factor of `steps`, which depends on the series' lengths.
    missing : {None, "ignore", "interpolate"}, default=None
        Whether NaN and masked values raise an error, are skipped, or are interpolated; see `fastdtw.align`.
    n_jobs : int, optional
        The number of workers; -1 is one per core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    window_, steps_
        The window and the steps that are used for prediction.
    candidates_ : ndarray of shape (101,) or (100,)
        The band fractions or the penalties, in increasing order.
    scores_ : ndarray of the same shape
        The leave-one-out accuracy of each candidate. The maximum is biased upward by the selection.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_samples_fit_ : int
        The number of training series.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    DTWKNeighborsClassifier : Classify with a fixed window and steps.

    References
    ----------
    C. W. Tan, M. Herrmann, G. Forestier, G. I. Webb and F. Petitjean, "Efficient search of the best warping window
    for dynamic time warping", SIAM International Conference on Data Mining, 2018.

    M. Herrmann and G. I. Webb, "Amercing: an intuitive and effective constraint for dynamic time warping", Pattern
    Recognition, 2023.

    Examples
    --------
    >>> from fastdtw.estimators import DTWKNeighborsClassifierCV
    >>> X = [[0, 3, 0, 0, 0], [0, 0, 3, 0, 0], [0, 2, 0, 0, 0], [0, 0, 2, 0, 0]]
    >>> model = DTWKNeighborsClassifierCV().fit(X, ["high", "high", "low", "low"])
    >>> model.window_, model.scores_[:3].tolist()
    (Band(fraction=0.01), [0.0, 1.0, 1.0])
    """

    def __init__(
        self,
        tune: str = "window",
        *,
        n_neighbors: int = 1,
        weights: NeighborWeights = "uniform",
        dist: Dist = "sqeuclidean",
        window: WindowLike = None,
        steps: StepsLike = None,
        normalize: bool = False,
        missing: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        super().__init__(
            n_neighbors,
            weights=weights,
            dist=dist,
            window=window,
            steps=steps,
            normalize=normalize,
            missing=missing,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.tune = tune

    def fit(self, X: CollectionLike, y: Any) -> "DTWKNeighborsClassifierCV":
        """Score every candidate on the series X and their labels y, and store a copy of X and y."""
        check_choice(self.tune, "tune", ("window", "penalty"))
        config = DistanceConfig.from_options(self.dist, self.window, self.steps, self.normalize, self.missing)
        tunes_window = self.tune == "window"
        tuned_name = "window" if tunes_window else "steps"
        tuned_value = getattr(self, tuned_name)
        if tuned_value is not None:
            raise ValueError(f"{tuned_name} must be None, since tune={self.tune!r} chooses it; got {tuned_value!r}")
        if self.missing == "ignore" and not tunes_window:
            raise ValueError("missing='ignore' has no warping penalty; pass missing='interpolate', or tune='window'")
        with self._read_training_series(X) as series:
            classes, codes = encode_classes(y, series)
            self._check_voting_parameters()
            scored_indices = np.arange(len(series)) if self.missing is None else np.flatnonzero(~series.unobserved_mask)
            if self.n_neighbors >= len(scored_indices):
                raise ValueError(
                    f"leave-one-out requires more than n_neighbors={self.n_neighbors} series, "
                    f"got n_samples={len(scored_indices)}"
                )
            config = config.compile_metric(series)
            config.check_collections(series, series)
            score_candidates = self._score_bands if tunes_window else self._score_penalties
            candidates, scores = score_candidates(config, series.take(scored_indices), codes[scored_indices])
            self._store_references(series)
            self.classes_ = classes
            self._codes = codes
            self.candidates_ = candidates
            self.scores_ = scores
            self._are_bands = tunes_window
        return self

    @property
    def window_(self) -> WindowLike:
        """The selected band, or `window` if the penalty was tuned."""
        self._check_fitted()
        if not self._are_bands:
            return self.window
        return Band(fraction=self.candidates_[self.scores_.argmax()])

    @property
    def steps_(self) -> StepsLike:
        """`ADTW` with the selected penalty, or `steps` if the window was tuned."""
        self._check_fitted()
        if self._are_bands:
            return self.steps
        return ADTW(np.median(self.candidates_[self.scores_ == self.scores_.max()]))

    def _make_config(self) -> DistanceConfig:
        return DistanceConfig.from_options(self.dist, self.window_, self.steps_, self.normalize, self.missing)

    def _score_bands(
        self, config: DistanceConfig, series: Collection, codes: IndexArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the band fractions, in increasing order, and the accuracy of each."""
        fractions = _PERCENTAGES / 100
        configs = [config._replace(window=Band(fraction=fraction)) for fraction in fractions[::-1].tolist()]
        if config.steps.has_path:
            grid = ParameterGrid(configs, is_monotonic=True, band_fractions=fractions[::-1])
        else:
            # `Independent` has no single path, but it is a sum of distances that are monotonic if they have paths.
            grid = ParameterGrid(configs, is_monotonic=config.channel_steps.has_path)
        return fractions, self._compute_accuracies(grid, series, codes)[::-1]

    def _score_penalties(
        self, config: DistanceConfig, series: Collection, codes: IndexArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the penalties, in increasing order, and the accuracy of each."""
        penalties = (_PERCENTAGES[1:] / 100) ** 5 * self._estimate_penalty_scale(config, series)
        configs = [config._replace(steps=ADTW(penalty)) for penalty in penalties.tolist()]
        grid = ParameterGrid(configs, is_monotonic=not parse_window(config.window).is_multiresolution)
        return penalties, self._compute_accuracies(grid, series, codes)

    def _estimate_penalty_scale(self, config: DistanceConfig, series: Collection) -> float:
        """Estimate the mean absolute distance between distinct series along the diagonal path."""
        sample_indices = np.random.default_rng(0).permutation(len(series))[:_PENALTY_SCALE_SAMPLE_SIZE]
        sample = series.take(np.sort(sample_indices))
        matrix = compute_matrix(config._replace(window=Band(0), normalize=False), sample, None, self.n_jobs)
        distances = matrix[~np.eye(len(sample), dtype=bool) & (matrix < np.inf)]
        if len(distances) == 0:
            raise make_no_path_error(Band(0), config.steps, "between two training series", is_custom=True)
        return float(np.abs(distances).mean())

    def _compute_accuracies(self, grid: ParameterGrid, series: Collection, codes: IndexArray) -> FloatArray:
        """Compute each configuration's leave-one-out accuracy. A series with no neighbor counts as misclassified."""
        neighbors = find_leave_one_out_neighbors(grid, series, int(self.n_neighbors), self.n_jobs, self.progress)
        correct_counts = np.zeros(len(grid.configs))
        for config_index, (distances, indices) in enumerate(zip(*neighbors, strict=True)):
            has_neighbor = indices[:, 0] >= 0
            if has_neighbor.any():
                predicted = select_majority_classes(self.weights, distances[has_neighbor], codes[indices[has_neighbor]])
                correct_counts[config_index] = np.count_nonzero(predicted == codes[has_neighbor])
        return correct_counts / len(series)

"""The public stochastic DTW model: parameter validation and the training loop."""

from math import prod
from typing import Any

import numpy as np

from fastdtw._alignment import Alignment
from fastdtw._inputs.collection import read_collection, read_collections
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.missing import strip_padding
from fastdtw._inputs.scalars import check_choice, check_integer, check_real
from fastdtw._inputs.schema import FittedSchema
from fastdtw._inputs.series import read_series, to_finite_array, to_frames
from fastdtw._models.base import DensityModel, compute_fingerprint
from fastdtw._models.cancellation import iterate_with_cancellation
from fastdtw._models.errors import make_not_fitted_error
from fastdtw._models.input_layout import get_row_lengths, is_sequence_collection
from fastdtw._models.probabilities import check_distributions
from fastdtw._models.scale import compute_channel_variances
from fastdtw._public import public
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike
from fastdtw.stochastic._graph import StateGraph, build_state_graph
from fastdtw.stochastic._template import SCORING_MODES, Template, compute_length_limits, resample_to_feasible_length
from fastdtw.stochastic._training import compute_path_statistics, initialize_template, reestimate_template

_FITTED_ATTRIBUTES = ("means_", "variances_", "move_probabilities_")
_MIN_VARIANCE_FLOOR = 1e-12
# Sequences are upsampled to fit the template, so a mistyped n_states could exhaust memory. This many states are
# allowed regardless of the sequence lengths.
_BASE_STATE_LIMIT = 1000


@public("fastdtw.stochastic")
class StochasticDTW(DensityModel):
    """A DTW template with a Gaussian distribution in each state and a probability for each move.

    Frame i of a series reaches state j from ``(i-2, j-1)``, ``(i-1, j-1)`` or ``(i-1, j-2)``. A path runs from the
    first frame and state to the last, so m states can be aligned with ``m // 2 + 1`` to ``2 * m - 1`` frames.

    Parameters
    ----------
    n_states : int, optional
        The number of states; by default, the median length of the training sequences. The maximum is twice the longest
        length or 1,000, whichever is greater.
    scoring : {"frames", "states"}, default="frames"
        "frames" scores every frame once, so scores are comparable between templates: the move from ``(i-2, j-1)``
        scores frames i-1 and i in state j, and the move from ``(i-1, j-2)`` scores frame i in state j-1.
        "states" scores every state once: the first move skips frame i-1, and the other scores frame i in both states.
    variance_floor : float, default=0.1
        The minimum trained variance, as a fraction (at most 1) of the channel's variance over all training frames with
        outliers clipped. For a constant channel, it is a fraction of `fallback_variances`.
    shared_variances : bool, default=False
        Whether all states share one variance per channel.
    n_iter : int, default=50
        The maximum number of iterations. 0 keeps the initial model, which is a standard DTW template: the mean of the
        sequences resampled to `n_states`, with each channel's overall variance and equally likely paths.
    tol : float, default=1e-3
        Training has converged when an iteration increases the log-likelihood per frame by at most `tol`.
    progress : bool, optional
        Whether to show a progress bar. By default, it appears in a terminal or a notebook if training is slow.

    Attributes
    ----------
    means_, variances_ : ndarray of shape (n_states, channels)
        The parameters of the Gaussians. You can assign these and `move_probabilities_` instead of calling `fit`. For
        one channel, shape (n_states,) is also accepted.
    move_probabilities_ : ndarray of shape (n_states, 3)
        Row j has the probabilities of the three moves into state j, in the order above, and sums to 1. Trained
        probabilities are at least 0.01.
    history_ : list of float
        The total score of the training sequences after initialization and after each iteration. It is nondecreasing.
    converged_ : bool
        Whether training converged within `n_iter` iterations.

    See Also
    --------
    fastdtw.barycenter : Compute a template without variances or move probabilities.
    fastdtw.hmm.GaussianHMM : A hidden Markov model with Gaussian emissions.

    References
    ----------
    S. Nakagawa and H. Nakanishi, "Speaker-independent English consonant and Japanese word recognition by a stochastic
    dynamic time warping method", IETE Journal of Research 34(1), 1988.

    Examples
    --------
    >>> from fastdtw.stochastic import StochasticDTW
    >>> model = StochasticDTW().fit([[0, 4, 8], [0, 5, 5, 9], [1, 6, 10]])
    >>> model.means_.ravel().round(1).tolist()
    [0.3, 5.0, 9.0]
    >>> model.align([0, 5, 9, 9]).path.tolist()
    [[0, 0], [1, 1], [2, 2], [3, 2]]
    >>> model.score([0, 5, 9]) > model.score([9, 5, 0]) > model.score([0, 0, 5, 5, 9, 9])
    True
    """

    means_: FloatArray
    variances_: FloatArray
    move_probabilities_: FloatArray
    _columns: list[Any] | None = None  # the column names of the training DataFrames
    _unit: str | None = None  # the time unit of training series that contained dates or durations
    _shortest_row: int | None = None  # the minimum training length, if the series had shape (n,)

    def __init__(
        self,
        n_states: int | None = None,
        *,
        scoring: str = "frames",
        variance_floor: float = 0.1,
        shared_variances: bool = False,
        n_iter: int = 50,
        tol: float = 1e-3,
        progress: bool | None = None,
    ):
        self.n_states = n_states
        self.scoring = scoring
        self.variance_floor = variance_floor
        self.shared_variances = shared_variances
        self.n_iter = n_iter
        self.tol = tol
        self.progress = progress

    def fit(self, sequences: CollectionLike, y: Any = None, *, fallback_variances: SeriesLike = 1.0) -> "StochasticDTW":
        """Initialize the template, and fit it by Viterbi training.

        A sequence that is too short or too long for the moves is resampled to the nearest feasible length.

        Parameters
        ----------
        sequences : array-like of shape (count, n) or (count, n, channels), or a list of series of any lengths
            The training sequences.
        y : None
            Ignored; present for compatibility with scikit-learn.
        fallback_variances : float or array-like of shape (channels,), default=1.0
            The overall variance to assume for a channel that is constant in `sequences`.

        Returns
        -------
        StochasticDTW
            This model.
        """
        (collection,) = read_collections({"sequences": sequences})
        check_choice(self.scoring, "scoring", SCORING_MODES)
        if not isinstance(self.shared_variances, (bool, np.bool_)):
            raise ValueError(f"shared_variances must be True or False, got {self.shared_variances!r}")
        variance_floor = check_real(self.variance_floor, "variance_floor", minimum=_MIN_VARIANCE_FLOOR, maximum=1)
        n_iter = check_integer(self.n_iter, "n_iter")
        tol = check_real(self.tol, "tol", minimum=0)
        state_count = self._resolve_state_count(collection.lengths)
        fallback_variances = _validate_fallback_variances(fallback_variances, collection.channel_count)

        variances = compute_channel_variances(collection, fallback_variances)
        min_variances = variance_floor * variances
        input_sequences = [sequence.reshape(len(sequence), -1) for sequence in collection]
        feasible_sequences = [resample_to_feasible_length(sequence, state_count) for sequence in input_sequences]
        frames = np.concatenate(feasible_sequences)
        with ProgressBar(self.progress, n_iter, "iteration") as bar:
            template = initialize_template(input_sequences, state_count, variances, self.scoring)
            statistics = compute_path_statistics(template, feasible_sequences)
            history = [statistics.score]
            converged = False
            while len(history) <= n_iter and not converged:
                template = reestimate_template(template, frames, statistics, min_variances, self.shared_variances)
                statistics = compute_path_statistics(template, feasible_sequences)
                converged = statistics.score - history[-1] <= tol * len(frames)
                history.append(statistics.score)
                bar.advance(1)

        self.means_ = template.means
        self.variances_ = template.variances
        self.move_probabilities_ = template.move_probabilities
        self.history_ = history
        self.converged_ = converged
        self._columns = collection.columns
        self._unit = collection.unit
        self._shortest_row = int(collection.lengths.min()) if collection.is_flat else None
        return self

    def score(self, x: SeriesLike, y: Any = None) -> float:
        """Compute the log-likelihood of the series `x` along its optimal path, or ``-inf`` if there is no path.

        If `x` is a collection, as in scikit-learn's model selection, the result is the sum of `score_sequences`. `y` is
        ignored.
        """
        template = self._get_template()
        if self._is_collection(x, template.channel_count):
            return float(self.score_sequences(x).sum())
        return template.compute_score(self._read_frames(x, template))

    def score_sequences(self, sequences: CollectionLike, *, drop_frames: bool = False) -> FloatArray:
        """Compute a score for each series of a collection, scaled to one term per frame.

        These scores are comparable between templates, and the series may have any lengths. A series that is too short
        for the moves has its frames repeated. A series that is too long is scored against a template with repeated
        states or, with `drop_frames`, is downsampled as `fit` does. Downsampling is faster, but it biases the scores
        toward small templates, which are evaluated on fewer frames.
        """
        template = self._get_template()
        collection = self._make_schema(template).conform_collection(read_collection(sequences, "sequences"))
        scores = [
            template.compute_scaled_score(sequence.reshape(len(sequence), -1), drop_frames)
            for sequence in iterate_with_cancellation(collection)
        ]
        return np.array(scores)

    def align(self, x: SeriesLike) -> Alignment:
        """Compute the optimal path for the series `x`.

        Returns
        -------
        Alignment
            The path consists of (frame, state) pairs, and the distance is ``-score(x)``. With ``scoring="frames"``, a
            frame that is paired with two states is scored in the first.

        Raises
        ------
        ValueError
            If there is no path.
        """
        template = self._get_template()
        check_time_sorted(x, "x")
        frames = self._read_frames(x, template)
        min_length, max_length = compute_length_limits(template.state_count)
        if not min_length <= len(frames) <= max_length:
            raise ValueError(
                f"no path: stochastic DTW can align {template.state_count} states with {min_length} to {max_length} "
                f"frames, but x has {len(frames)}; resample x, or change n_states"
            )
        try:
            return template.align_frames(frames)
        except ValueError:
            _check_nonzero_density(template, frames)
            raise

    def log_densities(self, x: SeriesLike) -> FloatArray:
        """Compute the log-density of each frame of the series `x` in each state, as an (n, n_states) matrix."""
        template = self._get_template()
        check_time_sorted(x, "x")
        return template.compute_log_densities(self._read_frames(x, template))

    def state_graph(self) -> StateGraph:
        """Convert the template to a hidden Markov model whose optimal path has the same score.

        Returns
        -------
        StateGraph
            A graph with about three nodes per state.

        Examples
        --------
        >>> from fastdtw.hmm import viterbi
        >>> from fastdtw.stochastic import StochasticDTW
        >>> model, x = StochasticDTW().fit([[0, 4, 8], [1, 6, 10]]), [0, 5, 9, 9]
        >>> states, *weights = model.state_graph()
        >>> score, nodes = viterbi(model.log_densities(x)[:, states], *weights)
        >>> states[nodes].tolist(), abs(score - model.score(x)) < 1e-9
        ([0, 1, 2, 2], True)
        """
        template = self._get_template()
        if template.scoring != "frames":
            raise ValueError(
                f'state_graph requires scoring="frames", because an HMM emits every frame once; got {self.scoring!r}'
            )
        return build_state_graph(template.log_move_probabilities)

    def _resolve_state_count(self, lengths: IndexArray) -> int:
        if self.n_states is None:
            return int(np.median(lengths))
        max_state_count = max(2 * int(lengths.max()), _BASE_STATE_LIMIT)
        state_count = check_real(self.n_states, "n_states", minimum=1, maximum=max_state_count)
        return check_integer(state_count, "n_states", minimum=1)

    def _is_collection(self, x: Any, channel_count: int) -> bool:
        shape = getattr(x, "shape", ())
        if len(shape) > 2 and prod(shape[1:]) == channel_count != prod(shape[2:]):  # frames with several axes
            return False
        if is_sequence_collection(x, channel_count):
            return True
        if channel_count > 1 or self._shortest_row is None:
            return False
        # Rows much shorter than the training series are frames with the wrong channel count, not series.
        row_lengths = get_row_lengths(x) or np.shape(x)[1:]
        return max(row_lengths, default=0) >= max(2, self._shortest_row / 2)

    def _make_schema(self, template: Template) -> FittedSchema:
        return FittedSchema(template.channel_count, self._columns, self._unit)

    def _read_frames(self, x: SeriesLike, template: Template) -> FloatArray:
        """Convert one series to validated (n, channels) frames in the time unit of the training data."""
        series = read_series(x, "x")
        frames = to_frames(strip_padding(series.values), "x")
        schema = self._make_schema(template)
        schema.check_channel_count(frames.shape[1], series.values.shape, "x")  # reports the shape before reshaping
        return schema.conform_frames(frames, "x", series.columns, series.unit)

    def _get_template(self) -> Template:
        """Return the cached template, which is rebuilt if a fitted attribute was assigned or modified in place."""
        missing_names = [name for name in _FITTED_ATTRIBUTES if not hasattr(self, name)]
        if missing_names:
            raise make_not_fitted_error(
                f"this StochasticDTW is not fitted: call fit, or set {', '.join(missing_names)}"
            )
        key = self.scoring, [compute_fingerprint(getattr(self, name)) for name in _FITTED_ATTRIBUTES]
        cached_key, template = getattr(self, "_cache", (None, None))
        if template is None or cached_key != key:
            check_choice(self.scoring, "scoring", SCORING_MODES)
            means, variances, move_probabilities = (
                to_frames(getattr(self, name), name).copy() for name in _FITTED_ATTRIBUTES
            )
            _check_parameters(means, variances, move_probabilities)
            template = Template(means, variances, move_probabilities, self.scoring)
            self._cache = key, template
        return template


def _validate_fallback_variances(values: Any, channel_count: int) -> FloatArray:
    variances = to_finite_array(np.atleast_1d(values), "fallback_variances")
    if variances.shape not in ((1,), (channel_count,)) or variances.min() <= 0:
        raise ValueError(f"fallback_variances must be a positive number, or one for each channel, got {values!r:.80}")
    return variances


def _check_parameters(means: FloatArray, variances: FloatArray, move_probabilities: FloatArray) -> None:
    if variances.shape != means.shape:
        raise ValueError(f"variances_ must have the shape of means_, {means.shape}, got {variances.shape}")
    if variances.min() <= 0:
        state = variances.min(axis=1).argmin()
        raise ValueError(f"variances_ must be positive, but state {state} has {variances.min()}")
    expected_shape = (len(means), 3)
    if move_probabilities.shape != expected_shape:
        raise ValueError(
            f"move_probabilities_ must have shape {expected_shape}, one row per state, got {move_probabilities.shape}"
        )
    check_distributions(move_probabilities, "move_probabilities_")


def _check_nonzero_density(template: Template, frames: FloatArray) -> None:
    """Raise ValueError if a frame has zero density in every state."""
    max_log_densities = template.compute_log_densities(frames).max(axis=1)
    index = max_log_densities.argmin()
    if max_log_densities[index] == -np.inf:
        raise ValueError(
            f"no path: frame {index} of x, {frames[index].tolist()!r:.80}, has zero density in every state; "
            "check that x has the units of the training series"
        ) from None

"""The hidden Markov model with Gaussian mixture emissions."""

from typing import ClassVar

import numpy as np

from fastdtw._inputs.scalars import check_integer
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import FloatArray, SeriesLike
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.mixture import MixtureEmissions
from fastdtw.hmm._gaussian_base import BaseGaussianHMM
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import check_allocatable, validate_parameter, validate_probabilities


@public("fastdtw.hmm")
class GMMHMM(BaseGaussianHMM):
    """A hidden Markov model in which each state emits from a mixture of normal distributions.

    Train it with `fit`, or set `startprob_`, `transmat_`, `weights_`, `means_` and `covars_` directly.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    n_mix : int, default=1
        The number of mixture components per state, M.
    covariance_type : {"diag", "spherical", "tied", "full"}, default="diag"
        Each component has a variance per channel, a single variance, a matrix shared in its state, or its own matrix.
    min_covar : float, optional
        The variance floor in any direction, in the data's squared units. By default each channel has a floor relative
        to its scale, which only prevents collapse, so that results do not depend on units.
    topology : {"ergodic", "left-to-right"}, default="ergodic"
        Whether any state may follow any other, or a sequence starts in state 0 and advances by at most one per frame.
    startprob_prior : float or array-like, optional
        A Dirichlet prior, at least 1; 1 gives the maximum-likelihood estimate. By default, an ergodic model's start
        distribution is smoothed toward its stationary distribution, with the weight of one sequence.
    transmat_prior : float or array-like, default=1.0
        A Dirichlet prior, at least 1. Training adds ``prior - 1`` to each count, but a zero probability stays zero.
    algorithm : {"viterbi", "map"}, default="viterbi"
        The decoder that `decode` and `predict` use.
    n_init : int, optional
        The number of initializations; the worse ones stop early. Unless it is 1, split-and-merge moves refine the best
        one. By default it is 3K - 1, up to 16, for an ergodic model, and 3 for a left-to-right one.
    n_iter : int, default=1000
        The maximum number of EM iterations per initialization. With 0, `fit` only initializes the parameters.
    tol : float, default=0.01
        Training stops when an iteration changes the objective by less than this or, where convergence is slow, when ten
        iterations do. It warns if it reaches `n_iter` first, unless `tol` is negative.
    params, init_params : str, default="stmcw"
        The parameters that `fit` updates, and those that it initializes: start, transitions, means, covariances and
        weights.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads for sequences and initializations; -1 uses every core. Results do not depend on it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    weights_ : ndarray of shape (K, M)
        The mixture weights of each state.
    means_ : ndarray of shape (K, M, d)
        The mean of each component.
    covars_ : ndarray
        Of shape (K, M, d) for "diag", (K, M) for "spherical", (K, d, d) for "tied", and (K, M, d, d) for "full".
    startprob_ : ndarray of shape (K,)
        The distribution of the first state.
    transmat_ : ndarray of shape (K, K)
        Row i is the distribution of the state that follows state i.
    history_ : list of float
        The objective before each iteration of the best run: the log-likelihood plus any log priors.
    n_iter_ : int
        The number of those iterations.
    converged_ : bool
        Whether `tol` was met. Reaching `n_iter` does not count.

    See Also
    --------
    GaussianHMM : One normal distribution per state.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> from fastdtw.hmm import GMMHMM
    >>> X = [[-1.0], [1.0], [-1.1], [1.1], [7.0], [9.0], [7.1], [9.1]]
    >>> model = GMMHMM(2, n_mix=2, topology="left-to-right", random_state=0).fit(X)
    >>> model.predict(X).tolist(), sorted(model.means_[1].ravel().round(2).tolist())
    ([0, 0, 0, 0, 1, 1, 1, 1], [7.05, 9.05])
    """

    emissions_type = MixtureEmissions
    emission_attributes: ClassVar = {"m": "means_", "c": "covars_", "w": "weights_"}
    emission_settings = ("n_mix", "covariance_type")

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        *,
        covariance_type: str = "diag",
        min_covar: float | None = None,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        algorithm: str = "viterbi",
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        params: str = "stmcw",
        init_params: str = "stmcw",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        super().__init__(
            n_components,
            topology=topology,
            startprob_prior=startprob_prior,
            transmat_prior=transmat_prior,
            algorithm=algorithm,
            n_init=n_init,
            n_iter=n_iter,
            tol=tol,
            params=params,
            init_params=init_params,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.min_covar = min_covar

    def build_emissions(self) -> MixtureEmissions:
        """Validate `weights_`, `means_` and `covars_`, and return them as emissions."""
        return MixtureEmissions(self._validate_weights(), self._build_gaussians(group_count=self._state_count))

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> MixtureEmissions:
        """Create initial emissions, with a variance floor derived from `sequences`."""
        state_count = self._state_count
        component_count = self._component_count
        if "w" in init_params:
            check_allocatable((state_count, self.n_mix), f"weights_ for n_mix={self.n_mix}")
            weights = np.full((state_count, component_count), 1 / component_count)
        else:
            weights = self._validate_weights()
        components = self._initialize_gaussians(sequences, init_params, weights.size, group_count=state_count)
        return MixtureEmissions(weights, components)

    def store_emissions(self, emissions: MixtureEmissions) -> None:
        """Set `weights_`, `means_` and `covars_` from `emissions`."""
        components = emissions.components
        state_count = self._state_count
        state_slices = [slice(state, None, state_count) for state in range(state_count)]
        self.weights_ = emissions.weights
        self.means_ = np.array([components.means[rows] for rows in state_slices])
        self.covars_ = np.array(
            [covariance.to_compact(components.covariances[rows], components.covariance_type) for rows in state_slices]
        )

    def estimate_statistics_size(self, sequences: Sequences) -> int:
        """Return the size of the scatter matrices of one state's components."""
        return self._component_count * super().estimate_statistics_size(sequences)

    @property
    def _component_count(self) -> int:
        return check_integer(self.n_mix, "n_mix", minimum=1)

    def _validate_weights(self) -> FloatArray:
        return validate_probabilities(self.weights_, "weights_", (self._state_count, self._component_count))

    def _validate_means(self) -> FloatArray:
        means = validate_parameter(self.means_, "means_", (self._state_count, self._component_count, None))
        return _flatten_components(means)

    def _validate_covariances(self, channel_count: int) -> FloatArray:
        state_count = self._state_count
        component_count = self._component_count
        covariance_type = self._validate_covariance_type()
        compact_shape = covariance.get_compact_shape(covariance_type, component_count, channel_count)
        compact = validate_parameter(self.covars_, "covars_", (state_count, *compact_shape))
        expanded = [covariance.to_expanded(entry, covariance_type, component_count, channel_count) for entry in compact]
        covariances = _flatten_components(np.array(expanded))
        covariance.check_positive_definite(
            covariances, lambda index: f"component {index // state_count} of state {index % state_count}"
        )
        return covariances


def _flatten_components(values: FloatArray) -> FloatArray:
    """Reshape (K, M, ...) to (M * K, ...), the order of `MixtureEmissions.components`."""
    return np.ascontiguousarray(values.swapaxes(0, 1).reshape(-1, *values.shape[2:]))

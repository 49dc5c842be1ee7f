"""The hidden Markov model with Gaussian emissions."""

from typing import ClassVar

import numpy as np

from fastdtw._inputs.series import to_finite_array
from fastdtw._models.errors import make_not_fitted_error
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import FloatArray, SeriesLike
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.gaussian import GaussianEmissions
from fastdtw.hmm._gaussian_base import BaseGaussianHMM
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import validate_parameter


@public("fastdtw.hmm")
class GaussianHMM(BaseGaussianHMM):
    """A hidden Markov model in which each state emits from a normal distribution.

    Train it with `fit`, or set `startprob_`, `transmat_`, `means_` and `covars_` directly.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    covariance_type : {"diag", "spherical", "tied", "full"}, default="diag"
        Each state has a variance per channel, a single variance, a matrix shared by all states, or its own matrix.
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
    params, init_params : str, default="stmc"
        The parameters that `fit` updates, and those that it initializes: start, transitions, means and covariances.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads for sequences and initializations; -1 uses every core. Results do not depend on it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    means_ : ndarray of shape (K, d)
        The mean of each state.
    covars_ : ndarray of shape (K, d, d)
        The covariances. They may also be set as (K,) for "spherical", (K, d) for "diag" and (d, d) for "tied".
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
    GMMHMM : A mixture of normal distributions per state.
    fastdtw.estimators.HMMClassifier : One model per class.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> from fastdtw.hmm import GaussianHMM
    >>> X = [[0.1], [-0.1], [0.0], [5.2], [4.8], [5.0]]
    >>> model = GaussianHMM(2, topology="left-to-right").fit(X)
    >>> model.predict(X).tolist(), float(model.means_[1, 0].round(2)), model.converged_
    ([0, 0, 0, 1, 1, 1], 5.0, True)
    """

    emissions_type = GaussianEmissions
    emission_attributes: ClassVar = {"m": "means_", "c": "covars_"}
    emission_settings = ("covariance_type",)
    _BACKING_ATTRIBUTES: ClassVar = {"covars_": "_covars"}

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float | None = None,
        *,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        algorithm: str = "viterbi",
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        params: str = "stmc",
        init_params: str = "stmc",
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
        self.covariance_type = covariance_type
        self.min_covar = min_covar

    @property
    def covars_(self) -> FloatArray:
        """The covariance matrix of each state."""
        if "c" not in self._get_stored_values():
            raise make_not_fitted_error(
                f"this {type(self).__name__} is not fitted, so it has no covars_: call fit, or set it"
            )
        covariance_type = self._validate_covariance_type()
        if covariance_type == "spherical":  # the only type whose shape does not include the channel count
            channel_count = self._validate_means().shape[1]
        else:
            channel_count = np.shape(self._covars)[-1]
        covariances = covariance.validate_covariances(self._covars, covariance_type, self._state_count, channel_count)
        matrices = covariance.to_matrices(covariances)
        if covariance_type != "full":
            matrices = matrices.view()
            matrices.flags.writeable = False  # an in-place edit would not reach the stored compact form
        return matrices

    @covars_.setter
    def covars_(self, values: SeriesLike) -> None:
        self._covars = to_finite_array(values, "covars_").copy()

    def build_emissions(self) -> GaussianEmissions:
        """Validate `means_` and `covars_`, and return them as emissions."""
        return self._build_gaussians(group_count=1)

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> GaussianEmissions:
        """Create initial emissions, with a variance floor derived from `sequences`."""
        return self._initialize_gaussians(sequences, init_params, self._state_count, group_count=1)

    def store_emissions(self, emissions: GaussianEmissions) -> None:
        """Set `means_` and `covars_` from `emissions`."""
        self.means_ = emissions.means
        self.covars_ = covariance.to_compact(emissions.covariances, emissions.covariance_type)

    def _validate_means(self) -> FloatArray:
        return validate_parameter(self.means_, "means_", (self._state_count, None))

    def _validate_covariances(self, channel_count: int) -> FloatArray:
        covariance_type = self._validate_covariance_type()
        return covariance.validate_covariances(self._covars, covariance_type, self._state_count, channel_count).copy()

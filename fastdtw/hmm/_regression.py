"""The hidden Markov model whose states are linear regressions on previous frames and covariates."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from fastdtw._inputs.scalars import check_integer
from fastdtw._inputs.series import to_finite_array
from fastdtw._models.random_state import RandomStateLike
from fastdtw._models.scale import RobustScale
from fastdtw._public import public
from fastdtw._typing import CollectionLike, FloatArray, SeriesLike
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.regression import PooledRegression, RegressionEmissions
from fastdtw.hmm._gaussian import GaussianHMM
from fastdtw.hmm._gaussian_base import BaseGaussianHMM
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import validate_parameter

_MIN_RESIDUAL_SCALE = 1e-9  # relative to the observations' scale; smaller residuals are rounding errors


@public("fastdtw.hmm")
class RegressionHMM(BaseGaussianHMM):
    """A Markov-switching vector autoregression with covariates.

    In state k, a frame is ``intercepts_[k] + coefficients_[k] @ regressors`` plus normal noise. The regressors are the
    `order` previous frames, latest first, and then the frame's row of `covariates`, which every method takes.

    The likelihood is conditional on the first `order` frames of each sequence. Those frames, and any other with a
    missing regressor, are treated as missing, so results still have a row for each frame of X.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    order : int, default=0
        The number of previous frames among the regressors.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        The noise has a matrix per state, one matrix for all states, a variance per channel, or a single variance.
    min_covar : float, optional
        The variance floor in any direction, in the data's squared units. By default each channel has a floor relative
        to the scale of its residuals, which only prevents collapse.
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
        one. By default it grows with K.
    n_iter : int, default=1000
        The maximum number of EM iterations per initialization. With 0, `fit` only initializes the parameters.
    tol : float, default=0.01
        Training stops when an iteration changes the objective by less than this or, where convergence is slow, when ten
        iterations do. It warns if it reaches `n_iter` first, unless `tol` is negative.
    params, init_params : str, default="stmbc"
        The parameters that `fit` updates, and those that it initializes: start, transitions, intercepts ("m"),
        coefficients ("b") and covariances.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads for sequences and initializations; -1 uses every core. Results do not depend on it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    intercepts_ : ndarray of shape (K, d)
        The constant term of each state.
    coefficients_ : ndarray of shape (K, d, order * d + n_covariates)
        The effect of each regressor on each channel. `lag_coefficients_` and `covariate_coefficients_` are views of it.
    covars_ : ndarray of shape (K, d, d)
        The noise covariances. They may also be set as (K,) for "spherical", (K, d) for "diag" and (d, d) for "tied".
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
    GaussianHMM : The same model without regressors.

    References
    ----------
    J. D. Hamilton (1990). Analysis of time series subject to changes in regime. Journal of Econometrics 45, 39-70.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import RegressionHMM
    >>> rng = np.random.default_rng(0)
    >>> z = rng.normal(size=400)
    >>> x = np.repeat([2, -1], 200) * z + rng.normal(0, 0.1, 400)
    >>> model = RegressionHMM(2, random_state=0).fit(x, covariates=z)
    >>> sorted(model.covariate_coefficients_.round(1).ravel().tolist())
    [-1.0, 2.0]
    """

    emissions_type = RegressionEmissions
    emission_attributes: ClassVar = {"m": "intercepts_", "b": "coefficients_", "c": "covars_"}
    emission_settings = ("order", "covariance_type")
    accepts_covariates = True
    _BACKING_ATTRIBUTES: ClassVar = {"covars_": "_covars"}

    intercepts_: FloatArray
    coefficients_: FloatArray
    covars_ = GaussianHMM.covars_
    _covars: FloatArray

    def __init__(
        self,
        n_components: int = 1,
        order: int = 0,
        covariance_type: str = "full",
        *,
        min_covar: float | None = None,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        algorithm: str = "viterbi",
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        params: str = "stmbc",
        init_params: str = "stmbc",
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
        self.order = order
        self.covariance_type = covariance_type
        self.min_covar = min_covar

    @property  # type: ignore[misc]
    def n_features(self) -> int:
        """The number of channels in `intercepts_`."""
        self._check_fitted("m")
        return self._validate_means().shape[1]

    @property
    def lag_coefficients_(self) -> FloatArray:
        """The (K, order, d, d) matrices; ``[k, i]`` multiplies the frame that is ``i + 1`` steps back, in state k."""
        lag_coefficients, _ = self._split_coefficients()
        state_count, channel_count, _ = lag_coefficients.shape
        return lag_coefficients.reshape(state_count, channel_count, self.order, channel_count).transpose(0, 2, 1, 3)

    @property
    def covariate_coefficients_(self) -> FloatArray:
        """The (K, d, n_covariates) effect of each covariate on each channel."""
        return self._split_coefficients()[1]

    def get_lag_count(self) -> int:
        """Return `order`."""
        return check_integer(self.order, "order")

    def read_sequences(
        self, X: CollectionLike, lengths: SeriesLike = None, emissions: Emissions | None = None
    ) -> Sequences:
        """Parse X and, for training, check that it is long enough for `order`."""
        sequences = super().read_sequences(X, lengths, emissions)
        if emissions is None and sequences.lengths.max() <= self.get_lag_count():
            raise ValueError(
                f"training with order={self.order} needs a sequence of more than {self.order} frame(s), but the "
                f"longest in X has {sequences.lengths.max()}; reduce order"
            )
        return sequences

    def build_emissions(self) -> RegressionEmissions:
        """Validate `intercepts_`, `coefficients_` and `covars_`, and return them as emissions."""
        noise = self._build_gaussians(group_count=1)
        return RegressionEmissions(noise, self._validate_coefficients(noise.get_channel_count()), self.get_lag_count())

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> RegressionEmissions:
        """Start every state from one regression on all frames, with a variance floor derived from its residuals."""
        observations = sequences.observations
        channel_count = observations.shape[1]
        robust = RobustScale.from_frames(observations, sequences.lengths, "X")
        pooled = PooledRegression.from_frames(sequences.frames, channel_count)
        residuals = observations - sequences.frames[:, channel_count:] @ pooled.coefficients.T
        noise = self._initialize_gaussians(Sequences(residuals, sequences.lengths), init_params, self._state_count, 1)
        noise = replace(noise, offset=None)
        if channel_count == 1 and self.covariance_type == "full":  # equivalent, and needs no factorizations
            noise = replace(noise, covariance_type="diag", covariances=noise.covariances[:, 0])
        if "c" in init_params:  # only the observations show the step and the precision of the readings
            scale = RobustScale.from_frames(residuals, sequences.lengths, "X").scale
            robust = replace(robust, scale=scale.clip(_MIN_RESIDUAL_SCALE * robust.scale, robust.scale))
            if self.covariance_type != "spherical":
                noise = replace(noise, variance_floor=robust.compute_variance_floor(self.min_covar))

        coefficients = np.tile(pooled.coefficients, (self._state_count, 1, 1))
        if "b" not in init_params:
            coefficients = self._validate_coefficients(channel_count)
        if coefficients.shape[2] != sequences.regressor_count:
            raise ValueError(
                f"coefficients_ has {coefficients.shape[2]} regressor(s), but order={self.order} and covariates give "
                f"{sequences.regressor_count}; pass matching covariates, or add 'b' to init_params"
            )
        return RegressionEmissions(noise, coefficients, self.get_lag_count(), pooled)

    def store_emissions(self, emissions: RegressionEmissions) -> None:
        """Set `intercepts_`, `coefficients_` and `covars_` from `emissions`."""
        self.intercepts_ = emissions.noise.means
        self.coefficients_ = emissions.coefficients
        covariances = emissions.noise.covariances
        if self.covariance_type == "full":
            covariances = covariance.to_matrices(covariances)
        self._covars = covariance.to_compact(covariances, self.covariance_type).copy()

    def estimate_statistics_size(self, sequences: Sequences) -> int:
        """Return the size of one scatter matrix of the observations and the regressors."""
        return sequences.frames.shape[1] ** 2

    def _validate_means(self) -> FloatArray:
        return validate_parameter(self.intercepts_, "intercepts_", (self._state_count, None))

    def _validate_covariances(self, channel_count: int) -> FloatArray:
        covariance_type = self._validate_covariance_type()
        return covariance.validate_covariances(self._covars, covariance_type, self._state_count, channel_count).copy()

    def _validate_coefficients(self, channel_count: int) -> FloatArray:
        coefficients = to_finite_array(self.coefficients_, "coefficients_")
        lag_width = self.get_lag_count() * channel_count
        if coefficients.shape[:-1] != (self._state_count, channel_count) or coefficients.shape[-1] < lag_width:
            raise ValueError(
                f"coefficients_ must have shape ({self._state_count}, {channel_count}, {lag_width} + n_covariates) for "
                f"n_components={self._state_count}, order={self.order} and {channel_count} channel(s), got "
                f"{coefficients.shape}"
            )
        return coefficients.copy()

    def _split_coefficients(self) -> list[FloatArray]:
        self._check_fitted("mb")
        self._validate_coefficients(self.n_features)
        return np.split(np.asarray(self.coefficients_), [self.order * self.n_features], axis=2)

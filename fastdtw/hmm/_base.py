"""The base class of every hidden Markov model, with training, forecasting and sampling."""

from typing import TypeVar

import numpy as np

from fastdtw._inputs.scalars import check_integer, check_real
from fastdtw._models.errors import warn_not_converged
from fastdtw._models.random_state import RandomStateLike, make_generator
from fastdtw._public import public
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike
from fastdtw.hmm._covariate_chain import CovariateChain
from fastdtw.hmm._decoding import ModelDecoding
from fastdtw.hmm._filtering import filter_block
from fastdtw.hmm._fitting import ModelTraining
from fastdtw.hmm._forecast import Forecast, ForecastContext
from fastdtw.hmm._frame_values import read_known_states
from fastdtw.hmm._model_input import attach_transition_covariates
from fastdtw.hmm._routing import MetadataRoutingMixin, ignore_target
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._training.em import Run
from fastdtw.hmm._training.transition_regression import CovariateTrainer
from fastdtw.hmm._validation import validate_quantiles, validate_state_distribution

Model = TypeVar("Model", bound="HiddenMarkovModel")


@public("fastdtw.hmm")
class HiddenMarkovModel(ModelTraining, ModelDecoding, MetadataRoutingMixin):
    """The base class of hidden Markov models: a Markov chain over K states, each with an emission distribution.

    A subclass sets two class attributes. `emissions_type` is its subclass of `Emissions`. `emission_attributes` maps a
    one-letter parameter code to each field of that class, with an underscore appended, as in ``{"r": "rates_"}``. The
    first entry should be the parameter that best distinguishes the states.

    A subclass whose attributes need more validation or conversion overrides `read_sequences`, `build_emissions`,
    `initialize_emissions` or `store_emissions`, as the built-in models do. It lists the settings that `build_emissions`
    reads in the class attribute `emission_settings`. If its emissions depend on earlier frames or on `covariates`, it
    overrides `get_lag_count` or sets the class attribute `accepts_covariates`.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    topology : {"ergodic", "left-to-right"}, default="ergodic"
        In an ergodic model any state may follow any other, and states are initialized by clustering. In a left-to-right
        model a sequence starts in state 0 and advances by at most one, and states are initialized from segments.
    startprob_prior : float or array-like, optional
        A Dirichlet prior, at least 1; 1 gives the maximum-likelihood estimate. By default, an ergodic model's start
        distribution is smoothed toward its stationary distribution, with the weight of one sequence.
    transmat_prior : float or array-like, default=1.0
        A Dirichlet prior, at least 1. Training adds ``prior - 1`` to each count, but a zero probability stays zero.
    algorithm : {"viterbi", "map"}, default="viterbi"
        The decoder that `decode` and `predict` use.
    n_init : int, optional
        The number of initializations; the worse ones stop early. Unless it is 1, split-and-merge moves refine the best.
        By default it grows with K.
    n_iter : int, default=1000
        The maximum number of EM iterations per initialization. With 0, `fit` only initializes the parameters.
    tol : float, default=0.01
        Training stops when an iteration changes the objective by less than this. It warns if it reaches `n_iter`
        first, unless `tol` is negative.
    params : str, optional
        The codes of the parameters that training updates: "s" for the start, "t" for the transitions, and those in
        `emission_attributes`. By default, all.
    init_params : str, optional
        The codes of the parameters that `fit` initializes; by default, all. The others start from their attributes,
        where those are set.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads that process sequences and initializations; -1 uses every core. Results do not depend on
        it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    startprob_ : ndarray of shape (K,)
        The distribution of the first state.
    transmat_ : ndarray of shape (K, K)
        Row i is the distribution of the state that follows state i. With transition covariates, it is that at their
        means.
    transition_coefficients_ : ndarray of shape (K, K, n_covariates), or None
        The effect of one unit of each transition covariate on the log-odds of moving from i to j, against staying in i.
    transition_covariate_means_ : ndarray of shape (n_covariates,), or None
        The covariates at which the transition matrix is `transmat_`; None means zeros.
    history_ : list of float
        The objective before each iteration of the best run: the log-likelihood plus any log priors.
    n_iter_ : int
        The number of those iterations.
    converged_ : bool
        Whether `tol` was met. Reaching `n_iter` does not count.

    See Also
    --------
    GaussianHMM, GMMHMM, CategoricalHMM, PoissonHMM : The built-in models.
    Emissions : The interface of an emission family.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from fastdtw.hmm import Emissions, HiddenMarkovModel
    >>> @dataclass(frozen=True)
    ... class ExponentialEmissions(Emissions):
    ...     rates: np.ndarray
    ...     def log_densities(self, frames):
    ...         return np.log(self.rates) - frames * self.rates
    >>> class ExponentialHMM(HiddenMarkovModel):
    ...     emissions_type = ExponentialEmissions
    ...     emission_attributes = {"r": "rates_"}
    >>> model = ExponentialHMM(2)
    >>> model.startprob_, model.transmat_, model.rates_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [0.1, 10]
    >>> model.predict([9, 14, 0.1, 0.2]).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        algorithm: str = "viterbi",
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        params: str | None = None,
        init_params: str | None = None,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        if not hasattr(self, "emissions_type") or not hasattr(self, "emission_attributes"):
            raise TypeError(
                "use a model such as GaussianHMM, or a subclass with emissions_type and emission_attributes"
            )
        self.n_components = n_components
        self.topology = topology
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.algorithm = algorithm
        self.n_init = n_init
        self.n_iter = n_iter
        self.tol = tol
        self.params = params
        self.init_params = init_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @ignore_target
    def fit(
        self: Model,
        X: CollectionLike,
        lengths: SeriesLike = None,
        *,
        states: SeriesLike = None,
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> Model:
        """Train the model by Baum-Welch (EM). An error or Ctrl-C leaves the model unchanged.

        Parameters
        ----------
        X : array-like of shape (frames, n_features), or a collection of such arrays
            Concatenated sequences, or one array per sequence. A nested list of numbers is read as concatenated frames,
            except that `CategoricalHMM` reads rows of several symbols as sequences. NaN or a mask marks missing values.
        lengths : array-like of shape (sequences,), optional
            The lengths of concatenated sequences. By default X is one sequence.
        states : array-like of shape (frames,), or a collection like X, optional
            The state of each frame, or -1 or NaN where it is unknown. Collections with ids are matched by id.
        covariates : array-like of shape (frames, n_covariates), or a collection like X, optional
            The regressors of each frame's emission, for a model that has them, such as `RegressionHMM`.
        transition_covariates : array-like of shape (frames, n_covariates), or a collection like X, optional
            Row t drives the transition into frame t, through a softmax with an intercept for each source state.

        Returns
        -------
        self
        """
        n_iter = check_integer(self.n_iter, "n_iter")
        sequences = self.read_sequences(X, lengths, None)
        if states is not None:
            sequences.known_states = read_known_states(states, X, sequences, self._state_count)
        sequences, covariates_by_name = self._read_training_covariates(X, sequences, covariates, transition_covariates)
        trainer = self._create_trainer(sequences)
        preset_chain = self._get_preset_covariate_chain(sequences)
        if transition_covariates is not None:
            trainer = CovariateTrainer.from_trainer(trainer, sequences, preset_chain)
        run = self._train_initializations(trainer, sequences)
        if isinstance(trainer, CovariateTrainer):
            run.chain = trainer.restore_chain(run.chain)
        if self.startprob_prior is None and "s" in trainer.params and not self._is_left_to_right:
            self._smooth_start(run, len(sequences.lengths))
        if not run.is_converged and n_iter > 0 and trainer.tol >= 0:
            warn_not_converged(
                f"training has not converged after n_iter={n_iter} iterations; increase n_iter or tol", 3
            )
        self._store_run(run, sequences)
        self._covariate_schemas = {name: (values.columns, values.unit) for name, values in covariates_by_name.items()}
        return self

    def forecast(
        self, probabilities: SeriesLike, steps: int, *, transition_covariates: SeriesLike = None
    ) -> FloatArray:
        """Forecast the state probabilities of future frames.

        Parameters
        ----------
        probabilities : array-like of shape (n_components,)
            The current state probabilities, such as the last row from `filter`.
        steps : int
            The number of frames to forecast.
        transition_covariates : array-like of shape (steps, n_covariates), optional
            A row for each future frame, if the model was fitted with them.

        Returns
        -------
        ndarray of shape (steps, n_components)
            The first row is for the next frame.
        """
        chain = self._build_chain()
        out = allocate_matrix((check_integer(steps, "steps"), chain.state_count), "reduce steps")
        probabilities = validate_state_distribution(probabilities, "probabilities", chain.state_count)
        future = self._read_future_covariates(
            "transition_covariates", transition_covariates, chain.covariate_count, len(out)
        )
        return chain.forecast_states(probabilities, future, out)

    def forecast_observations(
        self,
        X: CollectionLike,
        steps: int,
        *,
        quantiles: SeriesLike = (),
        covariates: CollectionLike = None,
        transition_covariates: CollectionLike = None,
    ) -> Forecast:
        """Forecast the frames that follow one sequence, marginalizing over their states.

        Parameters
        ----------
        X : array-like of shape (frames, n_features)
            The frames so far.
        steps : int
            The number of frames to forecast.
        quantiles : array-like of float, default=()
            The levels of the quantiles to compute, each strictly between 0 and 1.
        covariates, transition_covariates : array-like of shape (frames + steps, n_covariates), optional
            A row for each frame of X and then for each future frame, if the model was fitted with them.

        Returns
        -------
        Forecast
            Its `mean` has shape (steps, n_features), and its `quantiles` (len(quantiles), steps, n_features).

        Examples
        --------
        >>> from fastdtw.hmm import GaussianHMM
        >>> model = GaussianHMM(2)
        >>> model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
        >>> model.means_, model.covars_ = [[0], [10]], [[1], [1]]
        >>> forecast = model.forecast_observations([9.5, 0.3], 2, quantiles=[0.05, 0.95])
        >>> forecast.mean[:, 0].round(1).tolist(), forecast.quantiles[:, 0, 0].round(1).tolist()
        ([1.0, 1.8], [-1.6, 10.0])
        """
        steps = check_integer(steps, "steps")
        levels = validate_quantiles(quantiles)
        chain, emissions, sequence = self._prepare_inference(X, None)
        if len(sequence.lengths) > 1:
            raise ValueError(f"X must be one sequence, got {len(sequence.lengths)}; forecast each one separately")
        probabilities = allocate_matrix((steps, chain.state_count), "reduce steps")
        past_covariates, future_covariates = self._split_covariates(
            "covariates", covariates, emissions.get_covariate_count(), X, sequence, steps
        )
        past_transition_covariates, future_transition_covariates = self._split_covariates(
            "transition_covariates", transition_covariates, chain.covariate_count, X, sequence, steps
        )
        past = self._attach_regressors(
            attach_transition_covariates(sequence, past_transition_covariates), past_covariates
        )
        filtered = filter_block(chain, emissions, past, None)[1][-1]
        context = ForecastContext(
            sequence.frames,
            filtered,
            chain.forecast_states(filtered, future_transition_covariates, probabilities),
            chain.compute_transitions(future_transition_covariates, steps),
            np.empty((steps, 0)) if future_covariates is None else future_covariates,
            make_generator(0 if self.random_state is None else self.random_state),
        )
        return emissions.forecast_frames(context, levels)

    def get_stationary_distribution(self) -> FloatArray:
        """Compute the long-run fraction of frames in each state, with any transition covariates held at their means.

        If the chain has several stationary distributions, this is the one reached from `startprob_`.
        """
        return self._build_chain().compute_stationary_distribution()

    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomStateLike = None,
        currstate: int | None = None,
        *,
        covariates: SeriesLike = None,
        transition_covariates: SeriesLike = None,
    ) -> tuple[np.ndarray, IndexArray]:
        """Sample one sequence.

        Parameters
        ----------
        n_samples : int, default=1
            The number of frames.
        random_state : int, Generator or RandomState, optional
            By default, the model's `random_state`.
        currstate : int, optional
            The first state. By default it is drawn from `startprob_`.
        covariates, transition_covariates : array-like of shape (n_samples, n_covariates), optional
            A row for each frame, if the model was fitted with them.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features), or (n_samples, 1) for symbols
        states : ndarray of shape (n_samples,)
        """
        _, chain, emissions = self._get_parameters()
        frame_count = check_integer(n_samples, "n_samples", minimum=1)
        if currstate is not None:
            currstate = check_integer(
                check_real(currstate, "currstate", minimum=0, maximum=chain.state_count - 1), "currstate"
            )
        regressors = self._read_future_covariates(
            "covariates", covariates, emissions.get_covariate_count(), frame_count
        )
        transition_covariates = self._read_future_covariates(
            "transition_covariates", transition_covariates, chain.covariate_count, frame_count
        )
        rng = make_generator(self.random_state if random_state is None else random_state)
        states = chain.sample_states(frame_count, currstate, transition_covariates, rng)
        if regressors is None:
            regressors = np.empty((frame_count, 0))
        return emissions.sample_sequence(states, regressors, rng), states

    def _is_preset(self, code: str) -> bool:
        return code in self._get_stored_values() and code not in self._validate_codes("init_params")

    def _get_preset_covariate_chain(self, sequences: Sequences) -> CovariateChain | None:
        """Return the chain if training starts from `transition_coefficients_`, and check that it has the covariates."""
        if self.transition_coefficients_ is None or not self._is_preset("t"):
            return None
        chain = self._build_chain()
        assert isinstance(chain, CovariateChain)
        covariates = sequences.transition_covariates
        if covariates is None or covariates.shape[1] != chain.covariate_count:
            raise ValueError(
                f"fit starts from transition_coefficients_, because init_params={self.init_params!r}, so it needs "
                f"{chain.covariate_count} column(s) of transition_covariates; pass them, or set that attribute to None"
            )
        return chain

    def _smooth_start(self, run: Run, sequence_count: int) -> None:
        """Add one sequence's weight of the state frequencies to the start distribution, keeping preset zeros.

        The frequencies estimate the stationary distribution, but unlike it, they include states that never recurred.
        """
        if run.occupancy is None:
            return
        frequencies = run.occupancy / run.occupancy.sum()
        if self._is_preset("s"):
            frequencies = frequencies * (self._validate_start() > 0)
        start = sequence_count * run.chain.start + frequencies
        run.chain = run.chain.update_parameters(start / start.sum(), run.chain.transitions, None)

"""The hidden Markov model with multinomial emissions."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from fastdtw._inputs.integers import check_integer_array, find_invalid_integer
from fastdtw._inputs.series import to_finite_array
from fastdtw._models.base import compute_fingerprint
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike
from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._counts import MAX_COUNT
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.multinomial import MultinomialEmissions
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import validate_probabilities


@public("fastdtw.hmm")
class MultinomialHMM(HiddenMarkovModel):
    """A hidden Markov model in which each state emits counts of d categories, from a multinomial distribution.

    The likelihood is conditional on each frame's total count, which may vary. Train the model with `fit`, or set
    `startprob_`, `transmat_` and `emissionprob_` directly.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    n_trials : int or array-like of shape (frames,), optional
        The total count of every frame, or of each one, which X must match. By default the totals are those of X.
        Sampled and forecast frames draw their totals from this or, by default, from `n_trials_`.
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
    params, init_params : str, default="ste"
        The parameters that `fit` updates, and those that it initializes: start, transitions and emissions.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads for sequences and initializations; -1 uses every core. Results do not depend on it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    emissionprob_ : ndarray of shape (K, d)
        The probability of each category in each state. In training, a zero stays zero.
    n_trials_ : ndarray of int
        The totals of the training frames: one value if they are equal, and otherwise up to 100 that represent them.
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
    CategoricalHMM : For one symbol per frame.
    PoissonHMM : For counts whose total also depends on the state.

    Examples
    --------
    >>> from fastdtw.hmm import MultinomialHMM
    >>> counts = [[9, 1, 0], [7, 2, 1], [0, 1, 9], [2, 1, 7]]
    >>> MultinomialHMM(2, topology="left-to-right").fit(counts).emissionprob_.round(2).tolist()
    [[0.8, 0.15, 0.05], [0.1, 0.1, 0.8]]
    """

    emissions_type = MultinomialEmissions
    emission_attributes: ClassVar = {"e": "emissionprob_"}
    emission_settings = ("_totals_key",)
    emissionprob_: FloatArray
    n_trials_: IndexArray

    def __init__(
        self,
        n_components: int = 1,
        n_trials: SeriesLike = None,
        *,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        algorithm: str = "viterbi",
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        params: str = "ste",
        init_params: str = "ste",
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
        self.n_trials = n_trials

    @property
    def n_features(self) -> int:
        """The number of categories in `emissionprob_`."""
        self._check_fitted("e")
        return np.shape(self.emissionprob_)[-1]

    @n_features.setter
    def n_features(self, value: int) -> None:
        """Ignore `value`: code written for hmmlearn often sets it together with `emissionprob_`."""

    @property
    def _totals_key(self) -> object:
        return compute_fingerprint(getattr(self, "n_trials_", 0) if self.n_trials is None else self.n_trials)

    def read_sequences(
        self, X: CollectionLike, lengths: SeriesLike = None, emissions: Emissions | None = None
    ) -> Sequences:
        """Parse X, and check that each frame is missing or has counts that sum to `n_trials`."""
        sequences = super().read_sequences(X, lengths, emissions)
        frames = sequences.frames
        if emissions is None and frames.shape[1] == 1:
            raise ValueError(
                f"X must have a column of counts for each of at least 2 categories, got shape {frames.shape}; "
                "for one symbol per frame, use CategoricalHMM"
            )
        if (index := find_invalid_integer(frames, minimum=0, maximum=MAX_COUNT, allow_nan=True)) is not None:
            raise ValueError(
                f"X must contain counts, which are integers from 0 to 2**53, but {sequences.format_location(index[0])} "
                f"has {frames[index]:g} in channel {index[1]}"
            )
        if self.n_trials is not None:
            self._check_totals(sequences)
        return sequences

    def build_emissions(self) -> MultinomialEmissions:
        """Validate `emissionprob_` and the totals, and return them as emissions."""
        probabilities = validate_probabilities(self.emissionprob_, "emissionprob_", (self._state_count, None))
        totals = getattr(self, "n_trials_", None) if self.n_trials is None else self.n_trials
        return MultinomialEmissions(probabilities, None if totals is None else _validate_totals(totals))

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> MultinomialEmissions:
        """Create emissions with the totals of `sequences`, and with their frequencies unless those are preset."""
        emissions = MultinomialEmissions.initial(sequences.frames, self._state_count)
        return emissions if "e" in init_params else replace(self.build_emissions(), totals=emissions.totals)

    def store_emissions(self, emissions: MultinomialEmissions) -> None:
        """Set `emissionprob_` and `n_trials_` from `emissions`."""
        assert emissions.totals is not None
        self.emissionprob_ = emissions.probabilities
        self.n_trials_ = emissions.totals

    def _check_totals(self, sequences: Sequences) -> None:
        expected = _validate_totals(self.n_trials)
        totals = sequences.frames @ np.ones(sequences.frames.shape[1])
        if len(expected) not in (1, len(totals)):
            raise ValueError(
                f"n_trials has {len(expected)} totals, but X has {len(totals)} frames; set n_trials=None to use the "
                "totals of X"
            )
        invalid_mask = abs(totals - expected) > 0
        if invalid_mask.any():
            row = int(invalid_mask.argmax())
            raise ValueError(
                f"the counts of {sequences.format_location(row)} sum to {totals[row]:.0f}, but n_trials is "
                f"{expected[row % len(expected)]}; set n_trials=None to allow any total"
            )


def _validate_totals(values: SeriesLike) -> IndexArray:
    totals = to_finite_array(np.ravel(values), "n_trials")
    check_integer_array(totals, "n_trials", minimum=0, maximum=MAX_COUNT)
    return totals.astype(np.intp)

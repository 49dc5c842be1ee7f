"""The hidden Markov model with Poisson emissions."""

from typing import ClassVar

from fastdtw._inputs.integers import find_invalid_integer
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import CollectionLike, FloatArray, SeriesLike
from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._counts import MAX_COUNT
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.poisson import PoissonEmissions
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import validate_parameter


@public("fastdtw.hmm")
class PoissonHMM(HiddenMarkovModel):
    """A hidden Markov model in which each state emits counts, from a Poisson distribution per channel.

    Train it with `fit`, or set `startprob_`, `transmat_` and `lambdas_` directly.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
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
    params, init_params : str, default="stl"
        The parameters that `fit` updates, and those that it initializes: start, transitions and lambdas.
    random_state : int, Generator or RandomState, optional
        The seed for initialization and for `sample`.
    n_jobs : int, optional
        The number of threads for sequences and initializations; -1 uses every core. Results do not depend on it.
    progress : bool, optional
        Whether `fit` shows a progress bar. By default it does on a terminal, once training is slow.

    Attributes
    ----------
    lambdas_ : ndarray of shape (K, d)
        The mean count of each state in each channel. In training, a zero stays zero and other rates are at least 1e-10.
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
    CategoricalHMM : For unordered symbols.

    References
    ----------
    W. Zucchini, I. L. MacDonald and R. Langrock (2016). Hidden Markov Models for Time Series, 2nd edition. CRC Press.

    Examples
    --------
    >>> from fastdtw.hmm import PoissonHMM
    >>> counts = [1, 0, 2, 1, 19, 21, 20, 20]
    >>> PoissonHMM(2, topology="left-to-right").fit(counts).lambdas_.round(1).tolist()
    [[1.0], [20.0]]
    """

    emissions_type = PoissonEmissions
    emission_attributes: ClassVar = {"l": "lambdas_"}
    lambdas_: FloatArray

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
        params: str = "stl",
        init_params: str = "stl",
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

    def read_sequences(
        self, X: CollectionLike, lengths: SeriesLike = None, emissions: Emissions | None = None
    ) -> Sequences:
        """Parse X, and check that it contains only counts and missing values."""
        sequences = super().read_sequences(X, lengths, emissions)
        index = find_invalid_integer(sequences.frames, minimum=0, maximum=MAX_COUNT, allow_nan=True)
        if index is not None:
            row, channel = index
            raise ValueError(
                f"X must contain counts, which are integers from 0 to 2**53, but {sequences.format_location(row)} has "
                f"{sequences.frames[index]:g} in channel {channel}; mark a missing count with NaN"
            )
        return sequences

    def build_emissions(self) -> PoissonEmissions:
        """Validate `lambdas_`, and return it as emissions."""
        rates = validate_parameter(self.lambdas_, "lambdas_", (self._state_count, None))
        for rate in (rates.min(), rates.max()):
            if not 0 <= rate <= MAX_COUNT:
                raise ValueError(f"lambdas_ must contain mean counts from 0 to 2**53, but one is {rate:g}")
        return PoissonEmissions(rates)

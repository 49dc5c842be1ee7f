"""The hidden Markov model with categorical emissions."""

from typing import Any, ClassVar

import numpy as np

from fastdtw._inputs.integers import find_invalid_integer
from fastdtw._inputs.scalars import check_integer
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import CollectionLike, SeriesLike
from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.categorical import CategoricalEmissions
from fastdtw.hmm._input import read_symbols
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import check_allocatable, parse_dirichlet_prior, validate_probabilities

_MAX_INFERRED_SYMBOL_COUNT = 10_000_000  # larger symbols are identifiers, not indices
_MIN_PARTIAL_CHECK_SIZE = 1 << 15  # probabilities; fingerprinting more takes longer than decoding a short sequence


@public("fastdtw.hmm")
class CategoricalHMM(HiddenMarkovModel):
    """A hidden Markov model in which each state emits one of the symbols 0 to ``n_features - 1``.

    Train it with `fit`, or set `startprob_`, `transmat_` and `emissionprob_` directly. Concatenated input has shape
    (frames,) or (frames, 1). In a list of lists or arrays of symbols, each item is a sequence.

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    n_features : int, optional
        The alphabet size; a symbol outside the alphabet is an error. By default `fit` gives `emissionprob_` a column
        for each symbol up to the largest one, and larger symbols have probability zero.
    topology : {"ergodic", "left-to-right"}, default="ergodic"
        Whether any state may follow any other, or a sequence starts in state 0 and advances by at most one per frame.
    startprob_prior : float or array-like, optional
        A Dirichlet prior, at least 1; 1 gives the maximum-likelihood estimate. By default, an ergodic model's start
        distribution is smoothed toward its stationary distribution, with the weight of one sequence.
    transmat_prior : float or array-like, default=1.0
        A Dirichlet prior, at least 1. Training adds ``prior - 1`` to each count, but a zero probability stays zero.
    emissionprob_prior : float or array-like of shape (K, n_features), default=1.0
        A Dirichlet prior, at least 1. Training adds ``prior - 1`` to each count. With 1, a symbol that is absent from
        the training data has probability zero.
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
    emissionprob_ : ndarray of shape (K, n_features)
        The probability of each symbol in each state.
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
    PoissonHMM : For counts.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> from fastdtw.hmm import CategoricalHMM
    >>> model = CategoricalHMM(2)
    >>> model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
    >>> model.emissionprob_ = [[0.8, 0.2], [0.1, 0.9]]
    >>> model.predict([0, 0, 1, 0, 1, 1, 1]).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """

    emissions_type = CategoricalEmissions
    emission_attributes: ClassVar = {"e": "emissionprob_"}
    emission_settings = ("_n_features",)

    def __init__(
        self,
        n_components: int = 1,
        *,
        n_features: int | None = None,
        topology: str = "ergodic",
        startprob_prior: SeriesLike = None,
        transmat_prior: SeriesLike = 1.0,
        emissionprob_prior: SeriesLike = 1.0,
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
        self.n_features = n_features
        self.emissionprob_prior = emissionprob_prior

    @property
    def n_features(self) -> int | None:
        """The alphabet size, as specified or as fitted."""
        if self._n_features is None and "e" in self._get_stored_values():
            return np.shape(self.emissionprob_)[-1]
        return self._n_features

    @n_features.setter
    def n_features(self, value: int | None) -> None:
        self._n_features = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. A fitted `n_features` is excluded, so a clone infers its own."""
        return super().get_params(deep) | {"n_features": self._n_features}

    def read_sequences(self, X: CollectionLike, lengths: SeriesLike = None, emissions: Any = None) -> Sequences:
        """Parse X as integer symbols of shape (frames,), and check them against `n_features` if that is specified."""
        sequences = read_symbols(X, lengths)
        if emissions is None:
            _check_symbols(sequences, self._validate_n_features())
        elif not _are_symbols_below(sequences.frames, emissions.symbol_count):
            _check_symbols(sequences, self._validate_n_features())
            sequences.frames = np.minimum(sequences.frames.astype(np.intp), emissions.symbol_count)  # impossible symbol
        sequences.frames = sequences.frames.astype(np.intp, copy=not sequences.frames.flags.aligned)
        return sequences

    def build_emissions(self) -> CategoricalEmissions:
        """Validate `emissionprob_`, and return it as emissions."""
        shape = (self._state_count, self._validate_n_features())
        return CategoricalEmissions(validate_probabilities(self.emissionprob_, "emissionprob_", shape))

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> CategoricalEmissions:
        """Create initial emissions from the symbol frequencies, with `emissionprob_prior`."""
        if "e" in init_params:
            if self._n_features is not None:
                shape = (self._state_count, self._n_features)
                check_allocatable(shape, f"emissionprob_ of shape (n_components, n_features) = {shape}")
            counts = np.bincount(sequences.frames, minlength=self._validate_n_features() or 0)
            probabilities = np.tile(counts / len(sequences.frames), (self._state_count, 1))
        else:
            probabilities = self.build_emissions().probabilities
            _check_symbols(sequences, probabilities.shape[1])
        pseudocounts = parse_dirichlet_prior(self.emissionprob_prior, "emissionprob_prior", probabilities.shape)
        return CategoricalEmissions(probabilities, pseudocounts if "e" in self._validate_codes("params") else None)

    def store_emissions(self, emissions: CategoricalEmissions) -> None:
        """Set `emissionprob_` from `emissions`."""
        self.emissionprob_ = emissions.probabilities

    def estimate_statistics_size(self, sequences: Sequences) -> int:
        """Return the alphabet size."""
        return self._validate_n_features() or int(sequences.frames.max()) + 1

    def _validate_n_features(self) -> int | None:
        return None if self._n_features is None else check_integer(self._n_features, "n_features", minimum=1)

    def _prepare_inference(self, X: Any, lengths: Any) -> tuple[MarkovChain, Emissions, Sequences]:
        """For a large `emissionprob_`, compare only the columns of the symbols in X with the cached ones."""
        cache = getattr(self, "_cache", None)
        probabilities = getattr(self, "emissionprob_", None)
        if cache is None or type(probabilities) is not np.ndarray or probabilities.size < _MIN_PARTIAL_CHECK_SIZE:
            return super()._prepare_inference(X, lengths)
        key, chain, emissions = cache
        chain_key = self._compute_cache_key(self._stored_names[:-1])
        if probabilities.shape != emissions.probabilities.shape or key[:-1] != chain_key:
            return super()._prepare_inference(X, lengths)
        sequences = self.read_sequences(X, lengths, emissions)
        symbols = sequences.frames
        is_long = len(symbols) > emissions.symbol_count // 8
        columns = np.minimum(symbols, emissions.symbol_count - 1)
        if is_long or (probabilities[:, columns] != emissions.probabilities[:, columns]).any():
            emissions = self._get_parameters().emissions
        return chain, emissions, sequences


def _are_symbols_below(symbols: np.ndarray, limit: int) -> bool:
    """Return whether all symbols are integers from 0 to ``limit - 1``."""
    if symbols.dtype == np.intp:  # viewed as unsigned, a negative symbol exceeds the limit, so one pass suffices
        return bool(symbols.view(np.uintp).max() < limit)
    return find_invalid_integer(symbols, minimum=0, maximum=limit - 1) is None


def _check_symbols(sequences: Sequences, symbol_count: int | None) -> None:
    """Raise ValueError if a symbol is negative, or not less than `symbol_count`."""
    symbols = sequences.frames
    limit = symbol_count or _MAX_INFERRED_SYMBOL_COUNT
    index = find_invalid_integer(symbols, minimum=0, maximum=limit - 1)
    if index is None:
        return
    if symbol_count is None or symbols[index] < 0:
        hint = "encode the symbols from 0, as np.unique(X, return_inverse=True) does, and mark missing ones with NaN"
    else:
        hint = f"the model has n_features={symbol_count}, so mark an unseen symbol as missing with NaN"
    raise ValueError(
        f"X must contain symbols from 0 to {limit - 1}, but {sequences.format_location(index[0])} "
        f"is symbol {symbols[index]:.0f}; {hint}"
    )

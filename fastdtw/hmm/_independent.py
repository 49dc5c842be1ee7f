"""The hidden Markov model with a distribution of its own for each channel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fastdtw._inputs.scalars import check_choice
from fastdtw._models.random_state import RandomStateLike
from fastdtw._public import public
from fastdtw._typing import CollectionLike, FloatArray, SeriesLike
from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.independent import ChannelGroup, IndependentEmissions
from fastdtw.hmm._input import read_frames
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._validation import validate_parameter, validate_probabilities

if TYPE_CHECKING:
    from fastdtw.hmm._emissions.channels.registry import Distribution


@public("fastdtw.hmm")
class IndependentHMM(HiddenMarkovModel):
    """A hidden Markov model with a distribution for each channel. Channels are independent, given the state.

    Any value may be missing. Train the model with `fit`, or set `startprob_`, `transmat_` and `parameters_` directly.

    ============= ======================== ===========================================================================
    distribution  values                   keys in `parameters_`
    ============= ======================== ===========================================================================
    "normal"      real numbers             "mean", "variance"
    "t"           real numbers             "location", "scale", "df"
    "gamma"       nonnegative numbers      "mean" and "shape" of the positive values, "zero_probability" (default 0)
    "vonmises"    angles in radians        "mean", "concentration"
    "poisson"     counts                   "mean"
    "nbinom"      counts                   "mean", "size"; the variance is ``mean + mean ** 2 / size``
    "bernoulli"   0 and 1                  "probability"
    "categorical" integer symbols from 0   "probabilities", of shape (K, symbols)
    ============= ======================== ===========================================================================

    Parameters
    ----------
    n_components : int, default=1
        The number of states, K.
    distributions : str or list of str, default="normal"
        The name of each channel's distribution, or one name for all channels.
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
    parameters_ : list of dict
        For each channel, an array of shape (K,) under each key of its distribution.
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
    GaussianHMM : For correlated channels.

    References
    ----------
    W. Zucchini, I. L. MacDonald and R. Langrock (2016). Hidden Markov Models for Time Series, 2nd edition. CRC Press.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import IndependentHMM
    >>> rng = np.random.default_rng(0)
    >>> steps = rng.gamma(4, np.repeat([0.25, 2.5], 500))
    >>> angles = rng.vonmises(0, np.repeat([0.5, 10], 500))
    >>> model = IndependentHMM(2, ["gamma", "vonmises"], random_state=0).fit(np.column_stack([steps, angles]))
    >>> sorted(model.parameters_[0]["mean"].round().tolist())
    [1.0, 10.0]
    """

    emissions_type = IndependentEmissions
    emission_attributes: ClassVar = {"e": "parameters_"}
    emission_settings = ("_names",)
    parameters_: list[dict[str, FloatArray]]

    def __init__(
        self,
        n_components: int = 1,
        distributions: str | Sequence[str] = "normal",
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
        self.distributions = distributions

    @property
    def n_features(self) -> int:
        """The number of channels in `parameters_`."""
        self._check_fitted("e")
        return len(self.parameters_)

    @property
    def _names(self) -> str | list[str]:
        """A copy of `distributions`, so that the cache detects in-place edits."""
        if isinstance(self.distributions, str):
            return self.distributions
        if not isinstance(self.distributions, Sequence | np.ndarray) or len(self.distributions) == 0:
            raise ValueError(
                f"distributions must be a name, or a list with a name for each channel, got {self.distributions!r}"
            )
        return list(self.distributions)

    def read_sequences(
        self, X: CollectionLike, lengths: SeriesLike = None, emissions: Emissions | None = None
    ) -> Sequences:
        """Parse X, and check that each value is missing or in the support of its channel's distribution."""
        if emissions is None:
            sequences = read_frames(X, lengths, None if isinstance(self._names, str) else len(self._names))
            groups = self._group_channels(sequences.frames.shape[1], "X")
        else:
            assert isinstance(emissions, IndependentEmissions)
            sequences = super().read_sequences(X, lengths, emissions)
            self._check_channel_count(sequences.frames, emissions.get_channel_count())
            groups = emissions.groups
        for group in groups:
            support = _get_distribution(group.name).support
            values = group.select_columns(sequences.frames)
            if (index := support.find_invalid_index(values)) is not None:
                raise ValueError(
                    f"channel {group.channels[index[1]]} of X has the distribution {group.name!r}, so it must contain "
                    f"{support.description}, but {sequences.format_location(index[0])} has {values[index]:g}; "
                    "mark a missing value with NaN"
                )
        return sequences

    def build_emissions(self) -> IndependentEmissions:
        """Validate `parameters_`, and return it as emissions."""
        parameters = self.parameters_
        if not isinstance(parameters, Sequence) or not all(isinstance(entry, Mapping) for entry in parameters):
            raise ValueError(f"parameters_ must be a list with a dict for each channel, got {parameters!r:.80}")
        groups = self._group_channels(len(parameters), "parameters_")
        factors = [_get_distribution(group.name).create(**self._validate_group(group)) for group in groups]
        return IndependentEmissions(groups, factors)

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> IndependentEmissions:
        """Create initial emissions, with variance floors derived from `sequences`."""
        if "e" not in init_params:
            self._check_channel_count(sequences.frames, self.build_emissions().get_channel_count())
        groups = self._group_channels(sequences.frames.shape[1], "X")
        factors = []
        for group in groups:
            factor: Any = _get_distribution(group.name).initialize(
                group.select_columns(sequences.frames), self._state_count
            )
            factors.append(factor if "e" in init_params else replace(factor, **self._validate_group(group)))
        return IndependentEmissions(groups, factors)

    def store_emissions(self, emissions: IndependentEmissions) -> None:
        """Set `parameters_` from `emissions`."""
        parameters: list[dict[str, FloatArray]] = [{} for _ in range(emissions.get_channel_count())]
        for group, factor in zip(emissions.groups, emissions.factors, strict=True):
            distribution = _get_distribution(group.name)
            for key, parameter in distribution.parameters.items():
                values = getattr(factor, parameter.field)
                for channel, array in zip(
                    group.channels, values if distribution.has_symbols else values.T, strict=True
                ):
                    parameters[channel][key] = array.copy()
        self.parameters_ = parameters

    def _group_channels(self, channel_count: int, source: str) -> list[ChannelGroup]:
        """Group the `channel_count` channels of the array called `source` by distribution."""
        names = [self._names] * channel_count if isinstance(self._names, str) else self._names
        if len(names) != channel_count:
            raise ValueError(
                f"distributions has {len(names)} name(s), but {source} has {channel_count} channel(s); "
                "give one name for each channel"
            )
        groups: dict[str, ChannelGroup] = {}
        for channel, name in enumerate(names):
            _get_distribution(name)  # validates the name
            groups.setdefault(name, ChannelGroup(name, [])).channels.append(channel)
        return list(groups.values())

    def _validate_group(self, group: ChannelGroup) -> dict[str, Any]:
        """Return the fields of the emissions of `group`, from `parameters_`."""
        entries = [self._validate_channel(group.name, channel) for channel in group.channels]
        combine: Any = list if _get_distribution(group.name).has_symbols else np.column_stack
        return {field: combine([entry[field] for entry in entries]) for field in entries[0]}

    def _validate_channel(self, distribution_name: str, channel: int) -> dict[str, FloatArray]:
        distribution = _get_distribution(distribution_name)
        state_count = self._state_count
        entry = {
            key: np.full(state_count, parameter.default)
            for key, parameter in distribution.parameters.items()
            if parameter.default is not None
        } | dict(self.parameters_[channel])
        if entry.keys() != distribution.parameters.keys():
            raise ValueError(
                f"parameters_[{channel}] must have the keys {list(distribution.parameters)} of the distribution "
                f"{distribution_name!r}, got {list(self.parameters_[channel])}"
            )
        fields = {}
        for key, (field, domain, _) in distribution.parameters.items():
            name = f"parameters_[{channel}][{key!r}]"
            if distribution.has_symbols:
                fields[field] = validate_probabilities(entry[key], name, (state_count, None))
            else:
                fields[field] = validate_parameter(entry[key], name, (state_count,))
            if (index := domain.find_invalid_index(fields[field])) is not None:
                raise ValueError(f"{name} must contain {domain.description}, but one is {fields[field][index]:g}")
        return fields


def _get_distribution(name: str) -> "Distribution":
    from fastdtw.hmm._emissions.channels.registry import DISTRIBUTIONS  # imports scipy.special, which is slow

    check_choice(name, "each name in distributions", tuple(DISTRIBUTIONS))
    return DISTRIBUTIONS[name]

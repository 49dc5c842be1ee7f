"""Conversion between a model's attributes, which users may set or edit, and validated immutable parameters."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple
from zlib import crc32

import numpy as np

from fastdtw._inputs.scalars import check_choice, check_integer
from fastdtw._inputs.schema import FittedSchema
from fastdtw._inputs.series import to_finite_array
from fastdtw._models.base import DensityModel, compute_fingerprint
from fastdtw._models.errors import make_not_fitted_error
from fastdtw._typing import CollectionLike, FloatArray, SeriesLike
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._covariate_chain import CovariateChain
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._input import check_no_partial_frames, read_frames
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._training.em import Run
from fastdtw.hmm._validation import validate_parameter, validate_probabilities

_PROBABILITY_ATTRIBUTES = ("startprob_", "transmat_", "emissionprob_", "weights_")  # training preserves their zeros


class CachedParameters(NamedTuple):
    """Validated parameters, with a `key` that identifies the settings and attributes that they were built from."""

    key: list[Any]
    chain: MarkovChain
    emissions: Emissions


class ModelAttributes(DensityModel):
    """The attribute handling of `HiddenMarkovModel`. Its public methods are the ones that a subclass may override."""

    emissions_type: ClassVar[type[Emissions]]
    emission_attributes: ClassVar[dict[str, str]]
    emission_settings: ClassVar[tuple[str, ...]] = ()

    _BACKING_ATTRIBUTES: ClassVar[dict[str, str]] = {}  # where each parameter that is a property is stored
    _attribute_names: ClassVar[dict[str, str]]  # by parameter code
    _stored_names: ClassVar[list[str]]

    n_components: int
    topology: str
    params: str | None
    init_params: str | None

    # Set by `fit`. Released pickles contain these names.
    _columns: list[Any] | None = None
    _unit: str | None = None
    _training_channels: int | None = None
    _learnt: dict[str, int] | None = None  # the checksum of each fitted attribute, by parameter code
    _zero_counts: dict[str, int] | None = None  # the structural zeros of each fitted attribute, by parameter code
    _redundant_covariate_count = 0

    transition_coefficients_: FloatArray | None = None
    transition_covariate_means_: FloatArray | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._attribute_names = {"s": "startprob_", "t": "transmat_", **getattr(cls, "emission_attributes", {})}
        cls._stored_names = [cls._BACKING_ATTRIBUTES.get(name, name) for name in cls._attribute_names.values()]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A 1.0.0 pickle has no prior, and its model estimated the start distribution by maximum likelihood.
        super().__setstate__({"startprob_prior": 1.0} | state)

    # Methods that a subclass may override

    def read_sequences(
        self, X: CollectionLike, lengths: SeriesLike = None, emissions: Emissions | None = None
    ) -> Sequences:
        """Parse and validate the input of any method. Override this to restrict or transform the frames.

        Parameters
        ----------
        X : array-like of shape (frames, n_features), or a collection of such arrays
            The sequences, in any form that `fit` accepts.
        lengths : array-like of shape (sequences,), optional
            The lengths of concatenated sequences.
        emissions : Emissions, optional
            The distributions that will evaluate the frames. `fit` passes None.

        Returns
        -------
        Sequences
        """
        if emissions is None:
            return read_frames(X, lengths, None)
        return read_frames(X, lengths, emissions.get_channel_count() or self._training_channels)

    def build_emissions(self) -> Emissions:
        """Validate the emission attributes, and return them as `emissions_type`.

        The result is cached until `n_components`, an attribute or one of `emission_settings` changes.
        """
        return self.emissions_type(**self._validate_fields("".join(self.emission_attributes)))

    def initialize_emissions(self, sequences: Sequences, init_params: str) -> Emissions:
        """Create the emissions that `Emissions.fit_partition` is called on, by default with `Emissions.initial`.

        Parameters
        ----------
        sequences : Sequences
            The training data, with missing values imputed.
        init_params : str
            The codes of the parameters to initialize. The others must be copied from the attributes.

        Returns
        -------
        Emissions
        """
        preset_codes = "".join(code for code in self.emission_attributes if code not in init_params)
        if len(preset_codes) == len(self.emission_attributes):
            return self.build_emissions()
        emissions: Any = self.emissions_type.initial(sequences.frames, self._state_count)
        return replace(emissions, **self._validate_fields(preset_codes))

    def store_emissions(self, emissions: Any) -> None:
        """Set the emission attributes from trained `emissions`; the inverse of `build_emissions`."""
        for name in self.emission_attributes.values():
            setattr(self, name, getattr(emissions, name.rstrip("_")))

    def estimate_statistics_size(self, sequences: Sequences) -> int:
        """Estimate the size of one state's sufficient statistics; by default, the channel count.

        Training blocks have at least this many frames, so that summing their statistics does not dominate the time.
        """
        return sequences.frames.shape[1]

    # Settings and parameters

    @property
    def _state_count(self) -> int:
        return check_integer(self.n_components, "n_components", minimum=1)

    @property
    def _is_left_to_right(self) -> bool:
        check_choice(self.topology, "topology", ("ergodic", "left-to-right"))
        return self.topology == "left-to-right"

    def _validate_codes(self, name: str) -> str:
        """Return the parameter codes of the setting `name`, in which None means all of them."""
        codes = getattr(self, name)
        valid_codes = "".join(self._attribute_names)
        if codes is None:
            return valid_codes
        if not isinstance(codes, str) or not set(codes) <= set(valid_codes):
            raise ValueError(f"{name} must be a string of parameter codes from {valid_codes!r}, got {codes!r}")
        return codes

    def _get_stored_values(self) -> dict[str, Any]:
        """Return the unvalidated value of each parameter attribute that is set, by parameter code."""
        values = (getattr(self, name, None) for name in self._stored_names)
        return {code: value for code, value in zip(self._attribute_names, values, strict=True) if value is not None}

    def _compute_cache_key(self, attribute_names: list[str]) -> list[Any]:
        settings = [getattr(self, name) for name in self.emission_settings]
        if self.transition_coefficients_ is not None:
            settings += map(compute_fingerprint, (self.transition_coefficients_, self.transition_covariate_means_))
        fingerprints = [compute_fingerprint(getattr(self, name, None)) for name in attribute_names]
        return [self.n_components, settings, *fingerprints]

    def _get_parameters(self) -> CachedParameters:
        """Return the validated chain and emissions, rebuilding them if an attribute or a setting has changed."""
        key = self._compute_cache_key(self._stored_names)
        cache = getattr(self, "_cache", None)
        if cache is None or cache.key != key:
            self._check_fitted("".join(self._attribute_names))
            cache = self._cache = CachedParameters(key, self._build_chain(), self.build_emissions())
        return cache

    def _build_chain(self) -> MarkovChain:
        """Build the chain. Without `startprob_`, which some methods do not need, the start is uniform."""
        self._check_fitted("t")
        if "s" in self._get_stored_values():
            start = self._validate_start()
        else:
            start = np.full(self._state_count, 1 / self._state_count)
        transitions = self._validate_transitions()
        if self.transition_coefficients_ is None:
            return MarkovChain(start, transitions)
        shape = (*transitions.shape, None)
        coefficients = validate_parameter(self.transition_coefficients_, "transition_coefficients_", shape)
        means = np.zeros(coefficients.shape[2])
        if self.transition_covariate_means_ is not None:
            means = to_finite_array(self.transition_covariate_means_, "transition_covariate_means_").copy()
        if means.shape != coefficients.shape[2:]:
            raise ValueError(
                f"transition_covariate_means_ must have shape {coefficients.shape[2:]}, like the last axis of "
                f"transition_coefficients_, got {means.shape}"
            )
        is_fitted = not self._is_set_by_user("t", self.transmat_)
        return CovariateChain(start, transitions, coefficients, means, self._redundant_covariate_count * is_fitted)

    def _count_structural_zeros(self, init_codes: str = "") -> dict[str, int]:
        """Count the probabilities that the user or the topology has fixed at zero, by parameter code.

        A zero that training estimated is not structural. The parameters in `init_codes` are about to be initialized.
        """
        state_count = self._state_count
        topology_counts = {"s": state_count - 1, "t": (state_count - 1) ** 2} if self._is_left_to_right else {}
        fitted_counts = self._zero_counts or topology_counts  # pickles of 1.0.0 and 1.1.0 have no counts
        values = self._get_stored_values()
        counts = {}
        for code, name in self._attribute_names.items():
            if name not in _PROBABILITY_ATTRIBUTES:
                continue
            if code in init_codes or code not in values:
                counts[code] = topology_counts.get(code, 0)
            elif self._is_set_by_user(code, values[code]):
                counts[code] = int(np.count_nonzero(np.asarray(values[code]) == 0))
            else:
                counts[code] = fitted_counts.get(code, 0)
        return counts

    def _is_set_by_user(self, code: str, value: Any) -> bool:
        """Return whether `value`, the attribute with this parameter code, differs from what `fit` stored."""
        if self._learnt is None:
            return not hasattr(self, "history_")  # a 1.0.0 pickle has no checksums
        return _compute_checksum(value) != self._learnt.get(code)

    def _check_fitted(self, codes: str) -> None:
        stored_values = self._get_stored_values()
        if unset_names := [self._attribute_names[code] for code in codes if code not in stored_values]:
            raise make_not_fitted_error(
                f"this {type(self).__name__} is not fitted: call fit, or set {', '.join(unset_names)}"
            )

    def _validate_start(self) -> FloatArray:
        return validate_probabilities(self.startprob_, "startprob_", (self._state_count,))

    def _validate_transitions(self) -> FloatArray:
        return validate_probabilities(self.transmat_, "transmat_", (self._state_count, self._state_count))

    def _validate_fields(self, codes: str) -> dict[str, Any]:
        """Return a finite copy of each emission attribute in `codes`, by its field name."""
        names = (name for code, name in self.emission_attributes.items() if code in codes)
        return {name.rstrip("_"): to_finite_array(getattr(self, name), name).copy() for name in names}

    # Input

    def _prepare_inference(self, X: Any, lengths: Any) -> tuple[MarkovChain, Emissions, Sequences]:
        """Return the validated parameters, and X checked against them and converted to the training unit."""
        _, chain, emissions = self._get_parameters()
        sequences = self.read_sequences(X, lengths, emissions)
        self._check_channel_count(sequences.frames, emissions.get_channel_count() or self._training_channels)
        if sequences.missing_mask is not None and not emissions.supports_partial_frames:
            check_no_partial_frames(sequences)
        if sequences.columns or sequences.unit:
            schema = FittedSchema(None, self._columns, self._unit, owner="the training data")
            sequences.frames = schema.conform_frames(sequences.frames, "X", sequences.columns, sequences.unit)
        return chain, emissions, sequences

    def _check_channel_count(self, frames: np.ndarray, channel_count: int | None) -> None:
        if frames.ndim == 2 and channel_count != frames.shape[1]:
            hint = ", so pass a single frame as [frame]" if frames.shape == (channel_count, 1) else ""
            schema = FittedSchema(channel_count, owner=next(iter(self.emission_attributes.values())))
            schema.check_channel_count(frames.shape[1], frames.shape, "X", hint)

    # Training

    def _warn_if_overwriting(self, init_codes: str) -> None:
        """Warn if `fit` is about to reinitialize an attribute that the user has set."""
        modified_codes = [
            code
            for code, value in self._get_stored_values().items()
            if code in init_codes and self._is_set_by_user(code, value)
        ]
        if modified_codes:
            init_params = self._validate_codes("init_params")
            names = ", ".join(self._attribute_names[code] for code in modified_codes)
            remaining_codes = "".join(code for code in init_params if code not in modified_codes)
            warnings.warn(
                f"fit reinitializes {names}, although you set it, because init_params={init_params!r}; "
                f"pass init_params={remaining_codes!r} to start from your values",
                stacklevel=5,
            )

    def _store_run(self, run: Run, sequences: Sequences) -> None:
        self._zero_counts = self._count_structural_zeros(self._validate_codes("init_params"))
        self.startprob_: FloatArray = run.chain.start
        self.transmat_: FloatArray = run.chain.transitions
        if isinstance(run.chain, CovariateChain):
            self.transition_coefficients_ = run.chain.coefficients
            self.transition_covariate_means_ = run.chain.means
            self._redundant_covariate_count = run.chain.redundant_count
        elif self.transition_coefficients_ is not None:
            self.transition_coefficients_ = self.transition_covariate_means_ = None
        self.store_emissions(run.emissions)
        self._columns = sequences.columns
        self._unit = sequences.unit
        self._training_channels = sequences.observations[0].size
        self._learnt = {code: _compute_checksum(value) for code, value in self._get_stored_values().items()}
        self.history_ = run.history
        self.n_iter_ = len(run.history)
        self.converged_ = run.is_converged


def _compute_checksum(values: Any) -> int:
    return crc32(values.tobytes()) if isinstance(values, np.ndarray) else -1

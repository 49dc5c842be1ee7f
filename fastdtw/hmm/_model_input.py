"""Validation of a model's input and covariates against its parameters and its training data."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fastdtw._inputs.schema import FittedSchema
from fastdtw._typing import FloatArray
from fastdtw.hmm._attributes import ModelAttributes
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._frame_values import FrameValues, read_covariates
from fastdtw.hmm._sequences import Sequences, append_regressors


class ModelInput(ModelAttributes):
    """The handling of covariates and lags, which the inference methods of `HiddenMarkovModel` share with `fit`."""

    accepts_covariates: ClassVar[bool] = False

    # Set by `fit`: the column names and the time unit of each kind of covariates, by parameter name.
    _covariate_schemas: dict[str, tuple[list[Any] | None, str | None]] | None = None

    def get_lag_count(self) -> int:
        """Return the number of previous frames that the emissions depend on; by default, 0.

        The emissions receive each frame followed by that many previous frames, latest first, and by any `covariates`.
        """
        return 0

    def _read_inference_input(
        self, X: Any, lengths: Any, covariates: Any, transition_covariates: Any
    ) -> tuple[MarkovChain, Emissions, Sequences]:
        """Return the validated parameters, and the sequences with their covariates and lags."""
        chain, emissions, sequences = self._prepare_inference(X, lengths)
        if transition_covariates is not None or chain.covariate_count:
            values = self._read_covariates(
                "transition_covariates", transition_covariates, chain.covariate_count, X, sequences
            )
            sequences = attach_transition_covariates(sequences, values)
        covariates = self._read_covariates("covariates", covariates, emissions.get_covariate_count(), X, sequences)
        return chain, emissions, self._attach_regressors(sequences, covariates)

    def _read_training_covariates(
        self, X: Any, sequences: Sequences, covariates: Any, transition_covariates: Any
    ) -> tuple[Sequences, dict[str, FrameValues]]:
        """Return the sequences with their covariates and lags, and the covariates that were given, by name."""
        self._check_accepts_covariates(covariates)
        arguments = {"covariates": covariates, "transition_covariates": transition_covariates}
        covariates_by_name = {
            name: read_covariates(values, name, X, sequences)
            for name, values in arguments.items()
            if values is not None
        }
        if transition_covariates is not None:
            sequences = attach_transition_covariates(sequences, covariates_by_name["transition_covariates"].values)
        regressors = None if covariates is None else covariates_by_name["covariates"].values
        return self._attach_regressors(sequences, regressors), covariates_by_name

    def _read_covariates(
        self, name: str, values: Any, expected_count: int, X: Any, sequences: Sequences, future_count: int = 0
    ) -> FloatArray | None:
        """Read the argument `name`, which must have `expected_count` columns, or be None if that is 0."""
        if values is None:
            if expected_count:
                raise ValueError(f"this model depends on {expected_count} column(s) of {name}, so pass {name}=")
            return None
        if not expected_count:
            self._check_accepts_covariates(values if name == "covariates" else None)
            raise ValueError(f"this model was fitted without {name}; omit them, or pass them to fit too")
        array, columns, unit = read_covariates(values, name, X, sequences, future_count)
        if array.shape[1] != expected_count:
            raise ValueError(f"{name} must have the model's {expected_count} column(s), got shape {array.shape}")
        fitted_columns, fitted_unit = (self._covariate_schemas or {}).get(name, (None, None))
        return FittedSchema(None, fitted_columns, fitted_unit).conform_frames(array, name, columns, unit)

    def _split_covariates(
        self, name: str, values: Any, expected_count: int, X: Any, sequence: Sequences, future_count: int
    ) -> tuple[FloatArray, FloatArray] | tuple[None, None]:
        """Read the argument `name`, and return its rows for the one `sequence` and for the frames after it."""
        covariates = self._read_covariates(name, values, expected_count, X, sequence, future_count)
        if covariates is None:
            return None, None
        past, future = np.split(covariates, [len(sequence.frames)])
        if np.isnan(future).any():
            row = len(past) + np.isnan(future).any(axis=1).argmax()
            raise ValueError(f"{name} must not be missing for a future frame, but row {row} has NaN")
        return past, future

    def _read_future_covariates(self, name: str, values: Any, expected_count: int, count: int) -> FloatArray | None:
        """Read the argument `name` for `count` frames that have no observations."""
        if values is None and expected_count == 0:
            return None
        empty_sequence = Sequences(np.empty((0, 1)), np.zeros(1, np.intp))
        return self._split_covariates(name, values, expected_count, None, empty_sequence, count)[1]

    def _check_accepts_covariates(self, covariates: Any) -> None:
        if covariates is not None and not self.accepts_covariates:
            raise ValueError(
                f"the emissions of {type(self).__name__} do not depend on covariates; use RegressionHMM, or pass "
                "transition_covariates for covariates that affect the transitions"
            )

    def _attach_regressors(self, sequences: Sequences, covariates: FloatArray | None) -> Sequences:
        lag_count = self.get_lag_count()
        if covariates is None and lag_count == 0:
            return sequences
        return append_regressors(sequences, lag_count, covariates)


def attach_transition_covariates(sequences: Sequences, covariates: FloatArray | None) -> Sequences:
    """Return `sequences` with `covariates`. A sequence's first row drives no transition, so only it may have NaN."""
    if covariates is not None and np.isnan(covariates).any():
        missing_mask = np.isnan(covariates)
        missing_mask[sequences.offsets] = False
        if missing_mask.any():
            row, column = np.argwhere(missing_mask)[0]
            raise ValueError(
                f"transition_covariates must not be missing, but {sequences.format_location(row)} has NaN in column "
                f"{column}; impute it"
            )
    return replace(sequences, transition_covariates=covariates)

"""Inputs and calls that `record_pickles.py` runs under a release and `test_pickles.py` repeats on its pickles.

The recorded results depend on this module. Add input forms and calls, but do not change existing ones.
"""

import copy
import warnings
from dataclasses import dataclass

import numpy as np

from fastdtw import Alignment, dtw_distance
from fastdtw.hmm import Emissions, HiddenMarkovModel
from fastdtw.steps import Move

# Six series of eight frames and two channels. A formula is stable across NumPy versions, unlike a random generator.
VALUES = (np.arange(96) ** 3 % 23 + 1).reshape(6, 8, 2)
LABELS = np.arange(6) % 2
YEARS = list(range(2000, 2008))

# For each training form, the query forms that exercise its fitted schema.
QUERY_FORMS = {
    "array": ["array", "one_channel"],
    "one_channel": ["one_channel", "array"],
    "rows": ["rows"],
    "seconds": ["seconds", "milliseconds"],
    "tables": ["tables", "reordered_tables"],
    "named_times": ["named_times", "reordered_named_times"],
    "numbered_times": ["numbered_times", "reordered_numbered_times"],
}
DATAFRAME_FORMS = ("tables", "named_times", "numbered_times")
QUERY_METHODS = ("predict", "predict_proba", "transform", "kneighbors", "score_sequences")
# The values that a pickle without these parameters was fitted with. They differ from the current defaults.
VERSION_1_DEFAULTS = {"startprob_prior": 1.0}
FITTED_PROPERTIES = ("window_", "steps_", "n_features", "covars_")


@dataclass
class ExponentialEmissions(Emissions):
    """A user-defined emission family, whose channel count only the fitted model records."""

    rates: np.ndarray

    @classmethod
    def initial(cls, frames, states):
        return cls(np.ones(states))

    def log_densities(self, frames):
        return np.log(self.rates) - frames * self.rates

    def statistics(self, frames, posteriors):
        return np.array([posteriors.sum(axis=0), frames[:, 0] @ posteriors])

    def updated(self, statistics, params):
        return ExponentialEmissions(statistics[0] / statistics[1])


class ExponentialHMM(HiddenMarkovModel):
    emissions_type = ExponentialEmissions
    emission_attributes = {"r": "rates_"}  # noqa: RUF012


def make_collection(form):
    """Return `VALUES` in one of the forms in `QUERY_FORMS`. DataFrames are built here, so no pickle needs pandas."""
    arrays = {
        "array": VALUES.astype(float),
        "one_channel": VALUES[:, :, :1],
        "rows": VALUES[:, :, 0].astype(float),
        "seconds": VALUES.astype("timedelta64[s]"),
        "milliseconds": (1000 * VALUES).astype("timedelta64[ms]"),
    }
    if form in arrays:
        return arrays[form].copy()

    import pandas as pd

    order = slice(None, None, -1 if form.startswith("reordered_") else 1)
    if form.endswith("tables"):
        return [pd.DataFrame(series, columns=["speed", "angle"]).iloc[:, order] for series in arrays["array"]]
    columns = YEARS if form.endswith("numbered_times") else [f"year_{year}" for year in YEARS]
    return pd.DataFrame(arrays["rows"], columns=columns).iloc[:, order]


def fit_model(model, form):
    collection = make_collection(form)
    if isinstance(model, HiddenMarkovModel):
        return model.fit(collection)
    return model.fit(collection, LABELS)


def query_model(model, form):
    """Return the results of the methods and properties of a model that was fitted on `form`, keyed by call."""
    results = {f"{name}=": repr(value) for name, value in model.get_params(deep=False).items()}
    for name in FITTED_PROPERTIES:
        if hasattr(model, name):
            value = getattr(model, name)
            results[name] = value if isinstance(value, np.ndarray) else repr(value)
    methods = [name for name in QUERY_METHODS if hasattr(model, name)]
    if hasattr(model, "score_sequences"):
        methods.append("score")
    for query_form in QUERY_FORMS[form]:
        for name in methods:
            try:
                result = getattr(model, name)(make_collection(query_form))
            except ValueError:
                results[f"{name}({query_form})"] = "ValueError"
            else:
                results[f"{name}({query_form})"] = np.array(result, float)
                results[f"type({name}({query_form}))"] = type(result).__name__
    if isinstance(model, HiddenMarkovModel):
        results["overwrite_warnings"] = count_overwrite_warnings(model, form)
    return results


def count_overwrite_warnings(model, form):
    """Count the warnings of a refit with the learned `startprob_`, and of one after the user has set it."""
    counts = []
    for is_edited in (False, True):
        duplicate = copy.deepcopy(model)
        if is_edited:
            duplicate.startprob_ = np.array([0.125, 0.875])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fit_model(duplicate, form)
        counts.append(sum("init_params" in str(warning.message) for warning in caught))
    return np.array(counts)


def query_value(value):
    """Return the results of a window, steps, alignment, loss or result tuple, keyed by call."""
    x, y = VALUES[:2].astype(float)
    results = {"repr": repr(value)}
    module = type(value).__module__
    if isinstance(value, tuple):
        results = {name: repr(np.array(field, object).tolist()) for name, field in value._asdict().items()}
    elif isinstance(value, Alignment):
        results["repr"] = repr(value).replace(f", span {value.span}", "")  # 1.1.0 omits it; "span" is compared below
        results |= {name: np.array(getattr(value, name)) for name in ("distance", "path", "shape", "span")}
        results["normalized_distance"] = np.array(value.normalized_distance)
        results["window"] = value.window.mask(value.shape[1])
    elif module == "fastdtw.windows":
        results["distance"] = np.array(dtw_distance(x, y, window=value))
    elif module == "fastdtw.steps" and not isinstance(value, Move):
        results["distance"] = np.array(dtw_distance(x, y, steps=value))
    elif module == "fastdtw.torch":
        import torch

        results["loss"] = value(torch.tensor(x[None]), torch.tensor(y[None])).numpy()
    return results

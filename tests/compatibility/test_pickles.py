"""Pickles written by a release load completely and give the results of that release."""

import lzma
import pickle
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from pickle_cases import DATAFRAME_FORMS, VERSION_1_DEFAULTS, fit_model, query_model, query_value
from sklearn.base import clone

import fastdtw
from fastdtw.hmm import HiddenMarkovModel

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.thresholds("production"),
]

DATA_DIRECTORY = Path(__file__).with_name("data")
RELEASES = ["1.1.0"]
RECORDINGS = {
    release: pickle.loads(lzma.decompress((DATA_DIRECTORY / f"pickles-{release}.xz").read_bytes()))
    for release in RELEASES
}
# A migration that preserves a changed default makes that default explicit in a parameter's repr.
MIGRATED_REPRS = {
    "'lcss'": "LCSS(epsilon=1.0)",
    "'edr'": "EDR(epsilon=1.0)",
    "'wdtw'": "WDTW(g=0.05)",
    "GMMHMM(n_components=2, n_mix=2, n_init=1, random_state=0)": (
        "GMMHMM(n_components=2, n_mix=2, startprob_prior=1.0, n_init=1, random_state=0)"
    ),
}
OPTIONAL_DEPENDENCIES = {"fastdtw.torch": "torch", "fastdtw.plot": "matplotlib"}


def parametrize_recorded(section):
    """Parametrize a test with the `key` and `record` of each entry of `section`, in every release."""
    parameters = [
        pytest.param(key, record, id=f"{release}-{key}")
        for release, recording in RECORDINGS.items()
        for key, record in recording[section].items()
    ]
    return pytest.mark.parametrize(("key", "record"), parameters)


def load_pickle(payload, form=None):
    """Unpickle `payload`, or skip the test if it or the input `form` needs a package that is not installed."""
    for module, dependency in OPTIONAL_DEPENDENCIES.items():
        if module.encode() in payload:
            pytest.importorskip(dependency)
    if form in DATAFRAME_FORMS or b"pandas" in payload:  # the latter is set_output(transform="pandas")
        pytest.importorskip("pandas")
    return pickle.loads(payload)


def assert_results_match(actual, expected):
    for call, expected_result in expected.items():
        if isinstance(expected_result, str):
            assert isinstance(actual[call], str), call
            assert actual[call] == MIGRATED_REPRS.get(expected_result, expected_result), call
        else:
            # The tolerance allows for another platform's BLAS and libm.
            np.testing.assert_allclose(actual[call], expected_result, rtol=1e-8, atol=1e-10, err_msg=call)


@parametrize_recorded("callables")
def test_callable_unpickles_to_current_definition(key, record):
    module, name = key.split(":")
    assert load_pickle(record) is getattr(import_module(module), name)


@parametrize_recorded("values")
def test_value_unpickled_gives_recorded_results(key, record):
    payload, expected = record
    value = load_pickle(payload)
    assert_results_match(query_value(value), expected)
    assert_results_match(query_value(pickle.loads(pickle.dumps(value))), expected)


@parametrize_recorded("models")
def test_model_unpickled_gives_recorded_results(key, record):
    payload, form, expected = record
    model = load_pickle(payload, form)
    assert_results_match(query_model(model, form), expected)
    assert_results_match(query_model(pickle.loads(pickle.dumps(model)), form), expected)


@parametrize_recorded("models")
def test_model_unpickled_has_no_obsolete_attribute(key, record):
    """An attribute that `fit` no longer sets was renamed without a migration."""
    payload, form, _ = record
    model = load_pickle(payload, form)
    assert set(vars(model)) <= {*vars(fit_model(clone(model), form)), *model.get_params(deep=False)}


@parametrize_recorded("models")
def test_model_with_missing_parameter_unpickles_with_default(key, record):
    payload, form, _ = record
    model = load_pickle(payload, form)
    for name, default in type(model)().get_params(deep=False).items():
        if isinstance(getattr(type(model), name, None), property):  # stored under another name
            continue
        older_model = pickle.loads(payload)
        del vars(older_model)[name]
        assert pickle.loads(pickle.dumps(older_model)).get_params()[name] == VERSION_1_DEFAULTS.get(name, default)


@pytest.mark.parametrize("release", RELEASES)
def test_recorded_results_detect_loss_of_each_private_attribute(release):
    """A class-level default would otherwise hide the loss of an attribute such as `_unit`."""
    is_detected = defaultdict(bool)
    for payload, form, expected in RECORDINGS[release]["models"].values():
        for name in [name for name in vars(load_pickle(payload, form)) if name.startswith("_")]:
            model = pickle.loads(payload)
            key = ("fastdtw.hmm" if isinstance(model, HiddenMarkovModel) else type(model).__module__, name)
            if is_detected[key]:
                continue
            del vars(model)[name]
            try:
                assert_results_match(query_model(model, form), expected)
            except (AssertionError, AttributeError, KeyError, TypeError):
                is_detected[key] = True
    assert {("fastdtw.hmm", "_unit"), ("fastdtw.hmm", "_learnt"), ("fastdtw.stochastic", "_unit")} <= set(is_detected)
    assert [key for key in is_detected if not is_detected[key]] == [], str(is_detected)


@pytest.mark.parametrize("submodule", fastdtw._LAZY_SUBMODULES)
def test_submodule_exports_pickle_under_public_module(submodule):
    name = f"fastdtw.{submodule}"
    if name in OPTIONAL_DEPENDENCIES:
        pytest.importorskip(OPTIONAL_DEPENDENCIES[name])
    module = import_module(name)
    exports = [getattr(module, export) for export in module.__all__]
    assert {export.__module__ for export in exports if callable(export)} == {name}


def test_top_level_exports_pickle_under_public_module():
    exports = [getattr(fastdtw, name) for name in dir(fastdtw) if not name.startswith("_")]
    modules = {export.__module__ for export in exports if callable(export)}
    assert {module for module in modules if module.startswith("fastdtw")} == {"fastdtw"}

"""The recording of 1.0.0, which is a single pickle that names private modules, loads and gives its results."""

import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from pickle_cases import VERSION_1_DEFAULTS
from sklearn.base import clone

from fastdtw import dtw_distance

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def recording():
    return pickle.loads((Path(__file__).with_name("data") / "models-1.0.0.pickle").read_bytes())


def test_callables_unpickle_to_current_definitions(recording):
    for key, value in recording["names"].items():
        module, name = key.split(":")
        assert value is getattr(import_module(module), name)


def test_models_unpickled_give_recorded_results(recording):
    for model, _, method, data, expected in recording["models"]:
        np.testing.assert_allclose(getattr(model, method)(data), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.filterwarnings("ignore:.*n_iter")
def test_models_unpickled_support_repr_clone_and_refit(recording):
    for model, fit_arguments, method, data, expected in recording["models"]:
        assert repr(model).startswith(type(model).__name__)
        assert repr(clone(model)) == repr(model)
        for refitted in (clone(model).fit(*fit_arguments), model.fit(*fit_arguments)):
            assert np.shape(getattr(refitted, method)(data)) == np.shape(expected)


def test_models_with_missing_parameter_unpickle_with_default(recording):
    for model, *_ in recording["models"]:
        for name, default in type(model)().get_params(deep=False).items():
            older_model = pickle.loads(pickle.dumps(model))
            del vars(older_model)[name]
            assert pickle.loads(pickle.dumps(older_model)).get_params()[name] == VERSION_1_DEFAULTS.get(name, default)


def test_windows_and_steps_unpickled_give_recorded_distances(recording):
    for options, expected in recording["options"]:
        assert dtw_distance(*recording["series"][:2], **options) == expected


def test_result_objects_unpickled_keep_all_fields(recording):
    for alignment, *expected in recording["alignments"]:
        assert [alignment.path.tolist(), alignment.normalized_distance, alignment.window.cells] == expected
    for value, expected_repr in recording["values"]:
        assert repr(value) == expected_repr

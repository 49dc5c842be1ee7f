"""Copies of windows, steps and metrics with changed parameters, and the `Independent` value."""

import pickle

import numpy as np
import pytest

from fastdtw import align, dtw_distance
from fastdtw.metrics import PointMetric, replace_metric_parameters
from fastdtw.steps import LCSS, MSM, TWE, Independent, replace_steps_parameters
from fastdtw.windows import Band, Itakura, Multiscale, Window, replace_window_parameters


@pytest.mark.parametrize(
    ("replace", "value", "changes", "expected"),
    [
        (replace_window_parameters, None, {"radius": 3}, Band(3)),
        (replace_window_parameters, Band(fraction=0.1), {"radius": 3}, Band(3)),
        (replace_window_parameters, Band(3), {"fraction": 0.1}, Band(fraction=0.1)),
        (replace_window_parameters, Multiscale(), {"radius": 3}, Multiscale(3)),
        (replace_window_parameters, Itakura(), {"max_slope": 3}, Itakura(3)),
        (replace_steps_parameters, "msm", {"c": 3}, MSM(3)),
        (replace_steps_parameters, TWE(nu=2), {"penalty": 3}, TWE(2, 3)),
        (replace_steps_parameters, LCSS(2), {"epsilon": None}, LCSS()),
        (replace_steps_parameters, Independent(), {"steps": "msm", "steps__c": 3}, Independent(MSM(3))),
        (replace_metric_parameters, None, {"period": 24}, PointMetric(period=24)),
        (replace_metric_parameters, "euclidean", {"weights": [1, 2]}, PointMetric("euclidean", weights=[1, 2])),
        (replace_metric_parameters, PointMetric(period=24), {"name": 3}, PointMetric(3, period=24)),
    ],
)
def test_replace_parameters_returns_changed_copy(replace, value, changes, expected):
    original = repr(value)
    assert replace(value, changes) == expected
    assert repr(value) == original


@pytest.mark.parametrize(
    ("replace", "value", "changes", "message"),
    [
        (replace_window_parameters, Band(1), {"width": 3}, "no parameter 'width'; its parameters are radius, fraction"),
        (replace_window_parameters, Band(1), {"radius": -1}, "radius must be"),
        (replace_window_parameters, Window([0], [1]), {"radius": 1}, "replace the whole value"),
        (replace_steps_parameters, None, {"c": 1}, "no parameter 'c'"),
        (replace_steps_parameters, Independent("msm"), {"c": 1}, "its parameters are steps, steps__c"),
    ],
)
def test_replace_parameters_invalid_change_raises(replace, value, changes, message):
    with pytest.raises(ValueError, match=message):
        replace(value, changes)


def test_independent_pickled_is_equal():
    steps = Independent("lcss")
    duplicate = pickle.loads(pickle.dumps(steps))
    assert (duplicate, hash(duplicate), duplicate.normalizer(3, 4)) == (steps, hash(steps), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: Independent(Independent()), "cannot be nested"),
        (lambda x: Independent("msn"), "steps must be"),
        (lambda x: align(x, x, steps=Independent()), "one path per channel"),
        (lambda x: dtw_distance(x, x, steps=Independent(), dist="haversine"), "compares whole frames"),
        (lambda x: dtw_distance(x, x, steps=Independent("msm"), missing="ignore"), "interpolate"),
        (lambda x: dtw_distance(x, x, window=Multiscale(), missing="ignore"), "interpolate"),
    ],
)
def test_steps_unsupported_combination_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((5, 2)))

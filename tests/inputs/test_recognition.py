"""A function that is equivalent to a built-in metric is replaced by it, without changing the result."""

import math
import sys
from functools import partial, wraps
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from numpy import linalg as LA
from numpy.linalg import norm
from scipy.spatial import distance
from scipy.spatial.distance import cosine, euclidean

from fastdtw import distance_matrix, dtw, fastdtw

# Frame shapes.
SCALAR = ()
ONE_CHANNEL = (1,)
THREE_CHANNELS = (3,)
UNIVARIATE = [SCALAR, ONE_CHANNEL]
VECTORS = [ONE_CHANNEL, THREE_CHANNELS]
ALL_SHAPES = [SCALAR, ONE_CHANNEL, THREE_CHANNELS]


def compute_absolute_difference(first, second):
    """Return the absolute difference. This docstring must not prevent recognition."""
    return abs(first - second)


def create_norm(order, library=np):
    return lambda a, b: library.linalg.norm(a - b, ord=order)


EQUIVALENT_FUNCTIONS = [  # (function, the frame shapes for which it is compiled)
    (lambda a, b: abs(a - b), UNIVARIATE),
    (lambda a, b: np.abs(b - a), UNIVARIATE),
    (compute_absolute_difference, UNIVARIATE),
    (lambda a, b: math.fabs(a - b), [SCALAR]),
    (lambda a, b: (a - b) ** 2, UNIVARIATE),
    (lambda a, b: np.square(a - b), UNIVARIATE),
    (lambda a, b: (a - b) * (a - b), UNIVARIATE),
    (lambda x, y: norm(x - y), ALL_SHAPES),
    (lambda a, b: LA.norm(a - b, None), ALL_SHAPES),
    (create_norm(None), ALL_SHAPES),
    (lambda a, b: float(np.linalg.norm(a - b)), ALL_SHAPES),
    (lambda a, b: scipy.linalg.norm(a - b), VECTORS),
    (lambda a, b: norm(a - b, ord=1), VECTORS),
    (lambda a, b: norm(a - b, 2), VECTORS),
    (create_norm(3), VECTORS),
    (lambda a, b: norm(a - b, ord=np.inf), VECTORS),
    (create_norm(1.5), VECTORS),
    (lambda a, b: np.sum(np.abs(a - b)), ALL_SHAPES),
    (lambda a, b: abs(a - b).sum(), ALL_SHAPES),
    (lambda a, b: sum(abs(a - b)), VECTORS),
    (lambda a, b: ((a - b) ** 2).sum(), ALL_SHAPES),
    (lambda a, b: np.sum(abs(a - b) ** 2.0), ALL_SHAPES),
    (lambda a, b: np.sqrt(np.sum((a - b) ** 2)), ALL_SHAPES),
    (lambda a, b: math.sqrt(sum((a - b) ** 2)), VECTORS),
    (lambda a, b: ((a - b) ** 2).sum() ** 0.5, ALL_SHAPES),
    (lambda a, b: np.abs(a - b).max(), ALL_SHAPES),
    (lambda a, b: max(abs(a - b)), VECTORS),
    (lambda a, b: euclidean(a, b), VECTORS),
    (lambda a, b: distance.cityblock(b, a), VECTORS),
    (lambda a, b: cosine(a, b), VECTORS),
]
NONEQUIVALENT_FUNCTIONS = [
    lambda a, b: a - b,
    lambda a, b: abs(a + b),
    lambda a, b: abs(a - a),
    lambda a, b: abs(a - b) + 1,
    lambda a, b: abs(a) - b,
    lambda a, b: (a - b) ** 3,
    lambda a, b: (a - b) * (b - a),
    lambda a, b: np.sum(a - b),
    lambda a, b: abs(np.sum(a - b)),
    lambda a, b: np.max((a - b) ** 2),
    lambda a, b: np.sqrt(np.sum(abs(a - b))),
    lambda a, b: sum(abs(a - b), 5),
    lambda a, b: np.sum(abs(a - b), initial=5),
    lambda a, b: abs(a - b).sum(initial=5),
    lambda a, b: abs(a - b).min(),
    lambda a, b: math.fabs(a - b).sum(),
    lambda a, b: norm(a - b, 0),
    lambda a, b: norm(a - b, -1),
    lambda a, b: norm(a - b, axis=1),
    lambda a, b: norm(a - b, 1, 1),
    lambda a, b: norm(a - b, "fro"),
    lambda a, b: norm(a - b, b),
    lambda a, b: norm(a[:1] - b[:1]),
    lambda a, b: euclidean(a, b, [1, 2, 3]),
    lambda a, b: euclidean(a, a),
    lambda a, b: distance.canberra(a, b),
    lambda a, b, abs=np.negative: abs(a - b),
    lambda a, b, *, norm=np.sum: norm(a - b),
    lambda a, b, c: abs(a - b),
    lambda a, *b: abs(a - b),
    lambda abs, b: abs(abs - b),
    lambda a, b: abs(a - b) if np.all(a > 0) else 0,
    lambda a, b: (yield abs(a - b)),
    lambda a, b: undefined(a - b),  # noqa: F821
    create_norm(2, SimpleNamespace(linalg=SimpleNamespace(norm=lambda difference, ord: 7))),
    FunctionType(compute_absolute_difference.__code__, {"abs": np.negative}),
    FunctionType(compute_absolute_difference.__code__, {"__builtins__": {"abs": np.negative}}),
    wraps(compute_absolute_difference)(lambda a, b: 2 * compute_absolute_difference(a, b)),
]


def generate_random_walks(frame_shape):
    rng = np.random.default_rng(0)
    return rng.normal(size=(14, *frame_shape)).cumsum(axis=0), rng.normal(size=(11, *frame_shape)).cumsum(axis=0)


def capture_outcome(call, function):
    """Return the result of `call`, or the type and message of its exception."""
    try:
        with np.errstate(all="ignore"):
            return call(dist=function)
    except Exception as error:
        return type(error), str(error).split(" at 0x")[0]


def is_compiled(function, call):
    """Return whether `call` never invoked `function`, after comparing the result with that of an opaque wrapper."""
    executed_code = []
    sys.setprofile(lambda frame, event, argument: executed_code.append(frame.f_code))
    try:
        actual = capture_outcome(call, function)
    finally:
        sys.setprofile(None)
    expected = capture_outcome(call, partial(function))
    if isinstance(expected[0], float):
        assert actual[0] == pytest.approx(expected[0], rel=1e-12, abs=0)
        assert actual[1] == expected[1]
    else:
        np.testing.assert_equal(actual, expected)
    return function.__code__ not in executed_code and isinstance(actual[0], float)


@pytest.mark.filterwarnings("ignore:Conversion of an array:DeprecationWarning")
@pytest.mark.parametrize(("function", "shapes"), EQUIVALENT_FUNCTIONS)
def test_recognition_equivalent_function_is_compiled(function, shapes):
    compiled = [
        shape
        for shape in [*ALL_SHAPES, (2, 2)]
        if is_compiled(function, partial(fastdtw, *generate_random_walks(shape)))
    ]
    assert compiled == shapes


@pytest.mark.filterwarnings("ignore:Conversion of an array:DeprecationWarning")
@pytest.mark.parametrize("function", NONEQUIVALENT_FUNCTIONS)
def test_recognition_nonequivalent_function_is_called(function):
    assert not any(is_compiled(function, partial(fastdtw, *generate_random_walks(shape))) for shape in ALL_SHAPES)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda x: x * 1e200,
        lambda x: x * 1e-200,
        lambda x: np.where(x > 0.5, np.nan, x),
        lambda x: np.where(x > 0.5, np.inf, x),
        lambda x: np.append(x, x[:1] * np.nan, axis=0),
        lambda x: np.ma.masked_greater(x, 0.5),
    ],
)
@pytest.mark.parametrize("function", [lambda a, b: norm(a - b), lambda a, b: np.sum((a - b) ** 2), create_norm(3)])
def test_recognition_extreme_or_missing_values_call_function(function, corrupt):
    assert not is_compiled(function, partial(fastdtw, *map(corrupt, generate_random_walks(THREE_CHANNELS))))


def test_recognition_overflow_or_broadcasting_calls_function():
    x, y = generate_random_walks(THREE_CHANNELS)
    assert not is_compiled(create_norm(12), partial(dtw, x * 1e30, y))
    assert not is_compiled(create_norm(2), partial(dtw, x, y[:, 0]))


def test_recognition_cosine_with_zero_mean_frame_calls_function():
    x, y = generate_random_walks(THREE_CHANNELS)
    x[3] = -x[2]
    assert not is_compiled(lambda a, b: cosine(a, b), partial(fastdtw, x, y))


def test_recognition_rebound_names_are_resolved_per_call(monkeypatch):
    call = partial(dtw, *generate_random_walks(THREE_CHANNELS))
    order = 1

    def compute_norm(a, b):
        return norm(a - b, order)

    assert is_compiled(compute_norm, call)
    order = 2
    assert is_compiled(compute_norm, call)
    monkeypatch.setitem(globals(), "norm", lambda difference, order: 7)
    assert not is_compiled(compute_norm, call)
    monkeypatch.setattr(np.linalg, "norm", lambda difference, ord: 7)
    assert not is_compiled(create_norm(2), call)
    monkeypatch.setattr(distance, "euclidean", wraps(euclidean)(lambda a, b: 7))
    assert not is_compiled(lambda a, b: distance.euclidean(a, b), call)


def test_recognition_collections_compile_only_valid_input():
    def compute_distance(X, dist):
        return float(distance_matrix(X, X, dist=dist)[0, 1]), None

    x, y = generate_random_walks(SCALAR)
    assert is_compiled(compute_absolute_difference, partial(compute_distance, [x, y]))
    assert not is_compiled(compute_absolute_difference, partial(compute_distance, [x, np.append(y, np.nan)]))
    assert not is_compiled(
        compute_absolute_difference, partial(compute_distance, generate_random_walks(THREE_CHANNELS))
    )


@pytest.mark.parametrize(
    ("function", "frame_shape"),
    [
        (compute_absolute_difference, SCALAR),
        (lambda a, b: (a - b) ** 2, SCALAR),
        (lambda a, b: abs(a - b).max(), THREE_CHANNELS),
        (lambda a, b: cosine(a, b), THREE_CHANNELS),
        *((create_norm(order), THREE_CHANNELS) for order in (None, 1, 3, np.inf)),
    ],
)
@pytest.mark.parametrize("tiny_value", [1e-101, 1e-300, 5e-324])
def test_recognition_one_tiny_value_is_compiled(function, frame_shape, tiny_value):
    x, y = generate_random_walks(frame_shape)
    x.flat[4] = tiny_value
    assert is_compiled(function, partial(fastdtw, x, y))


@pytest.mark.parametrize("scale", [1e-300, 1e200])
def test_recognition_absolute_difference_at_extreme_scale_is_compiled(scale):
    x, y = generate_random_walks(SCALAR)
    assert is_compiled(compute_absolute_difference, partial(fastdtw, x * scale, y * scale))

"""Tests of step patterns as values."""

import pickle

from fastdtw.steps import NAMES, Move, StepPattern


def test_step_pattern_pickled_or_rebuilt_compares_equal():
    for name in NAMES:
        steps = StepPattern.named(name)
        assert pickle.loads(pickle.dumps(steps)) == steps
    assert StepPattern([(1, 1, 2), (0, 1), (1, 0)], "n+m") == StepPattern.named("symmetric2")


def test_is_symmetric_asymmetric_pattern_returns_false():
    assert [name for name in NAMES if not StepPattern.named(name).is_symmetric] == [
        name for name in NAMES if name.startswith("a")
    ]
    assert not StepPattern([Move(1, 1), Move(0, 1, penalty=1), Move(1, 0)]).is_symmetric


def test_normalizer_each_normalization_returns_divisor():
    for normalization, expected in ("n", 3), ("m", 5), ("n+m", 8), (None, 8):
        assert StepPattern([Move(1, 1)], normalization).normalizer(3, 5) == expected

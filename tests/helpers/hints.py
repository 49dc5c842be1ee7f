"""Evaluation of the code that an error message suggests."""

import numpy as np


def evaluate_hint(message, code, **names):
    """Assert that `code` occurs in `message`, and evaluate it with `np` and `names` in scope."""
    assert code in str(message)
    return eval(code, {"np": np, **names})

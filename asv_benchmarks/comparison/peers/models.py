"""The peers' calls for hidden Markov models and forced alignment."""

import logging
import runpy
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import Implementation, PreparedCall


def create_hmmlearn_peers(prepare_call: Callable[..., PreparedCall], **options: Any) -> list[Implementation]:
    """Create a peer for each of hmmlearn's two modes. `prepare_call` takes the HMM module as `library`."""

    def prepare_with_mode(mode: str, *case: Any) -> PreparedCall:
        from hmmlearn import hmm

        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        return prepare_call(*case, library=hmm, implementation=mode, **options)

    return [Implementation(f"hmmlearn, {mode}", partial(prepare_with_mode, mode)) for mode in ("scaling", "log")]


def prepare_statsmodels_regression(x, covariate) -> PreparedCall:
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    design = None if covariate is None else np.column_stack([np.ones(len(x) - 1), covariate[1:]])
    model = MarkovRegression(x[1:], 2, exog=x[:-1], switching_variance=True, exog_tvtp=design)
    return PreparedCall(partial(model.fit, cov_type="none"), attrgetter("llf"))


def prepare_ctc_forced_aligner(log_probs, targets) -> PreparedCall:
    package = find_spec("ctc_forced_aligner")
    if package is None:
        raise ImportError("No module named 'ctc_forced_aligner'")
    # Loaded by path, because the package imports speech libraries that the aligner does not use.
    align = runpy.run_path(str(Path(package.origin).with_name("ctc_aligner.py")))["align_sequences"]
    return PreparedCall(partial(align, log_probs[None], targets[None], 0), lambda result: result[1].sum(dtype=float))


def prepare_monotonic_alignment_search(log_probs, targets) -> PreparedCall:
    return prepare_monotonic_batch(log_probs[:, targets][None])


def prepare_monotonic_batch(log_probs) -> PreparedCall:
    import torch
    from monotonic_alignment_search import maximum_path

    scores = torch.tensor(log_probs.transpose(0, 2, 1).copy())
    return PreparedCall(
        partial(maximum_path, scores, torch.ones_like(scores)), lambda path: (path * scores).sum((1, 2))
    )

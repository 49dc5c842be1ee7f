"""Seeded synthetic inputs, and loaders for the UCR datasets."""

import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

_CLASS_COUNT = 4
_MIXTURE_COMPONENT_COUNT = 4
_TOKEN_CLASS_COUNT = 32
_TRIAL_COUNT = 20


class Split(NamedTuple):
    """A classification dataset, without the test labels."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray


def generate_walks(series_count: int, length: int, channel_count: int | None = None, seed: int = 0) -> np.ndarray:
    """Generate Gaussian random walks of shape (series_count, length) or (series_count, length, channel_count)."""
    shape = (series_count, length) if channel_count is None else (series_count, length, channel_count)
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=1)


def generate_ragged_walks(series_count: int, min_length: int, max_length: int) -> list[np.ndarray]:
    """Generate random walks whose lengths are uniform on [min_length, max_length]."""
    lengths = np.random.default_rng(0).integers(min_length, max_length + 1, series_count)
    walks = generate_walks(series_count, max_length)
    return [walk[:length].copy() for walk, length in zip(walks, lengths, strict=True)]


def generate_pairs(
    pair_count: int, x_length: int, y_length: int | None = None, *, channel_count: int | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Generate distinct pairs of random walks, so that the branch predictor cannot memorize one pair."""
    X = generate_walks(pair_count, x_length, channel_count)
    Y = generate_walks(pair_count, y_length or x_length, channel_count, seed=1)
    return list(zip(X, Y, strict=True))


def generate_warped_pair(length: int, channel_count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Generate a random walk and a noisy, time-warped copy of it."""
    (x,) = generate_walks(1, length, channel_count)
    times = np.linspace(0, 1, length)
    warped_indices = np.rint((times + 0.05 * np.sin(2 * np.pi * times)) * (length - 1)).astype(int)
    return x, x[warped_indices] + np.random.default_rng(1).normal(scale=0.3, size=x.shape)


def generate_split(series_count: int, length: int, channel_count: int | None = None) -> Split:
    """Generate `series_count` training and test series each: shifted, noisy copies of one random walk per class."""
    rng = np.random.default_rng(0)
    max_shift = length // 10
    prototypes = generate_walks(_CLASS_COUNT, length + max_shift, channel_count)
    labels = np.arange(2 * series_count) % _CLASS_COUNT
    shifts = rng.integers(max_shift, size=2 * series_count)
    X = np.array([prototypes[label, shift : shift + length] for label, shift in zip(labels, shifts, strict=True)])
    X += rng.normal(size=X.shape)
    return Split(X[:series_count], labels[:series_count], X[series_count:])


def generate_transcript(frame_count: int, token_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate float32 CTC log-probabilities, and targets that exclude the blank (class 0)."""
    rng = np.random.default_rng(0)
    log_probs = np.log(rng.dirichlet(np.ones(_TOKEN_CLASS_COUNT), frame_count)).astype(np.float32)
    return log_probs, rng.integers(1, _TOKEN_CLASS_COUNT, token_count)


class HMMSpec(NamedTuple):
    """The parameters of a hidden Markov model, under the attribute names that fastdtw and hmmlearn share."""

    emission_type: str  # a covariance type, "categorical", "multinomial", "poisson" or "mixture"
    parameters: dict[str, np.ndarray]

    @property
    def state_count(self) -> int:
        return len(self.parameters["startprob_"])

    def build_model(self, library: ModuleType, **options: Any) -> Any:
        """Build the model with the classes of `library`. Its `fit` starts from these parameters and runs `n_iter`."""
        options |= {"init_params": "", "tol": -np.inf}
        if self.emission_type == "categorical":
            model = library.CategoricalHMM(self.state_count, **options)
        elif self.emission_type == "multinomial":
            model = library.MultinomialHMM(self.state_count, n_trials=_TRIAL_COUNT, **options)
        elif self.emission_type == "poisson":
            model = library.PoissonHMM(self.state_count, **options)
        elif self.emission_type == "mixture":
            model = library.GMMHMM(self.state_count, n_mix=_MIXTURE_COMPONENT_COUNT, covariance_type="diag", **options)
        else:
            model = library.GaussianHMM(self.state_count, self.emission_type, **options)
        for name, values in self.parameters.items():
            setattr(model, name, values.copy())
        return model


def generate_hmm_spec(
    emission_type: str,
    state_count: int,
    *,
    left_to_right: bool = False,
    channel_count: int = 13,
    symbol_count: int = 32,
) -> HMMSpec:
    """Generate random parameters for an ergodic or left-to-right HMM."""
    rng = np.random.default_rng(0)
    identity = np.eye(state_count)
    if left_to_right:
        next_state = identity[np.minimum(np.arange(state_count) + 1, state_count - 1)]
        parameters = {"startprob_": identity[0], "transmat_": 0.6 * identity + 0.4 * next_state}
    else:
        jumps = rng.dirichlet(np.ones(state_count), state_count)
        parameters = {"startprob_": np.full(state_count, 1 / state_count), "transmat_": 0.8 * identity + 0.2 * jumps}

    if emission_type in ("categorical", "multinomial"):
        parameters["emissionprob_"] = rng.dirichlet(np.ones(symbol_count), state_count)
    elif emission_type == "poisson":
        parameters["lambdas_"] = rng.uniform(1, 30, (state_count, channel_count))
    elif emission_type == "mixture":
        shape = (state_count, _MIXTURE_COMPONENT_COUNT, channel_count)
        parameters["means_"] = rng.normal(size=shape)
        parameters["covars_"] = rng.uniform(0.5, 1.5, shape)
        parameters["weights_"] = rng.dirichlet(np.full(_MIXTURE_COMPONENT_COUNT, 5), state_count)
    else:
        variances = rng.uniform(0.5, 1.5, (state_count, channel_count))
        matrices = variances[:, :, None] * np.eye(channel_count) + 0.1
        covariances = {"spherical": variances[:, 0], "diag": variances, "tied": matrices[0], "full": matrices}
        parameters["means_"] = rng.normal(size=(state_count, channel_count))
        parameters["covars_"] = covariances[emission_type]
    return HMMSpec(emission_type, parameters)


class UCRDataset(NamedTuple):
    """A dataset of the UCR Archive, loaded on demand."""

    name: str
    learned_window_percent: int  # the band radius that the archive publishes, as a percentage of the length
    load_split: Callable[[], Split]


def list_ucr_datasets(directory: Path | None) -> list[UCRDataset]:
    """List the datasets in `directory`/ucr_published.csv or, if `directory` is None, two from aeon and tslearn."""
    if directory is None:
        return [UCRDataset("GunPoint", 0, _load_gun_point), UCRDataset("Trace", 3, _load_trace)]
    rows = csv.DictReader((directory / "ucr_published.csv").read_text(encoding="utf-8").splitlines())
    return [
        UCRDataset(
            row["name"], int(row["learned_window_percent"]), partial(_load_npz, directory / f"{row['name']}.npz")
        )
        for row in rows
    ]


def _load_gun_point() -> Split:
    from aeon.datasets import load_gunpoint

    return _build_split(*load_gunpoint(split="train"), load_gunpoint(split="test")[0])


def _load_trace() -> Split:
    from tslearn.datasets import CachedDatasets

    return _build_split(*CachedDatasets().load_dataset("Trace")[:3])


def _load_npz(path: Path) -> Split:
    with np.load(path) as arrays:
        return _build_split(arrays["X_train"], arrays["y_train"], arrays["X_test"])


def _build_split(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> Split:
    """Convert the series to contiguous float64 (series_count, length) arrays, and the labels to class indices."""
    return Split(
        np.ascontiguousarray(X_train.squeeze(), float),
        np.unique(y_train, return_inverse=True)[1],
        np.ascontiguousarray(X_test.squeeze(), float),
    )

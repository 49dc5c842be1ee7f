"""User-defined emission families, through the public interface only."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from helpers.hmm_models import compute_accuracy, create_known_model, sample_regimes, sample_sequences
from numpy.testing import assert_allclose
from scipy.stats import poisson

from fastdtw.hmm import Emissions, Evaluation, HiddenMarkovModel

pytestmark = pytest.mark.filterwarnings("error")


@dataclass(frozen=True)
class ExponentialEmissions(Emissions):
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
    emission_attributes: ClassVar = {"r": "rates_"}


def test_custom_emissions_minimal_subclass_supports_all_methods():
    rng = np.random.default_rng(0)
    states = sample_regimes(rng)
    X = np.where(rng.random(2000) < 0.1, np.nan, rng.exponential(1 + 9 * states))
    model = ExponentialHMM(2, random_state=0).fit(X)
    assert_allclose(np.sort(model.rates_), [0.1, 1], rtol=0.1)
    assert compute_accuracy(model.filter(X).argmax(axis=1), states) > 0.9
    assert model.aic(X) == pytest.approx(2 * 5 - 2 * model.score(X))
    assert_allclose(model.fit(X, states=states).rates_, [1 / np.nanmean(X[states == k]) for k in (0, 1)])


def test_custom_emissions_empty_state_keeps_parameters():
    model = ExponentialHMM(3, init_params="st")
    model.rates_ = [1, 1, 7]
    X = np.tile([1, 3, 10, 30, np.nan], 10_000)  # state 2 has only missing frames, in several blocks
    model.fit(X, [5] * 10_000, states=np.tile([0, 0, 1, 1, 2], 10_000))
    assert_allclose(model.rates_, [1 / 2, 1 / 20, 7])


@pytest.mark.parametrize(("rates", "message"), [([1, 2, 3], "must return the shape"), ([1, -1], "no NaN")])
def test_custom_emissions_invalid_log_densities_raise(rates, message):
    model = ExponentialHMM(2, random_state=0).fit([1, 2, 30, 40])
    model.rates_ = rates
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match=message):
        model.predict([1, 2])


@dataclass(frozen=True)
class CountEmissions(Emissions):
    """Poisson distributions that marginalize missing channels."""

    rates: np.ndarray
    supports_partial_frames = True

    def get_channel_count(self):
        return self.rates.shape[1]

    def log_densities(self, frames):
        return np.nansum(poisson.logpmf(frames[:, None], self.rates), axis=2)

    def statistics(self, frames, posteriors):
        return np.array([posteriors.T @ np.nan_to_num(frames), posteriors.T @ ~np.isnan(frames)])

    def updated(self, statistics, params):
        return CountEmissions(statistics[0] / statistics[1])


class CountHMM(HiddenMarkovModel):
    emissions_type = CountEmissions
    emission_attributes: ClassVar = {"r": "rates_"}


def test_custom_emissions_partial_frames_match_builtin_family():
    expected = create_known_model("poisson", n_iter=3, tol=-1)
    model = CountHMM(3, init_params="", n_iter=3, tol=-1)
    model.startprob_ = expected.startprob_
    model.transmat_ = expected.transmat_
    model.rates_ = expected.lambdas_
    X = sample_sequences(expected, [200]).astype(float)
    X[np.random.default_rng(0).random(X.shape) < 0.4] = np.nan
    with pytest.raises(ValueError, match=r"4 channel.* of rates_"):
        model.score(X[:, :3])
    assert_allclose(model.fit(X).history_, expected.fit(X).history_)
    assert_allclose(model.rates_, expected.lambdas_)


def create_exponential_model(emissions_type, **options):
    model_type = type("CustomHMM", (ExponentialHMM,), {"emissions_type": emissions_type})
    return model_type(2, random_state=0, **options)


def test_custom_emissions_log_prior_is_added_to_history():
    class PenalizedEmissions(ExponentialEmissions):
        def compute_log_prior(self):
            return -self.rates.sum()

    model = create_exponential_model(PenalizedEmissions, init_params="", n_iter=1, tol=-1)
    model.startprob_ = [0.5, 0.5]
    model.transmat_ = np.full((2, 2), 0.5)
    model.rates_ = [1, 2]
    expected = model.score([1, 2, 30]) - 3
    assert model.fit([1, 2, 30]).history_ == pytest.approx([expected])


def test_custom_emissions_initialization_overrides_determine_initial_parameters():
    class ParityEmissions(ExponentialEmissions):
        def embed_frames(self, frames, rng):
            return frames % 2

        def fit_partition(self, partition, params, rng):
            counts, sums = partition.sum_statistics(self.statistics)
            return ParityEmissions(counts / sums)

    model = create_exponential_model(ParityEmissions, n_iter=0).fit([1, 2, 101, 102])
    assert_allclose(np.sort(1 / model.rates_), [51, 52])


def create_indexed_model(transform_indices):
    class IndexedEmissions(ExponentialEmissions):
        def evaluate_frames(self, sequences):
            values, indices = np.unique(sequences.frames[:, 0], return_inverse=True)
            return Evaluation(self.log_densities(values[:, None]), None, transform_indices(indices))

    model = create_exponential_model(IndexedEmissions)
    model.startprob_ = [0.5, 0.5]
    model.transmat_ = [[0.9, 0.1], [0.2, 0.8]]
    model.rates_ = [1, 0.1]
    return model


@pytest.mark.parametrize("convert", [np.intp, np.int8, list])
def test_evaluation_row_indices_match_expanded_rows(convert):
    model = create_indexed_model(convert)
    expected = ExponentialHMM()
    vars(expected).update(vars(model))
    X = [1, 9, 9, 1, 4]
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("transform", [lambda rows: rows + 1, lambda rows: rows - 1, lambda rows: rows[1:]])
def test_evaluation_invalid_row_indices_raise(transform):
    with pytest.raises(ValueError, match="row_indices must"):
        create_indexed_model(transform).score([1, 9, 9])


def test_emission_settings_changed_value_rebuilds_emissions():
    class ScaledHMM(ExponentialHMM):
        emission_settings = ("rate_scale",)
        rate_scale = 1

        def build_emissions(self):
            return ExponentialEmissions(self.rate_scale * np.array(self.rates_))

    model = ScaledHMM(1)
    model.startprob_ = [1]
    model.transmat_ = [[1]]
    model.rates_ = [1]
    assert model.score([3]) == pytest.approx(-3)
    model.rate_scale = 2
    assert model.score([3]) == pytest.approx(np.log(2) - 6)


@pytest.mark.parametrize("method", ["score", "predict", "filter", "log_emissions", "fit"])
@pytest.mark.parametrize(
    ("lengths", "row", "location"),
    [(None, 70_007, "frame 70007 "), ([40_000, 35_000, 5000], 75_003, "frame 3 of sequence 2 ")],
)
def test_custom_emissions_invalid_density_error_names_frame_of_input(method, lengths, row, location):
    @dataclass(frozen=True)
    class PositiveEmissions(ExponentialEmissions):
        def log_densities(self, frames):
            return np.where(frames < 0, np.nan, super().log_densities(frames))

    class PositiveHMM(ExponentialHMM):
        emissions_type = PositiveEmissions

    model = PositiveHMM(2, init_params="")
    model.startprob_, model.transmat_, model.rates_ = [0.5, 0.5], np.full((2, 2), 0.5), [1, 2]
    X = np.ones(80_000)
    X[::10] = np.nan
    X[row] = -1
    with pytest.raises(ValueError, match=f"it is nan for {location}of X in state 0"):
        getattr(model, method)(X, lengths)

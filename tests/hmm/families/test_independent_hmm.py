"""IndependentHMM against SciPy's densities, quantiles and a general optimizer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from fastdtw.hmm import GaussianHMM, IndependentHMM, forward

PARAMETERS = {
    "normal": {"mean": [-1, 3], "variance": [1, 4]},
    "t": {"location": [0, 4], "scale": [1, 2], "df": [3, 8]},
    "gamma": {"mean": [1, 9], "shape": [0.8, 5]},
    "vonmises": {"mean": [3, 0.2], "concentration": [1, 8]},
    "poisson": {"mean": [1, 7]},
    "nbinom": {"mean": [2, 30], "size": [1.5, 6]},
    "bernoulli": {"probability": [0.1, 0.8]},
    "categorical": {"probabilities": [[0.75, 0.15, 0.1], [0.1, 0.2, 0.7]]},
}
REFERENCES = {
    "normal": lambda mean, variance: stats.norm(mean, variance**0.5),
    "t": lambda location, scale, df: stats.t(df, location, scale),
    "gamma": lambda mean, shape: stats.gamma(shape, scale=mean / shape),
    "vonmises": lambda mean, concentration: stats.vonmises(concentration, mean),
    "poisson": lambda mean: stats.poisson(mean),
    "nbinom": lambda mean, size: stats.nbinom(size, size / (size + mean)),
    "bernoulli": lambda probability: stats.bernoulli(probability),
    "categorical": lambda probabilities: stats.rv_discrete(values=(range(3), probabilities)),
}
NAMES = list(PARAMETERS)


def make_model(names):
    model = IndependentHMM(2, names, random_state=0)
    model.startprob_ = [0.3, 0.7]
    model.transmat_ = [[0.95, 0.05], [0.04, 0.96]]
    model.parameters_ = [dict(PARAMETERS[name]) for name in names]
    return model


def get_reference(name, state):
    return REFERENCES[name](*(values[state] for values in PARAMETERS[name].values()))


def compute_log_density(reference, values):
    return reference.logpmf(values) if hasattr(reference, "logpmf") else reference.logpdf(values)


@pytest.mark.parametrize("missing_rate", [0, 0.3])
@pytest.mark.parametrize("names", [*([name] for name in NAMES), NAMES + NAMES[::-1]], ids=[*NAMES, "all"])
def test_score_matches_scipy(names, missing_rate):
    model = make_model(names)
    X, _ = model.sample(9000 if len(names) > 1 else 60)
    X[np.random.default_rng(0).random(X.shape) < missing_rate] = np.nan
    log_densities = np.zeros((len(X), 2))
    for values, name in zip(X.T, names, strict=True):
        observed_mask = ~np.isnan(values)
        for state in range(2):
            log_densities[observed_mask, state] += compute_log_density(
                get_reference(name, state), values[observed_mask]
            )
    expected = forward(log_densities, np.log(model.transmat_), np.log(model.startprob_))
    assert model.score(X) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("name", NAMES[:-1])
def test_fit_with_one_state_reaches_the_maximum_likelihood(name):
    values = get_reference(name, 0).rvs(300, random_state=0)
    model = IndependentHMM(1, name, tol=1e-7).fit(values)
    start = [entry[0] for entry in PARAMETERS[name].values()]
    with np.errstate(invalid="ignore"):
        optimum = optimize.minimize(
            lambda point: -compute_log_density(REFERENCES[name](*point), values).sum(), start, method="Nelder-Mead"
        )
    assert model.score(values) == pytest.approx(-optimum.fun, abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_fit_with_gaps_is_monotonic_and_exceeds_the_true_likelihood(name):
    true_model = make_model([name] * 2)
    X, _ = true_model.sample(1500)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    model = IndependentHMM(2, name, random_state=0).fit(X)
    assert 0 < model.score(X) - true_model.score(X) < 20
    assert np.diff(model.history_).min() > -1e-8


def test_fit_with_a_channel_missing_from_whole_blocks_recovers_every_parameter():
    X, states = make_model(NAMES).sample(70_000)
    X[:35_000, 1::2] = np.nan
    model = IndependentHMM(2, NAMES, tol=1).fit(X, [35_000] * 2, states=states)
    for actual, expected in zip(model.parameters_, PARAMETERS.values(), strict=True):
        for key, values in expected.items():
            assert_allclose(actual[key], values, rtol=0.15 if key == "df" else 0.05, atol=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_fit_on_constant_or_few_values_is_finite(name):
    for values in ([0.0] * 20, [1.0] * 20, [1.0], [0.0, 1.0]):
        assert np.isfinite(IndependentHMM(3, name, random_state=0).fit(values).score(values))


@pytest.mark.parametrize("name", ["normal", "t", "gamma"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_fit_does_not_depend_on_units(name, scale):
    X, _ = make_model([name]).sample(400)
    expected = IndependentHMM(2, name, random_state=0).fit(X).score(X)
    actual = IndependentHMM(2, name, random_state=0).fit(X * scale).score(X * scale)
    assert actual + 400 * np.log(scale) == pytest.approx(expected, abs=0.02)


def test_student_finds_the_regimes_of_fat_tailed_returns():
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.random(5000) < 0.014) % 2
    returns = rng.standard_t(3, 5000) * np.array([0.6, 1.8])[states]
    models = [IndependentHMM(count, "t", random_state=0).fit(returns) for count in (1, 2, 3)]
    true_count = np.count_nonzero(np.diff(states))
    assert np.argmin([model.bic(returns) for model in models]) == 1
    assert 0.6 * true_count < np.count_nonzero(np.diff(models[1].predict(returns))) <= true_count
    assert np.count_nonzero(np.diff(GaussianHMM(2, random_state=0).fit(returns).predict(returns))) > 1.5 * true_count


def test_gamma_with_zeros_has_a_point_mass():
    positive = np.random.default_rng(0).gamma(2, 3, 150)
    values = np.r_[positive, np.zeros(50)]
    model = IndependentHMM(1, "gamma").fit(values)
    expected = stats.gamma(*stats.gamma.fit(positive, floc=0)).logpdf(positive).sum()
    expected += 150 * np.log(0.75) + 50 * np.log(0.25)
    assert model.aic(values) == pytest.approx(2 * 3 - 2 * expected)
    assert model.forecast_observations(values, 1, quantiles=[0.2]).quantiles.item() == 0
    assert (model.sample(5000, random_state=0)[0] == 0).mean() == pytest.approx(0.25, abs=0.02)


def test_score_of_a_value_with_probability_zero_is_minus_infinity():
    assert make_model(["gamma"]).score([1.0, 0.0]) == -np.inf
    assert make_model(["categorical"]).score([0, 1, 2, 1, 7]) == -np.inf
    assert make_model(["categorical", "normal"]).score([[7, 1.0]]) == -np.inf


def test_forecast_matches_scipy_mixtures():
    names = [name for name in NAMES if name != "vonmises"]
    model = make_model(names)
    X, _ = model.sample(10)
    levels = np.array([0.03, 0.5, 0.97])[:, None]
    forecast = model.forecast_observations(X, 3, quantiles=levels[:, 0])
    weights = model.forecast(model.filter(X)[-1], 3)
    for channel, name in enumerate(names):
        references = [get_reference(name, state) for state in range(2)]
        assert_allclose(forecast.mean[:, channel], weights @ [reference.mean() for reference in references])
        for shift, expected in [(-1e-7, False), (1e-7, True)]:
            values = forecast.quantiles[:, :, channel] + shift
            cdf = sum(weights[:, state] * references[state].cdf(values) for state in range(2))
            assert_array_equal(cdf >= levels, expected)


def test_forecast_of_angles_is_circular():
    model = make_model(["vonmises"])
    model.parameters_[0] = {"mean": [3.0, -3.0], "concentration": [20, 5]}
    model.transmat_ = [[0.5, 0.5], [0.5, 0.5]]
    forecast = model.forecast_observations([3.0], 2, quantiles=[0.1, 0.9])
    angles = model.sample(100_000)[0][:, 0]
    mean = stats.circmean(angles, np.pi, -np.pi)
    expected = np.quantile(mean + np.angle(np.exp(1j * (angles - mean))), [0.1, 0.9])
    assert_allclose(forecast.mean, mean, atol=0.01)
    assert_allclose(forecast.quantiles[:, 1, 0], expected, atol=0.01)


def test_score_follows_an_in_place_edit_of_parameters():
    model = IndependentHMM(1, "poisson").fit([1, 2, 3])
    model.score([4])
    model.parameters_[0]["mean"][0] = 5
    assert model.score([4]) == pytest.approx(stats.poisson.logpmf(4, 5))


@pytest.mark.parametrize(
    ("name", "value"),
    [("gamma", -1), ("vonmises", 90), ("poisson", 0.5), ("nbinom", -1), ("bernoulli", 2), ("categorical", 1e9)],
)
def test_value_outside_the_support_raises(name, value):
    X = [[0.5, 1], [0.5, value]]
    for method in (IndependentHMM(2, ["t", name]).fit, make_model(["t", name]).score):
        with pytest.raises(ValueError, match=f"channel 1 of X has the distribution '{name}'.* frame 1 has"):
            method(X)


@pytest.mark.parametrize(
    ("distributions", "message"),
    [(["t"], r"1 name\(s\), but X has 2"), (["t", "weibull"], "weibull"), (None, "must be a name"), ([], "must be a")],
)
def test_invalid_distributions_raise(distributions, message):
    with pytest.raises(ValueError, match=message):
        IndependentHMM(2, distributions).fit(np.ones((5, 2)))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ([{"mean": [1, 2]}], "must have the keys"),
        ([{"mean": [1, 2], "shape": [1, 0]}], r"\['shape'\] must contain positive"),
        ([{"mean": [1], "shape": [1, 1]}], r"\['mean'\] must have shape \(2,\)"),
        ({"mean": [1, 2], "shape": [1, 1]}, "must be a list"),
    ],
)
def test_invalid_parameters_raise(parameters, message):
    model = make_model(["gamma"])
    model.parameters_ = parameters
    with pytest.raises(ValueError, match=message):
        model.score([1.0])

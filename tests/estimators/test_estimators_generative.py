"""Tests of HMMClassifier and StochasticDTWClassifier."""

import pickle
import queue
import threading
from time import monotonic, sleep

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from fastdtw import SeriesCollection
from fastdtw.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM
from fastdtw.stochastic import StochasticDTW

pytest.importorskip("sklearn")
from helpers.sklearn_checks import assert_checks_pass_with_fixed_length, get_expected_failures
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastdtw.estimators import HMMClassifier, StochasticDTWClassifier, _generative

CLASSIFIERS = [HMMClassifier(), HMMClassifier(2, topology="ergodic"), StochasticDTWClassifier()]
parametrize_classifiers = pytest.mark.parametrize("classifier_type", [HMMClassifier, StochasticDTWClassifier])


def make_ramp(rng, label, length, noise=0.2):
    """Generate a series whose two classes have the same values in opposite orders."""
    time = np.linspace(-1, 1, length) * (1 if label == "up" else -1)
    return np.c_[time, np.sin(3 * time)] + rng.normal(0, noise, (length, 2))


def make_ramps(seed=0, lengths=(10, 16), noise=0.2):
    rng = np.random.default_rng(seed)
    y = np.array(["up", "down", "up"] * 8)
    return [make_ramp(rng, label, rng.integers(*lengths), noise) for label in y], y


@parametrize_with_checks(CLASSIFIERS, expected_failed_checks=get_expected_failures)
def test_classifier_sklearn_check_passes(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_classifier_fixed_length_passes_expected_failures(classifier, monkeypatch):
    assert_checks_pass_with_fixed_length(classifier, monkeypatch)


@pytest.mark.parametrize(
    ("classifier", "model"),
    [
        (
            HMMClassifier(3, covariance_type="tied", n_iter=4),
            GaussianHMM(3, "tied", topology="left-to-right", n_iter=4),
        ),
        (StochasticDTWClassifier(9, variance_floor=0.5), StochasticDTW(9, variance_floor=0.5)),
    ],
)
def test_predict_proba_noisy_input_follows_bayes_rule(classifier, model):
    X, y = make_ramps(noise=3)
    queries, _ = make_ramps(1, noise=3)
    joint = []
    for label in ("down", "up"):
        model.fit([X[k] for k in np.flatnonzero(y == label)])
        joint.append([model.score(x) + np.log(np.mean(y == label)) for x in queries])
    assert_allclose(classifier.fit(X, y).predict_proba(queries), softmax(joint, axis=0).T)


@parametrize_classifiers
@pytest.mark.parametrize("lengths", [(2, 5), (10, 16), (60, 200)])
def test_predict_any_query_length_is_correct(classifier_type, lengths):
    queries, labels = make_ramps(1, lengths)
    assert_array_equal(classifier_type().fit(*make_ramps()).predict(queries), labels)


@parametrize_classifiers
def test_fit_widely_varying_lengths_classifies_correctly(classifier_type):
    X, y = make_ramps(lengths=(3, 80))
    model = classifier_type().fit([*X, X[0][:1]], [*y, "up"])
    assert model.score(*make_ramps(1)) == 1
    assert_allclose(model.predict_proba([X[0][:1]]).sum(), 1)


@pytest.mark.parametrize("scoring", ["frames", "states"])
@pytest.mark.parametrize("scale", [1e-3, 1e3])  # Log densities are positive at one scale and negative at the other.
def test_stochastic_classifier_template_length_adds_no_bias(scoring, scale):
    rng = np.random.default_rng(0)
    y = ["up", "down"] * 10
    X = [scale * make_ramp(rng, label, 8 if label == "up" else 60) for label in y]
    queries = [scale * make_ramp(rng, label, length) for length in (8, 20, 60, 200) for label in ("up", "down")]
    assert StochasticDTWClassifier(scoring=scoring).fit(X, y).predict(queries).tolist() == ["up", "down"] * 4


@parametrize_classifiers
def test_predict_zero_likelihood_in_all_classes_raises(classifier_type):
    X, y = make_ramps()
    model = classifier_type().fit(X, y)
    for method in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match=r"X\[1\] has zero likelihood under the model of every class"):
            method([X[0], X[1] * 1e200])
    assert_allclose(model.predict_proba([X[0] * 1e100]).sum(), 1)


@parametrize_classifiers
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_classifier_constant_channel_identifies_class(classifier_type, scale):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = scale * rng.normal(size=(40, 12, 3))
    X[y == 0, :, 1] = X[:, :, 2] = 0
    assert classifier_type().fit(X[:20], y[:20]).score(X[20:], y[20:]) == 1


@parametrize_classifiers
def test_classifier_any_input_format_gives_identical_output(classifier_type):
    pd = pytest.importorskip("pandas")
    X = np.random.default_rng(0).integers(0, 9, (12, 8))
    y = [0, 1] * 6
    X.flags.writeable = False
    expected = classifier_type().fit(X.astype(float), y).predict_log_proba(X)
    inputs = X, X.tolist(), X[:, :, None], pd.DataFrame(X), pd.Series(list(X)), [pd.DataFrame({"a": x}) for x in X]
    for X_input in inputs:
        assert_array_equal(classifier_type().fit(X_input, y).predict_log_proba(X_input), expected)


@pytest.mark.parametrize("model", [HMMClassifier(topology="ergodic", random_state=0), StochasticDTWClassifier()])
def test_classifier_threads_and_pickling_preserve_output(model):
    X, y = make_ramps(noise=1)
    expected = model.set_params(n_jobs=1).fit(X, y).predict_log_proba(X)
    restored = pickle.loads(pickle.dumps(model.set_params(n_jobs=2).fit(X, y)))
    assert_array_equal(restored.predict_log_proba(X), expected)


def test_grid_search_ragged_input_selects_best_state_count():
    search = GridSearchCV(StochasticDTWClassifier(), {"n_states": [1, 12]}, cv=2).fit(*make_ramps())
    assert search.best_params_ == {"n_states": 12}


@parametrize_classifiers
def test_fit_progress_bar_counts_classes(classifier_type, capsys):
    classifier_type(progress=True).fit(*make_ramps())
    assert "2/2" in capsys.readouterr().err


@parametrize_classifiers
def test_classifier_invalid_input_raises(classifier_type):
    X, y = make_ramps()
    with pytest.raises(ValueError, match="each of the 24 series in X, got 23"):
        classifier_type().fit(X, y[1:])
    with pytest.raises(ValueError, match=r"must have the 2 channel"):
        classifier_type().fit(X, y).predict([X[0].T])
    X[7][3, 1] = 1e200
    with pytest.raises(ValueError, match=r"sequence 7 of X has 1e\+200 at frame 3.* channel 1"):
        classifier_type().fit(X, y)


@pytest.mark.parametrize(
    ("classifier_type", "name"),
    [(HMMClassifier, "n_components"), (HMMClassifier, "topology"), (StochasticDTWClassifier, "n_states")],
)
def test_fit_invalid_parameter_leaves_estimator_unfitted(classifier_type, name):
    model = classifier_type(**{name: 0})
    X, y = make_ramps()
    with pytest.raises(ValueError, match=f"{name} must"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@parametrize_classifiers
def test_classifier_japanese_vowels_exceeds_nearest_neighbor_accuracy(classifier_type):
    load = pytest.importorskip("aeon.datasets").load_japanese_vowels
    X, y = load("train")
    queries, labels = load("test")
    accuracy = classifier_type().fit([x.T for x in X], y).score([x.T for x in queries], labels)
    assert accuracy > 0.949  # The accuracy of 1-NN DTW.


@parametrize_classifiers
@pytest.mark.parametrize("method", ["fit", "predict"])
def test_classifier_keyboard_interrupt_cancels_workers(classifier_type, method, monkeypatch):
    X, y = make_ramps()
    model = classifier_type(n_jobs=2).fit(X, y)
    outcomes = queue.Queue()
    barrier = threading.Barrier(2)
    run = _generative.call_with_cancellation

    def interrupt_after_barrier(call, callback):
        if barrier.wait(60) == 0:
            raise KeyboardInterrupt  # Propagates to the caller, like Ctrl-C.
        deadline = monotonic() + 10
        while not callback.is_canceled and monotonic() < deadline:
            sleep(0.001)
        try:
            outcomes.put(run(call, callback))
        except InterruptedError:
            outcomes.put("canceled")

    monkeypatch.setattr(_generative, "call_with_cancellation", interrupt_after_barrier)
    arguments = (X, y) if method == "fit" else (X,)
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(*arguments)
    assert str(outcomes.get(timeout=60)) == "canceled"


@pytest.mark.parametrize("model", [GMMHMM(2, 2), PoissonHMM(2), CategoricalHMM(2, emissionprob_prior=1.1), None])
def test_hmm_classifier_missing_values_classifies_correctly(model):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.poisson(2 + 4 * y[:, None], (40, 30)).clip(0, 9).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    if model is None or isinstance(model, GMMHMM):
        X += rng.random(X.shape)
    classifier = HMMClassifier(model=model, random_state=0).fit(X[:20], y[:20])
    assert classifier.score(X[20:], y[20:]) == 1
    assert isinstance(classifier.models_[0], type(model or GaussianHMM()))
    assert not hasattr(model, "transmat_")


def test_hmm_classifier_custom_model_uses_nested_parameters():
    X, y = make_ramps()
    classifier = HMMClassifier(model=GaussianHMM(topology="left-to-right"))
    assert GridSearchCV(classifier, {"model__n_components": [1, 4]}, cv=2).fit(X, y).best_index_ == 1
    with pytest.raises(ValueError, match="n_components=3 would be ignored"):
        classifier.set_params(n_components=3).fit(X, y)


def test_hmm_classifier_fitted_model_infers_alphabet_from_all_classes():
    model = CategoricalHMM(2, emissionprob_prior=1.1).fit([0, 1, 2])
    assert HMMClassifier(model=model).fit([[0, 1, 0], [0, 3, 3]], ["a", "b"]).predict([[3, 3]]).tolist() == ["b"]


def test_hmm_classifier_unseen_symbols_hint_resolves_error():
    X = [[0, 1, 0], [0, 2, 2]]
    y = ["a", "b"]
    with pytest.raises(ValueError, match=r"emissionprob_prior=1\.1"):
        HMMClassifier(model=CategoricalHMM()).fit(X, y).predict([[1, 2, 2]])
    assert HMMClassifier(model=CategoricalHMM(emissionprob_prior=1.1)).fit(X, y).predict([[1, 2, 2]]) == ["b"]


def test_hmm_classifier_invalid_series_reports_global_index():
    with pytest.raises(ValueError, match="frame 1 of sequence 2 "):
        HMMClassifier(model=PoissonHMM()).fit([[0, 1], [1, 2], [3, 1.5]], ["a", "a", "b"])
    with pytest.raises(ValueError, match=r"channel 1 has only missing values in the class of X\[1\]"):
        HMMClassifier(2).fit(np.array([[[0, 1], [1, 2]], [[0, np.nan], [1, np.nan]]]), ["a", "b"])


@parametrize_classifiers
def test_classifier_series_collection_matches_labels_by_id(classifier_type):
    pd = pytest.importorskip("pandas")
    X, y = make_ramps()
    ids = [f"take {index:02}" for index in range(len(X))]
    parts = (
        pd.DataFrame({"id": id_, "time": range(len(x)), "a": x[:, 0], "b": x[:, 1]})
        for id_, x in zip(ids, X, strict=True)
    )
    collection = SeriesCollection.from_long(pd.concat(parts).sample(frac=1, random_state=0), id="id", time="time")
    labels = pd.Series(y, index=ids)
    classifier = classifier_type().fit(collection, labels)
    assert_array_equal(classifier.ids_, collection.ids)
    assert_array_equal(classifier.predict(collection), labels[collection.ids])
    assert classifier_type().fit(X, y).ids_ is None
    assert cross_val_score(classifier, collection, labels[collection.ids], cv=2).tolist() == [1, 1]


@parametrize_classifiers
def test_classifier_frames_with_several_axes_match_flattened_frames(classifier_type):
    X = np.random.default_rng(0).normal(size=(8, 12, 3, 2))
    y = np.arange(8) % 2
    expected = classifier_type().fit(X.reshape(8, 12, 6), y).predict_log_proba(X.reshape(8, 12, 6))
    assert_array_equal(classifier_type().fit(X, y).predict_log_proba(X), expected)


@pytest.mark.parametrize("symbol", [2, 9])
def test_hmm_classifier_unseen_symbol_reports_zero_likelihood(symbol):
    classifier = HMMClassifier(model=CategoricalHMM(1)).fit([[0, 1, 0], [3, 3, 0]], ["a", "b"])
    with pytest.raises(ValueError, match="zero likelihood"):
        classifier.predict([[0, symbol]])

"""The models inside scikit-learn's pipelines, with and without metadata routing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM

sklearn = pytest.importorskip("sklearn")
from sklearn.model_selection import cross_val_score  # noqa: E402
from sklearn.pipeline import Pipeline  # noqa: E402
from sklearn.preprocessing import FunctionTransformer  # noqa: E402

X = np.random.default_rng(0).poisson(np.repeat([1, 9, 1, 9], 15))[:, None]
Z = np.random.default_rng(1).normal(size=(60, 1))
LENGTHS = [25, 35]


def create_pipeline(model):
    return Pipeline([("identity", FunctionTransformer()), ("hmm", model)])


@pytest.mark.parametrize("y", [None, np.zeros(60)])
@pytest.mark.parametrize("model_type", [GaussianHMM, GMMHMM, PoissonHMM, CategoricalHMM])
def test_pipeline_fit_lengths_keyword_matches_direct_fit(model_type, y):
    pipeline = create_pipeline(model_type(2, n_init=1, random_state=0)).fit(X, y, hmm__lengths=LENGTHS)
    expected = model_type(2, n_init=1, random_state=0).fit(X, LENGTHS)
    assert pipeline[-1].history_ == expected.history_
    assert pipeline.score(X) == expected.score(X)
    assert_array_equal(pipeline.predict(X, lengths=LENGTHS), expected.predict(X, LENGTHS))


@pytest.mark.parametrize("metadata", [{}, {"lengths": LENGTHS}, {"lengths": LENGTHS, "transition_covariates": Z}])
def test_pipeline_metadata_routing_matches_direct_calls(metadata):
    expected = GaussianHMM(2, random_state=0).fit(X, **metadata)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = create_pipeline(GaussianHMM(2, random_state=0)).fit(X, **metadata)
        assert pipeline.score(X, **metadata) == expected.score(X, **metadata)
        assert_array_equal(pipeline.predict(X, **metadata), expected.predict(X, **metadata))
        assert_array_equal(pipeline.predict_proba(X, **metadata), expected.predict_proba(X, **metadata))


@pytest.mark.skipif(sklearn.__version__.startswith("1.6."), reason="its default scorer routes nothing into a Pipeline")
def test_cross_validation_routes_aliased_covariates_to_clones():
    model = GaussianHMM(2, random_state=0)
    expected = (
        sklearn.clone(model).fit(X[30:], transition_covariates=Z[30:]).score(X[:30], transition_covariates=Z[:30])
    )
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(transition_covariates="weather").set_score_request(transition_covariates="weather")
        assert cross_val_score(create_pipeline(model), X, cv=2, params={"weather": Z})[0] == expected


def test_set_request_unknown_keyword_raises():
    with pytest.raises(ValueError, match="a keyword of set_fit_request"):
        GaussianHMM().set_fit_request(length=True)

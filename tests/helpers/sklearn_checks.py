"""The scikit-learn estimator checks that cannot pass for variable-length series."""

from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

from fastdtw.estimators import DTWKMeans
from fastdtw.estimators._base import SeriesEstimator

VARIABLE_LENGTH_REASON = "the check expects an error for a length that differs from that in fit, which DTW supports"
SHUFFLE_REASON = "the check shuffles the series, which changes the initialization; scikit-learn's KMeans fails it too"


def get_expected_failures(estimator):
    """Return the reason for each check that `estimator` is expected to fail, by check name."""
    check_names = ["check_n_features_in_after_fitting", "check_classifiers_train"]
    if get_tags(estimator).requires_fit:
        check_names.append("check_transformer_general")
    failures = dict.fromkeys(check_names, VARIABLE_LENGTH_REASON)
    if isinstance(estimator, DTWKMeans):
        failures["check_sample_weight_equivalence_on_dense_data"] = SHUFFLE_REASON
    return failures


def assert_checks_pass_with_fixed_length(estimator, monkeypatch):
    """Assert that the expected failures pass once `estimator` is patched to reject other lengths."""
    read_queries = SeriesEstimator._read_queries

    def read_fixed_length_queries(self, X):
        series = read_queries(self, X)
        if series.common_length != self.n_features_in_:
            raise ValueError(
                f"X has {series.common_length} features, but it is expecting {self.n_features_in_} features as input"
            )
        return series

    monkeypatch.setattr(SeriesEstimator, "_read_queries", read_fixed_length_queries)
    checks = [check for _, check in estimator_checks_generator(estimator)]
    assert len(checks) > 40  # Estimator tags can make scikit-learn skip nearly all checks.
    reasons = get_expected_failures(estimator)
    length_checks = [check for check in checks if reasons.get(check.func.__name__) == VARIABLE_LENGTH_REASON]
    assert length_checks
    for check in length_checks:
        check(estimator)

"""Recognize spoken digits of held-out speakers with DTW, stochastic DTW and HMMs.

    python asv_benchmarks/spoken_digits.py fsdd_mfcc.npz [--parts models likelihood settings hmmlearn]

The data is the Free Spoken Digit Dataset (its contributors; CC BY-SA 4.0): 3,000 WAV files at 8 kHz, named
DIGIT_SPEAKER_TAKE.wav. Convert each to 13 MFCCs per frame, with a 25 ms window and a 10 ms hop, and save them with
`numpy.savez`. For each SPLIT, "train" (takes 5 to 49) and "test" (takes 0 to 4), the file holds:

    X_SPLIT         (frames, 13), the recordings concatenated
    lengths_SPLIT   each recording's number of frames
    y_SPLIT         its digit
    speaker_SPLIT   its speaker

The splits are pooled, and each recording's mean is removed. The evaluation is leave-one-speaker-out
cross-validation. It requires scikit-learn, and the part "hmmlearn" requires hmmlearn.
"""

import argparse
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from fastdtw import distance_matrix
from fastdtw.estimators import DTWKNeighborsClassifier, HMMClassifier, StochasticDTWClassifier

DTW_OPTIONS = {
    "sqeuclidean": {"dist": "sqeuclidean"},
    "cityblock, normalized": {"normalize": True},
    "euclidean, symmetric2, normalized": {"dist": "euclidean", "steps": "symmetric2", "normalize": True},
}
PARAMETER_GRID = {"n_states": [None, 50], "variance_floor": [0.01, 0.1, 0.5], "shared_variances": [False, True]}
GRID_SEARCH_STRIDE = 5  # the grid search subsamples the training recordings, to save time
HMM_STATE_COUNT = 8
EM_ITERATION_COUNT = 10


class Recordings(NamedTuple):
    X: np.ndarray  # an object array of (frame_count, 13) arrays
    digits: np.ndarray
    speakers: np.ndarray

    def select_rows(self, selection):
        return Recordings(*(field[selection] for field in self))


def load_folds(path):
    """Load one (training, test) pair of `Recordings` per speaker."""
    with np.load(path) as data:
        frames, lengths, digits, speakers = (
            np.concatenate([data[f"{name}_train"], data[f"{name}_test"]]) for name in ("X", "lengths", "y", "speaker")
        )
    centered = (x - x.mean(axis=0) for x in np.split(frames.astype(float), lengths.cumsum()[:-1]))
    recordings = Recordings(np.fromiter(centered, object), digits, speakers)
    return [
        (recordings.select_rows(speakers != speaker), recordings.select_rows(speakers == speaker))
        for speaker in np.unique(speakers)
    ]


def report_errors(name, folds, predict):
    """Print the error rate of ``predict(train, X)``, overall and per speaker."""
    error_masks = [predict(train, test.X) != test.digits for train, test in folds]
    error_mask = np.concatenate(error_masks)
    speaker_rates = " ".join(f"{mask.mean():.0%}" for mask in error_masks)
    print(f"{name:58} {error_mask.sum():5} errors, {error_mask.mean():5.1%}; by speaker {speaker_rates}", flush=True)


def predict_with_classifier(classifier, train, X):
    return clone(classifier).fit(train.X, train.digits).predict(X)


def predict_with_medoids(options, train, X):
    """Predict the digit whose medoid is nearest."""
    medoid_indices = []
    for digit in np.unique(train.digits):
        indices = np.flatnonzero(train.digits == digit)
        medoid_indices.append(indices[distance_matrix(train.X[indices], **options).sum(axis=1).argmin()])
    return predict_with_classifier(DTWKNeighborsClassifier(**options), train.select_rows(medoid_indices), X)


def predict_with_grid_search(searches, train, X):
    """Predict with parameters selected by nested leave-one-speaker-out, and append the search to `searches`."""
    sample = train.select_rows(slice(None, None, GRID_SEARCH_STRIDE))
    search = GridSearchCV(StochasticDTWClassifier(), PARAMETER_GRID, cv=LeaveOneGroupOut(), refit=False)
    searches.append(search.fit(sample.X, sample.digits, groups=sample.speakers))
    return predict_with_classifier(StochasticDTWClassifier(**search.best_params_), train, X)


def predict_with_hmmlearn(train, X):
    """Predict with hmmlearn, from the initialization of `HMMClassifier` and with a fixed number of EM iterations."""
    from hmmlearn.hmm import GaussianHMM

    untrained = HMMClassifier(HMM_STATE_COUNT, n_init=1, n_iter=0).fit(train.X, train.digits)
    scores = []
    for digit, initial_model in zip(untrained.classes_, untrained.models_, strict=True):
        model = GaussianHMM(HMM_STATE_COUNT, "diag", init_params="", covars_prior=0, n_iter=EM_ITERATION_COUNT)
        model.startprob_ = initial_model.startprob_
        model.transmat_ = initial_model.transmat_
        model.means_ = initial_model.means_
        model.covars_ = initial_model.covars_.diagonal(axis1=1, axis2=2)
        sequences = train.X[train.digits == digit]
        model.fit(np.concatenate(sequences), [len(x) for x in sequences])
        scores.append([model.score(x) for x in X])
    return untrained.classes_[np.argmax(scores, axis=0)]


def report_classifier_errors(classifier, folds, name=None):
    report_errors(name or repr(classifier), folds, partial(predict_with_classifier, classifier))


def compare_models(folds):
    for name, options in DTW_OPTIONS.items():
        report_errors(f"medoid ({name})", folds, partial(predict_with_medoids, options))
        report_classifier_errors(DTWKNeighborsClassifier(**options), folds, f"1-NN ({name})")
    for parameters in {"n_iter": 0}, {}, {"scoring": "states"}:
        report_classifier_errors(StochasticDTWClassifier(**parameters), folds)
    report_classifier_errors(HMMClassifier(), folds)


def compare_likelihoods(folds):
    """Compare the test log-likelihood before and after training, over the recordings that have a valid path."""
    scores = np.concatenate(
        [np.column_stack([score_true_classes(n_iter, *fold) for n_iter in (0, 50)]) for fold in folds]
    )
    lengths = np.array([len(x) for _, test in folds for x in test.X])
    has_path = np.isfinite(scores).all(axis=1)
    untrained_score, trained_score = scores[has_path].sum(axis=0) / lengths[has_path].sum()
    improved_fraction = np.mean(scores[has_path, 1] > scores[has_path, 0])
    print(f"held-out log-likelihood per frame: {untrained_score:.2f} untrained, {trained_score:.2f} trained")
    print(f"training increases it for {improved_fraction:.1%} of {has_path.sum()} recordings with a path", flush=True)


def score_true_classes(n_iter, train, test):
    """Compute the log-likelihood of each test recording under the template of its true digit."""
    classifier = StochasticDTWClassifier(n_iter=n_iter).fit(train.X, train.digits)
    models = dict(zip(classifier.classes_, classifier.models_, strict=True))
    return [models[digit].score(x) for x, digit in zip(test.X, test.digits, strict=True)]


def compare_settings(folds):
    searches = []
    predict = partial(predict_with_grid_search, searches)
    report_errors("StochasticDTWClassifier, tuned on training speakers", folds, predict)
    errors = 1 - np.mean([search.cv_results_["mean_test_score"] for search in searches], axis=0)
    best_parameters = [search.best_params_ for search in searches]
    for parameters, error in zip(searches[0].cv_results_["params"], errors, strict=True):
        print(f"  {parameters}: inner error {error:.1%}, selected {best_parameters.count(parameters)} times")


def compare_with_hmmlearn(folds):
    report_classifier_errors(HMMClassifier(HMM_STATE_COUNT), folds, f"HMMClassifier({HMM_STATE_COUNT})")
    report_classifier_errors(HMMClassifier(HMM_STATE_COUNT, n_init=1, n_iter=EM_ITERATION_COUNT, tol=-1), folds)
    report_errors("hmmlearn, same initialization", folds, predict_with_hmmlearn)


PARTS = {
    "models": compare_models,
    "likelihood": compare_likelihoods,
    "settings": compare_settings,
    "hmmlearn": compare_with_hmmlearn,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", help="the .npz file of MFCCs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    folds = load_folds(arguments.path)
    for part in arguments.parts:
        PARTS[part](folds)


if __name__ == "__main__":
    main()

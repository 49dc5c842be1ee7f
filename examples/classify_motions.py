"""
Classify motions
================

Classify four activities from a smartwatch's six motion channels, with a learned warping constraint.

Needs scikit-learn, matplotlib, and aeon for BasicMotions, from the UEA Archive (Bagnall et al.).
"""

import matplotlib.pyplot as plt
import numpy as np
from aeon.datasets import load_basic_motions
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from fastdtw.estimators import DTWKNeighborsClassifierCV, SeriesScaler


def load_motions(split: str) -> tuple[np.ndarray, np.ndarray]:
    """Load the series, with shape (count, n, channels), and the labels of one split."""
    X, labels = load_basic_motions(split=split)
    return X.transpose(0, 2, 1), labels  # aeon puts channels before time


# The classifier tunes its own band or penalty. The grid search chooses between the two, and also tries unscaled
# series, because the amplitude of a motion may be informative.
pipeline = Pipeline([("scale", SeriesScaler()), ("classify", DTWKNeighborsClassifierCV())])
grid = {"classify__tune": ["window", "penalty"], "scale": [SeriesScaler(), "passthrough"]}
search = GridSearchCV(pipeline, grid).fit(*load_motions("train"))

print(f"{'Cross-validated accuracy':<24} {'scaled':>7} {'raw':>7}")
scores = search.cv_results_["mean_test_score"].reshape(2, 2)
for tune, (scaled, raw) in zip(grid["classify__tune"], scores, strict=True):
    print(f"{tune:<24} {scaled:>7.3f} {raw:>7.3f}")

X_test, labels = load_motions("test")
scaler, classifier = search.best_estimator_
print(f"\nOn the test set, with {scaler}, window={classifier.window_} and steps={classifier.steps_}:")
print(classification_report(labels, search.predict(X_test), digits=3))

figure, axes = plt.subplots(2, 2, figsize=(8, 5), sharex=True, sharey=True, layout="constrained")
for ax, activity in zip(axes.flat, np.unique(labels), strict=True):
    series = X_test[labels == activity][0]
    ax.plot(series[:, :3], linewidth=1)
    ax.set_title(f"{activity}, classified as {search.predict([series])[0]}")
figure.supxlabel("frame")
figure.supylabel("acceleration along three axes")
plt.show()

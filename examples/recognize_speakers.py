"""
Recognize speakers
==================

Recognize nine speakers with one model each: a DTW template, a stochastic template or a hidden Markov model.

The data is JapaneseVowels (Kudo, Toyama and Shimbo): utterances of /ae/, as 7 to 29 frames of 12 cepstral
coefficients. Needs scikit-learn, matplotlib, and aeon for the data.
"""

import matplotlib.pyplot as plt
import numpy as np
from aeon.datasets import load_japanese_vowels
from sklearn.metrics import ConfusionMatrixDisplay

from fastdtw import distance_matrix
from fastdtw.estimators import DTWKNeighborsClassifier, HMMClassifier, StochasticDTWClassifier


def load_utterances(split: str) -> tuple[list[np.ndarray], np.ndarray]:
    """Load the utterances, each with shape (frames, 12), and their speakers."""
    utterances, speakers = load_japanese_vowels(split)
    return [x.T for x in utterances], speakers  # aeon puts time last


def find_medoid(utterances: list[np.ndarray]) -> np.ndarray:
    """Return the utterance with the minimum total distance to the others."""
    return utterances[distance_matrix(utterances, dist="sqeuclidean").sum(axis=1).argmin()]


X_train, y_train = load_utterances("train")
X_test, y_test = load_utterances("test")
speakers = np.unique(y_train)
templates = [find_medoid([X_train[k] for k in np.flatnonzero(y_train == speaker)]) for speaker in speakers]

classifiers = {
    "DTW template": DTWKNeighborsClassifier(dist="sqeuclidean").fit(templates, speakers),
    "stochastic DTW": StochasticDTWClassifier().fit(X_train, y_train),
    "HMM": HMMClassifier().fit(X_train, y_train),
}
print(f"Trained on {len(X_train)} utterances, and tested on {len(X_test)}:")
figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
for ax, (name, classifier) in zip(axes, classifiers.items(), strict=True):
    predicted = classifier.predict(X_test)
    is_error = predicted != y_test
    print(f"  {name:15} {is_error.sum():3} errors, accuracy {1 - is_error.mean():.1%}")
    ConfusionMatrixDisplay.from_predictions(y_test, predicted, ax=ax, cmap="Blues", colorbar=False)
    ax.set(title=name, xlabel="predicted speaker", ylabel="true speaker")
plt.show()

"""
Cluster series
==============

Cluster furnace runs of unequal lengths from a long table: choose the number of clusters, plot them, and plot a
dendrogram, with each run's id preserved throughout.

Needs pandas, scikit-learn and matplotlib.
"""

# %%
# The table has one row per observation. A run either holds its temperature or cools slowly, at a varying rate, and
# some runs of each kind have a brief surge.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import dendrogram, linkage
from scipy.spatial.distance import squareform

from fastdtw import SeriesCollection, distance_matrix, silhouette_samples
from fastdtw.estimators import DTWKMeans
from fastdtw.plot import plot_clusters
from fastdtw.windows import Band

PROFILES = {"hold": ([0, 0.2, 0.8, 1], [20, 200, 200, 20]), "cool": ([0, 0.2, 0.8, 1], [20, 200, 130, 20])}
KINDS = "hold", "hold, surge", "cool", "cool, surge"


def simulate_run(name: str, kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate one furnace run, with one row per minute."""
    progress = np.linspace(0, 1, rng.integers(90, 130)) ** rng.uniform(0.8, 1.25)
    temperature = np.interp(progress, *PROFILES[kind[:4]]) + rng.normal(0, 4, len(progress))
    if kind.endswith("surge"):
        temperature[progress.searchsorted(0.35)] += rng.uniform(150, 170)
    return pd.DataFrame({"run": name, "minute": range(len(temperature)), "temperature": temperature})


rng = np.random.default_rng(0)
kinds = pd.Series(rng.choice(KINDS, 200), index=[f"R{k:03}" for k in range(200)], name="kind")
table = pd.concat(simulate_run(name, kind, rng) for name, kind in kinds.items())
print(table.head(3))

# %%
# To choose k, score each clustering by its mean silhouette. Given the model, ``silhouette_samples`` uses its cost and
# its window.

runs = SeriesCollection.from_long(table, id="run", time="minute")
band = Band(fraction=0.15)
models = {k: DTWKMeans(k, window=band, random_state=0).fit(runs) for k in range(2, 7)}
scores = pd.Series({k: silhouette_samples(runs, model).mean() for k, model in models.items()}, name="silhouette")
print(scores.round(2))

# %%
# The labels are in the order of ``ids_``.

model = models[scores.idxmax()]
clusters = pd.Series(model.labels_, index=model.ids_, name="cluster")
print(pd.crosstab(kinds, clusters))
plot_clusters(runs, model)
plt.show()

# %%
# SciPy builds a dendrogram from the distance matrix. Use average linkage: Ward linkage requires Euclidean distances.

subset = runs[:30]
linkage_matrix = linkage(squareform(distance_matrix(subset, dist="sqeuclidean", window=band)), method="average")
_, ax = plt.subplots(figsize=(9, 3.5), layout="constrained")
labels = [f"{name}: {clusters[name]}" for name in subset.ids]
dendrogram(
    linkage_matrix, labels=labels, leaf_rotation=90, color_threshold=linkage_matrix[1 - model.n_clusters, 2], ax=ax
)
ax.set(xlabel="run: its k-means cluster", ylabel="mean distance")
plt.show()

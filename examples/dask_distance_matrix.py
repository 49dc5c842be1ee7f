"""
Compute a distance matrix on Dask
=================================

Distribute a distance matrix over a Dask cluster of two local worker processes.

For a larger cluster, pass the scheduler's address to `Client`. Every worker must have fastdtw installed.

Needs dask[distributed].
"""

import joblib
import numpy as np
from distributed import Client, LocalCluster

from fastdtw import distance_matrix
from fastdtw.windows import Band


def main() -> None:
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length).cumsum() for length in rng.integers(300, 400, size=200)]
    window = Band(fraction=0.2)

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        matrix = distance_matrix(X, window=window, n_jobs=-1, progress=True)

    print(f"{matrix.shape[0]} x {matrix.shape[1]} distances, with median {np.median(matrix):.1f}")
    print("Bitwise identical to the single-threaded result:", np.array_equal(matrix, distance_matrix(X, window=window)))


if __name__ == "__main__":  # the workers import this file, and must not start their own clusters
    main()

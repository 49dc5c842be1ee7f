"""
Measure FastDTW's error
=======================

Reproduce Table 1 and Figure 9 of Salvador and Chan (2007): the error of each approximation relative to exact DTW.

The error of a pair is (approximate - exact) / exact. FastDTW's radius is in coarse cells here, so its window at
radius r is as wide as the paper's at 2r. The paper's "Random" group is not available; the mixed group replaces
it. Needs matplotlib, aeon (for GunPoint) and tslearn (for Trace); both data sets are from the UCR Archive.
"""

import argparse
from itertools import combinations
from math import isqrt

import matplotlib.pyplot as plt
import numpy as np
from aeon.datasets import load_gunpoint
from scipy.signal import lfilter
from tslearn.datasets import CachedDatasets

from fastdtw import align, dtw_distance
from fastdtw.windows import Abstraction, Band, Multiscale

RADII = [0, 1, 5, 10, 15, 20, 30]
METHODS = {"FastDTW": Multiscale, "Abstraction": Abstraction, "Band": Band}
SAMPLED_PAIR_COUNT = 200


def generate_mixed_group() -> list[np.ndarray]:
    """Generate 45 series of five kinds, with lengths similar to the paper's."""
    rng = np.random.default_rng(0)
    kinds = [
        lambda noise, time: noise.cumsum(),  # a random walk
        lambda noise, time: lfilter([1], [1, -1.8, 0.9], noise),  # a resonance
        lambda noise, time: np.sin(rng.uniform(20, 200) * time) + 0.2 * noise,  # a tide
        lambda noise, time: noise * np.exp(-10 * abs(time - rng.uniform())),  # an earthquake
        lambda noise, time: lfilter([1], [1, -0.9], noise > 2.2) + 0.05 * noise,  # spikes
    ]
    lengths = rng.integers(450, 1800, size=45)
    return [kind(rng.normal(size=n), np.linspace(0, 1, n)) for kind, n in zip(kinds * 9, lengths, strict=True)]


def load_groups(mixed_file: str | None) -> dict[str, list[np.ndarray]]:
    """Load the three groups of series. The mixed group is generated if `mixed_file` is None."""
    if mixed_file is None:
        mixed = generate_mixed_group()
    else:
        with np.load(mixed_file) as file:
            mixed = np.split(file["X"].astype(float), np.cumsum(file["lengths"])[:-1])
    trace_train, _, trace_test, _ = CachedDatasets().load_dataset("Trace")
    return {
        "Trace": [*trace_train[..., 0], *trace_test[..., 0]],
        "GunPoint": list(load_gunpoint()[0][:, 0]),
        "Mixed": [(series - series.mean(axis=0)) / series.std(axis=0) for series in mixed],
    }


def coarsen_series(series: np.ndarray) -> np.ndarray:
    """Halve the resolution by averaging adjacent points."""
    return (series[:-1:2] + series[1::2]) / 2


def count_cells(x: np.ndarray, y: np.ndarray, window: Multiscale | Abstraction | Band, dist: str) -> int:
    """Count the cells evaluated, summed over all resolution levels."""
    cell_count = align(x, y, dist=dist, window=window).window.cells
    if isinstance(window, Abstraction):
        return cell_count + (len(x) // isqrt(len(x))) * (len(y) // isqrt(len(y)))
    if isinstance(window, Multiscale) and min(len(x), len(y)) >= window.radius + 2:
        return cell_count + count_cells(coarsen_series(x), coarsen_series(y), window, dist)
    return cell_count


def measure_errors(group: list[np.ndarray], max_pair_count: int | None, dist: str) -> dict[str, np.ndarray]:
    """Return an array per method, with one row per radius: the mean error in percent and the mean cell count."""
    pairs = list(combinations(group, 2))
    pairs = [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:max_pair_count]]
    exact_distances = np.array([dtw_distance(x, y, dist=dist) for x, y in pairs])
    is_nonzero = exact_distances > 0  # duplicates have no relative error

    def evaluate_window(window: Multiscale | Abstraction | Band) -> tuple[float, float]:
        distances = np.array([dtw_distance(x, y, dist=dist, window=window) for x, y in pairs])
        cell_counts = [count_cells(x, y, window, dist) for x, y in pairs]
        return 100 * np.mean(distances[is_nonzero] / exact_distances[is_nonzero] - 1), np.mean(cell_counts)

    return {name: np.array([evaluate_window(method(radius)) for radius in RADII]) for name, method in METHODS.items()}


def print_table(title: str, results: dict[str, np.ndarray]) -> None:
    """Print the error and cell count of each method, by radius."""
    print(f"\n{title}: error (cells evaluated)")
    print(f"{'radius':>6}" + "".join(f"{name:>22}" for name in results))
    for radius, *row in zip(RADII, *results.values(), strict=True):
        print(f"{radius:>6}" + "".join(f"{error:>11.2f}% {f'({count:,.0f})':>9}" for error, count in row))


def plot_errors(results: dict[str, dict[str, np.ndarray]]) -> None:
    """Plot error against radius, at two scales."""
    figure, axes = plt.subplots(2, figsize=(8, 8), sharex=True, layout="constrained")
    for ax, max_error in zip(axes, (100, 10), strict=True):
        for (group, by_method), marker in zip(results.items(), "^so", strict=True):
            for (method, values), style in zip(by_method.items(), ("C0-", "C1:", "C2--"), strict=True):
                ax.plot(RADII, values[:, 0], style, marker=marker, label=f"{method}, {group}")
        ax.set(ylim=(0, max_error), ylabel="error (%)")
    axes[1].set_xlabel("radius")
    figure.legend(handles=list(axes[0].lines), loc="outside upper center", ncols=3)
    plt.show()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--all-pairs", action="store_true", help="use every pair of each group, not a sample")
    parser.add_argument("--mixed", metavar="NPZ", help="read the mixed group: X, the concatenated series, and lengths")
    parser.add_argument("--dist", choices=["cityblock", "sqeuclidean"], default="cityblock", help="the point cost")
    options = parser.parse_args()

    max_pair_count = None if options.all_pairs else SAMPLED_PAIR_COUNT
    results = {
        name: measure_errors(group, max_pair_count, options.dist) for name, group in load_groups(options.mixed).items()
    }
    for name, by_method in results.items():
        print_table(name, by_method)
    means = {method: np.mean([group[method] for group in results.values()], axis=0) for method in METHODS}
    print_table("Table 1, the mean of the groups", means)
    plot_errors(results)


if __name__ == "__main__":
    main()

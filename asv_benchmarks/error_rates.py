"""Print each measure's 1-NN test error on classification datasets, as a Markdown table.

Each dataset is an .npz file with X_train, y_train, X_test and y_test. Parameters are selected by leave-one-out
cross-validation on the training series; the first candidate wins a tie.
"""

import argparse
from pathlib import Path

import numpy as np

from fastdtw import distance_matrix, nearest_neighbors
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, SoftDivergence
from fastdtw.windows import Band

Dataset = dict[str, np.ndarray]

SQUARED = {"dist": "sqeuclidean"}
PENALTIES = [10, 3, 1, 0.3, 0.1, 0.03, 0.01]
EPSILONS = [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1]
BAND_GRID = [{"window": Band(fraction=fraction)} for fraction in (0, 0.01, 0.02, 0.05, 0.1, 0.2, 1)]
# Each measure's default options, and the grid of overrides to select from.
MEASURES = {
    "no warping": (SQUARED | {"window": Band(0)}, []),
    "DTW": (SQUARED, BAND_GRID),
    "ADTW": (SQUARED | {"steps": ADTW()}, [{"steps": ADTW(penalty)} for penalty in PENALTIES]),
    "WDTW": (SQUARED | {"steps": WDTW()}, [{"steps": WDTW(g)} for g in (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)]),
    "MSM": ({"steps": MSM()}, [{"steps": MSM(c)} for c in PENALTIES]),
    "TWE": ({"steps": TWE()}, [{"steps": TWE(nu, penalty)} for nu in (0.1, 0.01, 1e-3, 1e-4) for penalty in (1, 0.1)]),
    "ERP": ({"steps": ERP()}, BAND_GRID),
    "LCSS": ({"steps": LCSS()}, [{"steps": LCSS(epsilon)} for epsilon in EPSILONS]),
    "EDR": ({"steps": EDR()}, [{"steps": EDR(epsilon)} for epsilon in EPSILONS]),
    "Frechet": ({"steps": Frechet()}, BAND_GRID),
    "soft": (SQUARED | {"steps": SoftDivergence()}, [{"steps": SoftDivergence(gamma)} for gamma in (10, 1, 0.1)]),
}


def count_leave_one_out_errors(dataset: Dataset, options: dict) -> int:
    """Count the training series whose nearest other training series has a different label."""
    distances = distance_matrix(dataset["X_train"], **options)
    np.fill_diagonal(distances, np.inf)
    return np.count_nonzero(dataset["y_train"][distances.argmin(axis=1)] != dataset["y_train"])


def compute_test_error(dataset: Dataset, options: dict) -> float:
    """Compute the 1-NN error rate on the test series, in percent."""
    _, indices = nearest_neighbors(dataset["X_test"], dataset["X_train"], 1, **options)
    return 100 * np.mean(dataset["y_train"][indices[:, 0]] != dataset["y_test"])


def evaluate_measure(dataset: Dataset, default_options: dict, grid: list[dict]) -> tuple[float, float]:
    """Compute the test error with the default options and with the tuned options."""
    candidates = [default_options | overrides for overrides in grid]
    tuned_options = min(
        candidates, key=lambda options: count_leave_one_out_errors(dataset, options), default=default_options
    )
    return compute_test_error(dataset, default_options), compute_test_error(dataset, tuned_options)


def print_row(name: str, errors: list[float]) -> None:
    print(f"| {name} |", " | ".join(f"{error:.1f}" for error in errors), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m asv_benchmarks.error_rates", description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", help="the .npz files")
    paths = parser.parse_args().datasets

    print("| set |", " | ".join(MEASURES), "|")
    print("| --- |" + " ---: |" * len(MEASURES))
    errors = []
    for path in paths:
        dataset = dict(np.load(path))
        errors.append([evaluate_measure(dataset, *measure) for measure in MEASURES.values()])
        print_row(path.stem, [tuned_error for _, tuned_error in errors[-1]])
    default_means, tuned_means = np.mean(errors, axis=0).T
    print_row("**mean**", tuned_means)
    print_row("**mean, untuned**", default_means)


if __name__ == "__main__":
    main()

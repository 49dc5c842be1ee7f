"""
Measure FastDTW's speed
=======================

Reproduce Table 2 and Figures 10 and 11 of Salvador and Chan (2007): run time by length, and the crossover lengths.

The series are the paper's, one period of a sine with Gaussian noise. Every method finds the path too, except
"exact distance", which is the paper's linear-memory DTW. Needs matplotlib.
"""

import argparse
from collections.abc import Callable
from functools import partial
from timeit import timeit

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import align, dtw_distance
from fastdtw.windows import Band, Multiscale

BASELINES = {"exact distance": dtw_distance, "exact": align, "5% band": partial(align, window=Band(fraction=0.05))}
FASTDTW = {f"FastDTW, radius {radius}": partial(align, window=Multiscale(radius)) for radius in (0, 1, 10, 20, 100)}
METHODS = BASELINES | FASTDTW
LENGTHS = [round(step * 10**power) for power in range(1, 6) for step in (1, 1.5, 2, 3, 4, 5, 7)]


def time_call(call: Callable[[], object]) -> float:
    """Return the mean seconds per call over about 1 ms, or the time of one call if that is longer."""
    first_call_seconds = timeit(call, number=1)
    call_count = int(1e-3 / first_call_seconds)
    return timeit(call, number=call_count) / call_count if call_count else first_call_seconds


def measure_times(lengths: list[int], repeat_count: int) -> dict[str, np.ndarray]:
    """Return the minimum time in seconds of each method at each length.

    Each repeat sweeps all methods and lengths, so a load spike affects only one repeat of each measurement.
    """
    rng = np.random.default_rng(0)
    pairs = [np.sin(np.linspace(0, 2 * np.pi, n)) + rng.normal(scale=0.1, size=(2, n)) for n in lengths]
    sweeps = [
        [[time_call(partial(method, x, y)) for x, y in pairs] for method in METHODS.values()]
        for _ in range(repeat_count)
    ]
    return dict(zip(METHODS, np.min(sweeps, axis=0), strict=True))


def format_crossover(lengths: list[int], seconds: np.ndarray, baseline_seconds: np.ndarray) -> str:
    """Format the length from which `seconds` stays below `baseline_seconds`."""
    is_faster = np.logical_and.accumulate((seconds < baseline_seconds)[::-1])[::-1]
    return f"{lengths[is_faster.argmax()]:,}" if is_faster.any() else f"> {lengths[-1]:,}"


def print_tables(lengths: list[int], seconds: dict[str, np.ndarray]) -> None:
    """Print the run times and the crossover lengths."""
    table_lengths = [length for length in (100, 1000, 10_000, 100_000) if length in lengths]
    print(f"{'Table 2, in ms':<24}" + "".join(f"{length:>16,}" for length in table_lengths))
    for name, times in seconds.items():
        print(f"{name:<24}" + "".join(f"{1000 * times[lengths.index(length)]:>16.4f}" for length in table_lengths))
    print(f"\n{'Faster from this length':<24}" + "".join(f"{name:>16}" for name in BASELINES))
    for name in FASTDTW:
        crossovers = [format_crossover(lengths, seconds[name], seconds[baseline]) for baseline in BASELINES]
        print(f"{name:<24}" + "".join(f"{length:>16}" for length in crossovers))


def plot_times(lengths: list[int], seconds: dict[str, np.ndarray]) -> None:
    """Plot run time against length, at three scales."""
    figure, (short_ax, linear_ax, log_ax) = plt.subplots(1, 3, figsize=(13, 4.8), layout="constrained")
    for ax, max_length in ((short_ax, 2000), (linear_ax, lengths[-1]), (log_ax, lengths[-1])):
        count = lengths.index(max_length) + 1
        for name, times in seconds.items():
            ax.plot(lengths[:count], 1000 * times[:count], "--" if name in BASELINES else "-", label=name)
        ax.set(xlabel="length", ylabel="time (ms)")
    short_ax.set_title("Figure 10: short series")
    linear_ax.set_title("Figure 11: long series")
    log_ax.set(title="Figure 11, log-log", xscale="log", yscale="log")
    figure.legend(handles=list(short_ax.lines), loc="outside lower center", ncols=4)
    plt.show()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--full", action="store_true", help="go up to the paper's 200,000 points, not 20,000")
    full = parser.parse_args().full
    lengths = [length for length in LENGTHS if length <= (200_000 if full else 20_000)]
    seconds = measure_times(lengths, repeat_count=5 if full else 3)
    print_tables(lengths, seconds)
    plot_times(lengths, seconds)


if __name__ == "__main__":
    main()

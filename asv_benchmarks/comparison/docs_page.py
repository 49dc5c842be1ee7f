"""Generation of the measured results in the README, docs/benchmarks.md and docs/papers.md."""

import re
import subprocess
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asv_benchmarks.comparison.environment import INSTRUCTION_SETS, describe_environment, get_cpu_name
from asv_benchmarks.comparison.runners import PROJECT_ROOT
from asv_benchmarks.comparison.table import (
    INSTRUCTION_SET_LABELS,
    Row,
    build_table,
    format_markdown,
    format_number,
    group_by_topic,
    list_instruction_sets,
    summarize_groups,
)

PAGE_PATH = PROJECT_ROOT / "docs" / "benchmarks.md"
RESULTS_BLOCK = re.compile(r"(?<=<!-- results -->\n).*?(?=<!-- /results -->)", re.DOTALL)

# The README's label for each job, by a pattern that matches the job's name without backticks.
README_LABELS = {
    "fastdtw, radius 1, n = 1,000": "`fastdtw` of two series of 1,000 points",
    "dtw_distance, n = 1,000": "Exact distance between two series of 1,000 points",
    "align, n = 1,000": "Exact path between two series of 1,000 points",
    "distance_matrix, 100 series of 500": "Distance matrix of 100 series of 500 points",
    "find_subsequences, normalized: geo.*": "Z-normalized search for 128 to 1,024 points in a million, geometric mean",
    "1-NN, learned band: geo.*": "Nearest neighbors on UCR data sets with their learned bands, geometric mean",
    "SoftDTWLoss.*": "Soft-DTW loss with `divergence=False`, forward and backward, on 32 pairs of 256 points",
    "HMM, diag, 16 states, decode": "Decoding 20,000 frames with a Gaussian HMM of 16 states",
    "HMM, diag, 16 states, one EM.*": "One EM iteration on 20,000 frames with a Gaussian HMM of 16 states",
    "RegressionHMM.*5,000": "Fitting a switching autoregression to 5,000 points",
    "forced_align, 5,000.*": "Forced alignment of 1,200 tokens with 5,000 frames",
}

# Each chart selects its jobs by matching their names, without backticks.
HEADLINE_PATTERN = (
    r"fastdtw, radius 1, n = 1,000|(dtw_distance|align), n = 1,000|find_subsequences, .*symmetric1|.*normalized.*mean.*"
    r"|distance_matrix, 100 series of 500|1-NN, (learned band|no window): geo.*|barycenter, 100 series of 150.*"
    r"|DTWKMe.*Trace|HMM, diag, 16 states, .*|forced_align, 5,000.*"
)
MEASURE_PATTERN = r"\w+, (distance, n = 1,000|value and gradient, n = 1,000)|SoftDTWLoss.*"
SCALING_PATTERNS = {
    "exact distance": r"dtw_distance, n = ([\d,]+)",
    "FastDTW, radius 1": r"fastdtw, radius 1, n = ([\d,]+)",
}


def write_pages(rows: list[Row]) -> None:
    """Replace the results in docs/benchmarks.md and the README, and save the charts."""
    summary_rows = list(summarize_groups(rows))
    timed_rows = [row._replace(job=row.job.replace("`", "")) for row in summary_rows if row.timings]
    sections = ["## At a glance", describe_environment(rows), *_save_charts(timed_rows)]
    for topic, topic_rows in group_by_topic(summary_rows).items():
        sections += [f"## {topic}", format_markdown(build_table(topic_rows))]
    slower_rows = [row for row in rows if row.timings and row.min_speedup < 1 and not row.is_internal]
    sections.append("## Where another package is faster")
    sections.append(format_markdown(build_table(slower_rows)) if slower_rows else "In none of these jobs.")
    _replace_results(PAGE_PATH, sections)

    introduction = f"These are speedups of whole calls on one core of an {get_cpu_name()}, by kernel build."
    _replace_results(PROJECT_ROOT / "README.md", [introduction, format_markdown(_build_readme_table(timed_rows))])


def write_paper_timings() -> None:
    """Run the example that reproduces the FastDTW paper's timings, and write its output to docs/papers.md."""
    command = [sys.executable, PROJECT_ROOT / "examples" / "measure_fastdtw_speed.py", "--full"]
    output = subprocess.check_output(command, text=True)
    hardware = f"On one core of an {get_cpu_name()}, with the {INSTRUCTION_SET_LABELS[INSTRUCTION_SETS[0]]} kernels:"
    _replace_results(PAGE_PATH.with_name("papers.md"), [hardware, f"```text\n{output}```"])


def _replace_results(path: Path, sections: list[str]) -> None:
    block = "\n" + "\n\n".join(sections) + "\n\n"
    path.write_text(RESULTS_BLOCK.sub(lambda _: block, path.read_text("utf-8")), "utf-8")


def _build_readme_table(rows: list[Row]) -> list[list[str]]:
    table = [["task", "compared with", *(INSTRUCTION_SET_LABELS[name] for name in INSTRUCTION_SETS)]]
    for pattern, label in README_LABELS.items():
        # 0.3.4's pure-Python build is slower than the compiled one, but it is the one that pip installs.
        pure_rows = [row for row in rows if re.fullmatch(pattern, row.job) and "pure Python" in row.peer]
        for row in pure_rows + _select_rows(rows, pattern):
            table.append([label, row.peer, *row.format_speedups(INSTRUCTION_SETS)])
    return table


def _save_charts(rows: list[Row]) -> Iterator[str]:
    """Save each chart, and yield its Markdown image link."""
    yield _save_figure(_plot_speedups(_select_rows(rows, HEADLINE_PATTERN)), "jobs", "Speedup on common jobs")

    figure, axes = pyplot.subplots(1, len(SCALING_PATTERNS), figsize=(9, 3.4), sharey=True, layout="constrained")
    for ax, (title, pattern) in zip(axes, SCALING_PATTERNS.items(), strict=True):
        _plot_scaling(ax, rows, pattern)
        ax.set(title=title, xlabel="series length")
    axes[0].set_ylabel("seconds")
    yield _save_figure(figure, "growth", "Time against length")

    if measure_rows := _select_rows(rows, MEASURE_PATTERN):
        yield _save_figure(_plot_speedups(measure_rows), "measures", "Speedup on the elastic measures")


def _select_rows(rows: list[Row], pattern: str) -> list[Row]:
    """Select the row of the fastest peer for each job whose name matches `pattern`."""
    names = dict.fromkeys(row.job for row in rows if re.fullmatch(pattern, row.job))
    return [min((row for row in rows if row.job == name), key=attrgetter("min_speedup")) for name in names]


def _plot_speedups(rows: list[Row]) -> Figure:
    figure, ax = pyplot.subplots(figsize=(9, 0.8 + 0.4 * len(rows)), layout="constrained")
    instruction_sets = list_instruction_sets(rows)
    height = 0.8 / len(instruction_sets)
    for index, name in enumerate(instruction_sets):
        speedups = [row.timings[name].speedup for row in rows]
        positions = np.arange(len(rows)) - 0.4 + index * height
        bars = ax.barh(positions, speedups, height, align="edge", label=INSTRUCTION_SET_LABELS[name])
        ax.bar_label(bars, [f"{format_number(speedup)}x" for speedup in speedups], padding=3, fontsize="small")
    ax.set_yticks(range(len(rows)), [f"{row.job} ({row.peer})" for row in rows], fontsize="small")
    ax.set_xlabel("speedup over the fastest peer")
    ax.margins(x=0.1, y=0.01)
    figure.legend(frameon=False, loc="outside upper right", ncols=len(instruction_sets))
    ax.invert_yaxis()
    ax.spines[["right", "top"]].set_visible(False)
    return figure


def _plot_scaling(ax: Axes, rows: list[Row], pattern: str) -> None:
    """Plot time against length. The first group of `pattern` captures the length from a job's name."""
    rows = _select_rows(rows, pattern)
    lengths = [int(re.fullmatch(pattern, row.job)[1].replace(",", "")) for row in rows]
    peers = " or ".join(dict.fromkeys(row.peer for row in rows))
    ax.loglog(lengths, [row.peer_seconds for row in rows], "o-", color="0.5", label=peers)
    for name in list_instruction_sets(rows):
        seconds = [row.timings[name].seconds for row in rows]
        ax.loglog(lengths, seconds, "o-", label=f"this package, {INSTRUCTION_SET_LABELS[name]}")
    ax.legend(frameon=False)
    ax.spines[["right", "top"]].set_visible(False)


def _save_figure(figure: Figure, name: str, alt_text: str) -> str:
    file_name = f"benchmarks-{name}.png"
    figure.savefig(PAGE_PATH.with_name(file_name), dpi=110)
    pyplot.close(figure)
    return f"![{alt_text}]({file_name})"

"""Result rows, and their formatting as plain text or Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

INSTRUCTION_SET_LABELS = {"avx512": "AVX-512", "avx2": "AVX2", "baseline": "baseline"}


class Timing(NamedTuple):
    """The result of one comparison on one instruction set."""

    speedup: float
    seconds: float | None = None  # None for the mean of a group


class Row(NamedTuple):
    """The result of one comparison, or of one measurement without a peer."""

    job: str
    timings: dict[str, Timing]  # by instruction set, widest first; empty if no peer ran
    topic: str = ""
    peer: str = ""
    peer_seconds: float | None = None
    measurement: str | None = None  # set only in a row without a peer
    skip_reasons: Sequence[str] = ()  # "name: reason" for each implementation that did not run
    group: str | None = None
    is_internal: bool = False  # the peer is another fastdtw call

    @property
    def min_speedup(self) -> float:
        return min(timing.speedup for timing in self.timings.values())

    def format_speedups(self, instruction_sets: Iterable[str]) -> list[str]:
        return [format_number(self.timings[name].speedup) if name in self.timings else "" for name in instruction_sets]

    def format_cells(self, instruction_sets: Iterable[str]) -> list[str]:
        if self.measurement is not None:
            return [self.job, self.measurement]
        times = [
            format_duration(self.timings[name].seconds) if name in self.timings else "" for name in instruction_sets
        ]
        peer_cells = [self.peer or "not run", format_duration(self.peer_seconds)]
        return [self.job, *peer_cells, *times, *self.format_speedups(instruction_sets)]


def format_number(value: float) -> str:
    """Format `value` with three significant digits."""
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 1:
        return f"{format_number(seconds)} s"
    if seconds >= 1e-3:
        return f"{format_number(seconds * 1e3)} ms"
    return f"{format_number(seconds * 1e6)} µs"


def summarize_groups(rows: list[Row]) -> Iterator[Row]:
    """Yield the rows, replacing each complete group by its geometric mean and its row of minimum speedup."""
    for row in rows:
        members = [other for other in rows if row.group and other.group == row.group]
        if len(members) < 2 or not all(member.timings for member in members):
            yield row
        elif row is members[0]:
            means = {
                name: Timing(geometric_mean(member.timings[name].speedup for member in members)) for name in row.timings
            }
            peers = " or ".join(dict.fromkeys(member.peer for member in members))
            yield Row(f"{row.group}: geometric mean of {len(members)}", means, row.topic, peers)
            min_row = min(members, key=lambda member: member.min_speedup)
            yield min_row._replace(job=f"{min_row.job} (minimum)")


def list_instruction_sets(rows: list[Row]) -> list[str]:
    """List the instruction sets on which any of `rows` was timed, widest first."""
    return [name for name in INSTRUCTION_SET_LABELS if any(name in row.timings for row in rows)]


def build_table(rows: list[Row]) -> list[list[str]]:
    """Build the header and the cells of `rows`."""
    instruction_sets = list_instruction_sets(rows)
    labels = [INSTRUCTION_SET_LABELS[name] for name in instruction_sets]
    header = ["job", "peer", "peer time", *(f"{column}, {label}" for column in ("time", "speedup") for label in labels)]
    if rows[0].measurement is not None:
        header = ["job", "measured"]
    return [header, *(row.format_cells(instruction_sets) for row in rows)]


def format_markdown(table: list[list[str]]) -> str:
    """Format `table`, whose columns after the second are numeric."""
    header, *body = table
    separator = ["---", "---", *["---:"] * (len(header) - 2)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, separator, *body))


def format_text(table: list[list[str]]) -> str:
    lines = [[cell.replace("`", "") for cell in line] for line in table]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def group_by_topic(rows: Iterable[Row]) -> dict[str, list[Row]]:
    rows_by_topic: dict[str, list[Row]] = {}
    for row in rows:
        rows_by_topic.setdefault(row.topic, []).append(row)
    return rows_by_topic

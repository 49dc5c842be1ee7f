"""Time fastdtw against other packages on the same inputs."""

import argparse
import json
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

from asv_benchmarks.comparison import legacy
from asv_benchmarks.comparison.docs_page import write_pages, write_paper_timings
from asv_benchmarks.comparison.environment import describe_environment
from asv_benchmarks.comparison.job import UnavailableError
from asv_benchmarks.comparison.jobs import collections, drop_in, measures, models, options, pairs, search
from asv_benchmarks.comparison.resources import list_measurements
from asv_benchmarks.comparison.runners import PROJECT_ROOT
from asv_benchmarks.comparison.table import Row, Timing, build_table, format_text, group_by_topic, summarize_groups
from asv_benchmarks.comparison.timing import run_job

RESULTS_PATH = PROJECT_ROOT / ".asv" / "comparison.json"
RESOURCES_TOPIC = "Memory and scaling"


def parse_path(text: str) -> Path:
    # Symbolic links stay unresolved: a virtual environment's interpreter is a link to one outside it.
    return Path(text).absolute()


def parse_pattern(text: str) -> re.Pattern:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m asv_benchmarks.comparison", description=__doc__)
    parser.add_argument(
        "--only", metavar="PATTERN", type=parse_pattern, help="run the jobs whose names match this regular expression"
    )
    parser.add_argument("--update-docs", action="store_true", help="write the results to the manual and the README")
    parser.add_argument(
        "--legacy",
        metavar="DIRECTORY",
        type=parse_path,
        default=legacy.DEFAULT_DIRECTORY,
        help="the installation directory of fastdtw 0.3.4",
    )
    parser.add_argument(
        "--wildboar", metavar="PYTHON", type=parse_path, default=sys.executable, help="an interpreter that has wildboar"
    )
    parser.add_argument(
        "--ucr", metavar="DIRECTORY", type=parse_path, help="UCR datasets as NAME.npz, listed in ucr_published.csv"
    )
    arguments = parser.parse_args()
    if arguments.only and arguments.update_docs and not RESULTS_PATH.exists():
        parser.error(f"--only with --update-docs requires the results of a full run, but {RESULTS_PATH} does not exist")
    if not arguments.wildboar.is_file():
        parser.error(f"--wildboar must be a Python interpreter, but {arguments.wildboar} is not a file")
    if arguments.ucr and not (arguments.ucr / "ucr_published.csv").is_file():
        parser.error(f"--ucr must be a directory that contains ucr_published.csv, got {arguments.ucr}")
    return arguments


def run_selected_jobs(arguments: argparse.Namespace, failures: list[str]) -> Iterator[Row]:
    """Yield the rows of the jobs that `--only` selects, and append a message to `failures` for each job that raises."""

    def is_selected(name: str) -> bool:
        return not arguments.only or bool(arguments.only.search(name.replace("`", "")))

    wildboar_interpreter = str(arguments.wildboar)
    drop_in_jobs = list(drop_in.create_jobs(arguments.legacy))
    pair_jobs = list(pairs.create_jobs())
    jobs_by_topic = {
        "Drop-in replacement for 0.3.4": drop_in_jobs,
        "One pair": pair_jobs,
        "Search": search.create_jobs(wildboar_interpreter),
        "Elastic measures and soft-DTW": measures.create_jobs(wildboar_interpreter),
        "Collections": collections.create_jobs(arguments.legacy, arguments.ucr, wildboar_interpreter),
        "Hidden Markov models": models.create_jobs(),
        "Windows and pruning": options.create_jobs(),
        "Without AVX2": options.create_baseline_jobs(drop_in_jobs + pair_jobs),
    }
    for topic, jobs in jobs_by_topic.items():
        for job in jobs:
            if not is_selected(job.name):
                continue
            try:
                yield from (row._replace(topic=topic) for row in run_job(job))
            except Exception as error:  # one failure must not discard the results of the other jobs
                traceback.print_exc()
                failures.append(f"{job.name} failed: {error!r}")
                yield Row(job.name, {}, topic, skip_reasons=(f"{job.name}: {type(error).__name__}",))
    for name, measure_value in list_measurements():
        if not is_selected(name):
            continue
        try:
            yield Row(name, {}, RESOURCES_TOPIC, measurement=measure_value())
        except UnavailableError as error:
            yield Row(name, {}, RESOURCES_TOPIC, measurement="not run", skip_reasons=(str(error),))


def merge_with_saved_rows(new_rows: list[Row]) -> list[Row]:
    """Return the saved rows, with those of each job in `new_rows` replaced or appended."""
    saved_rows = load_rows()
    merged_rows = []
    for name in dict.fromkeys(row.job for row in saved_rows + new_rows):
        merged_rows += [row for row in new_rows if row.job == name] or [row for row in saved_rows if row.job == name]
    return merged_rows


def load_rows() -> list[Row]:
    rows = [Row(**fields) for fields in json.loads(RESULTS_PATH.read_text("utf-8"))]
    return [row._replace(timings={name: Timing(*values) for name, values in row.timings.items()}) for row in rows]


def save_rows(rows: list[Row]) -> None:
    RESULTS_PATH.parent.mkdir(exist_ok=True)
    RESULTS_PATH.write_text(json.dumps([row._asdict() for row in rows], indent=1), "utf-8")


def main() -> None:
    arguments = parse_arguments()
    rows = []
    failures = []
    for row in run_selected_jobs(arguments, failures):
        print(*filter(None, row.format_cells(row.timings)), sep="  ", file=sys.stderr)
        rows.append(row)
    if not rows:
        sys.exit(f"--only {arguments.only.pattern!r} matches no job; docs/benchmarks.md lists the job names")

    for topic, topic_rows in group_by_topic(summarize_groups(rows)).items():
        print(topic, format_text(build_table(topic_rows)), sep="\n\n", end="\n\n")
    print(describe_environment(rows))
    if not arguments.only:
        save_rows(rows)
    elif RESULTS_PATH.exists():
        rows = merge_with_saved_rows(rows)
        save_rows(rows)
    if failures:
        sys.exit("\n".join(failures))
    if arguments.update_docs:
        write_pages(rows)
        write_paper_timings()


if __name__ == "__main__":
    main()

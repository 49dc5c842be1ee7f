"""The instruction sets to compare, and the description of the machine and its packages."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

import fastdtw
from asv_benchmarks.comparison.table import Row
from fastdtw._kernels import SELECTED_INSTRUCTION_SET

# Many CPUs lack AVX-512, so a run on one that has it also times the AVX2 kernels.
INSTRUCTION_SETS = ("avx512", "avx2") if SELECTED_INSTRUCTION_SET == "avx512" else (SELECTED_INSTRUCTION_SET,)
REPORTED_PACKAGES = (
    *("numpy", "numba", "aeon", "ctc-forced-aligner", "dtaidistance", "dtw-python", "hmmlearn"),
    *("monotonic-alignment-search", "pysdtw", "statsmodels", "torch", "tsdistances", "tslearn"),
)


def get_cpu_name() -> str:
    """Return the CPU's name. On x86 Linux it includes the family, which a virtual machine's model name may omit."""
    path = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"^(.+?)\s*: (.+)$", path.read_text() if path.exists() else "", flags=re.MULTILINE))
    if "cpu family" not in fields:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def describe_environment(rows: list[Row]) -> str:
    """Describe the platform, the package versions and the implementations that were skipped."""
    installed = {package.name.lower().replace("_", "-"): package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in REPORTED_PACKAGES if name in installed)
    skip_lines = dict.fromkeys(f"\nNot run: {reason}." for row in rows for reason in row.skip_reasons)
    return (
        f"fastdtw {fastdtw.__version__} on {get_cpu_name()}, {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}.\n"
        f"With {versions}.{''.join(skip_lines)}"
    )

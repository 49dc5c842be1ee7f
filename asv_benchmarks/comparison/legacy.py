"""Installation and loading of the pure-Python and compiled builds of fastdtw 0.3.4.

They have the same import name as this package, so they are loaded by path.
"""

import subprocess
import sys
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from asv_benchmarks.comparison.job import UnavailableError

DEFAULT_DIRECTORY = Path(__file__).parents[2] / ".asv" / "fastdtw-0.3.4"

# The distributed C++ no longer compiles. Without build isolation, the installed Cython regenerates it.
_PIP_OPTIONS = {"pure": [], "compiled": ["--no-build-isolation", "--no-cache-dir", "--no-binary", "fastdtw"]}
_FILE_NAMES = {"pure": "fastdtw.py", "compiled": f"_fastdtw{EXTENSION_SUFFIXES[0]}"}
# The compiled build registers itself in sys.modules under this name, which this package uses too.
_CONFLICTING_MODULE_NAME = "fastdtw._fastdtw"


@cache
def load_build(build: str, directory: Path) -> ModuleType:
    """Load the "pure" or "compiled" build from `directory`/`build`, installing it first if that does not exist."""
    target = directory / build
    if not target.exists():
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(target)]
        subprocess.run([*command, *_PIP_OPTIONS[build], "fastdtw==0.3.4"], stdout=sys.stderr, check=False)
    path = target / "fastdtw" / _FILE_NAMES[build]
    if not path.exists():
        raise UnavailableError(
            f"{path} does not exist; install Cython, setuptools and wheel, delete {target} and retry"
        )

    original_module = sys.modules.pop(_CONFLICTING_MODULE_NAME)
    try:
        spec = spec_from_file_location(path.name.partition(".")[0], path)
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
    finally:
        sys.modules[_CONFLICTING_MODULE_NAME] = original_module
    return module

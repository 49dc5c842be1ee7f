"""The compiled kernels. Vectorized packages are built once per instruction set, and one build is selected here."""

import os
from importlib import import_module
from typing import Any

try:
    from fastdtw._kernels.common.cpu import detect_instruction_sets
except ModuleNotFoundError as error:
    raise ImportError(
        f"fastdtw was imported from {os.path.dirname(os.path.dirname(__file__))}, a source directory whose kernels are "
        "not built. After `pip install .`, start Python in another directory; to work in the clone, run "
        "`pip install -e .`"
    ) from error

VECTORIZED_PACKAGES = ("gaussian", "markov", "warp")
AVAILABLE_INSTRUCTION_SETS = detect_instruction_sets()
SELECTED_INSTRUCTION_SET = os.environ.get("FASTDTW_KERNELS") or AVAILABLE_INSTRUCTION_SETS[-1]
if SELECTED_INSTRUCTION_SET not in AVAILABLE_INSTRUCTION_SETS:
    raise ImportError(
        f"FASTDTW_KERNELS must be one of {', '.join(AVAILABLE_INSTRUCTION_SETS)} on this CPU, "
        f"got {SELECTED_INSTRUCTION_SET!r}"
    )


def load_build(package: str, instruction_set: str = SELECTED_INSTRUCTION_SET) -> dict[str, Any]:
    """Import the build of `package` for `instruction_set`, and return its public names."""
    names = vars(import_module(f"{package}.{instruction_set}"))
    return {name: value for name, value in names.items() if not name.startswith("_")}

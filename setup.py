"""Declare the extension modules. FASTDTW_SANITIZE=1 builds them with bounds checks, ASan and UBSan."""

import os
import runpy
import subprocess
import sysconfig
from pathlib import Path

import numpy
from Cython import Tempita
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNEL_DIRECTORY = Path("fastdtw/_kernels")
SCALAR_MODULES = ["common/cpu", "common/memory", "pairs/block", "pairs/steps", "pairs/traits"]
VECTORIZED_PACKAGES = ["warp", "markov", "gaussian"]
SHARED_UTILITIES = "fastdtw._kernels.common.cython_utilities"  # Cython's own helpers, once for all the modules
SANITIZE = os.environ.get("FASTDTW_SANITIZE") == "1"
BUILD_DIRECTORY = Path("build/sanitized" if SANITIZE else "build")

TARGET = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
IS_UNIVERSAL = "universal2" in TARGET or ("x86_64" in TARGET and "arm64" in TARGET)  # macOS, both architectures
HAS_X86 = IS_UNIVERSAL or TARGET.endswith(("x86_64", "amd64"))
INSTRUCTION_SETS = ["baseline", "avx2", "avx512"] if HAS_X86 else ["baseline"]

MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
    ("FASTDTW_X86", str(int(HAS_X86))),
    ("FASTDTW_SANITIZED", str(int(SANITIZE))),
]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "initializedcheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,  # faster calls
    "freethreading_compatible": True,
}

# No fused multiply-add and no fast-math, so that every instruction set is bitwise identical. For MSVC, a pragma in
# vectors.pxd disables the former.
MSVC_FLAGS = {"all": ["/O2", "/fp:precise"], "avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
CLANG_FLAGS = {
    "all": ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"],
    "avx2": ["-mavx2"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mprefer-vector-width=512"],
}
# By default, GCC unrolls a loop over one vector before it can vectorize it, keeps the loops over two vectors and
# over a cell rule's rows rolled, turns copies between registers into calls to memcpy, turns minima into selects, and
# spills sums over channels.
GCC_TUNING = [
    "--param=max-completely-peel-times=4",
    "--param=max-completely-peeled-insns=1000",
    "--param=max-peel-branches=100",
    "-fno-tree-loop-distribute-patterns",
    "-fno-tree-pre",
    "-fno-loop-unroll-and-jam",
]
SANITIZER_FLAGS = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []


class BuildKernels(build_ext):
    """Set the compiler flags for each extension's instruction set."""

    def build_extension(self, extension: Extension) -> None:
        if self.compiler.compiler_type == "msvc":
            flags = MSVC_FLAGS
            tuning = []
        else:
            version = subprocess.check_output([*self.compiler.compiler_so, "--version"], text=True)
            flags = CLANG_FLAGS
            tuning = ["-Wno-unused-function"] + ([] if "clang" in version else GCC_TUNING)
        x86_flags = flags.get(extension.name.rpartition(".")[2], [])
        if IS_UNIVERSAL:
            x86_flags = [part for flag in x86_flags for part in ("-Xarch_x86_64", flag)]
        extension.extra_compile_args = flags["all"] + x86_flags + tuning + SANITIZER_FLAGS
        extension.extra_link_args = SANITIZER_FLAGS
        super().build_extension(extension)


def render_templates(output_directory: Path) -> None:
    """Generate the enums, trait predicates and dispatch from the registry of metrics and cell rules."""
    registry = runpy.run_path(str(KERNEL_DIRECTORY / "registry.py"))
    output_directory.mkdir(parents=True, exist_ok=True)
    for template in KERNEL_DIRECTORY.rglob("*.tp"):
        text = Tempita.sub(template.read_text("utf-8"), **registry)
        target = output_directory / template.stem
        if not target.exists() or target.read_text("utf-8") != text:  # a new timestamp would rebuild everything
            target.write_text(text, "utf-8")


def declare_extensions(sources: dict[str, list[str]], subdirectory: str) -> list[Extension]:
    """Translate each module's Cython sources to C in a subdirectory of the build directory."""
    return cythonize(
        [
            Extension(name, files, include_dirs=[numpy.get_include()], define_macros=MACROS, depends=["setup.py"])
            for name, files in sources.items()
        ],
        build_dir=str(BUILD_DIRECTORY / subdirectory),
        include_path=[".", str(BUILD_DIRECTORY / "generated"), str(KERNEL_DIRECTORY / "warp")],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_UTILITIES,
    )


render_templates(BUILD_DIRECTORY / "generated")
modules = []
for instruction_set in INSTRUCTION_SETS:
    vectorized_sources = {
        f"fastdtw._kernels.{package}.{instruction_set}": [f"{KERNEL_DIRECTORY / package / package}.pyx"]
        for package in VECTORIZED_PACKAGES
    }
    modules += declare_extensions(vectorized_sources, instruction_set)
scalar_sources = {
    f"fastdtw._kernels.{module.replace('/', '.')}": [f"{KERNEL_DIRECTORY / module}.pyx"] for module in SCALAR_MODULES
}
modules += declare_extensions(scalar_sources | {SHARED_UTILITIES: []}, "scalar")

setup(
    ext_modules=sorted(modules, key=lambda module: ".warp." not in module.name),  # the slowest to compile go first
    cmdclass={"build_ext": BuildKernels},
    options={"build": {"build_base": str(BUILD_DIRECTORY)}, "build_ext": {"parallel": os.cpu_count()}},
)

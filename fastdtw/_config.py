"""Report of the build and runtime configuration."""

import platform

import numpy as np

from fastdtw import _kernels
from fastdtw._public import public
from fastdtw._version import __version__


@public("fastdtw")
def show_config() -> None:
    """Print the package versions and the instruction set that the kernels use.

    To force an instruction set, set the environment variable ``FASTDTW_KERNELS`` to "baseline", "avx2" or "avx512"
    before importing the package.

    See Also
    --------
    numpy.show_config : Print NumPy's build configuration.

    Examples
    --------
    >>> import fastdtw
    >>> fastdtw.show_config()  # doctest: +ELLIPSIS
    fastdtw: ...
    kernels: ...
    """
    print(f"fastdtw: {__version__}")
    print(f"kernels: {_kernels.SELECTED_INSTRUCTION_SET}")
    print(f"available: {', '.join(_kernels.AVAILABLE_INSTRUCTION_SETS)}")
    print(f"python: {platform.python_version()} on {platform.machine()}")
    print(f"numpy: {np.__version__}")

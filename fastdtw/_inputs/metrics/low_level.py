"""Point costs that are compiled from C or Numba and passed as a `scipy.LowLevelCallable`."""

import ctypes
import re
from typing import Any, NoReturn

_SIGNATURE = "double (double *a, double *b, intptr_t channels, void *user_data)"
# ctypes and Numba report intptr_t as whichever C type has the size of a pointer.
_C_INTEGERS = {"int": ctypes.c_int, "long": ctypes.c_long, "long long": ctypes.c_longlong, "int64_t": ctypes.c_int64}
_POINTER_SIZED_TYPES = [
    *("intptr_t", "npy_intp", "Py_ssize_t", "ssize_t", "size_t", "ptrdiff_t"),
    *(name for name, c_type in _C_INTEGERS.items() if ctypes.sizeof(c_type) == ctypes.sizeof(ctypes.c_void_p)),
]
_NORMALIZED_SIGNATURES = {f"double(double*,double*,{name.replace(' ', '')},void*)" for name in _POINTER_SIZED_TYPES}

# Private prototypes, because setting argument types on `ctypes.pythonapi` would affect the whole process.
_get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_get_context = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetContext", ctypes.pythonapi))


class LowLevelCost:
    """The addresses of a compiled point cost and of its user data, with a reference that keeps both alive."""

    def __init__(self, dist: Any):
        if re.sub(r"\bconst\b| ", "", dist.signature) not in _NORMALIZED_SIGNATURES:
            raise TypeError(f"dist, as a LowLevelCallable, must have the signature {_SIGNATURE}, got {dist.signature}")
        capsule = tuple.__getitem__(dist, 0)  # SciPy's C code reads the same item, for any source of the function
        function_address = _get_pointer(capsule, dist.signature.encode())
        user_data_address = _get_context(capsule) or 0
        self.addresses: tuple[int, int] = (function_address, user_data_address)
        self._owner = dist

    def __reduce__(self) -> NoReturn:
        raise TypeError("a LowLevelCallable cannot be sent to another process; use threads, since it releases the GIL")

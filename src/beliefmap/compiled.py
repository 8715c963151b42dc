"""How every Numba kernel is compiled, and the array types they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

# Serial and without the GIL, since tiles run on threads. No fast-math: NaN marks missing data, and a
# vectorised loop must round like its scalar tail, or the tiling would show in the output.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use and keep the result on disk.

    The cache does not notice edits in other files, so a kernel calls only kernels of its own module.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # no folder is writable, as in a read-only container
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def fused_kernel(function: Function) -> Function:
    """A kernel that may multiply and add in one step. Its loops must have a fixed length, so that none has a tail."""
    return kernel(function, fastmath={"contract"})


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An empty buffer that starts on a cache line. Vectors that straddle two lines can halve a kernel's speed."""
    size = count * np.dtype(dtype).itemsize
    spare = np.empty(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype)

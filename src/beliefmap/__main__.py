"""The program's entry. It makes the settings that hold for a whole process, which a library must leave alone."""

import atexit
import ctypes
import gc
import os
import platform

from beliefmap.cli import main

_TOP_PAD, _MMAP_THRESHOLD = -2, -3  # from malloc.h


def run() -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or each idle thread spins for a tenth of a second
    atexit.register(gc.freeze)  # collecting Numba's objects on the way out takes a quarter of a second
    if platform.libc_ver()[0] == "glibc":  # which would return each tile's memory, to be cleared again for the next
        libc = ctypes.CDLL(None)
        libc.mallopt(_TOP_PAD, 64 * 2**20)
        libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
    main()


if __name__ == "__main__":
    run()

"""Settings of the command's own process that make it quicker. The library leaves them alone."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD
_MALLOC = {-1: 128 << 20, -2: 32 << 20, -3: 32 << 20}


def tune_process() -> None:
    # The matrices here are small or sparse, and idle BLAS threads burn CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and the search for that is a tenth of a start.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        # Otherwise each large array's memory goes back to the system, and is cleared again.
        with suppress(AttributeError, OSError):
            for setting, size in _MALLOC.items():
                ctypes.CDLL(None).mallopt(setting, size)

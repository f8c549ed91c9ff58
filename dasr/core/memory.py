"""Giving freed memory back to the system, or keeping it."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def release() -> None:
    """glibc keeps what many small objects freed, which after a large graph is gigabytes. Other libraries lack this."""
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)


def reuse() -> None:
    """Dask tells glibc to give all freed memory back at once, and then every temporary array costs its page faults.

    This restores the limits that glibc reaches by itself.
    """
    for parameter, size in ((M_MMAP_THRESHOLD, 32 << 20), (M_TRIM_THRESHOLD, 64 << 20)):
        getattr(ctypes.CDLL(None), "mallopt", max)(parameter, size)

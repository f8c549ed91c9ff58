"""Giving freed memory back to the system."""

import ctypes


def release() -> None:
    """glibc keeps what many small objects freed, which after a large graph is gigabytes. Other libraries lack this."""
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)

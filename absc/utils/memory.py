"""Tunes the C library's memory allocator for long runs on a CPU."""

import ctypes
import gc
import os
import platform

M_TRIM_THRESHOLD = -1  # this and the next are from glibc's malloc.h
M_MMAP_MAX = -4
# oneDNN compiles a kernel for each shape, and it and PyTorch each keep 1,024. Those lie scattered over the heap, and
# split the holes that the next step needs. One step's kernels are enough, as the next batch has other shapes.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "1"}


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the system, for the whole process.

    Otherwise the pages of a step's gradients and activations would be mapped and cleared again in the next step.
    Nothing is changed if the user has set a MALLOC_ variable.
    """
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
        for name, capacity in KERNEL_CACHES.items():  # each is read at the first product
            os.environ.setdefault(name, capacity)


def prepare_for_predicting() -> None:
    """Tune the whole process for predicting many texts on a CPU. Call it after the model has loaded."""
    keep_freed_memory()
    gc.freeze()  # or each full collection would search the libraries' objects again


def return_freed_memory() -> None:
    """Give the heap's free pages back to the system. glibc would keep them, and batches of many shapes add more."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

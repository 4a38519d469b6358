"""Calls cuSPARSE or rocSPARSE through ctypes, on CuPy's arrays or, without a GPU, on NumPy's."""

import ctypes
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

try:
    import cupy as xp
except ImportError:
    xp = np

__all__ = ["F64", "I32", "Array", "Compressed", "Library", "Matrix", "ints", "reals", "wait", "xp"]

Array = Any
Matrix = Any  # of SciPy
Object = ctypes.c_void_p

I32, F64 = 2, 1  # CUSPARSE_INDEX_32I, CUDA_R_64F


def wait() -> None:
    if xp is not np:
        xp.cuda.runtime.deviceSynchronize()


def ints(count: int) -> Array:
    return xp.zeros(count, np.int32)


def reals(count: int) -> Array:
    return xp.full(count, 0.5)


def as_argument(value: object) -> object:
    """A float is a scalar on the host, and an int fills a whole register."""
    if isinstance(value, float):
        return ctypes.byref(ctypes.c_double(value))
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, xp.ndarray):
        array: Array = value
        return Object(array.ctypes.data if xp is np else array.data.ptr)
    return value


class Library:
    """`library.Name(...)` calls that function with the handle, and raises on a bad status."""

    def __init__(self, path: Path, prefix: str, create: str) -> None:
        self.dll, self.prefix = ctypes.CDLL(str(path)), prefix
        self.handle = self.new(create)
        # Arrays that descriptors point to.
        self.kept: list[object] = []
        self.workspace_bytes = 0

    def call(self, name: str, *arguments: object) -> None:
        if status := self.dll[self.prefix + name](*map(as_argument, arguments)):
            raise RuntimeError(f"{name} gave status {status}")

    def __getattr__(self, name: str) -> Callable[..., None]:
        return functools.partial(self.call, name, self.handle)

    def new(self, name: str, *arguments: object) -> Object:
        made = Object()
        self.call(name, ctypes.byref(made), *arguments)
        if arguments:
            self.kept.append(arguments)
        return made

    def buffer(self, size: int) -> Array:
        self.workspace_bytes += size
        self.kept.append(memory := xp.zeros(size + 1, np.uint8))
        return memory

    def workspace(self, query: str, *arguments: object) -> Array:
        size = ctypes.c_size_t()
        self.call(query, self.handle, *arguments, ctypes.byref(size))
        return self.buffer(size.value)

    def vector(self, count: int) -> Object:
        return self.new("CreateDnVec", count, reals(count), F64)

    def dense(self, m: int, n: int, values: Array = None) -> Object:
        """Column-major."""
        return self.new("CreateDnMat", m, n, m, reals(m * n) if values is None else values, F64, 1)


class Compressed:
    """A square SciPy matrix in CSR or BSR, on the device."""

    def __init__(self, host: Matrix) -> None:
        host.sort_indices()
        self.host, self.m, self.nnz = host, len(host.indptr) - 1, len(host.indices)
        self.offsets, self.columns = xp.asarray(host.indptr), xp.asarray(host.indices)
        self.values = xp.asarray(host.data.ravel())
        self.pattern = self.offsets, self.columns
        self.arrays = self.values, self.offsets, self.columns

    def like(self, nnz: int | None = None, area: int = 1) -> tuple[Array, Array, Array]:
        """Room for the values, offsets and columns of a result."""
        nnz = self.nnz if nnz is None else nnz
        return reals(nnz * area), ints(self.host.shape[0] + 1), ints(nnz)

    def descriptor(self, library: Library, create: str = "CreateCsr") -> Object:
        sizes = self.m, self.m, self.nnz
        return library.new(create, *sizes, *self.pattern, self.values, I32, I32, 0, F64)

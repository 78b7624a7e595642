"""NumPy in the place of cuBLAS and Thrust, which come compiled for GPUs.

They are replaced at their own interfaces, so CuPy still promotes, broadcasts and copies for them.
"""

import ctypes
import math
from types import SimpleNamespace

import cupy
import cupy_backends.cuda.libs
import numpy as np
from cupy.cuda import runtime, thrust

_AS_IT_IS, _TRANSPOSED = 0, 1  # cublasOperation_t
_FLOAT, _DOUBLE = runtime.CUDA_R_32F, runtime.CUDA_R_64F
_DTYPES = {_FLOAT: np.float32, _DOUBLE: np.float64}


def _array_at(address, dtype, shape):
    """A view of device memory, for work that is done at once and so cannot be recorded."""
    if cupy.cuda.get_current_stream().is_capturing():
        raise NotImplementedError("CuPy cannot call cuBLAS or Thrust during stream capture")
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address))


def _matrix_at(address, dtype, lead, shape, operation=_AS_IT_IS):
    """A matrix as cuBLAS describes it: by columns, which start `lead` elements apart."""
    first = _array_at(address, dtype, (1,))
    strides = first.itemsize, lead * first.itemsize
    return np.lib.stride_tricks.as_strided(
        first, shape, strides if operation == _AS_IT_IS else strides[::-1]
    )


def _gemm(handle, op_a, op_b, m, n, k, alpha, a, kind, lda, b, _b, ldb, beta, c, _c, ldc, *_):
    """cublasGemmEx. CuPy gives all three matrices one type."""
    dtype = _DTYPES[kind]
    alpha, beta = (_array_at(scalar, dtype, ()) for scalar in (alpha, beta))
    a, b = _matrix_at(a, dtype, lda, (m, k), op_a), _matrix_at(b, dtype, ldb, (k, n), op_b)
    c = _matrix_at(c, dtype, ldc, (m, n))
    with np.errstate(all="ignore"):
        c[...] = alpha * (b.T @ a.T).T + (beta * c if beta else 0)


def _strided_gemm(handle, op_a, op_b, m, n, k, alpha, *rest):
    """cublasGemmStridedBatchedEx."""
    a, b, beta, c, count = rest[0:4], rest[4:8], rest[8], rest[9:13], rest[13]

    def nth(i, address, kind, lead, stride):
        return address + i * stride * np.dtype(_DTYPES[kind]).itemsize, kind, lead

    for i in range(count):
        _gemm(handle, op_a, op_b, m, n, k, alpha, *nth(i, *a), *nth(i, *b), beta, *nth(i, *c))


def _batched_gemm(kind):
    """cublasSgemmBatched or its like, which take a list of addresses for each matrix."""

    def gemm(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count):
        lists = (_array_at(addresses, np.uintp, (count,)).tolist() for addresses in (a, b, c))
        for x, y, z in zip(*lists, strict=True):
            matrices = (x, kind, lda, y, kind, ldb, beta, z, kind, ldc)
            _gemm(handle, op_a, op_b, m, n, k, alpha, *matrices)

    return gemm


def _sort(dtype, data, keys, shape, *_, **__):
    _array_at(data, dtype, shape).sort()


def _argsort(dtype, order, data, keys, shape, *_, **__):
    _array_at(order, np.int64, shape)[...] = _array_at(data, dtype, shape).argsort(kind="stable")


def _argpartition(array, kth, axis=-1):
    """CuPy's kernel needs a warp's threads to move in lockstep, which coroutines do not."""
    return cupy.asarray(array.get().argpartition(kth, axis))


def replace():
    cupy_backends.cuda.libs.cublas = SimpleNamespace(
        CUBLAS_OP_N=_AS_IT_IS,
        CUBLAS_OP_T=_TRANSPOSED,
        # These choose among cuBLAS's algorithms, and mean nothing to NumPy.
        CUBLAS_COMPUTE_32F=68,
        CUBLAS_COMPUTE_32F_PEDANTIC=69,
        CUBLAS_COMPUTE_32F_FAST_TF32=77,
        CUBLAS_COMPUTE_64F=70,
        CUBLAS_COMPUTE_64F_PEDANTIC=71,
        CUBLAS_GEMM_DEFAULT=-1,
        CUBLAS_GEMM_DEFAULT_TENSOR_OP=99,
        getVersion=lambda handle: 130000,
        create=lambda: 1,
        destroy=lambda handle: None,
        gemmEx=_gemm,
        sgemmEx=_gemm,
        gemmStridedBatchedEx=_strided_gemm,
        sgemmBatched=_batched_gemm(_FLOAT),
        dgemmBatched=_batched_gemm(_DOUBLE),
    )
    thrust.sort, thrust.argsort = _sort, _argsort
    cupy.ndarray.argpartition = _argpartition

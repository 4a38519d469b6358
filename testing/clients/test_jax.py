"""JAX's sparse products, conversions and tridiagonal solves against NumPy's dense ones.

The products' data are small integers, so they are exact in every dtype, and must be equal.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import sparse
from numpy.testing import assert_allclose, assert_array_equal

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_bcoo_cusparse_lowering", True)

M, K, N = 44, 36, 20
# Those for which JAX calls cuSPARSE.
DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
OPERANDS = pytest.mark.parametrize(("columns", "function"), [((), "SpMV"), ((N,), "SpMM")])
PRODUCTS = {
    ("csr", 1): sparse.csr_matvec,
    ("csr", 2): sparse.csr_matmat,
    ("coo", 1): sparse.coo_matvec,
    ("coo", 2): sparse.coo_matmat,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dense(rng, dtype, *shape):
    real, imaginary = rng.choice([-2, -1, 1, 2], (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def holey(rng, dtype):
    return dense(rng, dtype, M, K) * (rng.random((M, K)) < 0.2)


def stored(layout, a, values=None):
    """The matrix in a sparse layout, optionally with other values in its pattern."""
    rows, columns = (jnp.asarray(indices, jnp.int32) for indices in a.nonzero())
    offsets = jnp.asarray(np.searchsorted(a.nonzero()[0], np.arange(M + 1)), jnp.int32)
    values = jnp.asarray(a[a != 0]) if values is None else values
    if layout == "csr":
        return sparse.CSR((values, columns, offsets), shape=a.shape)
    if layout == "coo":
        return sparse.COO((values, rows, columns), shape=a.shape, rows_sorted=True)
    promises = {"shape": a.shape, "indices_sorted": True, "unique_indices": True}
    if layout == "bcsr":
        return sparse.BCSR((values, columns, offsets), **promises)
    return sparse.BCOO((values, jnp.stack([rows, columns], axis=1)), **promises)


def multiply(layout, matrix, x, transpose=False):
    if (layout, x.ndim) in PRODUCTS:
        return PRODUCTS[layout, x.ndim](matrix, x, transpose=transpose)
    if layout == "bcsr":
        return matrix @ x
    contracted = ((0 if transpose else 1,), (0,))
    return sparse.bcoo_dot_general(matrix, x, dimension_numbers=(contracted, ((), ())))


@DTYPES
@OPERANDS
@pytest.mark.parametrize("layout", ["csr", "coo", "bcsr", "bcoo"])
def test_product(layout, columns, function, dtype, rng, ours_ran):
    a, x = holey(rng, dtype), dense(rng, dtype, K, *columns)
    matrix = stored(layout, a)
    assert_array_equal(jax.jit(lambda x: multiply(layout, matrix, x))(x), a @ x)
    ours_ran(function)


@DTYPES
@OPERANDS
@pytest.mark.parametrize("layout", ["csr", "coo", "bcoo"])
def test_transposed_product(layout, columns, function, dtype, rng, ours_ran):
    a, x = holey(rng, dtype), dense(rng, dtype, M, *columns)
    matrix = stored(layout, a)
    assert_array_equal(jax.jit(lambda x: multiply(layout, matrix, x, True))(x), a.T @ x)
    ours_ran(function)


@DTYPES
@OPERANDS
def test_product_with_padding(columns, function, dtype, rng, ours_ran):
    """JAX moves the padding into an extra row and column, as duplicates."""
    a, x = holey(rng, dtype), dense(rng, dtype, K, *columns)
    matrix = sparse.BCOO.fromdense(jnp.asarray(a), nse=int(np.count_nonzero(a)) + 9)
    assert_array_equal(jax.jit(lambda x: matrix @ x)(x), a @ x)
    ours_ran(function)


@DTYPES
@OPERANDS
@pytest.mark.parametrize("layout", ["csr", "coo", "bcoo"])
def test_gradients_of_a_product(layout, columns, function, dtype, rng, ours_ran):
    a, x = holey(rng, dtype), dense(rng, dtype, K, *columns)
    weights = dense(rng, dtype, M, *columns)

    def product(values, x):
        return multiply(layout, stored(layout, a, values), x)

    result, pull_back = jax.vjp(product, jnp.asarray(a[a != 0]), jnp.asarray(x))
    assert_array_equal(result, a @ x)
    ours_ran(function)
    of_values, of_x = pull_back(jnp.asarray(weights))
    assert_array_equal(of_values, (weights.reshape(M, -1) @ x.reshape(K, -1).T)[a != 0])
    assert_array_equal(of_x, a.T @ weights)
    ours_ran(function)


@DTYPES
@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_to_dense(layout, dtype, rng, ours_ran):
    a = holey(rng, dtype)
    assert_array_equal(stored(layout, a).todense(), a)
    ours_ran("SparseToDense")


@DTYPES
@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_from_dense(layout, dtype, rng, ours_ran):
    a = holey(rng, dtype)
    convert = sparse.csr_fromdense if layout == "csr" else sparse.coo_fromdense
    got = convert(jnp.asarray(a), nse=int(np.count_nonzero(a)))
    for array, expected in zip(*map(jax.tree.leaves, (got, stored(layout, a))), strict=True):
        assert_array_equal(array, expected)
    ours_ran("DenseToSparse_convert")


def tridiagonal(rng, dtype, batch, m):
    """The three diagonals of dominant systems, and the same as dense matrices."""
    lower, main, upper = dense(rng, dtype, 3, *batch, m)
    main += 10
    lower[..., 0] = upper[..., -1] = 0
    matrices = sum(
        diagonal[..., None] * np.eye(m, k=k) for k, diagonal in [(-1, lower), (0, main), (1, upper)]
    )
    return [jnp.asarray(diagonal) for diagonal in (lower, main, upper)], matrices


def assert_solved(got, expected):
    """Dominance keeps the error to a few roundings, however many rows there are."""
    bound = 32 * np.finfo(got.dtype).eps * np.abs(expected).max()
    assert_allclose(got, expected, rtol=0, atol=bound)


@DTYPES
@pytest.mark.parametrize("batch", [(), (5,)], ids=["single", "batched"])
@pytest.mark.parametrize("columns", [1, 7])
@pytest.mark.parametrize("m", [3, 600])
def test_tridiagonal_solve(m, columns, batch, dtype, rng, ours_ran):
    diagonals, a = tridiagonal(rng, dtype, batch, m)
    b = dense(rng, dtype, *batch, m, columns)
    got = jax.lax.linalg.tridiagonal_solve(*diagonals, jnp.asarray(b))
    assert_solved(got, np.linalg.solve(a, b))
    ours_ran("gtsv2", "gtsv2StridedBatch")


@DTYPES
def test_gradient_of_tridiagonal_solve(dtype, rng, ours_ran):
    diagonals, a = tridiagonal(rng, dtype, (), M)
    b, weights = dense(rng, dtype, 2, M, N)
    x, pull_back = jax.vjp(lambda b: jax.lax.linalg.tridiagonal_solve(*diagonals, b), jnp.array(b))
    assert_solved(x, np.linalg.solve(a, b))
    ours_ran("gtsv2")
    assert_solved(pull_back(jnp.asarray(weights))[0], np.linalg.solve(a.T, weights))
    ours_ran("gtsv2")

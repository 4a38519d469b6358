"""PyTorch's sparse operations against dense ones on the CPU.

The data are small integers, so products and sums are exact in every dtype, and must be equal.
Each layout is tested in the dtypes for which PyTorch calls cuSPARSE.
"""

import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

REAL = [torch.float32, torch.float64]
FOUR = [*REAL, torch.complex64, torch.complex128]
SIX = [*FOUR, torch.float16, torch.bfloat16]
M, K, N, BLOCK = 44, 36, 20, 4


def cases(**dtypes_of_layouts):
    """Runs a test for each layout, in its dtypes. `csr32` is CSR with 32-bit indices."""
    pairs = [(layout, dtype) for layout, dtypes in dtypes_of_layouts.items() for dtype in dtypes]
    return pytest.mark.parametrize(("layout", "dtype"), pairs, ids=str)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def wide(dtype):
    return torch.complex128 if dtype.is_complex else torch.float64


def dense(dtype, *shape):
    """On the CPU, in double precision, and without zeros."""
    parts = torch.tensor([-2.0, -1, 1, 2], dtype=torch.float64)[torch.randint(4, (2, *shape))]
    return torch.complex(*parts) if dtype.is_complex else parts[0]


def holey(dtype, *shape):
    return dense(dtype, *shape) * (torch.rand(shape) < 0.2)


def gpu(tensor, dtype):
    return tensor.to(dtype).cuda()


def sparse(matrix, layout, dtype):
    matrix = matrix.to(dtype)
    if layout == "coo":
        return matrix.to_sparse().cuda()
    if layout == "bsr":
        return matrix.to_sparse_bsr((BLOCK, BLOCK)).cuda()
    csr, index = matrix.to_sparse_csr(), torch.int32 if layout == "csr32" else torch.int64
    arrays = gpu(csr.crow_indices(), index), gpu(csr.col_indices(), index), csr.values().cuda()
    return torch.sparse_csr_tensor(*arrays, size=matrix.shape)


def host(tensor):
    return tensor.detach().cpu().to(wide(tensor.dtype)).to_dense()


def assert_equal(got, expected):
    torch.testing.assert_close(host(got), expected, rtol=0, atol=0)


def assert_solved(got, expected):
    """The systems are diagonally dominant, so the error is a few roundings for each row."""
    bound = M * torch.finfo(got.dtype).eps * expected.abs().max().item()
    torch.testing.assert_close(host(got), expected, rtol=0, atol=bound)


# ---- Sparse by dense ----

# PyTorch multiplies BSR by a matrix with code of its own in float32 and below.
MATRIX_PRODUCTS = cases(csr=SIX, csr32=SIX, coo=FOUR, bsr=FOUR[1:])


@MATRIX_PRODUCTS
@pytest.mark.parametrize("by_columns", [False, True])
def test_mm(layout, dtype, by_columns, ours_ran):
    a, b = holey(dtype, M, K), dense(dtype, N, K).T if by_columns else dense(dtype, K, N)
    assert_equal(torch.mm(sparse(a, layout, dtype), gpu(b, dtype)), a @ b)
    ours_ran("SpMM", "bsrmm")


@MATRIX_PRODUCTS
def test_addmm(layout, dtype, ours_ran):
    a, b, c = holey(dtype, M, K), dense(dtype, K, N), dense(dtype, M, N)
    got = torch.addmm(gpu(c, dtype), sparse(a, layout, dtype), gpu(b, dtype), beta=3, alpha=-2)
    assert_equal(got, 3 * c - 2 * a @ b)
    ours_ran("SpMM", "bsrmm")


@cases(csr=SIX)
def test_dense_by_sparse(layout, dtype, ours_ran):
    a, b = dense(dtype, M, K), holey(dtype, K, N)
    assert_equal(torch.mm(gpu(a, dtype), sparse(b, layout, dtype)), a @ b)
    ours_ran("SpMM")


# No CSR: PyTorch cannot describe a batch of CSR matrices to cuSPARSE.
@cases(coo=REAL)
def test_bmm(layout, dtype, ours_ran):
    first = holey(dtype, M, K)
    a, b = torch.stack([first, -first.flip(0), first.flip(1)]), dense(dtype, 3, K, N)
    assert_equal(torch.bmm(sparse(a, layout, dtype), gpu(b, dtype)), a @ b)
    ours_ran("SpMM")


@cases(csr=SIX, csr32=SIX, coo=FOUR, bsr=FOUR)
def test_mv(layout, dtype, ours_ran):
    a, x = holey(dtype, M, K), dense(dtype, K)
    assert_equal(torch.mv(sparse(a, layout, dtype), gpu(x, dtype)), a @ x)
    ours_ran({"coo": "SpMM", "bsr": "bsrmv"}.get(layout, "SpMV"))


@cases(csr=SIX, bsr=FOUR)
def test_addmv(layout, dtype, ours_ran):
    a, x, y = holey(dtype, M, K), dense(dtype, K), dense(dtype, M)
    got = torch.addmv(gpu(y, dtype), sparse(a, layout, dtype), gpu(x, dtype), beta=3, alpha=-2)
    assert_equal(got, 3 * y - 2 * a @ x)
    ours_ran("SpMV", "bsrmv")


@cases(csr=SIX)
@pytest.mark.parametrize("columns", [(), (N,)], ids=["SpMV", "SpMM"])
def test_a_captured_product_replays_on_new_values(layout, dtype, columns, ours_ran):
    a = holey(dtype, M, K)
    matrix, operand = sparse(a, layout, dtype), gpu(dense(dtype, K, *columns), dtype)
    product, function = (torch.mm, "SpMM") if columns else (torch.mv, "SpMV")
    # PyTorch asks for a run before any capture.
    product(matrix, operand)
    ours_ran(function)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = product(matrix, operand)
    ours_ran(function)
    for _ in range(3):
        a, x = -a, dense(dtype, K, *columns)
        matrix.values().neg_()
        operand.copy_(x)
        graph.replay()
        assert_equal(result, a @ x)


# ---- Sparse results ----


@cases(csr=SIX, csr32=SIX, coo=SIX)
def test_sparse_by_sparse(layout, dtype, ours_ran):
    a, b = holey(dtype, M, K), holey(dtype, K, N)
    product = torch.sparse.mm if layout == "coo" else torch.mm
    assert_equal(product(sparse(a, layout, dtype), sparse(b, layout, dtype)), a @ b)
    ours_ran("SpGEMM_copy")


@cases(csr=SIX)
def test_addmm_of_sparse_matrices(layout, dtype, ours_ran):
    a, b = holey(dtype, M, K), holey(dtype, K, N)
    # cuSPARSE needs the addend to have the pattern of the product.
    c = dense(dtype, M, N) * (a.abs() @ b.abs() > 0)
    got = torch.addmm(*(sparse(x, layout, dtype) for x in (c, a, b)), beta=3, alpha=-2)
    assert_equal(got, 3 * c - 2 * a @ b)
    ours_ran("SpGEMM_copy")


@cases(csr=FOUR, csr32=FOUR)
def test_sampled_addmm(layout, dtype, ours_ran):
    a, b, c = dense(dtype, M, K), dense(dtype, K, N), holey(dtype, M, N)
    operands = sparse(c, layout, dtype), gpu(a, dtype), gpu(b, dtype)
    got = torch.sparse.sampled_addmm(*operands, beta=3, alpha=-2)
    assert_equal(got, 3 * c - 2 * (a @ b) * (c != 0))
    ours_ran("SDDMM")


@cases(csr=FOUR, csr32=FOUR)
def test_add(layout, dtype, ours_ran):
    a, b = holey(dtype, M, K), holey(dtype, M, K)
    assert_equal(torch.add(sparse(a, layout, dtype), sparse(b, layout, dtype), alpha=3), a + 3 * b)
    ours_ran("csrgeam2")


# ---- Solves ----


def triangle(dtype, upper, diagonal):
    a = holey(dtype, M, M) / 64
    return (a.triu(1) if upper else a.tril(-1)) + diagonal * torch.eye(M)


@cases(csr=FOUR, bsr=FOUR)
@pytest.mark.parametrize("columns", [1, N])
@pytest.mark.parametrize("upper", [False, True], ids=["lower", "upper"])
@pytest.mark.parametrize("transpose", [False, True], ids=["plain", "transposed"])
@pytest.mark.parametrize("unit", [False, True], ids=["stored", "unit"])
def test_triangular_solve(layout, dtype, columns, upper, transpose, unit, ours_ran):
    a, b = triangle(dtype, upper, 3), dense(dtype, M, columns)
    options = {"upper": upper, "transpose": transpose, "unitriangular": unit}
    got = torch.triangular_solve(gpu(b, dtype), sparse(a, layout, dtype), **options).solution
    meant = a - 2 * torch.eye(M) if unit else a
    assert_solved(got, torch.linalg.solve(meant.T if transpose else meant, b))
    ours_ran("SpSV_solve", "SpSM_solve", "bsrsv2_solve", "bsrsm2_solve")


@cases(csr=FOUR, bsr=FOUR)
@pytest.mark.parametrize("columns", [1, N])
@pytest.mark.parametrize("upper", [False, True], ids=["lower", "upper"])
@pytest.mark.parametrize("rows", [1, BLOCK], ids=["one-zero", "block-missing"])
def test_a_singular_triangular_solve_is_not_finite(layout, dtype, columns, upper, rows, ours_ran):
    a, b = triangle(dtype, upper, 3), dense(dtype, M, columns)
    singular = slice(2 * BLOCK, 2 * BLOCK + rows)
    a[singular, singular] = 0
    got = torch.triangular_solve(gpu(b, dtype), sparse(a, layout, dtype), upper=upper).solution
    assert not host(got)[singular].isfinite().any()
    # When the analysis finds a block missing, PyTorch fills the result with NaN and does not solve.
    ours_ran("SpSV_solve", "SpSM_solve", "bsrsv2_analysis", "bsrsm2_analysis")


# ---- Gradients. That of a sparse operand is compared on its pattern. ----


@cases(csr=REAL, coo=REAL)
def test_gradients_of_mm(layout, dtype, ours_ran):
    a, b, weights = holey(dtype, M, K), dense(dtype, K, N), dense(dtype, M, N)
    left, right = sparse(a, layout, dtype).requires_grad_(), gpu(b, dtype).requires_grad_()
    result = torch.sparse.mm(left, right)
    ours_ran("SpMM")
    result.backward(gpu(weights, dtype))
    assert_equal(host(left.grad) * (a != 0), (weights @ b.T) * (a != 0))
    assert_equal(right.grad, a.T @ weights)
    ours_ran("SpMM")


@cases(csr=REAL, coo=REAL)
def test_gradients_of_addmm(layout, dtype, ours_ran):
    a, weights = holey(dtype, M, K), dense(dtype, M, N)
    b, c = (gpu(dense(dtype, rows, N), dtype).requires_grad_() for rows in (K, M))
    result = torch.sparse.addmm(c, sparse(a, layout, dtype), b, beta=3, alpha=-2)
    ours_ran("SpMM")
    result.backward(gpu(weights, dtype))
    assert_equal(b.grad, -2 * a.T @ weights)
    assert_equal(c.grad, 3 * weights)
    ours_ran("SpMM")


@cases(coo=REAL)
def test_gradient_of_bmm(layout, dtype, ours_ran):
    a, weights = holey(dtype, 3, M, K), dense(dtype, 3, M, N)
    b = gpu(dense(dtype, 3, K, N), dtype).requires_grad_()
    result = torch.bmm(sparse(a, layout, dtype), b)
    ours_ran("SpMM")
    result.backward(gpu(weights, dtype))
    assert_equal(b.grad, a.mT @ weights)
    ours_ran("SpMM")


@cases(csr=REAL, coo=REAL)
def test_gradient_of_mv(layout, dtype, ours_ran):
    a, weights = holey(dtype, M, K), dense(dtype, M)
    x = gpu(dense(dtype, K), dtype).requires_grad_()
    result = torch.mv(sparse(a, layout, dtype), x)
    ours_ran("SpMV", "SpMM")
    result.backward(gpu(weights, dtype))
    assert_equal(x.grad, a.T @ weights)
    ours_ran("SpMV", "SpMM")


@cases(coo=REAL)
def test_gradients_of_sparse_by_sparse(layout, dtype, ours_ran):
    a, b = holey(dtype, M, K), holey(dtype, K, N)
    weights = dense(dtype, M, N) * (a.abs() @ b.abs() > 0)
    left, right = (sparse(x, layout, dtype).requires_grad_() for x in (a, b))
    result = torch.sparse.mm(left, right)
    ours_ran("SpGEMM_copy")
    result.backward(sparse(weights, layout, dtype))
    assert_equal(host(left.grad) * (a != 0), (weights @ b.T) * (a != 0))
    assert_equal(host(right.grad) * (b != 0), (a.T @ weights) * (b != 0))
    ours_ran("SpGEMM_copy")


@cases(csr=REAL)
def test_gradients_of_sampled_addmm(layout, dtype, ours_ran):
    a, b, c = dense(dtype, M, K), dense(dtype, K, N), holey(dtype, M, N)
    weights = dense(dtype, M, N) * (c != 0)
    left, right = (gpu(x, dtype).requires_grad_() for x in (a, b))
    result = torch.sparse.sampled_addmm(sparse(c, layout, dtype), left, right)
    ours_ran("SDDMM")
    result.backward(sparse(weights, layout, dtype))
    assert_equal(left.grad, weights @ b.T)
    assert_equal(right.grad, a.T @ weights)
    ours_ran("SpMM")


@cases(csr=REAL)
def test_gradient_of_add(layout, dtype, ours_ran):
    a, b = holey(dtype, M, K), holey(dtype, M, K)
    weights = dense(dtype, M, K) * ((a != 0) | (b != 0))
    left = sparse(a, layout, dtype).requires_grad_()
    result = torch.add(left, sparse(b, layout, dtype))
    ours_ran("csrgeam2")
    result.backward(sparse(weights, layout, dtype))
    assert_equal(host(left.grad) * (a != 0), weights * (a != 0))


# triangular_solve has no gradient test: with a CSR matrix, PyTorch's own backward pass raises
# in torch.zeros, even for the gradient of b alone.

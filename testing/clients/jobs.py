"""Whole jobs in PyTorch and CuPy, written as their users write them, for timings.py.

Each function prepares its operands, and returns the job. A job returns its result on the GPU.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A dense or sparse array of any of the clients, which share no base class.
Array: TypeAlias = Any
Job = Callable[[], Array]

VERTICES, EDGES = 700_000, 12_000_000
SIDE = 100


@cache
def graph() -> Array:
    """The two ends of each edge. Degrees follow a power law, and every vertex has a loop."""
    random = np.random.default_rng(0)
    ends = random.random((2, (EDGES - VERTICES) // 2))
    ends[0] **= 3
    links = random.permutation(VERTICES)[(ends * VERTICES).astype(np.int64)]
    return np.hstack([links, links[::-1], np.tile(np.arange(VERTICES), (2, 1))])


# ---- PyTorch ----


def normal(*shape: int) -> Array:
    import torch

    return torch.randn(shape, device="cuda", generator=torch.Generator("cuda").manual_seed(0))


@cache
def adjacency(layout: str) -> Array:
    """The graph, scaled on both sides by the roots of its degrees."""
    import torch

    if layout == "csr":
        return adjacency("coo").to_sparse_csr()
    indices = torch.from_numpy(graph()).cuda()
    scale = torch.bincount(indices[0]).float().rsqrt()
    weights = scale[indices[0]] * scale[indices[1]]
    return torch.sparse_coo_tensor(indices, weights, (VERTICES, VERTICES)).coalesce()


def training(layout: str) -> Job:
    """Ten steps of training a graph convolution: 128 features, 128 hidden, 47 classes."""
    import torch

    width, classes = 128, 47
    a, features = adjacency(layout), normal(VERTICES, width)
    labels = features[:, :classes].argmax(dim=1)
    initial = [normal(width, n) / width**0.5 for n in (width, classes)]

    def train() -> Array:
        layers = [layer.clone().requires_grad_() for layer in initial]
        for _ in range(10):
            hidden = torch.sparse.mm(a, features @ layers[0]).relu()
            scores = torch.sparse.mm(a, hidden @ layers[1])
            loss = torch.nn.functional.cross_entropy(scores, labels)
            gradients = torch.autograd.grad(loss, layers)
            with torch.no_grad():
                for layer, gradient in zip(layers, gradients, strict=True):
                    layer -= 0.5 * gradient
        return scores.detach()

    return train


def inference() -> Job:
    """Two products of 100 columns."""
    a, features = adjacency("csr"), normal(VERTICES, 100)
    return lambda: a @ (a @ features)


def edge_scores() -> Job:
    """The dot products of 64 features along every edge."""
    import torch

    a, (queries, keys) = adjacency("csr"), normal(2, VERTICES, 64)
    return lambda: torch.sparse.sampled_addmm(a, queries, keys.T, beta=0).values()


def pruned_layer() -> Job:
    """512 tokens through 11008 x 4096 weights in f16, of which the largest tenth are kept."""
    dense = normal(11008, 4096)
    weights = (dense * (dense.abs() > 1.645) / 64).half().to_sparse_csr()
    tokens = normal(4096, 512).half()
    return lambda: (weights @ tokens).float()


# ---- CuPy ----


@cache
def laplacian(side: int) -> Array:
    """Of seven points, on a cube."""
    import scipy.sparse
    from cupyx.scipy.sparse import csr_matrix

    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    cube = scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line, format="csr")
    return csr_matrix(scipy.sparse.csr_matrix(cube))


def system(side: int = SIDE) -> tuple[Array, Array]:
    import cupy

    return laplacian(side), cupy.asarray(np.random.default_rng(0).standard_normal(side**3))


def conjugate_gradients() -> Job:
    """To a residual of 1e-8."""
    from cupyx.scipy.sparse import linalg

    a, b = system()

    def solve() -> Array:
        x, unconverged = linalg.cg(a, b, rtol=1e-8, maxiter=5000)
        if unconverged:
            raise RuntimeError("the solve did not converge")
        return x

    return solve


def preconditioned() -> Job:
    """ILU0, and then 20 iterations of conjugate gradients with `spsolve_triangular`."""
    from cupyx import cusparse
    from cupyx.scipy.sparse import linalg

    a, b = system()

    def solve() -> Array:
        factors = a.copy()
        cusparse.csrilu02(factors)

        def precondition(r: Array) -> Array:
            y = linalg.spsolve_triangular(factors, r, lower=True, unit_diagonal=True)
            return linalg.spsolve_triangular(factors, y, lower=False)

        inverse = linalg.LinearOperator(a.shape, precondition, dtype=a.dtype)
        return linalg.cg(a, b, M=inverse, rtol=0, maxiter=20)[0]

    return solve


def page_rank() -> Job:
    """100 steps, each a product with the transpose of the graph."""
    import cupy
    from cupyx.scipy.sparse import coo_matrix

    rows, columns = cupy.asarray(graph(), dtype=np.int32)
    shares = 1 / cupy.bincount(rows)[rows]
    links = coo_matrix((shares, (rows, columns)), shape=(VERTICES, VERTICES)).tocsr()

    def iterate() -> Array:
        rank, backward = cupy.full(VERTICES, 1 / VERTICES), links.T
        for _ in range(100):
            rank = 0.85 * (backward @ rank) + 0.15 / VERTICES
        return rank

    return iterate


def least_squares() -> Job:
    """30 iterations of LSMR."""
    from cupyx.scipy.sparse import linalg

    a, b = system()
    return lambda: linalg.lsmr(a, b, atol=0, btol=0, maxiter=30)[0]


def multigrid() -> Job:
    """Pᵀ A P, where P is one smoothing of aggregates of 2 x 2 x 2 points."""
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    a, half = laplacian(SIDE), SIDE // 2
    aggregate = np.ravel_multi_index(tuple(np.indices([SIDE] * 3).reshape(3, -1) // 2), [half] * 3)
    arrays = np.ones(SIDE**3), aggregate.astype(np.int32), np.arange(SIDE**3 + 1, dtype=np.int32)
    tentative = csr_matrix(tuple(map(cupy.asarray, arrays)), shape=(SIDE**3, half**3))

    def set_up() -> Array:
        p = tentative - (a @ tentative) * (1 / 9)
        return (p.T.tocsr() @ (a @ p)).data

    return set_up


def small_products() -> Job:
    """1,000 products of order 1,000, each with the last one's result."""
    a, first = system(10)
    a = a * (1 / 12)

    def iterate() -> Array:
        x = first
        for _ in range(1000):
            x = a @ x
        return x

    return iterate


class Program(NamedTuple):
    client: str
    prepare: Callable[[], Job]
    # Of ours, which must have run.
    function: str
    # On the relative 2-norm of the results' difference.
    tolerance: float


PROGRAMS = {
    "training-csr": Program("torch", partial(training, "csr"), "SpMM", 1e-4),
    "training-coo": Program("torch", partial(training, "coo"), "SpMM", 1e-4),
    "inference": Program("torch", inference, "SpMM", 1e-5),
    "edge-scores": Program("torch", edge_scores, "SDDMM", 1e-5),
    # Each library rounds its result to f16.
    "pruned-layer": Program("torch", pruned_layer, "SpMM", 2e-3),
    # Twice the residual's tolerance, times the condition number of 4000.
    "cg": Program("cupy", conjugate_gradients, "SpMV", 8e-5),
    "cg-ilu0": Program("cupy", preconditioned, "SpSM_solve", 1e-10),
    "page-rank": Program("cupy", page_rank, "SpMV", 1e-12),
    "lsmr": Program("cupy", least_squares, "SpMM", 1e-10),
    "multigrid": Program("cupy", multigrid, "SpGEMM_copy", 1e-13),
    "small-products": Program("cupy", small_products, "SpMV", 1e-11),
}

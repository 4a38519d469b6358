"""Times two whole programs on NVIDIA's library and on ours, and compares their results.

    python3 testing/clients/timings.py target/release/libcusparse.so.12

A job is the whole of a training run or a solve. The first job and the process include loading and
compiling kernels, ours and the client's, so they depend on what the caches hold.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import api_trace
import numpy as np

REPEATS = 5

# Does the work and waits for it. What it returns fetches the result from the GPU.
Fetch = Callable[[], object]
Job = Callable[[], Fetch]


def graph_convolution() -> Job:
    """Ten steps of training two layers of width 128, on 200,000 nodes of skewed degrees."""
    import torch

    nodes, edges, width, classes = 200_000, 2_000_000, 128, 32
    torch.manual_seed(0)
    ends = torch.rand(2, edges, device="cuda", dtype=torch.float64)
    ends[0] **= 3
    links = torch.randperm(nodes, device="cuda")[(ends * nodes).long()]
    loops = torch.arange(nodes, device="cuda").expand(2, nodes)
    indices = torch.cat([links, links.flip(0), loops], dim=1)
    scale = torch.bincount(indices[0]).float().rsqrt()
    weights = scale[indices[0]] * scale[indices[1]]
    adjacency = torch.sparse_coo_tensor(indices, weights, (nodes, nodes)).coalesce().to_sparse_csr()
    features = torch.randn(nodes, width, device="cuda")
    labels = torch.randint(classes, (nodes,), device="cuda")
    initial = [torch.randn(width, n, device="cuda") / width**0.5 for n in (width, classes)]

    def train() -> Fetch:
        layers = [layer.clone().requires_grad_() for layer in initial]
        for _ in range(10):
            hidden = torch.sparse.mm(adjacency, features @ layers[0]).relu()
            scores = torch.sparse.mm(adjacency, hidden @ layers[1])
            loss = torch.nn.functional.cross_entropy(scores, labels)
            gradients = torch.autograd.grad(loss, layers)
            with torch.no_grad():
                for layer, gradient in zip(layers, gradients, strict=True):
                    layer -= 0.5 * gradient
        torch.cuda.synchronize()
        return lambda: scores.detach().cpu().numpy()

    return train


def conjugate_gradient() -> Job:
    """A shifted five-point Laplacian on a grid of 1500 by 1500, in double precision."""
    import cupy
    import scipy.sparse
    from cupyx.scipy.sparse import csr_matrix, linalg

    side = 1500
    line = scipy.sparse.diags([-1.0, 2.001, -1.0], [-1, 0, 1], shape=(side, side))
    a = csr_matrix(scipy.sparse.csr_matrix(scipy.sparse.kronsum(line, line)))
    b = cupy.asarray(np.random.default_rng(0).standard_normal(side * side))

    def solve() -> Fetch:
        x, unconverged = linalg.cg(a, b, rtol=1e-10, maxiter=5000)
        if unconverged:
            raise RuntimeError("the solve did not converge")
        cupy.cuda.Device().synchronize()
        return lambda: cupy.asnumpy(x)

    return solve


class Program(NamedTuple):
    prepare: Callable[[], Job]
    # Of ours, which must have run.
    function: str
    # On the relative 2-norm of the results' difference.
    tolerance: float


PROGRAMS = {
    "pytorch-gcn": Program(graph_convolution, "SpMM", 1e-4),
    # Twice the residual's tolerance, times the condition number of 4000.
    "cupy-cg": Program(conjugate_gradient, "SpMV", 8e-7),
}


def measure(program: Program, stem: Path, preloaded: bool) -> None:
    """Runs one program in this process, and leaves its result and its times beside `stem`."""
    job, seconds, log = program.prepare(), [], stem.with_suffix(".log")
    if preloaded:
        api_trace.start(log)
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        fetch = job()
        seconds.append(time.perf_counter() - began)
        if preloaded:
            api_trace.stop()
    if preloaded and program.function not in api_trace.functions_in(log):
        raise RuntimeError(f"our {program.function} did not run")
    np.save(stem.with_suffix(".npy"), fetch())
    stem.with_suffix(".json").write_text(json.dumps(seconds))


def compare(name: str, library: Path, folder: Path) -> bool:
    """Runs one program on each library, and says whether both ran and agree."""
    results = []
    for label, preload in [("nvidia", None), ("ours", library)]:
        stem, began = folder / f"{name}-{label}", time.perf_counter()
        command = [sys.executable, __file__, "--measure", name, str(stem)]
        command += [str(preload)] if preload else []
        if subprocess.run(command, env=api_trace.environment(preload)).returncode:
            print(f"{name} on {label}: FAILED", flush=True)
            return False
        process = time.perf_counter() - began
        first, *rest = (1000 * s for s in json.loads(stem.with_suffix(".json").read_text()))
        print(
            f"{name} on {label}: job {statistics.median(rest):.1f} ms (median of {REPEATS},"
            f" {min(rest):.1f} to {max(rest):.1f}), first job {first:.0f} ms,"
            f" process {process:.1f} s",
            flush=True,
        )
        results.append(np.load(stem.with_suffix(".npy")))
    difference = float(np.linalg.norm(results[1] - results[0]) / np.linalg.norm(results[0]))
    agree = difference <= PROGRAMS[name].tolerance
    print(f"{name}: the results differ by {difference:.1e}{'' if agree else ', TOO MUCH'}")
    return agree


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, nargs="?", help="our libcusparse.so.12")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(PROGRAMS[args.measure[0]], Path(args.measure[1]), args.library is not None)
        return True
    if args.library is None:
        parser.error("name our library")
    with tempfile.TemporaryDirectory() as folder:
        return all([compare(name, args.library, Path(folder)) for name in PROGRAMS])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

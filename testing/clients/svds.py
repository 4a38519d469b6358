"""Counts how often CuPy's complex128 `svds` misses the tolerance of its own test, on each library.

    python3 testing/clients/svds.py target/release/libcusparse.so.12

CuPy starts that iteration from an unseeded vector, so its test is unsteady. Here each start has a
seed, and takes the next of the test's shapes, ranks and formats. This fails if ours misses more
often than chance explains.
"""

import argparse
import itertools
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import api_trace

CASES = list(itertools.product([(30, 29), (29, 29), (29, 30)], [3, 6, 12], ["csr", "csc", "coo"]))
DENSITY, TOLERANCE = 0.33, 1e-12
SIGNIFICANCE = 0.01


def error(seed: int) -> float:
    """The largest error in the rank-k approximation, in units of what the test allows."""
    import cupy
    import numpy as np
    from cupy.testing import shaped_random
    from cupyx.scipy.sparse import coo_matrix, linalg

    shape, k, layout = CASES[seed % len(CASES)]
    kept = shaped_random(shape, np, np.float32, scale=1) <= DENSITY
    a = shaped_random(shape, np, np.complex128) * kept
    u, s, vt = np.linalg.svd(a)
    expected = u[:, :k] * s[:k] @ vt[:k]

    cupy.random.seed(seed)
    u, s, vt = map(cupy.asnumpy, linalg.svds(coo_matrix(cupy.asarray(a)).asformat(layout), k=k))
    worst = float((abs(u * s @ vt - expected) / (TOLERANCE * (1 + abs(expected)))).max())
    return math.inf if math.isnan(worst) else worst


def errors(seeds: range, preloaded: bool) -> dict[int, float]:
    if preloaded:
        with tempfile.NamedTemporaryFile() as log:
            api_trace.start(Path(log.name))
            error(0)
            api_trace.stop()
            if "SpMM" not in api_trace.functions_in(Path(log.name)):
                raise RuntimeError("our SpMM did not run")
    return {seed: error(seed) for seed in seeds}


def start(args: argparse.Namespace, library: Path | None, part: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, __file__, f"--starts={args.starts}", f"--jobs={args.jobs}"]
    command += [f"--part={part}", *([str(library)] if library else [])]
    variables = api_trace.environment(library) | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=variables)


def misses(name: str, processes: list[subprocess.Popen[bytes]]) -> set[str]:
    found: dict[str, float] = {}
    for process in processes:
        output = process.communicate()[0]
        if process.returncode:
            sys.exit(f"a run on {name} failed")
        found |= json.loads(output)
    missed = {seed for seed, size in found.items() if size > 1}
    print(f"{name}: {len(missed)} of {len(found)} starts miss, {sorted(map(int, missed))}.")
    median, worst = statistics.median(found.values()), max(found.values())
    print(f"  The median error is {median:.3f} of the tolerance, and the worst {worst:.2f}.")
    return missed


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, nargs="?", help="our libcusparse.so.12")
    parser.add_argument("--starts", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1, help="processes for each library")
    parser.add_argument("--part", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.part is not None:
        print(json.dumps(errors(range(args.part, args.starts, args.jobs), bool(args.library))))
        return True
    if args.library is None or min(args.starts, args.jobs) < 1:
        parser.error("name our library, and ask for at least one start and one job")

    sides = {"NVIDIA's": None, "ours": args.library}.items()
    running = {name: [start(args, lib, k) for k in range(args.jobs)] for name, lib in sides}
    theirs, ours = (misses(name, processes) for name, processes in running.items())
    # A sign test on the starts at which only one library misses.
    n, only_ours = len(theirs ^ ours), len(ours - theirs)
    chance: float = sum(math.comb(n, k) for k in range(only_ours, n + 1)) / 2**n
    print(f"Equal libraries would leave ours this far behind with probability {chance:.2f}.")
    return chance >= SIGNIFICANCE


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

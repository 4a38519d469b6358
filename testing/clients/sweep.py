"""Times the routines that rocsparse-bench leaves out, to find any that lag or grow too fast.

    python3 testing/clients/sweep.py target/release --peer /path/to/nvidia/libcusparse.so.12

A ratio is the peer's time over ours. Growth is that of our time and workspace when the mesh has ten
times the entries. Results are not compared: the C suite does that. It needs SciPy, and CuPy for
a GPU; without CuPy it runs on the CPU.
"""

import argparse
import os
import re
import time
from pathlib import Path

import numpy as np
from binding import Library, Matrix, wait, xp
from routines import CASES, Case, Input, dominant
from scipy import sparse

SIDE = 100
SAMPLES = 5
# Seconds after which a routine gets no more samples.
PATIENCE = 0.05


def mesh(side: int) -> Matrix:
    """A square grid with three unknowns a node."""
    line = sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (side, side))
    return dominant(sparse.kron(sparse.kronsum(line, line), np.ones((3, 3)), "csr"))


def skewed(m: int) -> Matrix:
    """A graph whose first rows have some hundred times the mean length."""
    rows, columns = (m * np.random.default_rng(2).random((2, 6 * m)) ** 2).astype(np.int32)
    return dominant(sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (m, m)))


def measure(case: Case, library: Library, a: Input) -> tuple[float, int]:
    """The least seconds from an idle device to an idle device, and the bytes of workspace."""
    library.workspace_bytes = 0
    timed = case(library, a)
    work, restore = timed if isinstance(timed, tuple) else (timed, lambda: None)
    times: list[float] = []
    while len(times) <= SAMPLES and sum(times[1:]) < PATIENCE:
        restore()
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    library.kept.clear()
    return min(times), library.workspace_bytes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds libcusparse.so and librocsparse.so")
    parser.add_argument("--peer", type=Path, help="NVIDIA's library")
    parser.add_argument("--only", default="", help="a regular expression for the routines")
    parser.add_argument("--side", type=int, default=SIDE, help="of the smaller mesh")
    args = parser.parse_args()
    os.environ["ROCSPARSE_BACKEND"] = "cpu" if xp is np else "cuda"
    peer = Library(args.peer, "cusparse", "Create") if args.peer else None
    cusparse = Library(args.folder.resolve() / "libcusparse.so", "cusparse", "Create")
    rocsparse = Library(args.folder.resolve() / "librocsparse.so", "rocsparse_", "create_handle")
    hosts = mesh(args.side), mesh(round(args.side * 10**0.5)), skewed(9 * args.side**2)
    inputs = [Input(host) for host in hosts]

    print("Entries:", ", ".join(f"{a.nnz:,}" for a in inputs), end="\n\n")
    print("| routine | mesh µs | ×10 µs | skewed µs | growth | of workspace", end=" ")
    print("| mesh ratio | ×10 ratio | skewed ratio |\n|---" + "|--:" * 8 + "|")
    for name, (case, is_rocsparse) in CASES.items():
        if not re.search(args.only, name):
            continue
        ours = [measure(case, rocsparse if is_rocsparse else cusparse, a) for a in inputs]
        (small, few), (large, many), _ = ours
        cells = [f"{seconds * 1e6:.0f}" for seconds, _ in ours]
        cells += [f"{large / small:.1f}", f"{many / few:.1f}" if few else ""]
        for a, (seconds, _) in zip(inputs, ours, strict=True):
            cells.append(
                f"{measure(case, peer, a)[0] / seconds:.2f}" if peer and not is_rocsparse else ""
            )
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()

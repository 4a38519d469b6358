"""Matrix Market files, converted to the binary CSR that hipsparse-test reads.

Debian's rocsparse-test has no case that names a matrix.
"""

import lzma
import struct
from itertools import accumulate
from pathlib import Path

from .workspace import RunnerError, cached

NAMES = [f"nos{k}" for k in range(1, 8)]


def convert(text: str) -> bytes:
    """m, n and nnz, the row offsets and the columns as zero-based int32, then double values."""
    banner, *lines = text.splitlines()
    *kind, symmetry = banner.split()[2:]
    if kind != ["coordinate", "real"] or symmetry not in ("general", "symmetric"):
        raise RunnerError(f"cannot convert a matrix of the kind '{banner}'")
    size, *triples = (line.split() for line in lines if line.strip() and line[0] != "%")
    m, n = int(size[0]), int(size[1])
    entries = [(int(i) - 1, int(j) - 1, float(value)) for i, j, value in triples]
    if symmetry == "symmetric":
        entries += [(j, i, value) for i, j, value in entries if i != j]
    rows, columns, values = zip(*sorted(entries), strict=True)
    counts = [0] * (m + 1)
    for i in rows:
        counts[i + 1] += 1
    nnz = len(entries)
    return struct.pack(f"={m + 4 + nnz}i{nnz}d", m, n, nnz, *accumulate(counts), *columns, *values)


def converted(source: Path) -> Path | None:
    """The folder of converted matrices, if `source` has any of them as NAME.mtx.xz."""
    paths = {name: source / f"{name}.mtx.xz" for name in NAMES}
    packed = {name: path.read_bytes() for name, path in paths.items() if path.exists()}

    def make(out: Path) -> None:
        for name, data in packed.items():
            (out / f"{name}.bin").write_bytes(convert(lzma.decompress(data).decode()))

    return cached("matrices", packed.values(), make) if packed else None

"""A call of each routine that rocsparse-bench leaves out, in double precision unless it says.

A case sets up its operands and returns the work to time, or that and what restores its input.
"""

import functools
from collections.abc import Callable
from ctypes import byref, c_double, c_float, c_int, c_size_t

import numpy as np
from binding import F64, I32, Array, Compressed, Library, Matrix, ints, reals, xp
from scipy import sparse

Work = Callable[[], object]
Timed = Work | tuple[Work, Work]


def dominant(pattern: Matrix) -> Matrix:
    """Symmetric and positive definite, with random values in that pattern and its mirror."""
    half = sparse.triu(pattern + pattern.T, 1, "csr")
    half.data = -np.random.default_rng(1).uniform(0.5, 1.5, half.nnz)
    whole = half + half.T
    return (whole + sparse.diags(1 - 2 * np.ravel(whole.sum(axis=1)))).tocsr()


class Input:
    """One matrix in each form, and a dense one with as many elements, nine tenths of them 0."""

    def __init__(self, host: Matrix) -> None:
        self.csr, self.bsr = Compressed(host), Compressed(host.tobsr((3, 3)))
        self.m, self.nnz = self.csr.m, self.csr.nnz
        self.side = int(self.nnz**0.5)
        numbers = np.random.default_rng(1).random(self.side**2)
        self.dense = xp.asarray(np.where(numbers < 0.1, 10 * numbers, 0))


Case = Callable[[Library, Input], Timed]
# By name: the case, and whether it is for librocsparse.
CASES: dict[str, tuple[Case, bool]] = {}


def case(*names: str, rocsparse: bool = False) -> Callable[[Callable[..., Timed]], None]:
    """Registers a function under each name, which it also gets as its first argument."""

    def register(function: Callable[..., Timed]) -> None:
        CASES.update({name: (functools.partial(function, name), rocsparse) for name in names})

    return register


def steps(*calls: Work) -> Work:
    return lambda: [call() for call in calls]


def restoring(array: Array, original: Array) -> Work:
    return lambda: xp.copyto(array, original)


@case("Axpby", "Gather", "Scatter", "Rot", "SpVV")
def level1(name: str, lib: Library, a: Input) -> Timed:
    indices = xp.arange(0, a.nnz, 4, dtype=np.int32)
    x = lib.new("CreateSpVec", a.nnz, len(indices), indices, reals(len(indices)), I32, 0, F64)
    y = lib.vector(a.nnz)
    if name == "SpVV":
        work = lib.workspace("SpVV_bufferSize", 0, x, y, 0.0, F64)
        return lambda: lib.SpVV(0, x, y, 0.0, F64, work)
    arguments = {"Axpby": (1.0, x, 0.5, y), "Gather": (y, x), "Rot": (0.6, 0.8, x, y)}
    return lambda: getattr(lib, name)(*arguments.get(name, (x, y)))


@case("gemvi")
def gemvi(_: str, lib: Library, a: Input) -> Timed:
    n, indices = a.side, xp.arange(0, a.side, 2, dtype=np.int32)
    x, y, work = reals(n), reals(n), lib.workspace("Dgemvi_bufferSize", 0, n, n, len(indices))
    return lambda: lib.Dgemvi(0, n, n, 1.0, a.dense, n, len(indices), x, indices, 0.0, y, 0, work)


def sliced_ell(lib: Library, a: Input) -> object:
    host, height = a.csr.host, 32
    lengths = np.diff(host.indptr)
    widths = np.pad(lengths, (0, -a.m % height)).reshape(-1, height).max(axis=1)
    offsets = np.concatenate([[0], np.cumsum(widths * height)]).astype(np.int32)
    rows: Array = np.repeat(np.arange(a.m), lengths)
    at = offsets[rows // height] + (np.arange(a.nnz) - host.indptr[rows]) * height + rows % height
    columns, values = np.full(offsets[-1], -1, np.int32), np.zeros(offsets[-1])
    columns[at], values[at] = host.indices, host.data
    sizes, arrays = (
        (a.m, a.m, a.nnz, len(values), height),
        map(xp.asarray, (offsets, columns, values)),
    )
    return lib.new("CreateSlicedEll", *sizes, *arrays, I32, I32, 0, F64)


@case("SpMV CSC", "SpMV sliced ELL")
def spmv(name: str, lib: Library, a: Input) -> Timed:
    matrix = a.csr.descriptor(lib, "CreateCsc") if name == "SpMV CSC" else sliced_ell(lib, a)
    arguments = 0, 1.0, matrix, lib.vector(a.m), 0.0, lib.vector(a.m), F64, 0
    work = lib.workspace("SpMV_bufferSize", *arguments)
    return lambda: lib.SpMV(*arguments, work)


@case("SpMM blocked ELL f16, blocks of 16", "SpMM blocked ELL f16, blocks of 32")
def blocked_ell(name: str, lib: Library, a: Input) -> Timed:
    """A band of 32 blocks with twice the input's entries, times 128 row-major columns."""
    f32, f16, row_major = 0, 2, 2
    size, width, n = int(name[-2:]), 32, 128
    rows = 2 * a.nnz // (width * size**2) + 1
    m, k = rows * size, (rows + width) * size
    columns = xp.asarray(np.add.outer(np.arange(rows), np.arange(width)), np.int32)
    values, b, c = (xp.full(count, 0.5, np.float16) for count in (m * width * size, k * n, m * n))
    matrix = lib.new("CreateBlockedEll", m, k, size, width * size, columns, values, I32, 0, f16)
    dense = [lib.new("CreateDnMat", len(x) // n, n, n, x, f16, row_major) for x in (b, c)]
    arguments = 0, 0, byref(c_float(1)), matrix, dense[0], byref(c_float(0)), dense[1], f32, 0
    work = lib.workspace("SpMM_bufferSize", *arguments)
    return lambda: lib.SpMM(*arguments, work)


@case("bsrmm")
def bsrmm(_: str, lib: Library, a: Input) -> Timed:
    matrix = a.bsr.m, 16, a.bsr.m, a.bsr.nnz, 1.0, lib.new("CreateMatDescr"), *a.bsr.arrays, 3
    b, c = reals(16 * a.m), reals(16 * a.m)
    return lambda: lib.Dbsrmm(0, 0, 0, *matrix, b, a.m, 0.0, c, a.m)


@case("SpSV transposed", "SpSV_updateMatrix")
def spsv(name: str, lib: Library, a: Input) -> Timed:
    operands = a.csr.descriptor(lib), lib.vector(a.m), lib.vector(a.m)
    state = lib.new("SpSV_createDescr")
    arguments = int(name == "SpSV transposed"), 1.0, *operands, F64, 0, state
    work = lib.workspace("SpSV_bufferSize", *arguments)
    analyse = functools.partial(lib.SpSV_analysis, *arguments, work)
    if name == "SpSV transposed":
        return steps(analyse, lambda: lib.SpSV_solve(*arguments))
    analyse()
    return lambda: lib.SpSV_updateMatrix(state, a.csr.values, 0)


@case("bsrsv2 analysis", "bsrsv2 solve", "bsrsm2 analysis", "bsrsm2 solve")
def block_solve(name: str, lib: Library, a: Input) -> Timed:
    routine, many = "D" + name[:6], name.startswith("bsrsm2")
    b, x = reals(16 * a.m), reals(16 * a.m)
    sizes = (0, 0, 0, a.bsr.m, 16, a.bsr.nnz) if many else (0, 0, a.bsr.m, a.bsr.nnz)
    matrix = lib.new("CreateMatDescr"), *a.bsr.arrays, 3, lib.new(f"CreateB{name[1:6]}Info")
    work = lib.workspace(f"{routine}_bufferSize", *sizes, *matrix)
    analyse: Work = functools.partial(getattr(lib, f"{routine}_analysis"), *sizes, *matrix, 1, work)
    if name.endswith("analysis"):
        return analyse
    analyse()
    operands = (b, a.m, x, a.m) if many else (b, x)
    return lambda: getattr(lib, f"{routine}_solve")(*sizes, 1.0, *matrix, *operands, 1, work)


def with_blocks(a: Input, size: int) -> Compressed:
    """A dense block for each block of the input's leading part, with about as many values."""
    blocks, m = a.bsr.host, 9 * a.bsr.m // size**2
    corners = sparse.csr_matrix((blocks.data[:, 0, 0], blocks.indices, blocks.indptr))[:m, :m]
    block = np.eye(size) + 0.5 / size
    return Compressed(sparse.kron(dominant(abs(corners)), block, "bsr"))


@case(
    *("csrilu02 analysis", "csric02 analysis", "csric02", "bsrilu02 analysis"),
    *(f"bsr{kind}02 of {size} by {size}" for kind in ("ilu", "ic") for size in (3, 5, 8, 16)),
)
def factor(name: str, lib: Library, a: Input) -> Timed:
    routine, blocked = name.split()[0], name.startswith("bsr")
    size = int(name.split()[-1]) if " by " in name else 3
    form = a.csr if not blocked else a.bsr if size == 3 else with_blocks(a, size)
    values, info = form.values.copy(), lib.new(f"Create{routine.capitalize()}Info")
    matrix = form.m, form.nnz, lib.new("CreateMatDescr"), values, *form.pattern
    arguments = (0, *matrix, size, info) if blocked else (*matrix, info)
    work = lib.workspace(f"D{routine}_bufferSize", *arguments)
    analyse: Work = functools.partial(getattr(lib, f"D{routine}_analysis"), *arguments, 1, work)
    if name.endswith("analysis"):
        return analyse
    analyse()
    return lambda: getattr(lib, f"D{routine}")(*arguments, 1, work), restoring(values, form.values)


@case(
    *("gtsv2", "gtsv2 of 64 sides", "gtsv2 of 512 rows", "gtsv2_nopivot"),
    *(f"gtsv2StridedBatch of {m} rows" for m in (4, 16, 32, 128, 2048)),
    *(f"gtsvInterleavedBatch of {m} rows" for m in (8, 64, 512)),
    *(f"gtsvInterleavedBatch of 64 rows, {method}" for method in ("LU", "QR")),
    *(f"gpsvInterleavedBatch of {m} rows" for m in (8, 64, 512)),
)
def banded(name: str, lib: Library, a: Input) -> Timed:
    """A quarter as many unknowns in all as the input has entries."""
    routine, count = "D" + name.split()[0], 2048 * (a.nnz // 8192 + 1)
    given = int(name.split()[2]) if " of " in name else count
    m = count // given if name.endswith("sides") else given
    original = xp.stack([reals(count) * size for size in (1, 1, 9, 1, 1, 1)])
    rows = original.copy()
    arrays = [rows[k] for k in (range(6) if name.startswith("gpsv") else (1, 2, 3, 5))]
    if "Interleaved" in name:
        arguments = [{"LU": 1, "QR": 2}.get(name[-2:], 0), m, *arrays, count // m]
    elif "Strided" in name:
        arguments = [m, *arrays, count // m, m]
    else:
        arguments = [m, count // m, *arrays, m]
    work = lib.workspace(f"{routine}_bufferSizeExt", *arguments)
    return lambda: getattr(lib, routine)(*arguments, work), restoring(rows, original)


@case("csrcolor")
def color(_: str, lib: Library, a: Input) -> Timed:
    matrix = a.m, a.nnz, lib.new("CreateMatDescr"), *a.csr.arrays
    results = byref(c_int()), ints(a.m), ints(a.m), lib.new("CreateColorInfo")
    return lambda: lib.Dcsrcolor(*matrix, 1.0, *results)


@case("csr2coo", "coo2csr")
def rows(name: str, lib: Library, a: Input) -> Timed:
    indices, offsets = ints(a.nnz), ints(a.m + 1)
    expand: Work = functools.partial(lib.Xcsr2coo, a.csr.offsets, a.nnz, a.m, indices, 0)
    expand()
    return expand if name == "csr2coo" else lambda: lib.Xcoo2csr(indices, a.nnz, a.m, offsets, 0)


@case("csrsort", "csru2csr", "csru2csr and back")
def sort(name: str, lib: Library, a: Input) -> Timed:
    host, descr = a.csr.host, lib.new("CreateMatDescr")
    ends: Array = np.repeat(host.indptr[:-1] + host.indptr[1:] - 1, np.diff(host.indptr))
    backwards = xp.asarray(host.indices[ends - np.arange(a.nnz)])
    sizes, columns = (a.m, a.m, a.nnz), backwards.copy()
    pattern, restore = (a.csr.offsets, columns), restoring(columns, backwards)
    if name == "csrsort":
        order, work = ints(a.nnz), lib.workspace("Xcsrsort_bufferSizeExt", *sizes, *pattern)
        return lambda: lib.Xcsrsort(*sizes, descr, *pattern, order, work), restore
    matrix = reals(a.nnz), *pattern, lib.new("CreateCsru2csrInfo")
    work = lib.workspace("Dcsru2csr_bufferSizeExt", *sizes, *matrix)
    routines = [lib.Dcsru2csr] if name == "csru2csr" else [lib.Dcsru2csr, lib.Dcsr2csru]
    return lambda: [routine(*sizes, descr, *matrix, work) for routine in routines], restore


@case("coosortByRow", "coosortByColumn")
def coosort(name: str, lib: Library, a: Input) -> Timed:
    """From the other order."""
    entries = a.csr.host.tocoo()
    pair = [entries.col, entries.row] if name.endswith("Row") else [entries.row, entries.col]
    original = xp.asarray(np.stack([*pair, np.arange(a.nnz)]), np.int32)
    arrays, sizes = original.copy(), (a.m, a.m, a.nnz)
    rows, columns, order = arrays
    work = lib.workspace("Xcoosort_bufferSizeExt", *sizes, rows, columns)
    routine = getattr(lib, "X" + name)
    return lambda: routine(*sizes, rows, columns, order, work), restoring(arrays, original)


@case("csr2bsr", "bsr2csr", "gebsr2gebsr", "gebsr2gebsc")
def reblock(name: str, lib: Library, a: Input) -> Timed:
    descr, total, mb, nnzb = lib.new("CreateMatDescr"), byref(c_int()), a.bsr.m, a.bsr.nnz
    c = a.csr.like(9 * nnzb, 2)
    if name == "csr2bsr":
        return steps(
            lambda: lib.Xcsr2bsrNnz(0, a.m, a.m, descr, *a.csr.pattern, 3, descr, c[1], total),
            lambda: lib.Dcsr2bsr(0, a.m, a.m, descr, *a.csr.arrays, 3, descr, *c),
        )
    if name == "bsr2csr":
        return lambda: lib.Dbsr2csr(0, mb, mb, descr, *a.bsr.arrays, 3, descr, *c)
    if name == "gebsr2gebsc":
        blocks = mb, mb, nnzb, *a.bsr.arrays, 3, 3
        work = lib.workspace("Dgebsr2gebsc_bufferSize", *blocks)
        return lambda: lib.Dgebsr2gebsc(*blocks, c[0], c[2], c[1], 1, 0, work)
    head = 0, mb, mb, nnzb, descr
    work = lib.workspace("Dgebsr2gebsr_bufferSize", *head, *a.bsr.arrays, 3, 3, 2, 2)
    return steps(
        lambda: lib.Xgebsr2gebsrNnz(*head, *a.bsr.pattern, 3, 3, descr, c[1], 2, 2, total, work),
        lambda: lib.Dgebsr2gebsr(*head, *a.bsr.arrays, 3, 3, descr, *c, 2, 2, work),
    )


@case(*(f"prune{x}2csr{y}" for x in ("Dense", "Csr") for y in ("", "ByPercentage")))
def prune(name: str, lib: Library, a: Input) -> Timed:
    descr, c, n = lib.new("CreateMatDescr"), a.csr.like(), a.side
    source = (n, n, a.dense, n) if "Dense" in name else (a.m, a.m, a.nnz, descr, *a.csr.arrays)
    ranked = name.endswith("Percentage")
    head = *source, c_float(95) if ranked else 0.9, descr
    info = [lib.new("CreatePruneInfo")] if ranked else []
    work = lib.workspace(f"D{name}_bufferSizeExt", *head, *c, *info)
    count = getattr(lib, "D" + name.replace("2csr", "2csrNnz"))
    return steps(
        lambda: count(*head, c[1], byref(c_int()), *info, work),
        lambda: getattr(lib, "D" + name)(*head, *c, *info, work),
    )


@case("csr2csr_compress")
def compress(_: str, lib: Library, a: Input) -> Timed:
    descr, counts, tolerance = lib.new("CreateMatDescr"), ints(a.m), c_double(0.9)
    (values, offsets, columns), c = a.csr.arrays, a.csr.like()
    source = a.m, a.m, descr, values, columns, offsets, a.nnz, counts
    return steps(
        lambda: lib.Dnnz_compress(a.m, descr, values, offsets, counts, byref(c_int()), tolerance),
        lambda: lib.Dcsr2csr_compress(*source, c[0], c[2], c[1], tolerance),
    )


@case("nnz")
def nnz(_: str, lib: Library, a: Input) -> Timed:
    descr, n, counts = lib.new("CreateMatDescr"), a.side, ints(a.side)
    return lambda: lib.Dnnz(0, n, n, descr, a.dense, n, counts, byref(c_int()))


@case("DenseToSparse CSR", "DenseToSparse CSC", "SparseToDense CSR", "SparseToDense CSC")
def dense(name: str, lib: Library, a: Input) -> Timed:
    n, count, form = a.side, int(xp.count_nonzero(a.dense)), name[-3:].capitalize()
    arrays = ints(n + 1), ints(count), reals(count)
    sparse = lib.new(f"Create{form}", n, n, count, *arrays, I32, I32, 0, F64)
    source = lib.dense(n, n, a.dense)
    work = lib.workspace("DenseToSparse_bufferSize", source, sparse, 0)
    to_sparse = steps(
        lambda: lib.DenseToSparse_analysis(source, sparse, 0, work),
        lambda: lib.DenseToSparse_convert(source, sparse, 0, work),
    )
    if name.startswith("Dense"):
        return to_sparse
    to_sparse()
    target = lib.dense(n, n)
    room = lib.workspace("SparseToDense_bufferSize", sparse, target, 0)
    return lambda: lib.SparseToDense(sparse, target, 0, room)


@case("SpGEMMreuse_compute")
def spgemm_reuse(_: str, lib: Library, a: Input) -> Timed:
    # A diagonal right factor keeps the product of a skewed matrix small.
    diagonal = Compressed(a.csr.host.__class__((np.ones(a.m), np.arange(a.m), np.arange(a.m + 1))))
    left, right, offsets = a.csr.descriptor(lib), diagonal.descriptor(lib), ints(a.m + 1)
    c = lib.new("CreateCsr", a.m, a.m, 0, offsets, None, None, I32, I32, 0, F64)
    state = lib.new("SpGEMM_createDescr")
    for phase, count in ("workEstimation", 1), ("nnz", 3), ("copy", 1):
        if phase == "copy":
            lib.kept.append(arrays := (offsets, ints(a.nnz), reals(a.nnz)))
            lib.call("CsrSetPointers", c, *arrays)
        sizes = [c_size_t() for _ in range(count)]
        for asking in True, False:
            pairs = [(byref(size), None if asking else lib.buffer(size.value)) for size in sizes]
            getattr(lib, f"SpGEMMreuse_{phase}")(0, 0, left, right, c, 0, state, *sum(pairs, ()))
    return lambda: lib.SpGEMMreuse_compute(0, 0, 1.0, left, right, 0.0, c, F64, 0, state)


@case("bsrgemm", rocsparse=True)
def bsrgemm(_: str, lib: Library, a: Input) -> Timed:
    """The values and the columns of a product with a band of three blocks."""
    mb, descr, info = a.bsr.m, lib.new("create_mat_descr"), lib.new("create_mat_info")
    band = sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (mb, mb))
    b, c = Compressed(sparse.kron(band, np.ones((3, 3)), "bsr")), a.bsr.like(3 * a.bsr.nnz, 9)
    head, left, right = (0, 111, 111, mb, mb, mb, 3), (descr, a.bsr.nnz), (descr, b.nnz)
    no_d = None, 0, None, None
    patterns = *left, *a.bsr.pattern, *right, *b.pattern
    work = lib.workspace("dbsrgemm_buffer_size", *head, 1.0, *patterns, None, *no_d, info)
    lib.bsrgemm_nnzb(*head, *patterns, *no_d, descr, c[1], byref(c_int()), info, work)
    factors = *left, *a.bsr.arrays, *right, *b.arrays
    return lambda: lib.dbsrgemm(*head, 1.0, *factors, None, *no_d, None, descr, *c, info, work)


@case("csr2hyb", "hybmv", rocsparse=True)
def hyb(name: str, lib: Library, a: Input) -> Timed:
    descr, matrix = lib.new("create_mat_descr"), lib.new("create_hyb_mat")
    convert: Work = functools.partial(lib.dcsr2hyb, a.m, a.m, descr, *a.csr.arrays, matrix, 0, 0)
    convert()
    x, y = reals(a.m), reals(a.m)
    return convert if name == "csr2hyb" else lambda: lib.dhybmv(111, 1.0, descr, matrix, x, 0.0, y)


@case("check_matrix", rocsparse=True)
def check(_: str, lib: Library, a: Input) -> Timed:
    matrix = a.m, a.m, a.nnz, *a.csr.arrays, 0, 0, 0, 0
    work = lib.workspace("dcheck_matrix_csr_buffer_size", *matrix)
    return lambda: lib.dcheck_matrix_csr(*matrix, byref(c_int()), work)


@case("csritsv, 5 sweeps", rocsparse=True)
def iterative_solve(_: str, lib: Library, a: Input) -> Timed:
    matrix = lib.new("create_mat_descr"), *a.csr.arrays, lib.new("create_mat_info")
    sizes, b, x = (111, a.m, a.nnz), reals(a.m), reals(a.m)
    work = lib.workspace("dcsritsv_buffer_size", *sizes, *matrix)
    lib.dcsritsv_analysis(*sizes, *matrix, 0, 0, work)
    return lambda: lib.dcsritsv_solve(
        byref(c_int(5)), None, None, *sizes, 1.0, *matrix, b, x, 0, work
    )


@case("csritilu0, 5 sweeps", rocsparse=True)
def iterative_factor(_: str, lib: Library, a: Input) -> Timed:
    pattern, factors = (a.m, a.nnz, *a.csr.pattern), reals(a.nnz)
    work = lib.workspace("csritilu0_buffer_size", 0, 0, 5, *pattern, 0, 152)
    lib.csritilu0_preprocess(0, 0, 5, *pattern, 0, 152, len(work), work)
    operands = *pattern, a.csr.values, factors, 0, len(work), work
    return lambda: lib.dcsritilu0_compute(0, 0, byref(c_int(5)), c_double(0), *operands)

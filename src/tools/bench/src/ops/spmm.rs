//! C = A B, with B and C dense: our default algorithm against the peer's fastest.

use std::ffi::c_int;

use anyhow::{Context, Result, ensure};
use half::{bf16, f16};
use rayon::prelude::*;

use super::race::{self, DEFAULT, PLAIN};
use super::{Operation, Outcome, Skip, Timing, operation, require};
use crate::api::Order::{self, Column, Row};
use crate::api::{Api, Generic, Library, Mkl, mkl};
use crate::bench::Bench;
use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions};
use crate::generate::{self, MATRIX_SEED, VECTOR_SEED};
use crate::matrix::Matrix;
use crate::real::{Element, Precision, Real};

pub const OPERATIONS: &[Operation] = &[
    operation!("spmm-32", "SpMM, preprocessed, 32 columns, row-major", F32, run(32, Row)),
    operation!("spmm-128", "SpMM, preprocessed, 128 columns, row-major", F32, run(128, Row)),
    operation!("spmm-32-col", "SpMM, preprocessed, 32 columns, column-major", F32, run(32, Column)),
    operation!(
        "spmm-128-col",
        "SpMM, preprocessed, 128 columns, column-major",
        F32,
        run(128, Column)
    ),
    operation!("spmm-32-f16", "SpMM of f16, 32 columns, row-major", F32, run_f16(32)),
    operation!("spmm-128-f16", "SpMM of f16, 128 columns, row-major", F32, run_f16(128)),
    operation!("spmm-32-bf16", "SpMM of bf16, 32 columns, row-major", F32, run_bf16(32)),
    operation!("spmm-128-bf16", "SpMM of bf16, 128 columns, row-major", F32, run_bf16(128)),
];

const PEER_ALGORITHMS: [(&str, c_int); 4] =
    [("default", DEFAULT), ("CSR_ALG1", 4), ("CSR_ALG2", 6), ("CSR_ALG3", 12)];

c_functions! {
    struct Calls {
        fn cusparseCreateCsr(
            a: *mut Ptr, m: i64, n: i64, nnz: i64, offsets: Ptr, columns: Ptr, values: Ptr,
            offset_type: c_int, column_type: c_int, base: c_int, value_type: c_int,
        );
        fn cusparseCreateDnMat(
            a: *mut Ptr, m: i64, n: i64, ld: i64, values: Ptr, value_type: c_int, order: c_int,
        );
        fn cusparseSpMM_bufferSize(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, bytes: *mut usize,
        );
        fn cusparseSpMM_preprocess(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
        fn cusparseSpMM(
            handle: Ptr, op_a: c_int, op_b: c_int, alpha: Ptr, a: Ptr, b: Ptr, beta: Ptr, c: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
    }
}

c_functions! {
    struct MklCalls {
        fn mkl_sparse_s_mm(
            op: c_int, alpha: f32, a: Ptr, descr: mkl::Descr, layout: c_int, b: Ptr, n: i32,
            ldb: i32, beta: f32, c: Ptr, ldc: i32,
        );
        fn mkl_sparse_d_mm(
            op: c_int, alpha: f64, a: Ptr, descr: mkl::Descr, layout: c_int, b: Ptr, n: i32,
            ldb: i32, beta: f64, c: Ptr, ldc: i32,
        );
    }
}

/// A type that A, B and C are stored in.
trait Stored: Element {
    /// The type of the sums.
    type Wide: Real;
    /// Its `cudaDataType`.
    const CODE: c_int;
    const UNIT_ROUNDOFF: f64;

    fn round(value: f64) -> Self;
}

impl<T: Real> Stored for T {
    type Wide = T;
    const CODE: c_int = matches!(T::PRECISION, Precision::F64) as c_int;
    const UNIT_ROUNDOFF: f64 = T::UNIT_ROUNDOFF;

    fn round(value: f64) -> Self {
        T::nearest(value)
    }
}

macro_rules! halves {
    ($($half:ident = $code:literal, $run:ident;)+) => {$(
        impl Element for $half {
            const JUNK: Self = Self::MIN;
        }

        impl Stored for $half {
            type Wide = f32;
            const CODE: c_int = $code;
            const UNIT_ROUNDOFF: f64 = Self::EPSILON.to_f64_const() / 2.0;

            fn round(value: f64) -> Self {
                Self::from_f64(value)
            }
        }

        fn $run<T: Real>(bench: &Bench, a: &Matrix, n: usize) -> Result<Outcome> {
            require(matches!(T::PRECISION, Precision::F32), "16-bit floats are summed in f32")?;
            run::<$half>(bench, a, n, Row)
        }
    )+};
}

halves! {
    f16 = 2, run_f16;
    bf16 = 14, run_bf16;
}

fn run<S: Stored>(bench: &Bench, a: &Matrix, n: usize, order: Order) -> Result<Outcome> {
    let product = Product::<S>::new(bench, a, n, order)?;
    let (ours, error) = product.measure(&bench.ours, &PEER_ALGORITHMS[..1])?;
    // The sums' error is likely to grow as the root of their length. Then they are rounded once.
    let growth = 16.0 * (a.longest_row() as f64).sqrt();
    let tolerance = growth * <S::Wide as Real>::UNIT_ROUNDOFF + S::UNIT_ROUNDOFF;
    ensure!(error <= tolerance, "wrong result: a relative error of {error:.1e}");

    let peer = bench.peer.as_ref().map(|peer| product.measure(peer, &PEER_ALGORITHMS));
    let (peer, error) = peer.transpose().context("the peer")?.unzip();
    let operands = [&product.offsets, &product.columns, &product.values, &product.b];
    Ok(Outcome {
        bytes: operands.map(Buffer::bytes).iter().sum::<usize>() + a.rows() * n * size_of::<S>(),
        ours: Timing::new(ours.call),
        peer,
        note: error
            .filter(|&error| error > tolerance)
            .map(|error| format!("the peer has a relative error of {error:.1e}")),
    })
}

/// Values repeat with this prime period, so that few are uploaded.
const PERIOD: usize = 100_003;

struct Product<'a, S> {
    bench: &'a Bench,
    a: &'a Matrix,
    n: usize,
    order: Order,
    /// Those of A and B. All are positive, so that no sum cancels.
    periods: [Vec<S>; 2],
    offsets: Buffer<'a>,
    columns: Buffer<'a>,
    values: Buffer<'a>,
    b: Buffer<'a>,
}

impl<'a, S: Stored> Product<'a, S> {
    fn new(bench: &'a Bench, a: &'a Matrix, n: usize, order: Order) -> Result<Self> {
        let device = &*bench.device;
        // Small enough that a row of a million entries stays within the range of f16.
        let periods: [Vec<_>; 2] = [MATRIX_SEED, VECTOR_SEED].map(|seed| {
            generate::values(PERIOD, seed).into_iter().map(|x| S::round(x / 4.0)).collect()
        });
        let (offsets, columns) =
            (Buffer::upload(device, &a.offsets)?, Buffer::upload(device, &a.columns)?);
        let values = Buffer::repeat(device, &periods[0], a.nnz())?;
        let b = Buffer::repeat(device, &periods[1], a.cols * n)?;
        Ok(Self { bench, a, n, order, periods, offsets, columns, values, b })
    }

    /// The library's best time, and the largest relative error in that result.
    fn measure(&self, library: &Library, algorithms: &[(&str, c_int)]) -> Result<(Timing, f64)> {
        let room = || Buffer::junk::<S>(&*self.bench.device, self.a.rows() * self.n);
        let (timing, c) = match &library.api {
            Api::Rocsparse(_) => return Err(Skip("needs --api cusparse".into()).into()),
            Api::Mkl(api) => {
                let c = room()?;
                (Timing::new(self.time_mkl(api, library.dylib, &c)?), c)
            }
            Api::Cusparse(api) => {
                let answers = algorithms.iter().filter_map(|&(name, algorithm)| {
                    let time = |c| Ok((self.time_cusparse(api, library.dylib, algorithm, &c)?, c));
                    let refused = |error: &_| eprintln!("SpMM's {name} was refused: {error:#}");
                    let (call, c) = room().and_then(time).inspect_err(refused).ok()?;
                    Some((Timing { algorithm: Some(name.into()), ..Timing::new(call) }, c))
                });
                let best = answers.min_by(|x, y| x.0.call.total_cmp(&y.0.call));
                best.context("every algorithm was refused")?
            }
        };
        Ok((timing, self.error(&c)?))
    }

    fn leading_dimension(&self, rows: usize) -> usize {
        match self.order {
            Row => self.n,
            Column => rows,
        }
    }

    fn time_cusparse(&self, api: &Generic, dylib: Dylib, alg: c_int, c: &Buffer) -> Result<f64> {
        const INDEX_32I: c_int = 2;
        let (calls, h, ty) = (Calls::load(dylib)?, api.handle(), api.data_type(S::Wide::PRECISION));
        let scalars = [1.0, 0.0].map(S::Wide::nearest);
        let [one, zero] = scalars.each_ref().map(race::scalar);
        let [m, k, n, nnz] = [self.a.rows(), self.a.cols, self.n, self.a.nnz()].map(|x| x as i64);
        let [rows, columns, values] = [&self.offsets, &self.columns, &self.values].map(Buffer::ptr);
        // SAFETY: the arrays are live and have these sizes, and the workspace is as asked.
        unsafe {
            let sparse = Owned::new(dylib, "cusparseDestroySpMat", |out| {
                let index = INDEX_32I;
                calls.cusparseCreateCsr(
                    out,
                    m,
                    k,
                    nnz,
                    rows,
                    columns,
                    values,
                    index,
                    index,
                    0,
                    S::CODE,
                )
            })?;
            let dense = |values: &Buffer, rows: i64| {
                let (ld, order) =
                    (self.leading_dimension(rows as usize) as i64, self.order as c_int);
                Owned::new(dylib, "cusparseDestroyDnMat", |out| {
                    calls.cusparseCreateDnMat(out, rows, n, ld, values.ptr(), S::CODE, order)
                })
            };
            let descriptors = [sparse, dense(&self.b, k)?, dense(c, m)?];
            let [a, b, c] = descriptors.each_ref().map(Owned::ptr);
            let workspace = race::workspace(&*self.bench.device, |size| {
                calls.cusparseSpMM_bufferSize(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, size)
            })?;
            let work = workspace.ptr();
            calls.cusparseSpMM_preprocess(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work)?;
            self.bench
                .clock()
                .per_call(|| calls.cusparseSpMM(h, PLAIN, PLAIN, one, a, b, zero, c, ty, alg, work))
        }
    }

    fn time_mkl(&self, api: &Mkl, dylib: Dylib, c: &Buffer) -> Result<f64> {
        require(size_of::<S>() == size_of::<S::Wide>(), "MKL has no such product")?;
        let sparse = Sparse::upload::<S::Wide>(&*self.bench.device, self.a, Format::Csr)?;
        sparse.values().copy_from(&self.values)?;
        let (calls, matrix) = (MklCalls::load(dylib)?, api.matrix(&sparse)?);
        let (op, a, b, c) = (mkl::operation(false), matrix.ptr(), self.b.ptr(), c.ptr());
        let [ldb, ldc] = [self.a.cols, self.a.rows()].map(|m| self.leading_dimension(m) as i32);
        let (n, all) = (self.n as i32, mkl::GENERAL);
        let layout = match self.order {
            Row => 101,
            Column => 102,
        };
        // SAFETY: the operands are live, and have the matrix's precision and these sizes.
        self.bench.clock().per_call(|| unsafe {
            match sparse.precision {
                Precision::F32 => {
                    calls.mkl_sparse_s_mm(op, 1.0, a, all, layout, b, n, ldb, 0.0, c, ldc)
                }
                Precision::F64 => {
                    calls.mkl_sparse_d_mm(op, 1.0, a, all, layout, b, n, ldb, 0.0, c, ldc)
                }
            }
        })
    }

    /// The largest relative error of any element, against sums in f64.
    fn error(&self, c: &Buffer) -> Result<f64> {
        const PIECE: usize = 1 << 23;
        let (a, n, order) = (self.a, self.n, self.order);
        let [a_values, b_values] = self.periods.each_ref().map(|period| {
            period.iter().cycle().take(PERIOD + n).map(|&x| x.into()).collect::<Vec<f64>>()
        });
        // C is read a few lines at a time, since it may have gigabytes.
        let line = self.leading_dimension(a.rows()).max(1);
        let (count, step) = (a.rows() * n, PIECE.next_multiple_of(line));
        let (mut piece, mut worst) = (vec![S::JUNK; step.min(count)], 0.0);
        for start in (0..count).step_by(step) {
            let piece = &mut piece[..step.min(count - start)];
            c.read(start, piece)?;
            let width = if matches!(order, Row) { n } else { 1 };
            let errors = piece.par_chunks(width).enumerate().map_init(
                || vec![0.0; width],
                |sums, (index, got)| {
                    let (i, first, stride) = match order {
                        Row => (start / n + index, 0, n),
                        Column => ((start + index) % line, (start + index) / line * a.cols, 1),
                    };
                    sums.fill(0.0);
                    for k in a.row(i) {
                        let b = &b_values[(first + a.columns[k] as usize * stride) % PERIOD..];
                        let value = a_values[k % PERIOD];
                        sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += value * b);
                    }
                    let errors = got.iter().zip(&*sums).map(|(&x, &y)| relative_error(x.into(), y));
                    errors.fold(0.0, f64::max)
                },
            );
            worst = errors.reduce(|| 0.0, f64::max).max(worst);
        }
        Ok(worst)
    }
}

fn relative_error(got: f64, expected: f64) -> f64 {
    match ((got - expected) / expected).abs() {
        _ if got == expected => 0.0,
        error if error.is_nan() => f64::INFINITY,
        error => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nan_and_a_stray_value_in_an_empty_row_are_errors() {
        assert_eq!(relative_error(0.0, 0.0), 0.0);
        assert_eq!(relative_error(3.0, 4.0), 0.25);
        assert_eq!(relative_error(f64::NAN, 1.0), f64::INFINITY);
        assert_eq!(relative_error(1e-9, 0.0), f64::INFINITY);
    }
}

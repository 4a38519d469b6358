//! y = op(A) x.

use std::ffi::c_int;
use std::ptr;

use anyhow::Result;

use super::{Operation, Outcome, Timing, operation};
use crate::api::{Api, Generic, Library, Mkl, mkl};
use crate::bench::Bench;
use crate::device::{Buffer, Device, Format, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions};
use crate::matrix::Matrix;
use crate::real::{self, Precision, Real, Sum};
use crate::{generate, timing};

pub const OPERATIONS: &[Operation] = &[
    // It comes first in every run, so no other call has paid for it.
    Operation {
        matrix: Some(&generate::SET[0]),
        ..operation!("first-call", "Loading, a handle, and the first SpMV", F64, run(FIRST))
    },
    operation!("spmv", "CSR SpMV, one-shot: never preprocessed", F64 | F32, run(ONE_SHOT)),
    operation!("spmv-prepared", "CSR SpMV, after preprocessing", F64 | F32, run(PREPARED)),
    operation!("spmv-coo", "COO SpMV, one-shot", F64, run(COO)),
    operation!("spmv-transposed", "CSR SpMV with the transpose, one-shot", F64, run(TRANSPOSED)),
];

#[derive(Clone, Copy)]
struct Variant {
    format: Format,
    transposed: bool,
    prepared: bool,
    first: bool,
}

const ONE_SHOT: Variant =
    Variant { format: Format::Csr, transposed: false, prepared: false, first: false };
const FIRST: Variant = Variant { first: true, ..ONE_SHOT };
const PREPARED: Variant = Variant { prepared: true, ..ONE_SHOT };
const COO: Variant = Variant { format: Format::Coo, ..ONE_SHOT };
const TRANSPOSED: Variant = Variant { transposed: true, ..ONE_SHOT };

fn run<T: Real>(bench: &Bench, a: &Matrix, variant: Variant) -> Result<Outcome> {
    let Variant { format, transposed, prepared, first } = variant;
    let device = &*bench.device;
    let x = generate::values(if transposed { a.rows() } else { a.cols }, generate::VECTOR_SEED);
    let x = T::nearest_all(&x);
    let expected = reference(a, &x, transposed);
    let (a, x) = (&Sparse::upload::<T>(device, a, format)?, &Buffer::upload(device, &x)?);

    let (ours, peer) = bench.on_each(|library| {
        let y = &Buffer::junk::<T>(device, expected.len())?;
        let operands = Operands { device, a, x, y, transposed };
        let prepare = |plan: &dyn Plan| bench.clock().once(|| plan.preprocess());
        if prepared {
            // A rehearsal on other descriptors, which pays for compiling any kernels.
            timing::await_idle_threads(device);
            prepare(&*plan::<T>(library, operands)?)?;
        }
        // Descriptors and workspace are new, so no analysis survives from another variant.
        let plan = plan::<T>(library, operands)?;
        let preprocess = prepared.then(|| prepare(&*plan)).transpose()?;
        let call = if first {
            library.opened_in.as_secs_f64() + bench.clock().once(|| plan.multiply())?
        } else {
            bench.clock().per_call(|| plan.multiply())?
        };
        real::verify(&y.download::<T>()?, &expected)?;
        Ok(Timing { preprocess, ..Timing::new(call) })
    })?;
    Ok(Outcome {
        bytes: a.bytes() + x.bytes() + expected.len() * size_of::<T>(),
        ours,
        peer,
        note: None,
    })
}

fn reference<T: Real>(a: &Matrix, x: &[T], transposed: bool) -> Vec<Sum> {
    let mut y = vec![Sum::default(); if transposed { a.cols } else { a.rows() }];
    for i in 0..a.rows() {
        for k in a.row(i) {
            let j = a.columns[k] as usize;
            let (to, from) = if transposed { (j, i) } else { (i, j) };
            y[to].add_product(T::nearest(a.values[k]), x[from]);
        }
    }
    y
}

#[derive(Clone, Copy)]
struct Operands<'a> {
    device: &'a dyn Device,
    a: &'a Sparse<'a>,
    x: &'a Buffer<'a>,
    y: &'a Buffer<'a>,
    transposed: bool,
}

/// One library's descriptors and workspace for a product.
trait Plan {
    fn preprocess(&self) -> Result<()>;
    fn multiply(&self) -> Result<()>;
}

fn plan<'a, T: Real>(library: &'a Library, operands: Operands<'a>) -> Result<Box<dyn Plan + 'a>> {
    let dylib = library.dylib;
    let (api, calls) = match &library.api {
        Api::Cusparse(api) => (api, Calls::Cusparse(CusparseCalls::load(dylib)?)),
        Api::Rocsparse(api) => (api, Calls::Rocsparse(RocsparseCalls::load(dylib)?)),
        Api::Mkl(api) => return Ok(Box::new(MklPlan::new(api, dylib, operands)?)),
    };
    Ok(Box::new(GenericPlan::<T>::new(api, calls, operands)?))
}

c_functions! {
    pub(super) struct CusparseCalls {
        fn cusparseSpMV_bufferSize(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, beta: Ptr, y: Ptr,
            compute_type: c_int, algorithm: c_int, bytes: *mut usize,
        );
        fn cusparseSpMV_preprocess(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, beta: Ptr, y: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
        fn cusparseSpMV(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, beta: Ptr, y: Ptr,
            compute_type: c_int, algorithm: c_int, workspace: Ptr,
        );
    }
}

c_functions! {
    struct RocsparseCalls {
        fn rocsparse_spmv_ex(
            handle: Ptr, op: c_int, alpha: Ptr, a: Ptr, x: Ptr, beta: Ptr, y: Ptr,
            compute_type: c_int, algorithm: c_int, stage: c_int, bytes: *mut usize, workspace: Ptr,
        );
    }
}

enum Calls {
    Cusparse(CusparseCalls),
    Rocsparse(RocsparseCalls),
}

/// With the values of `rocsparse_spmv_stage`.
#[derive(Clone, Copy)]
enum Stage {
    BufferSize = 1,
    Preprocess = 2,
    Compute = 3,
}

struct GenericPlan<'a, T> {
    calls: Calls,
    handle: Ptr,
    operation: c_int,
    compute_type: c_int,
    alpha_beta: [T; 2],
    a_x_y: [Owned; 3],
    workspace: Buffer<'a>,
}

impl<'a, T: Real> GenericPlan<'a, T> {
    fn new(api: &'a Generic, calls: Calls, operands: Operands<'a>) -> Result<Self> {
        let Operands { device, a, x, y, transposed } = operands;
        let mut plan = Self {
            calls,
            handle: api.handle(),
            operation: api.operation(transposed),
            compute_type: api.data_type(T::PRECISION),
            alpha_beta: [T::nearest(1.0), T::nearest(0.0)],
            a_x_y: [api.matrix(a)?, api.vector(x, T::PRECISION)?, api.vector(y, T::PRECISION)?],
            workspace: Buffer::new(device, 0)?,
        };
        plan.workspace = Buffer::new(device, plan.call(Stage::BufferSize)?)?;
        Ok(plan)
    }

    /// Runs one stage with the default algorithm, and returns the size of the workspace.
    fn call(&self, stage: Stage) -> Result<usize> {
        let Self { handle, operation: op, compute_type: ty, .. } = *self;
        let [alpha, beta] = self.alpha_beta.each_ref().map(|s| ptr::from_ref(s) as Ptr);
        let [a, x, y] = self.a_x_y.each_ref().map(Owned::ptr);
        let (work, mut bytes) = (self.workspace.ptr(), self.workspace.bytes());
        let size = &raw mut bytes;
        // SAFETY: the handle and the operands outlive the plan, which owns the rest.
        unsafe {
            match (&self.calls, stage) {
                (Calls::Cusparse(c), Stage::BufferSize) => {
                    c.cusparseSpMV_bufferSize(handle, op, alpha, a, x, beta, y, ty, 0, size)?;
                }
                (Calls::Cusparse(c), Stage::Preprocess) => {
                    c.cusparseSpMV_preprocess(handle, op, alpha, a, x, beta, y, ty, 0, work)?;
                }
                (Calls::Cusparse(c), Stage::Compute) => {
                    c.cusparseSpMV(handle, op, alpha, a, x, beta, y, ty, 0, work)?;
                }
                (Calls::Rocsparse(c), _) => {
                    let stage = stage as c_int;
                    c.rocsparse_spmv_ex(
                        handle, op, alpha, a, x, beta, y, ty, 0, stage, size, work,
                    )?;
                }
            }
        }
        Ok(bytes)
    }
}

impl<T: Real> Plan for GenericPlan<'_, T> {
    fn preprocess(&self) -> Result<()> {
        self.call(Stage::Preprocess).map(drop)
    }

    fn multiply(&self) -> Result<()> {
        self.call(Stage::Compute).map(drop)
    }
}

c_functions! {
    struct MklCalls {
        fn mkl_sparse_set_mv_hint(a: Ptr, op: c_int, descr: mkl::Descr, expected_calls: i32);
        fn mkl_sparse_optimize(a: Ptr);
        fn mkl_sparse_s_mv(
            op: c_int, alpha: f32, a: Ptr, descr: mkl::Descr, x: Ptr, beta: f32, y: Ptr,
        );
        fn mkl_sparse_d_mv(
            op: c_int, alpha: f64, a: Ptr, descr: mkl::Descr, x: Ptr, beta: f64, y: Ptr,
        );
    }
}

struct MklPlan<'a> {
    calls: MklCalls,
    a: Owned,
    operands: Operands<'a>,
}

impl<'a> MklPlan<'a> {
    fn new(api: &Mkl, dylib: Dylib, operands: Operands<'a>) -> Result<Self> {
        Ok(Self { calls: MklCalls::load(dylib)?, a: api.matrix(operands.a)?, operands })
    }
}

impl Plan for MklPlan<'_> {
    fn preprocess(&self) -> Result<()> {
        /// Enough for MKL to think any analysis worth its cost.
        const EXPECTED_CALLS: i32 = 100_000;
        let (a, op) = (self.a.ptr(), mkl::operation(self.operands.transposed));
        // SAFETY: the matrix is live.
        unsafe {
            self.calls.mkl_sparse_set_mv_hint(a, op, mkl::GENERAL, EXPECTED_CALLS)?;
            self.calls.mkl_sparse_optimize(a)
        }
    }

    fn multiply(&self) -> Result<()> {
        let (a, op) = (self.a.ptr(), mkl::operation(self.operands.transposed));
        let (x, y) = (self.operands.x.ptr(), self.operands.y.ptr());
        // SAFETY: the operands outlive the plan, and have the matrix's precision and sizes.
        unsafe {
            match self.operands.a.precision {
                Precision::F32 => self.calls.mkl_sparse_s_mv(op, 1.0, a, mkl::GENERAL, x, 0.0, y),
                Precision::F64 => self.calls.mkl_sparse_d_mv(op, 1.0, a, mkl::GENERAL, x, 0.0, y),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_multiplies_by_the_matrix_or_its_transpose() {
        // [ 1 0 2 ]
        // [ 0 3 0 ]
        let (offsets, columns, values) = (vec![0, 2, 3], vec![0, 2, 1], vec![1.0, 2.0, 3.0]);
        let a = Matrix { name: String::new(), cols: 3, offsets, columns, values };
        real::verify(&[201.0, 30.0], &reference(&a, &[1.0, 10.0, 100.0], false)).unwrap();
        real::verify(&[1.0, 30.0, 2.0], &reference(&a, &[1.0, 10.0], true)).unwrap();
    }
}

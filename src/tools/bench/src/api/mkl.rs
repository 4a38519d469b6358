//! MKL's inspector-executor interface, in f32 and f64, with 32-bit indices.
//!
//! It runs only on the CPU back end, where every buffer is host memory.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;
use std::rc::Rc;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::BASE_ZERO;
use crate::call::{Call, args};
use crate::device::Buffer;
use crate::dylib::{Dylib, Owned, Ptr, c_text};
use crate::matrix::Matrix;
use crate::operand::Sparse;
use crate::params::{Format, Index, Layout, Params, Triangle};
use crate::timing::Clock;
use crate::value::Type;

const INTERFACE_LP64: c_int = 0;

/// `struct matrix_descr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descr {
    kind: c_int,
    fill_mode: c_int,
    diagonal: c_int,
}

/// A general matrix: all of it, with its stored diagonal.
pub const GENERAL: Descr = Descr { kind: 20, fill_mode: 42, diagonal: 50 };

/// One triangle, with its stored diagonal.
pub fn triangle(triangle: Triangle) -> Descr {
    Descr { kind: 23, fill_mode: 40 + triangle as c_int, diagonal: 50 }
}

/// The `sparse_operation_t` that applies a matrix or its transpose.
fn operation(transposed: bool) -> c_int {
    10 + c_int::from(transposed)
}

type Routine = Box<dyn Fn() -> Result<()>>;

/// Binds `mkl_sparse_?_$routine`, whose scalars are passed by value and are called `$real` here.
macro_rules! bind {
    ($mkl:expr, $ty:expr, $routine:literal, $real:ident, $($arg:expr => $type:ty),*) => {{
        let (dylib, name) = ($mkl.dylib, name($ty, $routine)?);
        if $ty == Type::F32 {
            bind!(@ dylib, name, $real = f32, $($arg => $type),*)
        } else {
            bind!(@ dylib, name, $real = f64, $($arg => $type),*)
        }
    }};
    (@ $dylib:ident, $name:ident, $real:ident = $float:ty, $($arg:expr => $type:ty),*) => {{
        type $real = $float;
        // SAFETY: the signature is that of mkl_spblas.h.
        let f: unsafe extern "C" fn($($type),*) -> c_int = unsafe { $dylib.function(&$name)? };
        // SAFETY: the operands have the matrix's type and sizes, and the caller keeps them.
        Ok(Box::new(move || $dylib.check(&$name, unsafe { f($($arg),*) })) as Routine)
    }};
}

fn name(ty: Type, routine: &str) -> Result<String> {
    match ty {
        Type::F32 => Ok(format!("mkl_sparse_s_{routine}")),
        Type::F64 => Ok(format!("mkl_sparse_d_{routine}")),
        _ => bail!("MKL is called only in f32 and f64"),
    }
}

pub struct Mkl {
    dylib: Dylib,
    pub opened_in: Duration,
}

impl Mkl {
    /// Sets MKL, whose loading began at `start`, to our number of threads. Returns its version too.
    pub fn open(dylib: Dylib, start: Instant) -> Result<(Self, String)> {
        type Choose = unsafe extern "C" fn(c_int) -> c_int;
        type Set = unsafe extern "C" fn(c_int);
        type GetText = unsafe extern "C" fn(*mut c_char, c_int);
        // SAFETY: the signatures are those of mkl_service.h.
        let version = unsafe {
            let layer = dylib.function::<Choose>("MKL_Set_Interface_Layer")?(INTERFACE_LP64);
            ensure!(layer == INTERFACE_LP64, "MKL refuses 32-bit indices");
            dylib.function::<Set>("MKL_Set_Dynamic")?(0);
            dylib.function::<Set>("MKL_Set_Num_Threads")?(rayon::current_num_threads().try_into()?);
            c_text(|text, length| {
                dylib.function::<GetText>("MKL_Get_Version_String")?(text, length);
                Ok(())
            })?
        };
        let number = version.split([' ', '-']).skip_while(|&word| word != "Version").nth(1);
        Ok((
            Self { dylib, opened_in: start.elapsed() },
            format!("MKL {}", number.unwrap_or(&version)),
        ))
    }

    /// A new handle of `a`.
    pub fn matrix(&self, a: &Sparse) -> Result<Owned> {
        let [rows, columns, values] = a.arrays();
        let (routine, rest) = match (a.format, a.index) {
            (Format::Csr, Index::I32) => ("create_csr", args![rows, rows.wrapping_byte_add(4)]),
            (Format::Coo, Index::I32) => ("create_coo", args![a.nnz, rows]),
            _ => bail!("MKL is called only in CSR and COO, with 32-bit indices"),
        };
        let (name, args) =
            (name(a.ty, routine)?, args![BASE_ZERO, a.rows, a.cols, rest, columns, values]);
        // SAFETY: the arguments follow the header, and the arrays have these sizes.
        unsafe {
            Owned::new(self.dylib, "mkl_sparse_destroy", |out| {
                Call::new(self.dylib, &name, args![out, args])?.run()
            })
        }
    }

    /// Analyses `a` for many calls of a `routine`: mv or sv.
    pub fn optimize(&self, a: &Owned, routine: &str, p: &Params, descr: Descr) -> Result<()> {
        /// Enough for MKL to think any analysis worth its cost.
        const EXPECTED_CALLS: i32 = 100_000;
        type Hint = unsafe extern "C" fn(Ptr, c_int, Descr, i32) -> c_int;
        let name = format!("mkl_sparse_set_{routine}_hint");
        // SAFETY: the calls follow the header, and the matrix is live.
        unsafe {
            let hint = self.dylib.function::<Hint>(&name)?;
            self.dylib
                .check(&name, hint(a.ptr(), operation(p.transpose), descr, EXPECTED_CALLS))?;
            Call::new(self.dylib, "mkl_sparse_optimize", args![a])?.run()
        }
    }

    pub fn mv(&self, a: &Owned, p: &Params, x: &Buffer, y: &Buffer) -> Result<Routine> {
        let (op, a, x, y) = (operation(p.transpose), a.ptr(), x.ptr(), y.ptr());
        bind!(self, p.ty, "mv", T, op => c_int, 1.0 => T, a => Ptr, GENERAL => Descr, x => Ptr, 0.0 => T, y => Ptr)
    }

    /// `dense` holds B and C, which have `rows`.
    pub fn mm(
        &self,
        a: &Owned,
        p: &Params,
        dense: [&Buffer; 2],
        rows: [usize; 2],
    ) -> Result<Routine> {
        let (op, a, n, [b, c]) =
            (operation(p.transpose), a.ptr(), p.n as i32, dense.map(Buffer::ptr));
        let (layout, [ldb, ldc]) = match p.layout {
            Layout::Row => (101, [n; 2]),
            Layout::Col => (102, rows.map(|rows| rows as i32)),
        };
        bind!(
            self, p.ty, "mm", T, op => c_int, 1.0 => T, a => Ptr, GENERAL => Descr, layout => c_int,
            b => Ptr, n => i32, ldb => i32, 0.0 => T, c => Ptr, ldc => i32
        )
    }

    pub fn trsv(&self, a: &Owned, p: &Params, vectors: [&Buffer; 2]) -> Result<()> {
        let (op, a, part, [x, y]) =
            (operation(p.transpose), a.ptr(), triangle(p.triangle), vectors.map(Buffer::ptr));
        let solve: Result<Routine> = bind!(self, p.ty, "trsv", T, op => c_int, 1.0 => T, a => Ptr, part => Descr, x => Ptr, y => Ptr);
        solve?()
    }

    /// A B, with sorted rows like ours. Adds its time to `seconds`.
    pub fn spmm(&self, clock: Clock, a: &Sparse, b: &Sparse, seconds: &mut f64) -> Result<Sparse> {
        let (dylib, device, factors) =
            (self.dylib, clock.device, [self.matrix(a)?, self.matrix(b)?]);
        let (mut sizes, mut arrays): ([c_int; 3], [*mut i32; 4]) = ([0; 3], [null_mut(); 4]);
        // SAFETY: the calls follow the header, and C's arrays have these lengths while it lives.
        unsafe {
            let c = Owned::new(dylib, "mkl_sparse_destroy", |c| {
                *seconds += clock.once(|| {
                    Call::new(dylib, "mkl_sparse_spmm", args![operation(false), factors, c])?
                        .run()?;
                    Call::new(dylib, "mkl_sparse_order", args![*c])?.run()
                })?;
                Ok(())
            })?;
            let outputs = args![
                sizes.each_mut().map(std::ptr::from_mut),
                arrays.each_mut().map(std::ptr::from_mut)
            ];
            Call::new(dylib, &name(a.ty, "export_csr")?, args![c, outputs])?.run()?;
            let [_, ends, columns, values] = arrays;
            let offsets = [&[0], slice::from_raw_parts(ends, a.rows)].concat();
            let nnz = offsets[a.rows].try_into()?;
            let values = slice::from_raw_parts(values.cast::<u8>(), nnz * a.ty.bytes());
            Ok(Sparse {
                cols: b.cols,
                nnz,
                offsets: Rc::new(Buffer::upload(device, &offsets)?),
                columns: Rc::new(Buffer::upload(device, slice::from_raw_parts(columns, nnz))?),
                ..a.with_values(Buffer::upload(device, values)?)
            })
        }
    }

    /// MKL's ILU0 has no analysis, takes one-based indices, and writes to an array of its own.
    pub fn ilu0(&self, pattern: &Matrix, a: &Sparse, result: &Buffer) -> Result<Routine> {
        type Ints = *const i32;
        type Ilu0 = unsafe extern "C" fn(Ints, Ptr, Ints, Ints, Ptr, Ints, *const f64, *mut i32);
        ensure!((a.ty, a.format) == (Type::F64, Format::Csr), "MKL has only dcsrilu0");
        // SAFETY: this is the signature in mkl_rci.h.
        let factorise = unsafe { self.dylib.function::<Ilu0>("dcsrilu0")? };
        let one_based = |indices: &[i32]| indices.iter().map(|k| k + 1).collect::<Vec<_>>();
        let (offsets, columns) = (one_based(&pattern.offsets), one_based(&pattern.columns));
        let (dylib, m, values, result) = (self.dylib, a.rows as i32, a.values.ptr(), result.ptr());
        // Zeros ask for no messages, and for no pivot to be replaced.
        let (switches, limits) = ([0; 128], [0.0; 128]);
        Ok(Box::new(move || {
            let ([offsets, columns, switches], mut status) =
                ([&offsets[..], &columns, &switches].map(<[i32]>::as_ptr), 0);
            // SAFETY: the arrays have these sizes, and the caller keeps them.
            unsafe {
                factorise(
                    &m,
                    values,
                    offsets,
                    columns,
                    result,
                    switches,
                    limits.as_ptr(),
                    &mut status,
                )
            };
            dylib.check("dcsrilu0", status)
        }))
    }
}

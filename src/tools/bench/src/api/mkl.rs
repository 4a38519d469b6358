//! MKL's inspector-executor interface, in the four precisions.
//!
//! It runs only on the CPU back end, where every buffer is host memory.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use num_complex::Complex;

use super::{BASE_ZERO, GraphBlas};
use crate::call::{Args, Call, args};
use crate::device::{Buffer, Device};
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

/// A `sparse_layout_t`.
fn layout(layout: Layout) -> c_int {
    if layout == Layout::Row { 101 } else { 102 }
}

type Routine = Box<dyn Fn() -> Result<()>>;

/// Binds `mkl_sparse_?_$routine`, whose scalars are passed by value and are called `$T` here.
macro_rules! bind {
    ($mkl:expr, $p:expr, $routine:literal, $T:ident, $($arg:expr => $type:ty),*) => {{
        let (dylib, name) = ($mkl.dylib, typed($p.ty, $p.index, $routine)?);
        match $p.ty {
            Type::F32 => bind!(@ dylib, name, $T = f32, $($arg => $type),*),
            Type::F64 => bind!(@ dylib, name, $T = f64, $($arg => $type),*),
            Type::C32 => bind!(@ dylib, name, $T = Complex<f32>, $($arg => $type),*),
            _ => bind!(@ dylib, name, $T = Complex<f64>, $($arg => $type),*),
        }
    }};
    (@ $dylib:ident, $name:ident, $T:ident = $number:ty, $($arg:expr => $type:ty),*) => {{
        type $T = $number;
        // SAFETY: the signature is that of mkl_spblas.h, where any integer fills a word.
        let f: unsafe extern "C" fn($($type),*) -> c_int = unsafe { $dylib.function(&$name)? };
        // SAFETY: the operands have the matrix's type and sizes, and the caller keeps them.
        Result::<Routine>::Ok(Box::new(move || $dylib.check(&$name, unsafe { f($($arg),*) })))
    }};
}

fn name(index: Index, routine: &str) -> String {
    format!("mkl_sparse_{routine}{}", if index == Index::I64 { "_64" } else { "" })
}

fn typed(ty: Type, index: Index, routine: &str) -> Result<String> {
    let letter = ty.letter().context("MKL has no 16-bit floats")?.to_ascii_lowercase();
    Ok(name(index, &format!("{letter}_{routine}")))
}

pub struct Mkl {
    dylib: Dylib,
    pub opened_in: Duration,
    /// The second peer for SpGEMM.
    pub graphblas: Option<GraphBlas>,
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
        let (opened_in, graphblas) = (start.elapsed(), GraphBlas::find());
        let second = graphblas.as_ref().map(|second| format!(" and {}", second.version));
        let version = format!("MKL {}{}", number.unwrap_or(&version), second.unwrap_or_default());
        Ok((Self { dylib, opened_in, graphblas }, version))
    }

    /// A new handle of `a`.
    pub fn matrix(&self, a: &Sparse) -> Result<Owned> {
        let ([rows, columns, values], sizes) = (a.arrays(), args![a.rows, a.cols]);
        let offsets =
            args![rows, rows.wrapping_byte_add(if a.index == Index::I64 { 8 } else { 4 })];
        let (routine, shape) = match a.format {
            Format::Csr => ("create_csr", args![sizes, offsets]),
            Format::Coo => ("create_coo", args![sizes, a.nnz, rows]),
            Format::Bsr => ("create_bsr", args![layout(Layout::Row), sizes, a.block, offsets]),
            Format::Sell | Format::Bell | Format::Ell => bail!("MKL has no kind of ELL"),
        };
        let (create, args) = (typed(a.ty, a.index, routine)?, args![shape, columns, values]);
        // SAFETY: the arguments follow the header, and the arrays have these sizes.
        unsafe {
            Owned::new(self.dylib, &name(a.index, "destroy"), |out| {
                self.call(&create, args![out, BASE_ZERO, args])
            })
        }
    }

    /// # Safety
    /// `args` must suit the function.
    unsafe fn call(&self, name: &str, args: Args) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { Call::new(self.dylib, name, args) }?.run()
    }

    /// Analyses `a` for many calls of a `routine`: mv, mm, sv or sm.
    pub fn optimize(&self, a: &Owned, routine: &str, p: &Params, descr: Descr) -> Result<()> {
        /// Enough for MKL to think any analysis worth its cost.
        const CALLS: usize = 100_000;
        type Hint = unsafe extern "C" fn(Ptr, c_int, Descr, usize, usize, usize) -> c_int;
        let hint = name(p.index, &format!("set_{routine}_hint"));
        let [x, y, z] = if routine.ends_with('m') {
            [layout(p.layout) as usize, p.n, CALLS]
        } else {
            [CALLS; 3]
        };
        // SAFETY: the calls follow the header, and the matrix is live. Spare words are ignored.
        unsafe {
            let set = self.dylib.function::<Hint>(&hint)?;
            self.dylib.check(&hint, set(a.ptr(), operation(p.transpose), descr, x, y, z))?;
            self.call(&name(p.index, "optimize"), args![a])
        }
    }

    pub fn mv(&self, a: &Owned, p: &Params, x: &Buffer, y: &Buffer) -> Result<Routine> {
        let (op, a, x, y) = (operation(p.transpose), a.ptr(), x.ptr(), y.ptr());
        bind!(
            self, p, "mv", T, op => c_int, T::default() + 1.0 => T, a => Ptr, GENERAL => Descr,
            x => Ptr, T::default() => T, y => Ptr
        )
    }

    /// `dense` holds B and C, which have `rows`.
    pub fn mm(
        &self,
        a: &Owned,
        p: &Params,
        dense: [&Buffer; 2],
        rows: [usize; 2],
    ) -> Result<Routine> {
        let (op, a, n, [b, c]) = (operation(p.transpose), a.ptr(), p.n, dense.map(Buffer::ptr));
        let (order, [ldb, ldc]) =
            (layout(p.layout), if p.layout == Layout::Row { [n; 2] } else { rows });
        bind!(
            self, p, "mm", T, op => c_int, T::default() + 1.0 => T, a => Ptr, GENERAL => Descr,
            order => c_int, b => Ptr, n => usize, ldb => usize, T::default() => T, c => Ptr, ldc => usize
        )
    }

    /// `dense` holds the right-hand sides and the solution, which have m rows.
    pub fn solve(&self, a: &Owned, p: &Params, dense: [&Buffer; 2], m: usize) -> Result<Routine> {
        let (op, a, part, [x, y]) =
            (operation(p.transpose), a.ptr(), triangle(p.triangle), dense.map(Buffer::ptr));
        let (order, n, ld) = (layout(p.layout), p.n, if p.layout == Layout::Row { p.n } else { m });
        if n == 1 {
            return bind!(
                self, p, "trsv", T, op => c_int, T::default() + 1.0 => T, a => Ptr, part => Descr,
                x => Ptr, y => Ptr
            );
        }
        bind!(
            self, p, "trsm", T, op => c_int, T::default() + 1.0 => T, a => Ptr, part => Descr,
            order => c_int, x => Ptr, n => usize, ld => usize, y => Ptr, ld => usize
        )
    }

    /// The matrix that `make` writes.
    fn result(&self, make: impl FnOnce(*mut Ptr) -> Result<()>) -> Result<Owned> {
        // SAFETY: every caller has MKL make a matrix.
        unsafe { Owned::new(self.dylib, "mkl_sparse_destroy", make) }
    }

    fn sorted(&self, c: Owned) -> Result<Owned> {
        // SAFETY: the matrix is live.
        unsafe { self.call("mkl_sparse_order", args![c]) }.map(|()| c)
    }

    /// A B, with sorted rows like ours.
    pub fn multiply(&self, a: &Owned, b: &Owned) -> Result<Owned> {
        // SAFETY: the arguments follow the header.
        let make = |c| unsafe { self.call("mkl_sparse_spmm", args![operation(false), a, b, c]) };
        self.sorted(self.result(make)?)
    }

    /// The seconds for the values of A B once its pattern is known, and the product.
    pub fn multiply_again(&self, clock: Clock, a: &Owned, b: &Owned) -> Result<(f64, Owned)> {
        const COUNT: c_int = 91;
        const FINALIZE: c_int = 92;
        type Sp2m =
            unsafe extern "C" fn(c_int, Descr, Ptr, c_int, Descr, Ptr, c_int, *mut Ptr) -> c_int;
        let (name, op) = ("mkl_sparse_sp2m", operation(false));
        // SAFETY: the calls follow the header, and the matrices are live.
        let stage = |stage, c| unsafe {
            let multiply = self.dylib.function::<Sp2m>(name)?;
            self.dylib.check(name, multiply(op, GENERAL, a.ptr(), op, GENERAL, b.ptr(), stage, c))
        };
        let mut seconds = 0.0;
        let c = self.result(|c| {
            stage(COUNT, c)?;
            clock.per_call(|| stage(FINALIZE, c)).map(|taken| seconds = taken)
        })?;
        Ok((seconds, self.sorted(c)?))
    }

    /// A + B, with sorted rows like ours.
    pub fn add(&self, p: &Params, a: &Owned, b: &Owned) -> Result<Owned> {
        let (op, a, b) = (operation(false), a.ptr(), b.ptr());
        self.sorted(self.result(|c| {
            bind!(self, p, "add", T, op => c_int, a => Ptr, T::default() + 1.0 => T, b => Ptr, c => *mut Ptr)?()
        })?)
    }

    pub fn transpose(&self, a: &Owned) -> Result<Owned> {
        // SAFETY: the arguments follow the header.
        self.result(|c| unsafe {
            self.call("mkl_sparse_convert_csr", args![a, operation(true), c])
        })
    }

    /// A copy of a result.
    pub fn export(&self, device: Device, ty: Type, c: &Owned) -> Result<Sparse> {
        let (mut sizes, mut arrays): ([c_int; 3], [*mut i32; 4]) = ([0; 3], [null_mut(); 4]);
        let outputs = args![
            sizes.each_mut().map(std::ptr::from_mut),
            arrays.each_mut().map(std::ptr::from_mut)
        ];
        // SAFETY: the call follows the header, and C's arrays have these lengths while it lives.
        unsafe {
            self.call(&typed(ty, Index::I32, "export_csr")?, args![c, outputs])?;
            let ([_, m, n], [_, ends, columns, values]) = (sizes.map(|k| k as usize), arrays);
            let offsets = [&[0], slice::from_raw_parts(ends, m)].concat();
            let nnz = offsets[m].try_into()?;
            let values = slice::from_raw_parts(values.cast::<u8>(), nnz * ty.bytes());
            Sparse::upload(device, ty, n, [&offsets, slice::from_raw_parts(columns, nnz)], values)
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

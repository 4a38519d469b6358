//! MKL's inspector-executor interface, with 32-bit indices.

use std::ffi::{c_char, c_int};

use anyhow::{Result, ensure};

use crate::device::{Format, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions, c_text};
use crate::real::Precision;

const BASE_ZERO: c_int = 0;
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

/// The lower triangle, with its stored diagonal.
pub const LOWER: Descr = Descr { kind: 23, fill_mode: 40, diagonal: 50 };

/// The `sparse_operation_t` that applies a matrix or its transpose.
pub fn operation(transposed: bool) -> c_int {
    if transposed { 11 } else { 10 }
}

c_functions! {
    struct Calls {
        fn mkl_sparse_s_create_csr(
            a: *mut Ptr, base: c_int, m: i32, n: i32, starts: Ptr, ends: Ptr, cols: Ptr, values: Ptr,
        );
        fn mkl_sparse_d_create_csr(
            a: *mut Ptr, base: c_int, m: i32, n: i32, starts: Ptr, ends: Ptr, cols: Ptr, values: Ptr,
        );
        fn mkl_sparse_s_create_coo(
            a: *mut Ptr, base: c_int, m: i32, n: i32, nnz: i32, rows: Ptr, cols: Ptr, values: Ptr,
        );
        fn mkl_sparse_d_create_coo(
            a: *mut Ptr, base: c_int, m: i32, n: i32, nnz: i32, rows: Ptr, cols: Ptr, values: Ptr,
        );
    }
}

pub struct Mkl(Calls);

impl Mkl {
    /// Sets MKL to our number of threads, and returns it with its version.
    pub fn open(dylib: Dylib) -> Result<(Self, String)> {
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
        Ok((Self(Calls::load(dylib)?), format!("MKL {}", number.unwrap_or(&version))))
    }

    /// A new handle of `a`.
    pub fn matrix(&self, a: &Sparse) -> Result<Owned> {
        let Self(calls) = self;
        let [rows, cols, values] = a.arrays();
        let ends = rows.wrapping_byte_add(size_of::<i32>());
        let (m, n, nnz) = (a.rows, a.cols, a.nnz);
        // SAFETY: the arrays have these sizes, and are host memory on the CPU back end.
        unsafe {
            Owned::new(calls.dylib, "mkl_sparse_destroy", |out| match (a.format, a.precision) {
                (Format::Csr, Precision::F32) => {
                    calls.mkl_sparse_s_create_csr(out, BASE_ZERO, m, n, rows, ends, cols, values)
                }
                (Format::Csr, Precision::F64) => {
                    calls.mkl_sparse_d_create_csr(out, BASE_ZERO, m, n, rows, ends, cols, values)
                }
                (Format::Coo, Precision::F32) => {
                    calls.mkl_sparse_s_create_coo(out, BASE_ZERO, m, n, nnz, rows, cols, values)
                }
                (Format::Coo, Precision::F64) => {
                    calls.mkl_sparse_d_create_coo(out, BASE_ZERO, m, n, nnz, rows, cols, values)
                }
            })
        }
    }
}

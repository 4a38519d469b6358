//! The generic interfaces of cuSPARSE and rocSPARSE, whose descriptors differ only in spelling.

use std::ffi::c_int;
use std::ptr::null_mut;

use anyhow::Result;

use crate::device::{Buffer, Format, Sparse};
use crate::dylib::{Dylib, Owned, Ptr, c_functions};
use crate::real::{Precision, Real};

const INDEX_I32: c_int = 2;
const BASE_ZERO: c_int = 0;

type CreateObject = unsafe extern "C" fn(*mut Ptr) -> c_int;
type CreateVector = unsafe extern "C" fn(*mut Ptr, i64, Ptr, c_int) -> c_int;
type CreateDense = unsafe extern "C" fn(*mut Ptr, i64, i64, i64, Ptr, c_int, c_int) -> c_int;
type CreateCoo =
    unsafe extern "C" fn(*mut Ptr, i64, i64, i64, Ptr, Ptr, Ptr, c_int, c_int, c_int) -> c_int;
#[rustfmt::skip]
type CreateCsr = unsafe extern "C" fn(
    *mut Ptr, i64, i64, i64, Ptr, Ptr, Ptr, c_int, c_int, c_int, c_int,
) -> c_int;
#[rustfmt::skip]
type CreateBsr = unsafe extern "C" fn(
    *mut Ptr, i64, i64, i64, i64, i64, Ptr, Ptr, Ptr, c_int, c_int, c_int, c_int, c_int,
) -> c_int;

/// One vendor's names, as `[create, destroy]`, and constants.
struct Spelling {
    handle: [&'static str; 2],
    csr: [&'static str; 2],
    coo: [&'static str; 2],
    vector: [&'static str; 2],
    f32: c_int,
    f64: c_int,
    plain: c_int,
    transposed: c_int,
}

const CUSPARSE: Spelling = Spelling {
    handle: ["cusparseCreate", "cusparseDestroy"],
    csr: ["cusparseCreateCsr", "cusparseDestroySpMat"],
    coo: ["cusparseCreateCoo", "cusparseDestroySpMat"],
    vector: ["cusparseCreateDnVec", "cusparseDestroyDnVec"],
    f32: 0,
    f64: 1,
    plain: 0,
    transposed: 1,
};

const ROCSPARSE: Spelling = Spelling {
    handle: ["rocsparse_create_handle", "rocsparse_destroy_handle"],
    csr: ["rocsparse_create_csr_descr", "rocsparse_destroy_spmat_descr"],
    coo: ["rocsparse_create_coo_descr", "rocsparse_destroy_spmat_descr"],
    vector: ["rocsparse_create_dnvec_descr", "rocsparse_destroy_dnvec_descr"],
    f32: 151,
    f64: 152,
    plain: 111,
    transposed: 112,
};

c_functions! {
    struct CusparseVersion {
        fn cusparseGetProperty(property: c_int, value: *mut c_int);
    }
}

c_functions! {
    struct RocsparseVersion {
        fn rocsparse_get_version(handle: Ptr, version: *mut c_int);
    }
}

c_functions! {
    struct CusparseAttributes {
        fn cusparseSpMatSetAttribute(matrix: Ptr, attribute: c_int, data: *mut c_int, bytes: usize);
    }
}

/// With the values of `cusparseOrder_t`.
#[derive(Clone, Copy)]
pub enum Order {
    Column = 1,
    Row = 2,
}

/// A handle on the default stream, with scalars on the host.
pub struct Generic {
    dylib: Dylib,
    spelling: &'static Spelling,
    handle: Owned,
}

impl Generic {
    /// A cuSPARSE handle, and the library's version.
    pub fn cusparse(dylib: Dylib) -> Result<(Self, String)> {
        let mut parts = [0; 3];
        for (property, part) in (0..).zip(&mut parts) {
            // SAFETY: properties 0 to 2 are the major, minor and patch numbers.
            unsafe { CusparseVersion::load(dylib)?.cusparseGetProperty(property, part)? };
        }
        let [major, minor, patch] = parts;
        Ok((Self::open(dylib, &CUSPARSE)?, format!("cuSPARSE API {major}.{minor}.{patch}")))
    }

    /// A rocSPARSE handle, and the library's version.
    pub fn rocsparse(dylib: Dylib) -> Result<(Self, String)> {
        let api = Self::open(dylib, &ROCSPARSE)?;
        let mut n = 0;
        // SAFETY: the handle is live.
        unsafe { RocsparseVersion::load(dylib)?.rocsparse_get_version(api.handle(), &raw mut n)? };
        Ok((api, format!("rocSPARSE API {}.{}.{}", n / 100_000, n / 100 % 1000, n % 100)))
    }

    fn open(dylib: Dylib, spelling: &'static Spelling) -> Result<Self> {
        // SAFETY: the signature is that of both headers.
        let handle = unsafe { create(dylib, spelling.handle, |f: CreateObject, out| f(out))? };
        Ok(Self { dylib, spelling, handle })
    }

    pub fn handle(&self) -> Ptr {
        self.handle.ptr()
    }

    pub fn data_type(&self, precision: Precision) -> c_int {
        match precision {
            Precision::F32 => self.spelling.f32,
            Precision::F64 => self.spelling.f64,
        }
    }

    pub fn operation(&self, transposed: bool) -> c_int {
        if transposed { self.spelling.transposed } else { self.spelling.plain }
    }

    /// A new descriptor of `a`.
    pub fn matrix(&self, a: &Sparse) -> Result<Owned> {
        let [m, n, nnz] = [a.rows, a.cols, a.nnz].map(i64::from);
        let [rows, cols, values] = a.arrays();
        let [cols, values] = if nnz == 0 { [null_mut(); 2] } else { [cols, values] };
        let data_type = self.data_type(a.precision);
        // SAFETY: the signatures are those of both headers, and the arrays have these sizes.
        unsafe {
            match a.format {
                Format::Csr => create(self.dylib, self.spelling.csr, |f: CreateCsr, out| {
                    f(
                        out, m, n, nnz, rows, cols, values, INDEX_I32, INDEX_I32, BASE_ZERO,
                        data_type,
                    )
                }),
                Format::Coo => create(self.dylib, self.spelling.coo, |f: CreateCoo, out| {
                    f(out, m, n, nnz, rows, cols, values, INDEX_I32, BASE_ZERO, data_type)
                }),
            }
        }
    }

    /// A new descriptor of the dense vector that fills `values`.
    pub fn vector(&self, values: &Buffer, precision: Precision) -> Result<Owned> {
        let size = (values.bytes() / precision.bytes()) as i64;
        // SAFETY: the signature is that of both headers, and the buffer has this size.
        unsafe {
            create(self.dylib, self.spelling.vector, |f: CreateVector, out| {
                f(out, size, values.ptr(), self.data_type(precision))
            })
        }
    }
}

/// What only cuSPARSE is asked for.
impl Generic {
    /// A new descriptor of the dense matrix that fills `values`.
    pub fn dense<T: Real>(
        &self,
        values: &Buffer,
        shape: [usize; 2],
        order: Order,
    ) -> Result<Owned> {
        assert_eq!(values.bytes(), shape[0] * shape[1] * size_of::<T>());
        let [m, n] = shape.map(|size| size as i64);
        let ld = match order {
            Order::Column => m,
            Order::Row => n,
        };
        let names = ["cusparseCreateDnMat", "cusparseDestroyDnMat"];
        // SAFETY: the signature is that of the header, and the buffer has this size.
        unsafe {
            create(self.dylib, names, |f: CreateDense, out| {
                f(out, m, n, ld, values.ptr(), self.data_type(T::PRECISION), order as c_int)
            })
        }
    }

    /// A new descriptor of a BSR matrix, whose square blocks are stored by rows.
    pub fn blocks<T: Real>(&self, sizes: [c_int; 4], arrays: &[Buffer; 3]) -> Result<Owned> {
        let [mb, nb, nnzb, side] = sizes.map(i64::from);
        let [offsets, columns, values] = arrays.each_ref().map(Buffer::ptr);
        let (ty, order) = (self.data_type(T::PRECISION), Order::Row as c_int);
        // SAFETY: the signature is that of the header, and nothing is read yet.
        unsafe {
            create(
                self.dylib,
                ["cusparseCreateBsr", "cusparseDestroySpMat"],
                |f: CreateBsr, out| {
                    f(
                        out, mb, nb, nnzb, side, side, offsets, columns, values, INDEX_I32,
                        INDEX_I32, BASE_ZERO, ty, order,
                    )
                },
            )
        }
    }

    /// A new descriptor of `l`, marked as lower triangular with a stored diagonal.
    pub fn lower_triangle(&self, l: &Sparse) -> Result<Owned> {
        const FILL_MODE_LOWER: (c_int, c_int) = (0, 0);
        const DIAG_TYPE_NON_UNIT: (c_int, c_int) = (1, 0);
        let (calls, l) = (CusparseAttributes::load(self.dylib)?, self.matrix(l)?);
        for (attribute, mut value) in [FILL_MODE_LOWER, DIAG_TYPE_NON_UNIT] {
            let bytes = size_of_val(&value);
            // SAFETY: the descriptor is live, and both attributes are enums.
            unsafe { calls.cusparseSpMatSetAttribute(l.ptr(), attribute, &raw mut value, bytes)? };
        }
        Ok(l)
    }

    /// A new opaque object.
    ///
    /// # Safety
    /// `names` must be a constructor that takes only its output, and the matching destructor.
    pub unsafe fn object(&self, names: [&str; 2]) -> Result<Owned> {
        // SAFETY: the caller's contract.
        unsafe { create(self.dylib, names, |f: CreateObject, out| f(out)) }
    }
}

/// Makes an object by having `call` invoke its constructor.
///
/// # Safety
/// `F` must be the constructor's type.
unsafe fn create<F: Copy>(
    dylib: Dylib,
    [create, destroy]: [&str; 2],
    call: impl FnOnce(F, *mut Ptr) -> c_int,
) -> Result<Owned> {
    // SAFETY: the caller vouches for `F`, and a `Spelling` pairs the two names.
    unsafe {
        let function = dylib.function(create)?;
        Owned::new(dylib, destroy, |out| dylib.check(create, call(function, out)))
    }
}

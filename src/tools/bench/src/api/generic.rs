//! The interfaces of cuSPARSE and rocSPARSE, whose descriptors differ only in spelling.

use std::ffi::c_int;

use anyhow::{Context, Result, ensure};

use crate::call::{Args, Call, NULL, args};
use crate::device::Buffer;
use crate::dylib::{Dylib, Owned, Ptr};
use crate::operand::Sparse;
use crate::params::{Format, Index, Layout, Triangle};
use crate::skip::{Skip, require};
use crate::value::Type;

pub const BASE_ZERO: c_int = 0;
/// The default algorithm of each generic routine.
pub const DEFAULT: c_int = 0;
/// The direction of blocks that are stored by rows.
pub const BY_ROWS: c_int = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// A handle on the default stream, with scalars on the host.
pub struct Generic {
    pub vendor: Vendor,
    pub dylib: Dylib,
    pub handle: Owned,
}

impl Generic {
    /// A handle, and the library's version.
    pub fn open(dylib: Dylib, vendor: Vendor) -> Result<(Self, String)> {
        let names = match vendor {
            Vendor::Nvidia => ["cusparseCreate", "cusparseDestroy"],
            Vendor::Amd => ["rocsparse_create_handle", "rocsparse_destroy_handle"],
        };
        let [mut major, mut minor, mut patch]: [c_int; 3] = [0; 3];
        // SAFETY: the calls follow the headers, and the outputs are valid.
        unsafe {
            let api = Self { vendor, dylib, handle: create(dylib, names, Args::default())? };
            if vendor == Vendor::Amd {
                api.call("rocsparse_get_version", args![api.handle, &raw mut patch])?;
                (major, minor, patch) = (patch / 100_000, patch / 100 % 1000, patch % 100);
            } else {
                for (property, part) in (0..3).zip([&raw mut major, &raw mut minor, &raw mut patch])
                {
                    api.call("cusparseGetProperty", args![property, part])?;
                }
            }
            let name = api.pick("cuSPARSE", "rocSPARSE");
            Ok((api, format!("{name} API {major}.{minor}.{patch}")))
        }
    }

    pub fn pick<T>(&self, nvidia: T, amd: T) -> T {
        if self.vendor == Vendor::Nvidia { nvidia } else { amd }
    }

    /// Whether it has the routines that are configured through a descriptor of their own.
    pub fn is_rocm7(&self) -> bool {
        self.dylib.has("rocsparse_v2_spmv")
    }

    /// The name of a legacy routine in `ty`.
    pub fn typed(&self, ty: Type, routine: &str) -> Result<String> {
        let letter = ty.letter().context(Skip("it has no 16-bit form".into()))?;
        let capital = letter.to_ascii_uppercase();
        Ok(self.pick(format!("cusparse{capital}{routine}"), format!("rocsparse_{letter}{routine}")))
    }

    /// # Safety
    /// As for [`Call::new`].
    pub unsafe fn bind(&self, name: &str, args: Args) -> Result<Call> {
        // SAFETY: the caller's contract.
        unsafe { Call::new(self.dylib, name, args) }
    }

    /// # Safety
    /// `args` must suit the function `name`.
    pub unsafe fn call(&self, name: &str, args: Args) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.bind(name, args) }?.run()
    }

    pub fn data_type(&self, ty: Type) -> Result<c_int> {
        let is_known = self.vendor == Vendor::Nvidia || ty.bytes() > 2 || self.is_rocm7();
        require(is_known, "rocSPARSE 5 has no 16-bit floats")?;
        Ok(match ty {
            Type::F32 => self.pick(0, 151),
            Type::F64 => self.pick(1, 152),
            Type::C32 => self.pick(4, 154),
            Type::C64 => self.pick(5, 155),
            Type::F16 => self.pick(2, 150),
            Type::Bf16 => self.pick(14, 168),
            Type::I32 => self.pick(10, 162),
            Type::I64 => {
                require(self.vendor == Vendor::Nvidia, "rocSPARSE has no 64-bit integer values")
                    .map(|()| 24)?
            }
        })
    }

    pub fn operation(&self, transposed: bool) -> c_int {
        self.pick(0, 111) + c_int::from(transposed)
    }

    /// A new descriptor of `a`.
    pub fn matrix(&self, a: &Sparse) -> Result<Owned> {
        let index: c_int = if a.index == Index::I32 { 2 } else { 3 };
        let [rows, columns, values] = a.arrays();
        let arrays = if a.nnz == 0 { [rows, NULL, NULL] } else { [rows, columns, values] };
        let (sizes, side) = ([a.rows, a.cols, a.nnz], a.block);
        let rest = args![arrays, index, index, BASE_ZERO, self.data_type(a.ty)?];
        let (name, args) = match (a.format, self.vendor) {
            (Format::Csr, _) => {
                (self.pick("cusparseCreateCsr", "rocsparse_create_csr_descr"), args![sizes, rest])
            }
            (Format::Coo, _) => (
                self.pick("cusparseCreateCoo", "rocsparse_create_coo_descr"),
                args![sizes, arrays, index, BASE_ZERO, self.data_type(a.ty)?],
            ),
            (Format::Bsr, Vendor::Nvidia) => {
                ("cusparseCreateBsr", args![sizes, side, side, rest, self.order(Layout::Row)])
            }
            (Format::Bsr, Vendor::Amd) => {
                ("rocsparse_create_bsr_descr", args![sizes, BY_ROWS, side, rest])
            }
            (Format::Bell, vendor) => {
                require(vendor == Vendor::Nvidia, "rocSPARSE lays blocked ELL out otherwise")?;
                let sizes = [a.rows, a.cols, 1, a.nnz].map(|count| count * side);
                (
                    "cusparseCreateBlockedEll",
                    args![sizes, columns, values, index, BASE_ZERO, self.data_type(a.ty)?],
                )
            }
            (Format::Ell, _) => (
                "rocsparse_create_ell_descr",
                args![
                    a.rows,
                    a.cols,
                    columns,
                    values,
                    a.nnz,
                    index,
                    BASE_ZERO,
                    self.data_type(a.ty)?
                ],
            ),
            (Format::Sell, vendor) => {
                require(
                    vendor == Vendor::Nvidia || self.is_rocm7(),
                    "rocSPARSE 5 has no sliced ELL",
                )?;
                let stored = a.values.bytes() / a.ty.bytes();
                self.pick(
                    ("cusparseCreateSlicedEll", args![sizes, stored, side, rest]),
                    ("rocsparse_create_sell_descr", args![sizes, side, stored, rest]),
                )
            }
        };
        let destroy = self.pick("cusparseDestroySpMat", "rocsparse_destroy_spmat_descr");
        // SAFETY: the arguments follow the headers, and the arrays have these sizes.
        unsafe { create(self.dylib, [name, destroy], args) }
    }

    /// A new descriptor of one triangle of `a`, with its stored diagonal.
    pub fn triangle(&self, a: &Sparse, triangle: Triangle) -> Result<Owned> {
        const FILL_MODE: c_int = 0;
        let (a, mut mode) = (self.matrix(a)?, c_int::from(triangle == Triangle::Upper));
        let name = self.pick("cusparseSpMatSetAttribute", "rocsparse_spmat_set_attribute");
        // SAFETY: the descriptor is live, and the attribute is an enum.
        unsafe { self.call(name, args![a, FILL_MODE, &raw mut mode, size_of::<c_int>()])? };
        Ok(a)
    }

    /// A new descriptor of the dense vector that fills `values`.
    pub fn vector(&self, values: &Buffer, ty: Type) -> Result<Owned> {
        let names = self.pick(
            ["cusparseCreateDnVec", "cusparseDestroyDnVec"],
            ["rocsparse_create_dnvec_descr", "rocsparse_destroy_dnvec_descr"],
        );
        let args = args![values.bytes() / ty.bytes(), values, self.data_type(ty)?];
        // SAFETY: the arguments follow the headers, and the buffer has this size.
        unsafe { create(self.dylib, names, args) }
    }

    /// A new descriptor of the dense matrix that fills `values`.
    pub fn dense(
        &self,
        values: &Buffer,
        ty: Type,
        shape: [usize; 2],
        layout: Layout,
    ) -> Result<Owned> {
        ensure!(
            values.bytes() == shape[0] * shape[1] * ty.bytes(),
            "an operand has the wrong size"
        );
        let names = self.pick(
            ["cusparseCreateDnMat", "cusparseDestroyDnMat"],
            ["rocsparse_create_dnmat_descr", "rocsparse_destroy_dnmat_descr"],
        );
        let ld = shape[usize::from(layout == Layout::Row)];
        let args = args![shape, ld, values, self.data_type(ty)?, self.order(layout)];
        // SAFETY: the arguments follow the headers, and the buffer has this size.
        unsafe { create(self.dylib, names, args) }
    }

    /// A legacy descriptor of a general, zero-based matrix.
    pub fn general(&self) -> Result<Owned> {
        let names = self.pick(
            ["cusparseCreateMatDescr", "cusparseDestroyMatDescr"],
            ["rocsparse_create_mat_descr", "rocsparse_destroy_mat_descr"],
        );
        // SAFETY: the constructor takes only its output.
        unsafe { create(self.dylib, names, Args::default()) }
    }

    /// What a legacy routine keeps its analysis in. cuSPARSE has a `kind` for each routine.
    pub fn info(&self, kind: &str) -> Result<Owned> {
        let names = ["create", "destroy"].map(|verb| {
            let capital = verb[..1].to_uppercase() + &verb[1..];
            self.pick(format!("cusparse{capital}{kind}Info"), format!("rocsparse_{verb}_mat_info"))
        });
        // SAFETY: the constructor takes only its output.
        unsafe { create(self.dylib, [&names[0], &names[1]], Args::default()) }
    }

    /// cuSPARSE's descriptor of a `routine`: SpSV, SpSM or SpGEMM.
    pub fn plan(&self, routine: &str) -> Result<Owned> {
        let names = ["create", "destroy"].map(|verb| format!("cusparse{routine}_{verb}Descr"));
        // SAFETY: the constructor takes only its output.
        unsafe { create(self.dylib, [&names[0], &names[1]], Args::default()) }
    }

    fn order(&self, layout: Layout) -> c_int {
        if layout == Layout::Row { self.pick(2, 0) } else { 1 }
    }
}

/// # Safety
/// The constructor must take its output and then `args`, and go with the destructor.
unsafe fn create(dylib: Dylib, [create, destroy]: [&str; 2], args: Args) -> Result<Owned> {
    // SAFETY: the caller's contract.
    unsafe { Owned::new(dylib, destroy, |out| Call::new(dylib, create, args![out, args])?.run()) }
}

/// The addresses of one and of zero, on the host.
pub fn scalars(ty: Type) -> [Ptr; 2] {
    // A complex one is a real one followed by a zero.
    #[repr(align(16))]
    struct Aligned<T>([T; 4]);
    static SINGLE: Aligned<f32> = Aligned([1.0, 0.0, 0.0, 0.0]);
    static DOUBLE: Aligned<f64> = Aligned([1.0, 0.0, 0.0, 0.0]);
    static INTEGER: i64 = 1;
    if ty.is_integer() {
        return [&raw const INTEGER as Ptr, DOUBLE.0[2..].as_ptr() as Ptr];
    }
    let is_double = matches!(ty, Type::F64 | Type::C64);
    let one = if is_double { DOUBLE.0.as_ptr() as Ptr } else { SINGLE.0.as_ptr() as Ptr };
    [one, DOUBLE.0[2..].as_ptr() as Ptr]
}

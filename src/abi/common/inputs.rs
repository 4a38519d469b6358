//! Tells `ROCSPARSE_CHECK` which index arrays a call reads: those behind pointers to `const`, and
//! those of the descriptors that it does not fill.

use std::any::Any;
use std::cell::Cell;

use engine::check::inputs;
use engine::check::inputs::{Input, Role};
use engine::spmv::Selection;
use engine::*;

use crate::{Arg, Pointer};

thread_local! {
    /// The entry point that is running, while checks are on.
    static FUNCTION: Cell<&'static str> = const { Cell::new("") };
}

/// Runs a call, and drops what it described but did not come to read.
pub(crate) fn during<R>(function: &'static str, call: impl FnOnce() -> R) -> R {
    // A log's callback may call us in turn.
    let outer = FUNCTION.replace(function);
    let result = call();
    inputs::take();
    FUNCTION.set(outer);
    result
}

/// Whether the running function's name has this word, in either vendor's spelling.
fn function_has(word: &str) -> bool {
    FUNCTION.get().replace('_', "").to_ascii_lowercase().contains(word)
}

/// The routines that report on a broken matrix have to be given one.
fn is_wanted() -> bool {
    settings::check() && !function_has("check")
}

/// Whether a matrix descriptor is one whose structure the running function fills.
fn is_result(name: &str) -> bool {
    let is_c = name.ends_with(['C', 'c']);
    (is_c && (function_has("spgemm") || function_has("spgeam")))
        || function_has("densetosparse")
        || name == "target"
}

/// Describes the structure in a descriptor, if it has one.
pub(crate) fn describe_object(name: &str, object: &dyn Any) {
    if !is_wanted() || is_result(name) {
        return;
    }
    if let Some(a) = object.downcast_ref::<SparseMatrix>().filter(|a| !a.awaits_columns) {
        inputs::describe_matrix(name, a.storage, a.batch);
    } else if let Some(&SizedSparseVector { size, view }) = object.downcast_ref() {
        let (name, role) = (format!("{name}'s indices"), Role::Indices { bound: size, stride: 1 });
        inputs::describe(Input { name, array: view.indices, base: view.base, role });
    }
}

/// Describes a legacy CSR or BSR matrix, by the names of its arguments.
pub fn describe_pattern(a: Csr<'static>, offsets: Arg<impl Pointer>, columns: Arg<impl Pointer>) {
    offsets.describe(a.offsets, a.base, Role::Offsets { nnz: a.nnz() });
    columns.describe(a.columns, a.base, Role::Spanned { bound: a.n, offsets: a.offsets });
}

/// The block rows that bsrxmv takes of A, whose starts may be in any order.
pub fn selection(
    a: &mut Csr<'static>,
    (count, mask): (usize, Arg<*const i32>),
    [starts, ends, columns]: [Arg<*const i32>; 3],
) -> Result<Selection<'static>> {
    let positions = a.nnz() + 1;
    a.offsets = starts.indices(a.m, positions, a.base)?;
    columns.padded_indices(a.nnz(), a.n, a.base)?;
    let mask = Some(mask.indices(count, a.m, a.base)?);
    Ok(Selection { mask, ends: ends.indices(a.m, positions, a.base)? })
}

impl<P: Pointer> Arg<P> {
    /// Says what the array behind this pointer holds. One that the call may write is left alone.
    pub fn describe(self, array: Array<'static>, base: Base, role: Role) {
        if P::IS_CONST && is_wanted() {
            inputs::describe(Input { name: self.name.into(), array, base, role });
        }
    }

    /// Notes an array that is named like a part of a structure, so that none goes undescribed.
    pub(crate) fn expect_description(self, array: Array<'static>) {
        let is_structure = || ["ind", "Ind", "ptr", "Ptr"].iter().any(|it| self.name.contains(it));
        if cfg!(debug_assertions) && settings::check() && array.ty().is_index() && is_structure() {
            self.describe(array, Base::Zero, Role::Undescribed);
        }
    }

    /// The same pointer, as one whose array the call only reads.
    pub fn read_only(self) -> Arg<*const P::Target> {
        Arg { name: self.name, value: self.value.address().cast_const() }
    }
}

impl<P: Pointer<Target = i32>> Arg<P> {
    /// [`Self::array`] of indices below `bound`.
    pub fn indices(self, len: usize, bound: usize, base: Base) -> Result<Array<'static>> {
        self.array_in(Role::Indices { bound, stride: 1 }, len, base)
    }

    /// [`Self::indices`] with padding among them.
    pub fn padded_indices(self, len: usize, bound: usize, base: Base) -> Result<Array<'static>> {
        self.array_in(Role::Padded { bound }, len, base)
    }

    /// [`Self::array`] of the offsets of m rows with at most `nnz` entries.
    pub fn offsets(self, m: usize, nnz: usize, base: Base) -> Result<Array<'static>> {
        self.array_in(Role::Offsets { nnz }, m + 1, base)
    }

    fn array_in(self, role: Role, len: usize, base: Base) -> Result<Array<'static>> {
        self.array(len).inspect(|array| self.describe(*array, base, role))
    }
}

//! Tells `ROCSPARSE_CHECK` which index arrays a call reads: those behind pointers to `const`, and
//! those of the descriptors that are not [`crate::Filled`].

use std::any::Any;

use engine::check::inputs;
use engine::check::inputs::{Input, Role};
use engine::spmv::Selection;
use engine::*;

use crate::{Arg, Object, Pointer};

/// Describes the structure in a descriptor, if it has one.
pub(crate) fn describe_object(argument: &'static str, object: &dyn Any) {
    if !settings::check() {
        return;
    }
    if let Some(a) = object.downcast_ref::<SparseMatrix>().filter(|a| !a.awaits_columns) {
        inputs::describe_matrix(argument, a.storage, a.batch);
    } else if let Some(&SizedSparseVector { size, view }) = object.downcast_ref() {
        let (name, role) =
            (format!("{argument}'s indices"), Role::Indices { bound: size, stride: 1 });
        inputs::describe(Input { argument, name, array: view.indices, base: view.base, role });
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

impl<'call, P: Pointer> Arg<'call, P> {
    /// Says what the array behind this pointer holds. One that the call may write is left alone.
    pub fn describe(self, array: Array<'static>, base: Base, role: Role) {
        if P::IS_CONST && settings::check() {
            inputs::describe(Input {
                argument: self.name,
                name: self.name.into(),
                array,
                base,
                role,
            });
        }
    }

    /// Notes an input of integers, so that no structure goes undescribed. One that is none is taken
    /// with [`Self::array_of`].
    pub(crate) fn expect_description(self, array: Array<'static>) {
        if cfg!(debug_assertions) && array.ty().is_index() {
            self.describe(array, Base::Zero, Role::Undescribed);
        }
    }

    /// The same pointer, as one whose array the call only reads.
    pub fn read_only(self) -> Arg<'call, *const P::Target> {
        self.with(self.value.address().cast_const())
    }
}

impl<P: Pointer<Target: Object<Inner = SparseMatrix>>> Arg<'_, P> {
    /// The matrix without its analyses, for a routine in which the members of a batch have the first
    /// one's pattern, unless they have offsets of their own. No other member's indices need exist.
    pub fn sharing_pattern(self) -> Result<SparseMatrix> {
        let mut a = Arg { is_filled: true, ..self }.peek(SparseMatrix::unanalysed)?;
        if a.batch.offsets_stride == 0 {
            a.batch.indices_stride = 0;
        }
        describe_object(self.name, &a);
        Ok(a)
    }
}

impl<P: Pointer<Target = i32>> Arg<'_, P> {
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

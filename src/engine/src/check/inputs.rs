//! `ROCSPARSE_CHECK`: validates the index arrays that a call will read, before it does any work.
//!
//! Only an ABI knows which arrays are inputs, so it describes them while it decodes its arguments.
//! They are read at the call's first `dispatch!`. So a size query, a quick return and a refused call
//! read nothing, and no operation has to remember to ask.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::plan::Limits;
use super::{cpu, gpu};
use crate::operands::Batched;
use crate::{Array, Base, Batch, Bsr, Context, Csr, Result, Storage, index_type};

thread_local! {
    /// Empty between calls. glibc aborts if it has no memory to register a destructor.
    static PENDING: ManuallyDrop<RefCell<Vec<Input>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// An index array, as a call's other arguments describe it.
#[derive(Clone, Debug)]
pub struct Input {
    /// The C argument that leads to it.
    pub argument: &'static str,
    pub name: String,
    pub array: Array<'static>,
    pub base: Base,
    pub role: Role,
}

#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// They never descend, and stay within this many entries.
    Offsets { nnz: usize },
    /// Each `stride`th is below `bound`.
    Indices { bound: usize, stride: usize },
    /// Those that the offsets span are below `bound`. The rest are never used.
    Spanned { bound: usize, offsets: Array<'static> },
    /// Each is below `bound`, or is padding below the base.
    Padded { bound: usize },
    /// The call was given this array and has yet to say what it holds.
    Undescribed,
}

/// Describes an input of the current call, in place of what was said about it before.
pub fn describe(input: Input) {
    Context::before_next_step(validate);
    PENDING.with(|pending| {
        let mut pending = pending.borrow_mut();
        match pending.iter_mut().find(|known| known.name == input.name) {
            Some(_) if matches!(input.role, Role::Undescribed) => {}
            Some(known) => *known = input,
            None => pending.push(input),
        }
    });
}

/// Describes every index array of a batch of matrices.
pub fn describe_matrix(argument: &'static str, storage: Storage<'static>, batch: Batch) {
    for member in 0..batch.patterns() {
        let part = |what, array: Array<'static>, role| {
            let name = match batch.patterns() {
                1 => format!("{argument}'s {what}"),
                _ => format!("{argument}[{member}]'s {what}"),
            };
            describe(Input { argument, name, array, base: storage.base(), role });
        };
        let compressed = |a: Csr<'static>, what| {
            part("offsets", a.offsets, Role::Offsets { nnz: a.nnz() });
            part(what, a.columns, Role::Spanned { bound: a.n, offsets: a.offsets })
        };
        let padded = |columns, bound| part("columns", columns, Role::Padded { bound });
        match Batched::new(storage, batch).member(member) {
            Storage::Csr(a) | Storage::Bsr(Bsr { blocks: a, .. }) => compressed(a, "columns"),
            Storage::Csc(a) => compressed(a, "rows"),
            Storage::Coo(a) => {
                let below = |bound| Role::Indices { bound, stride: a.stride };
                part("rows", a.rows, below(a.m));
                part("columns", a.columns, below(a.n))
            }
            Storage::Ell(a) => padded(a.columns, a.n),
            Storage::BlockedEll(a) => padded(a.columns, a.blocks().n),
            Storage::SlicedEll(a) => {
                part("offsets", a.offsets, Role::Offsets { nnz: a.columns.len() });
                padded(a.columns, a.n)
            }
        }
    }
}

/// Drops what was described, and returns it.
pub fn take() -> Vec<Input> {
    PENDING.with(|pending| pending.take())
}

/// Fails at the first bad number of the inputs that are described. Blocks.
fn validate(ctx: &Context) -> Result {
    let mut inputs = take();
    // A capture records work, so there is nothing to read back.
    if inputs.is_empty() || ctx.gpu()?.map_or(Ok(false), |stream| stream.is_capturing())? {
        return Ok(());
    }
    inputs.retain(|input| !input.array.is_empty() && !input.array.address().is_null());
    inputs.sort_by_key(|input| !matches!(input.role, Role::Offsets { .. }));
    inputs.iter().try_for_each(|input| input.validate(ctx))
}

impl Input {
    fn validate(&self, ctx: &Context) -> Result {
        let (name, array, base) = (&self.name, self.array, self.base as i64);
        let up_to = |count: usize| base.saturating_add_unsigned(count as u64);
        let below =
            |bound| Limits { least: base, most: up_to(bound) - 1, ascending: false, stride: 1 };
        let mut range = 0..array.len();
        let limits = match self.role {
            Role::Offsets { nnz } => Limits { most: up_to(nnz), ascending: true, ..below(0) },
            Role::Indices { bound, stride } => Limits { stride, ..below(bound) },
            Role::Padded { bound } => Limits { least: i64::MIN, ..below(bound) },
            Role::Spanned { offsets, .. } if offsets.is_empty() || offsets.address().is_null() => {
                return Ok(());
            }
            Role::Spanned { bound, offsets } => {
                let edge = |k| ctx.read_index(offsets, k).map(|at| at.wrapping_sub(base) as usize);
                range = edge(0)?..edge(offsets.len() - 1)?;
                below(bound)
            }
            Role::Undescribed => {
                // This is how the suite finds a routine that the check does not cover.
                debug_assert!(false, "{name} is not described: see `Arg::indices`");
                return Ok(());
            }
        };
        index_type(array.ty())?;
        let Some(k) = dispatch!(ctx, first_outside(array.slice(range.clone()), limits))? else {
            return Ok(());
        };

        let (at, Limits { least, most, .. }) = (range.start + k * limits.stride, limits);
        let (k, number) = (range.start + k, ctx.read_index(array, at)?);
        let rule = match number {
            _ if number < least => format!("below the base {base}"),
            _ if number > most && limits.ascending => format!("past the entries' end at {most}"),
            _ if number > most => format!("past the last index {most}"),
            _ => format!("below the offset before it, {}", ctx.read_index(array, at - 1)?),
        };
        fail!(InvalidValue[self.argument], "{name}[{k}] is {number}, {rule}")
    }
}

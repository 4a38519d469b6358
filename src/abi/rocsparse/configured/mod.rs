//! The routines that are configured through a descriptor of their own, which also keeps their analysis.

mod factor;
mod solve;
mod sort;
mod spgeam;
mod spmv;

use engine::elementwise::Converted;
use engine::singularity::{Pivots, Singularity};

pub use self::factor::{FactorDescr, Factors};
pub use self::solve::SolveDescr;
pub use self::sort::SortDescr;
pub use self::spgeam::SpgeamDescr;
pub use self::spmv::SpmvDescr;
use crate::prelude::*;

/// The data and the size that a setter or a getter is given.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    address: Arg<'a, *mut c_void>,
    size: Arg<'a, usize>,
}

impl<'a> Data<'a> {
    pub fn new(address: Arg<'a, impl Pointer>, size: Arg<'a, usize>) -> Result<Self> {
        Ok(Self { address: address.required()?.cast(), size })
    }

    pub fn member<E: CEnum>(self) -> Result<E::Meaning> {
        self.size.size_of_enum()?;
        self.address.cast::<E>().read_enum()
    }

    pub fn value<T: Copy>(self) -> Result<T> {
        self.require_size(&[size_of::<T>()])?;
        self.address.cast::<T>().read()
    }

    /// A scalar of the caller's, whose type a later call gives.
    pub fn place(self) -> Result<Place> {
        self.number(&[size_of::<usize>()])
    }

    /// [`Self::place`], for which the size may also be that of the number.
    fn number(self, sizes: &[usize]) -> Result<Place> {
        self.require_size(sizes)?;
        Ok(Place(self.address.array_or_null(Type::C64, 1)))
    }

    /// The array, of a length that a later call gives, whose address is the data. That may be null.
    fn array(self) -> Result<Option<Array<'static>>> {
        self.require_size(&[size_of::<usize>()])?;
        let address = self.address.cast::<*mut c_void>().element(0)?.optional();
        Ok(address.map(|address| address.array_or_null(Type::U8, isize::MAX as usize)))
    }

    pub fn store<T>(self, value: T) -> Result {
        self.require_size(&[size_of::<T>()])?;
        self.address.cast::<T>().write(value)
    }

    /// Stores a number for each member of a batch, in the pointer mode. The size is that of one
    /// number or of all. Blocks.
    fn deliver<T: Element>(self, ctx: &Context, numbers: &[T]) -> Result {
        self.require_size(&[size_of::<T>(), size_of_val(numbers)])?;
        elementwise::deliver(ctx, numbers, self.address.array_of(T::TYPE, numbers.len())?)
    }

    fn require_size(self, sizes: &[usize]) -> Result {
        let (name, size) = (self.size.name(), self.size.value());
        ensure!(sizes.contains(&size), InvalidSize[name], "{name} is {size}, not {}", sizes[0]);
        Ok(())
    }
}

/// The address of a scalar. Only as many of its bytes are read as its type has.
#[derive(Clone, Copy)]
pub struct Place(Array<'static>);

impl Place {
    fn of(self, ty: Type) -> Array<'static> {
        self.0.cast(ty).first(1)
    }
}

/// The types of a routine's scalars and of its arithmetic.
#[derive(Clone, Copy, Default)]
pub struct Types {
    pub scalar: Option<Type>,
    pub compute: Option<Type>,
}

impl Types {
    fn scalar(self) -> Result<Type> {
        given(self.scalar, "scalar_datatype")
    }

    fn compute(self) -> Result<Type> {
        given(self.compute, "compute_datatype")
    }

    /// A scalar that was set in the descriptor, in the type of the arithmetic.
    fn convert(
        self,
        ctx: &Context,
        place: Option<Place>,
        name: &str,
    ) -> Result<Converted<'static>> {
        let Some(place) = place else { fail!(InvalidPointer, "{name} has not been set") };
        Converted::new(ctx, ctx.scalar(place.of(self.scalar()?)), self.compute()?)
    }
}

fn given<T>(setting: Option<T>, name: &str) -> Result<T> {
    setting.ok_or_else(|| error!(InvalidValue, "{name} has not been set"))
}

/// Stores a setting on which an analysis depends. The original has this status for a late change.
pub fn settle<T: PartialEq>(setting: &mut Option<T>, value: T, is_analysed: bool) -> Result {
    let value = Some(value);
    ensure!(!is_analysed || *setting == value, Internal, "this cannot change after the analysis");
    *setting = value;
    Ok(())
}

/// Fails unless a computation follows an analysis, and an analysis nothing.
fn check_order(stage: &'static str, computes: bool, is_analysed: bool) -> Result {
    ensure!(is_analysed || !computes, InvalidValue[stage], "the analysis must come first");
    ensure!(computes || !is_analysed, InvalidValue[stage], "the analysis has been made already");
    Ok(())
}

/// The caller's buffer, of which `needed` bytes will be used.
fn lend(size: Arg<usize>, buffer: Arg<*mut c_void>, needed: usize) -> Result<Workspace<'static>> {
    let (name, bytes) = (size.name(), size.value());
    ensure!(bytes > 0 || buffer.is_null(), InvalidSize[name], "{name} is 0, and there is a buffer");
    let memory = buffer.array_of(Type::U8, bytes.min(isize::MAX as usize))?;
    ensure!(bytes >= needed, ShortBuffer[name], "{name} is {bytes}, and must be at least {needed}");
    Ok(Workspace::new(memory))
}

/// What a getter is asked about the pivots.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    ZeroPivot,
    Kinds,
    Rows,
}

/// Answers in the pointer mode. Before any analysis, nothing is singular. Blocks.
pub fn answer(ctx: &Context, pivots: &Pivots, question: Question, data: Data) -> Result {
    let found = pivots.read(ctx)?;
    let rows = || found.iter().map(|&(_, row)| row);
    match question {
        Question::Rows => data.deliver(ctx, &elementwise::collect(rows())?),
        Question::Kinds => {
            let code = |&(kind, _): &(Singularity, _)| {
                rocsparse_singularity::encode(kind).map_or(0, |member| member as i32)
            };
            data.deliver(ctx, &elementwise::collect(found.iter().map(code))?)
        }
        Question::ZeroPivot => {
            let row = rows().find(|&row| row >= 0);
            data.deliver(ctx, &[row.unwrap_or(-1)])?;
            row.map_or(Ok(()), |row| fail!(ZeroPivot, "the pivot of row {row} is missing or zero"))
        }
    }
}

//! The plans of the routines that ROCm 7 configures through a descriptor of their own.

use std::ffi::c_int;

use anyhow::{Result, ensure};

use super::contest::{Plan, Turn};
use crate::api::{self, DEFAULT, Generic};
use crate::call::{Args, NULL, args};
use crate::device::Buffer;
use crate::dylib::{Owned, Ptr};
use crate::params::{Format, Params, Triangle};

/// The value of an input.
#[derive(Clone, Copy)]
enum Input {
    Enum(c_int),
    Address(Ptr),
}

use Input::{Address, Enum};

/// A new descriptor of the routine, whose first inputs are these.
fn configured(api: &Generic, routine: &str, inputs: &[Input]) -> Result<Owned> {
    let name = |verb: &str| format!("rocsparse_{verb}_{routine}_descr");
    // SAFETY: the arguments follow the headers.
    unsafe {
        let descr = if api.dylib.has(&name("create")) {
            Owned::new(api.dylib, &name("destroy"), |out| api.call(&name("create"), args![out]))?
        } else {
            let name = |verb: &str| format!("rocsparse_{routine}_descr_{verb}");
            let create = |out| api.call(&name("create"), args![api.handle, out, NULL]);
            Owned::new(api.dylib, &name("destroy"), create)?.destroyed_with(&api.handle)
        };
        for (which, mut input) in (0..).zip(inputs.iter().copied()) {
            let data = match &mut input {
                Enum(member) => args![&raw mut *member, size_of::<c_int>()],
                Address(address) => args![*address, size_of::<Ptr>()],
            };
            let set = format!("rocsparse_{routine}_set_input");
            api.call(&set, args![api.handle, descr, which as c_int, data, NULL])?;
        }
        Ok(descr)
    }
}

/// # Safety
/// `values` must have `len` elements of that type, and outlive the descriptor.
unsafe fn vector(api: &Generic, values: Ptr, len: usize, ty: c_int) -> Result<Owned> {
    // SAFETY: the caller's contract, and the arguments follow the header.
    unsafe {
        let create = |out| api.call("rocsparse_create_dnvec_descr", args![out, len, values, ty]);
        Owned::new(api.dylib, "rocsparse_destroy_dnvec_descr", create)
    }
}

/// A new descriptor of the batch of n vectors that fills `values`.
pub fn vectors(api: &Generic, values: &Buffer, len: usize, p: &Params) -> Result<Owned> {
    ensure!(values.bytes() == len * p.n * p.ty.bytes(), "an operand has the wrong size");
    // SAFETY: the arguments follow the header, and the buffer has this size.
    unsafe {
        let batch = vector(api, values.ptr(), len, api.data_type(p.ty)?)?;
        api.call("rocsparse_dnvec_set_strided_batch", args![batch, p.n, len]).map(|()| batch)
    }
}

/// The plan of a routine whose `stages` are its analysis and its computation.
///
/// # Safety
/// The routine must take `arguments` after its descriptor, and its size query `operands`.
unsafe fn plan(
    turn: &Turn,
    name: &str,
    stages: [c_int; 2],
    (descr, operands): (Owned, Vec<Owned>),
    arguments: Option<Args>,
) -> Result<Plan> {
    let (api, name) = (turn.api, format!("rocsparse_{name}"));
    let listed = operands.iter().fold(Args::default(), |list, operand| args![list, operand]);
    let (first, arguments) = (args![api.handle, descr], arguments.unwrap_or(listed.clone()));
    // SAFETY: the caller's contract; the plan owns the descriptors and the workspace.
    unsafe {
        let mut bytes = [0; 2];
        for (stage, bytes) in stages.into_iter().zip(&mut bytes) {
            let query = args![first, listed, stage, &raw mut *bytes, NULL];
            api.call(&format!("{name}_buffer_size"), query)?;
        }
        let work = turn.allocate(bytes[0].max(bytes[1]).max(1usize))?;
        let bind =
            |stage| api.bind(&name, args![first, arguments, stage, work.bytes(), work, NULL]);
        let (prepare, compute) = (Some(bind(stages[0])?), bind(stages[1])?);
        let descriptors = [descr].into_iter().chain(operands).collect();
        Ok(Plan { prepare, compute, _descriptors: descriptors, _workspace: work })
    }
}

/// y = op(A) x, plus the vector z if there is one. The product needs its analysis, which is cheapest
/// by rows.
pub fn spmv(turn: &Turn, [a, x, y]: [Owned; 3], z: Option<&Owned>, p: &Params) -> Result<Plan> {
    const BY_ROWS: c_int = 3;
    let (api, [one, zero]) = (turn.api, api::scalars(p.ty));
    let ty = api.data_type(p.ty.compute())?;
    let is_plain = p.format == Format::Csr && !p.prepare;
    let settings = [if is_plain { BY_ROWS } else { DEFAULT }, api.operation(p.transpose), ty, ty];
    let (descr, arguments) =
        (configured(api, "spmv", &settings.map(Enum))?, args![one, a, x, zero, y]);
    // SAFETY: the arguments follow the headers.
    unsafe {
        if let Some(mut z) = z.map(Owned::ptr) {
            let gamma = vector(api, one, 1, ty)?;
            let terms = args![api.handle, descr, 1usize, gamma, &raw mut z, NULL];
            api.call("rocsparse_spmv_set_extra", terms)?;
        }
        let mut plan = plan(turn, "v2_spmv", [0, 1], (descr, vec![a, x, y]), Some(arguments))?;
        plan.prepare.take_if(|_| !p.prepare).map_or(Ok(()), |analysis| analysis.run())?;
        Ok(plan)
    }
}

/// `routine` is sptrsv, with one operation, or sptrsm, with two.
pub fn solve(
    turn: &Turn,
    routine: &str,
    operations: &[c_int],
    operands: [Owned; 3],
    p: &Params,
) -> Result<Plan> {
    let (ty, [one, _]) = (Enum(turn.api.data_type(p.ty)?), api::scalars(p.ty));
    let operations = Vec::from_iter(operations.iter().copied().map(Enum));
    let mut inputs = [&[Enum(DEFAULT)], &operations[..], &[ty, ty, Address(one), Enum(1)]].concat();
    inputs.extend((p.triangle == Triangle::Diagonal).then_some(Enum(1)));
    let descr = configured(turn.api, routine, &inputs)?;
    // SAFETY: the arguments follow the headers.
    unsafe { plan(turn, routine, [0, 1], (descr, operands.into()), None) }
}

/// `routine` is spilu0 or spic0, in place.
pub fn factor(turn: &Turn, routine: &str, operands: [Owned; 2], p: &Params) -> Result<Plan> {
    let descr = configured(turn.api, routine, &[DEFAULT, 1, turn.api.data_type(p.ty)?].map(Enum))?;
    // SAFETY: the arguments follow the headers.
    unsafe { plan(turn, routine, [0, 1], (descr, operands.into()), None) }
}

/// C = A + B, where C has the right number of entries.
pub fn spgeam(turn: &Turn, operands: [Owned; 3], p: &Params) -> Result<Plan> {
    let (api, [one, _]) = (turn.api, api::scalars(p.ty).map(Address));
    let (ty, plain) = (Enum(api.data_type(p.ty)?), Enum(api.operation(false)));
    let descr = configured(api, "spgeam", &[Enum(DEFAULT), ty, ty, plain, plain, one, one])?;
    // SAFETY: the arguments follow the headers.
    unsafe { plan(turn, "spgeam", [1, 2], (descr, operands.into()), None) }
}

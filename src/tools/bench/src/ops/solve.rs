//! Solves with one triangle of the whole matrix, which is given a dominant diagonal.

use std::ffi::c_int;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::contest::{Answer, Contest, Plan, Turn};
use super::{recurrence, rocm7};
use crate::api::{self, BY_ROWS, DEFAULT, Generic, Mkl, Vendor, mkl};
use crate::bench::Bench;
use crate::call::{Args, Call, NULL, args};
use crate::device::Buffer;
use crate::dylib::Owned;
use crate::operand::{Input, Sparse};
use crate::outcome::{Outcome, Timing};
use crate::params::{Format, Layout, Params, Stage, Triangle};
use crate::skip::require;
use crate::timing::Clock;
use crate::value::Series;

/// The pattern of a square matrix, with its whole diagonal.
///
/// In BSR each entry stands for a block, as with several unknowns to a point. Cutting the matrix
/// into blocks would join the end of each grid line to the start of the next, in one long chain.
pub fn with_diagonal(input: &Input) -> Result<Rc<Input>> {
    require(input.host.rows() == input.host.cols, "not square")?;
    input.derive("with diagonal", |a| a.with_diagonal(|_, _| true))
}

/// How many roundings reach an element of a solve or a factor: those of its row, and fewer from
/// each earlier level.
pub fn terms(input: &Input, p: &Params) -> Result<usize> {
    Ok(4 * p.side() * (input.longest(p.transpose)?.0 + 1))
}

/// The policies of a legacy analysis, and of the call that follows: use levels, and analyse anew.
pub fn policies(api: &Generic) -> [Args; 2] {
    api.pick([args![1], args![1]], [args![1, 0], args![0]])
}

pub fn spsv(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    contest(bench, input, p, |turn @ &Turn { api, .. }, a, [x, y]| {
        let operands = [api.triangle(a, p.triangle)?, api.vector(x, p.ty)?, api.vector(y, p.ty)?];
        generic(turn, "SpSV", &[api.operation(p.transpose)], operands, p)
    })
}

pub fn batch(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    let p = &Params { layout: Layout::Col, ..*p };
    contest(bench, input, p, |turn @ &Turn { api, .. }, a, [x, y]| {
        require(api.is_rocm7(), "it needs --api rocsparse7")?;
        let vectors = |values| rocm7::vectors(api, values, a.rows, p);
        let operands = [api.triangle(a, p.triangle)?, vectors(x)?, vectors(y)?];
        rocm7::solve(turn, "sptrsv", &[api.operation(false)], operands, p)
    })
}

pub fn ell(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    by_sptrsv(bench, input, p, |a| with_diagonal(input)?.padded_rows(a))
}

pub fn diagonal(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    let p = &Params { triangle: Triangle::Diagonal, ..*p };
    by_sptrsv(bench, input, p, |a| Ok(Rc::new(a.clone())))
}

/// The arrays of the `stored` matrix must outlive the contest.
fn by_sptrsv(
    bench: &Bench,
    input: &Rc<Input>,
    p: &Params,
    stored: impl Fn(&Sparse) -> Result<Rc<Sparse>>,
) -> Result<Outcome> {
    contest(bench, input, p, |turn @ &Turn { api, .. }, a, [x, y]| {
        require(api.is_rocm7(), "it needs --api rocsparse7")?;
        let a = api.triangle(&*stored(a)?, p.triangle)?;
        let operands = [a, api.vector(x, p.ty)?, api.vector(y, p.ty)?];
        rocm7::solve(turn, "sptrsv", &[api.operation(false)], operands, p)
    })
}

pub fn spsm(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    contest(bench, input, p, |turn @ &Turn { api, .. }, a, [b, c]| {
        let dense = |values| api.dense(values, p.ty, [a.rows, p.n], p.layout);
        let operations = &[api.operation(p.transpose), api.operation(false)];
        generic(turn, "SpSM", operations, [api.triangle(a, p.triangle)?, dense(b)?, dense(c)?], p)
    })
}

pub fn bsrsv(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    let p = &Params { format: Format::Bsr, ..*p };
    contest(bench, input, p, |turn @ &Turn { api, .. }, a, [x, y]| {
        let (descr, info, [one, _]) = (api.general()?, api.info("Bsrsv2")?, api::scalars(p.ty));
        let name = |stage: &str| api.typed(p.ty, &[api.pick("bsrsv2_", "bsrsv_"), stage].concat());
        let sizes = args![api.handle, BY_ROWS, api.operation(p.transpose), a.rows, a.nnz];
        let (matrix, [analysis, solve]) = (args![descr, a.legacy(), a.block, info], policies(api));
        // SAFETY: the arguments follow the headers, and the operands outlive the plan.
        unsafe {
            let set_fill = api.pick("cusparseSetMatFillMode", "rocsparse_set_mat_fill_mode");
            api.call(set_fill, args![descr, p.triangle as c_int])?;
            let query = name(api.pick("bufferSize", "buffer_size"))?;
            let work = turn.workspace(|size| api.call(&query, args![sizes, matrix, size]))?;
            Ok(Plan {
                prepare: Some(api.bind(&name("analysis")?, args![sizes, matrix, analysis, work])?),
                compute: api.bind(&name("solve")?, args![sizes, one, matrix, x, y, solve, work])?,
                _descriptors: vec![info, descr],
                _workspace: work,
            })
        }
    })
}

/// The plan of SpSV or SpSM.
fn generic(
    turn: &Turn,
    routine: &str,
    operations: &[c_int],
    operands: [Owned; 3],
    p: &Params,
) -> Result<Plan> {
    let (api, [one, _]) = (turn.api, api::scalars(p.ty));
    if api.is_rocm7() {
        let routine = routine.to_lowercase().replace("sp", "sptr");
        return rocm7::solve(turn, &routine, operations, operands, p);
    }
    let operations = operations.iter().fold(Args::default(), |list, it| args![list, it]);
    let shared = args![api.handle, operations, one, operands, api.data_type(p.ty)?, DEFAULT];
    let mut descriptors = Vec::from(operands);
    // SAFETY: the arguments follow the headers, and the operands outlive the plan.
    unsafe {
        if api.vendor == Vendor::Amd {
            let name = format!("rocsparse_{}", routine.to_lowercase());
            return turn.product(["", &name], shared, descriptors);
        }
        descriptors.insert(0, api.plan(routine)?);
        let bind = |stage: &str, last| -> Result<Call> {
            api.bind(&format!("cusparse{routine}_{stage}"), args![shared, descriptors[0], last])
        };
        let work = turn.workspace(|size| bind("bufferSize", size.cast())?.run())?;
        let (prepare, compute) = (Some(bind("analysis", work.ptr())?), bind("solve", NULL)?);
        Ok(Plan { prepare, compute, _descriptors: descriptors, _workspace: work })
    }
}

fn contest(
    bench: &Bench,
    input: &Rc<Input>,
    p: &Params,
    plan: impl Fn(&Turn, &Sparse, [&Buffer; 2]) -> Result<Plan>,
) -> Result<Outcome> {
    require(p.ty.letter().is_some(), "it has no 16-bit form")?;
    let pattern = with_diagonal(input)?;
    let a = pattern.dominant(p, &pattern.host)?;
    let count = a.rows * p.side() * p.n;
    let b = Buffer::series(bench.device, p.ty, count, Series::Right)?;
    let new_result = || Buffer::junk(bench.device, p.ty, count);

    // MKL's analysis is `mkl_sparse_optimize`, without which its solve uses one thread.
    let in_mkl = |api: &Mkl, clock: Clock| {
        let (result, triangle) = (new_result()?, mkl::triangle(p.triangle));
        let make = || {
            let handle = api.matrix(&a)?;
            Ok((api.solve(&handle, p, [&b, &result], a.rows * p.side())?, handle))
        };
        let routine = if p.n == 1 { "sv" } else { "sm" };
        let timing =
            time(clock, p.stage, make, |a| api.optimize(&a.1, routine, p, triangle), |a| a.0())?;
        Ok(Answer::dense(timing, result))
    };
    let bytes = a.bytes() / 2 + b.bytes();
    let recurrence = |x| recurrence::solve(&pattern.host, &a, &b, x, *p);
    let contest = Contest::new(bench, p.ty, bytes, terms(&pattern, p)?);
    let contest = Contest { in_mkl: Some(&in_mkl), recurrence: Some(&recurrence), ..contest };
    contest.run(|turn| {
        let result = new_result()?;
        let analyse = |plan: &Plan| plan.prepare.as_ref().context("it has no analysis")?.run();
        let make = || plan(turn, &a, [&b, &result]);
        let timing = time(turn.clock, p.stage, make, analyse, |plan| plan.compute.run())?;
        Ok(Answer::dense(timing, result))
    })
}

/// Each analysis is of a new plan, so that none survives from the last sample.
fn time<P>(
    clock: Clock,
    stage: Stage,
    make: impl Fn() -> Result<P>,
    analyse: impl Fn(&P) -> Result<()>,
    solve: impl Fn(&P) -> Result<()>,
) -> Result<Timing> {
    let sample = || {
        let plan = make()?;
        let rest = || if stage == Stage::Both { solve(&plan) } else { Ok(()) };
        Ok((clock.once(|| analyse(&plan).and_then(|()| rest()))?, plan))
    };
    let (seconds, plan) = if stage == Stage::Solve { sample()? } else { clock.median(sample)? };
    Ok(Timing::new(match stage {
        Stage::Solve => clock.per_call(|| solve(&plan))?,
        Stage::Analysis => clock.once(|| solve(&plan)).map(|_| seconds)?,
        Stage::Both => seconds,
    }))
}

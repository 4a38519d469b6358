//! Solves tridiagonal systems with a dominant diagonal.

use std::rc::Rc;

use anyhow::Result;

use super::contest::{Answer, Contest, Turn};
use crate::bench::Bench;
use crate::call::args;
use crate::device::Buffer;
use crate::operand::Input;
use crate::outcome::{Outcome, Timing};
use crate::params::Params;
use crate::value::{Series, Value};

/// Allows for the several rounds of elimination that a parallel solver makes.
const TERMS: usize = 256;
const ROWS_IN_A_BATCH: usize = 128;

/// A single system has as many rows as `input`.
pub fn run(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    let m = if p.n == 1 { input.host.rows() } else { ROWS_IN_A_BATCH };
    let diagonal = |value: &(dyn Fn(usize) -> Value + Sync)| {
        Buffer::upload(bench.device, &p.ty.array(m * p.n, value))
    };
    let beside = |series: Series, end| {
        diagonal(&|i| if i % m == end { Value::ZERO } else { (-4.0 * series.at(i).re).into() })
    };
    let diagonals =
        [beside(Series::Matrix, 0)?, diagonal(&|_| 10.0.into())?, beside(Series::Left, m - 1)?];
    let b = Buffer::series(bench.device, p.ty, m * p.n, Series::Right)?;

    Contest::new(bench, p.ty, 4 * b.bytes(), TERMS).run(|turn @ &Turn { api, clock, .. }| {
        let (h, x) = (&api.handle, b.duplicate()?);
        let (routine, shared) = match p.n {
            1 => (api.pick("gtsv2", "gtsv"), args![h, m, 1, diagonals, x, m]),
            n => (
                api.pick("gtsv2StridedBatch", "gtsv_no_pivot_strided_batch"),
                args![h, m, diagonals, x, n, m],
            ),
        };
        let name = api.typed(p.ty, routine)?;
        let query = name.clone() + api.pick("_bufferSizeExt", "_buffer_size");
        // SAFETY: the arguments follow the headers, and outlive the calls.
        let call = unsafe {
            let work = turn.workspace(|size| api.call(&query, args![shared, size]))?;
            let solve = api.bind(&name, args![shared, work])?;
            clock.in_place(&[(&x, &b)], || solve.run())?
        };
        Ok(Answer::dense(Timing::new(call), x))
    })
}

//! C = A B on the pattern of C. A has the layout that is asked for and B the other, so that by
//! rows both are contiguous along their common dimension.

use std::rc::Rc;

use anyhow::Result;

use super::contest::{Answer, Contest, Turn};
use crate::api::{self, DEFAULT};
use crate::bench::Bench;
use crate::call::args;
use crate::check::Reference;
use crate::device::Buffer;
use crate::matrix::Matrix;
use crate::operand::Input;
use crate::outcome::Outcome;
use crate::params::{Layout, Params};
use crate::value::Series;

pub fn run(bench: &Bench, input: &Rc<Input>, p: &Params) -> Result<Outcome> {
    let (pattern, host, [one, zero]) = (input.positive(p)?, &input.host, api::scalars(p.ty));
    let (m, n, k) = (pattern.rows, pattern.cols, p.n);
    let left = Buffer::series(bench.device, p.ty, m * k, Series::Left)?;
    let right = Buffer::series(bench.device, p.ty, k * n, Series::Right)?;
    let other = if p.layout == Layout::Row { Layout::Col } else { Layout::Row };
    let bytes = left.bytes() + right.bytes() + pattern.offsets.bytes() + pattern.columns.bytes();

    let contest = Contest {
        focus: host.row(input.longest(false)?.1).start,
        reference: Some(&|| reference(host, *p)),
        ..Contest::new(bench, p.ty, bytes, k)
    };
    contest.run(|turn @ &Turn { api, .. }| {
        let result = pattern.with_values(Buffer::junk(bench.device, p.ty, pattern.nnz)?);
        let (plain, ty) = (api.operation(false), api.data_type(p.ty.compute())?);
        let timing = turn.time(p.prepare, || {
            let a = api.dense(&left, p.ty, [m, k], p.layout)?;
            let (b, c) = (api.dense(&right, p.ty, [k, n], other)?, api.matrix(&result)?);
            let shared = args![api.handle, plain, plain, one, a, b, zero, c, ty, DEFAULT];
            // SAFETY: the arguments follow the headers, and the operands outlive the plan.
            unsafe { turn.product(["cusparseSDDMM", "rocsparse_sddmm"], shared, vec![a, b, c]) }
        })?;
        Ok(Answer::dense(timing, result.values))
    })
}

fn reference(c: &Matrix, p: Params) -> Reference<'_> {
    let [left, right] = [Series::Left, Series::Right].map(|series| series.rounded(p.ty));
    let rows = c.row_indices();
    Box::new(move |entry| {
        let place = |line: i32, lines: usize, k: usize| match p.layout {
            Layout::Row => (line as usize * p.n + k) % Series::PERIOD,
            Layout::Col => (k * lines + line as usize) % Series::PERIOD,
        };
        let (i, j) = (rows[entry], c.columns[entry]);
        (0..p.n).map(|k| left[place(i, c.rows(), k)] * right[place(j, c.cols, k)]).sum()
    })
}

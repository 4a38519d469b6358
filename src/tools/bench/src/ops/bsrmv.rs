//! y = A x, with A cut into square blocks, each of which is full if it holds an entry.

use std::ffi::c_int;

use anyhow::Result;
use rayon::prelude::*;

use super::race::{self, Answer, DEFAULT, PLAIN, Runner};
use super::spmv::CusparseCalls;
use super::{Operation, Outcome, Timing, operation, require};
use crate::bench::Bench;
use crate::device::Buffer;
use crate::dylib::{Owned, Ptr, c_functions};
use crate::generate::{MATRIX_SEED, VECTOR_SEED};
use crate::matrix::Matrix;
use crate::real::Real;

pub const OPERATIONS: &[Operation] = &[
    operation!("spmv-bsr", "BSR SpMV, 3 by 3 blocks, one-shot", F64, run(3, Entry::Generic)),
    operation!("bsrmv-2", "bsrmv, 2 by 2 blocks", F64, run(2, Entry::Legacy)),
    operation!("bsrmv-3", "bsrmv, 3 by 3 blocks", F64, run(3, Entry::Legacy)),
    operation!("bsrmv-8", "bsrmv, 8 by 8 blocks", F64, run(8, Entry::Legacy)),
    operation!("bsrmv-32", "bsrmv, 32 by 32 blocks", F64, run(32, Entry::Legacy)),
];

/// Nobody would store in blocks a matrix that they swell beyond this.
const MOST_VALUES: usize = 1 << 29;

/// `CUSPARSE_DIRECTION_ROW`.
const BY_ROWS: c_int = 0;

#[derive(Clone, Copy)]
enum Entry {
    Generic,
    Legacy,
}

c_functions! {
    struct Calls {
        fn cusparseTbsrmv(
            handle: Ptr, direction: c_int, op: c_int, mb: c_int, nb: c_int, nnzb: c_int,
            alpha: Ptr, descr: Ptr, values: Ptr, offsets: Ptr, columns: Ptr, side: c_int, x: Ptr,
            beta: Ptr, y: Ptr,
        );
    }
}

/// The pattern of the blocks.
fn blocks(a: &Matrix, side: usize) -> Matrix {
    let block_row = |i: usize| {
        let [begin, end] = [i, i + 1].map(|i| a.offsets[a.rows().min(i * side)] as usize);
        let mut row: Vec<_> = a.columns[begin..end].iter().map(|j| j / side as i32).collect();
        row.sort_unstable();
        row.dedup();
        row
    };
    let rows: Vec<_> = (0..a.rows().div_ceil(side)).into_par_iter().map(block_row).collect();
    let mut offsets = vec![0];
    rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as i32));
    let (name, cols) = (a.name.clone(), a.cols.div_ceil(side));
    Matrix { name, cols, offsets, columns: rows.concat(), values: Vec::new() }
}

fn run<T: Real>(bench: &Bench, a: &Matrix, side: usize, entry: Entry) -> Result<Outcome> {
    let (device, a) = (&*bench.device, blocks(a, side));
    require(a.nnz() * side * side <= MOST_VALUES, "the blocks would be nearly empty")?;
    let arrays = [
        Buffer::upload(device, &a.offsets)?,
        Buffer::upload(device, &a.columns)?,
        Buffer::positive::<T>(device, a.nnz() * side * side, MATRIX_SEED)?,
    ];
    let x = Buffer::positive::<T>(device, a.cols * side, VECTOR_SEED)?;
    let sizes = [a.rows(), a.cols, a.nnz(), side].map(|size| size as c_int);
    let scalars = [1.0, 0.0].map(T::nearest);
    let [one, zero] = scalars.each_ref().map(race::scalar);
    let (bytes, clock) = (arrays.iter().chain([&x]).map(Buffer::bytes).sum(), bench.clock());

    race::run::<T>(
        bench,
        bytes,
        a.longest_row() * side,
        |runner @ &Runner { api, dylib, .. }| {
            let (h, y) = (api.handle(), Buffer::junk::<T>(device, a.rows() * side)?);
            let call = match entry {
                Entry::Legacy => {
                    let calls = Calls::load_as(dylib, |name| T::PRECISION.spell(name))?;
                    let (descr, [mb, nb, nnzb, side]) = (race::general(runner)?, sizes);
                    let [offsets, columns, values] = arrays.each_ref().map(Buffer::ptr);
                    let (descr, x, y) = (descr.ptr(), x.ptr(), y.ptr());
                    // SAFETY: the arrays have these sizes.
                    clock.per_call(|| unsafe {
                        calls.cusparseTbsrmv(
                            h, BY_ROWS, PLAIN, mb, nb, nnzb, one, descr, values, offsets, columns,
                            side, x, zero, y,
                        )
                    })?
                }
                Entry::Generic => {
                    let (calls, ty) = (CusparseCalls::load(dylib)?, api.data_type(T::PRECISION));
                    let descriptors = [
                        api.blocks::<T>(sizes, &arrays)?,
                        api.vector(&x, T::PRECISION)?,
                        api.vector(&y, T::PRECISION)?,
                    ];
                    let [a, x, y] = descriptors.each_ref().map(Owned::ptr);
                    // SAFETY: the descriptors and their arrays are live, and the workspace is as asked.
                    unsafe {
                        let work = race::workspace(device, |size| {
                            calls.cusparseSpMV_bufferSize(
                                h, PLAIN, one, a, x, zero, y, ty, DEFAULT, size,
                            )
                        })?;
                        clock.per_call(|| {
                            calls.cusparseSpMV(
                                h,
                                PLAIN,
                                one,
                                a,
                                x,
                                zero,
                                y,
                                ty,
                                DEFAULT,
                                work.ptr(),
                            )
                        })?
                    }
                }
            };
            Ok(Answer::dense(Timing::new(call), y))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_there_if_any_of_its_entries_is() {
        let (offsets, columns) = (vec![0, 2, 3, 4], vec![0, 4, 1, 2]);
        let a =
            blocks(&Matrix { name: String::new(), cols: 5, offsets, columns, values: vec![] }, 2);
        assert_eq!((a.cols, a.offsets, a.columns), (3, vec![0, 2, 3], vec![0, 2, 1]));
    }
}

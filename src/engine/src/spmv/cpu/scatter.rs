//! Products whose entries may add to any element of y.
//!
//! Each part of the entries sums into a window of its own: around its home in [`Shares`], as far as
//! a sample of its entries reaches. The few that fall outside are strays.

use std::marker::PhantomData;
use std::ops::Range;

use super::product::{Product, Sink};
#[cfg(target_arch = "x86_64")]
use super::spread::spread;
use crate::core::number::Widen;
use crate::runtime::cpu::scatter::{Bins, Shares};
use crate::runtime::cpu::{Index, Slice, Spare, parallel};
use crate::{Coo, Csr, Result, Value};

/// A stray costs about as much as clearing and adding this many elements of a private vector.
const STRAY_COST: usize = 12;
const SAMPLES: usize = 24;

impl<A: Widen<T>, X: Widen<T>, T: Value> Product<'_, A, X, T> {
    /// y += alpha Aᵀ x
    pub fn scatter<J: Index>(self, a: Csr, mirror: bool) -> Result {
        let (pattern, columns) = (a.pattern(), a.columns.typed::<J>());
        let (start, end) = (pattern.offsets.get(0), pattern.offsets.get(a.m));
        let count = columns.part(start..end).len();
        self.by_shares(count, &|k| pattern.column(start + k), &|entries, mut sink| {
            let Range { start: mut k, end } = start + entries.start..start + entries.end;
            let mut row = parallel::partition_point(0..a.m, |i| pattern.offsets.get(i + 1) <= k);
            let add_until = |sink: &mut Sink<T>, row: &mut usize, k: &mut usize, end: usize| {
                vectorized!(|isa| {
                    // Copies of their own stay in registers, where no write to y can reach them.
                    let (p, offsets, base) = (self, pattern.offsets, a.base as usize);
                    let (mut sink, mut i, mut at) = (sink.borrowed(), *row, *k);
                    let (columns, values) = (columns.part(0..end), p.values.part(0..end));
                    while at < end {
                        let last = offsets.get(i + 1).clamp(at, end);
                        let (factor, diagonal) = (p.alpha.times(p.x.get(i).widen()), i + base);
                        let entries =
                            columns.part(at..last).iter().zip(values.part(at..last).iter());
                        let place = |column: J| column.number().wrapping_sub(base);
                        // The usual case has a loop without tests.
                        if const { T::TYPE.is_complex() } && !mirror && !p.conjugate {
                            for (column, value) in entries {
                                sink.add_product(isa, place(column), value.widen(), factor);
                            }
                        } else {
                            for (column, value) in entries {
                                if !(mirror && column.number() == diagonal) {
                                    let value = value.widen().conjugate_if(p.conjugate);
                                    sink.add_product(isa, place(column), value, factor);
                                }
                            }
                        }
                        (i, at) = (i + 1, last);
                    }
                    (*row, *k) = (i, at);
                })
            };
            #[cfg(target_arch = "x86_64")]
            if const { T::TYPE.is_field() && !T::TYPE.is_complex() && size_of::<J>() == 4 }
                && A::TYPE == T::TYPE
                && !mirror
            {
                let first_end = pattern.offsets.get(row + 1).min(end);
                add_until(&mut sink, &mut row, &mut k, first_end);
                if k < end {
                    row = spread(a, self.alpha, self.x.array(), row, k..end, &mut sink);
                    k = pattern.offsets.get(row).max(k);
                }
            }
            add_until(&mut sink, &mut row, &mut k, end)
        })
    }

    /// y += alpha A x, by runs of entries that have one row.
    pub fn add_coo<J: Index>(self, a: Coo) -> Result {
        self.by_shares(a.nnz, &|k| a.entry(k).0, &|entries, sink| {
            vectorized!(|isa| {
                let Range { start: mut k, end } = entries;
                let (p, stride, base, mut sink) = (self, a.stride, a.base as usize, sink);
                let [rows, columns] =
                    [a.rows, a.columns].map(|all| all.typed::<J>().part(0..(end - 1) * stride + 1));
                let (values, mut at) = (p.values.part(0..end), k * stride);
                let index = |stored: J| stored.number().wrapping_sub(base);
                while k < end {
                    let (row, mut sum) = (rows.get(at), T::ZERO);
                    while k < end && rows.get(at) == row {
                        sum =
                            p.add_term(values.get(k), p.x.get(index(columns.get(at))).widen(), sum);
                        (k, at) = (k + 1, at + stride);
                    }
                    sink.add_product(isa, index(row), p.alpha, sum);
                }
            })
        })
    }

    /// Covers the entries with calls of `add`. Entry k adds to element `target(k)`.
    fn by_shares(
        self,
        entries: usize,
        target: &dyn Fn(usize) -> usize,
        add: &dyn Fn(Range<usize>, Sink<T>),
    ) -> Result {
        let (y, shares) = (self.y, Shares::new(entries, 1, self.y.len(), target));
        let parts = if shares.parts() > 1 { 0..shares.parts() } else { 0..0 };
        let windows: Vec<_> = parts.map(|part| window(&shares, part, y.len(), target)).collect();
        let is_needed =
            windows.iter().enumerate().any(|(part, window)| *window != shares.home(part));
        let private = is_needed.then(|| Private::<T>::new(&windows[1..]).ok()).flatten();
        // SAFETY: a task adds only to its own vector, or to its home or its bin. The first part has no
        // vector, and if the others do, it has y to itself.
        let tasks = unsafe { parallel::disjoint() };
        let add_part = |entries: Range<usize>, part, home: Range<usize>, bins: &mut Bins<_>| {
            let sink = match &private {
                None => Sink { first: home.start, y: y.part(home), bins },
                Some(_) if part == 0 => Sink { first: 0, y, bins },
                Some(private) => {
                    let y = private.get(part - 1, entries.start == shares.entries(part).start);
                    Sink { first: windows[part].start, y, bins }
                }
            };
            add(entries, sink)
        };
        let parts = shares.run(tasks, &add_part, &|strays| {
            strays.iter().for_each(|&(i, term)| y.update(i, |y| y + term))
        });
        private.filter(|_| parts > 1).map_or(Ok(()), |private| private.add_to(y))
    }

    /// Runs `add(parts, part, y)` for parts that may add to any element of y. All but the first get
    /// a vector of their own, so there are only as many as the entries repay.
    pub fn in_private_parts(self, entries: usize, add: &dyn Fn(usize, usize, Slice<T>)) -> Result {
        let parts = parallel::tasks_for(entries).min(parallel::threads());
        let windows = vec![0..self.y.len(); (parts - 1).min(entries / self.y.len() / 2)];
        // y is already scaled, so without memory one part has to do it all.
        let private = Private::<T>::new(&windows).ok();
        let parts = if private.is_some() { windows.len() + 1 } else { 1 };
        // SAFETY: each part writes its own vector.
        unsafe { parallel::disjoint() }.run_in_place(parts, &|part| match &private {
            Some(private) if part > 0 => add(parts, part, private.get(part - 1, true)),
            _ => add(parts, part, self.y),
        });
        private.map_or(Ok(()), |private| private.add_to(self.y))
    }
}

/// A part's home, widened to reach a sample of its entries as far as that costs less than their straying.
fn window(
    shares: &Shares,
    part: usize,
    len: usize,
    target: &dyn Fn(usize) -> usize,
) -> Range<usize> {
    let (entries, mut window) = (shares.entries(part), shares.home(part));
    let distance =
        |i: usize| window.start.saturating_sub(i).max((i + 1).saturating_sub(window.end));
    // The ends of a part reach farthest, so they are sampled most.
    let mut far: [_; SAMPLES] = std::array::from_fn(|n| {
        let inward = (entries.len() * (n * 633 % 1024) / 1024) >> (n / 2 % 3 * 3 + 1);
        distance(
            target(if n % 2 == 0 { entries.start + inward } else { entries.end - 1 - inward })
                .min(len - 1),
        )
    });
    far.sort_unstable();
    let cost = |n: &usize| {
        (2 * far[*n]).min(len - window.len())
            + STRAY_COST * entries.len() * (SAMPLES - 1 - n) / SAMPLES / 2
    };
    let reach = (0..SAMPLES).min_by_key(cost).map_or(0, |n| far[n] + far[n] / 2);
    if reach > 1 {
        window = window.start.saturating_sub(reach)..len.min(window.end + reach);
    }
    window
}

/// A vector for each of some windows of y.
struct Private<'a, T> {
    memory: Spare,
    windows: &'a [Range<usize>],
    starts: Vec<usize>,
    element: PhantomData<T>,
}

impl<'a, T: Value> Private<'a, T> {
    fn new(windows: &'a [Range<usize>]) -> Result<Self> {
        let mut starts = vec![0];
        windows.iter().for_each(|window| {
            starts.push(starts[starts.len() - 1] + window.len().next_multiple_of(32))
        });
        Ok(Self {
            memory: Spare::new(T::TYPE, starts[windows.len()])?,
            windows,
            starts,
            element: PhantomData,
        })
    }

    fn get(&self, k: usize, clear: bool) -> Slice<'_, T> {
        let vector = self
            .memory
            .array()
            .typed()
            .part(self.starts[k]..self.starts[k] + self.windows[k].len());
        if clear {
            (0..vector.len()).for_each(|i| vector.set(i, T::ZERO));
        }
        vector
    }

    fn add_to(&self, y: Slice<T>) -> Result {
        let cost = self.memory.array().len().div_ceil(y.len());
        // SAFETY: each task writes its own elements of y.
        unsafe { parallel::disjoint() }.for_ranges(y.len(), 2 * cost, |own| {
            vectorized!(for (k, &Range { start, end }) in self.windows.iter().enumerate() {
                let (low, high) = (own.start.clamp(start, end), own.end.clamp(start, end));
                let (y, sums) =
                    (y.part(low..high), self.get(k, false).part(low - start..high - start));
                sums.iter().enumerate().for_each(|(i, sum)| y.set(i, y.get(i) + sum));
            })
        })
    }
}

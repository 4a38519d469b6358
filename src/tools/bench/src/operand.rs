//! A matrix in the forms that operations take. Each is made once, for all of them.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use rayon::prelude::*;

use crate::device::{Buffer, Device};
use crate::dylib::Ptr;
use crate::matrix::Matrix;
use crate::params::{Format, Index, Params, Values};
use crate::skip::require;
use crate::value::{Series, Type, Value};

/// Nobody would store a matrix in blocks or slices that swell it beyond this many values.
const MOST_PADDED: usize = 1 << 30;
/// The same, where each value is made on the host.
const MOST_UPLOADED: usize = 1 << 29;

/// A sparse matrix on the device, zero-based. The sizes of BSR count blocks.
#[derive(Clone)]
pub struct Sparse {
    pub format: Format,
    pub ty: Type,
    pub index: Index,
    pub rows: usize,
    pub cols: usize,
    pub nnz: usize,
    /// The side of a block, or the rows of a slice.
    pub block: usize,
    /// The offsets, or COO's row indices.
    pub offsets: Rc<Buffer>,
    pub columns: Rc<Buffer>,
    pub values: Rc<Buffer>,
}

impl Sparse {
    /// A CSR result whose entries are yet to be counted.
    pub fn empty(device: Device, ty: Type, [rows, cols]: [usize; 2]) -> Result<Self> {
        let offsets = Rc::new(Buffer::repeat(device, &[0; 4096], 4 * (rows + 1))?);
        let [columns, values] = [Buffer::new(device, 0)?, Buffer::new(device, 0)?].map(Rc::new);
        let (format, index) = (Format::Csr, Index::I32);
        Ok(Self { format, ty, index, rows, cols, nnz: 0, block: 1, offsets, columns, values })
    }

    /// A CSR matrix with these offsets and columns.
    pub fn upload(
        device: Device,
        ty: Type,
        cols: usize,
        pattern: [&[i32]; 2],
        values: &[u8],
    ) -> Result<Self> {
        let [offsets, columns] = pattern.map(|array| Buffer::upload(device, array).map(Rc::new));
        let empty = Self::empty(device, ty, [pattern[0].len() - 1, cols])?;
        let c = empty.with_values(Buffer::upload(device, values)?);
        Ok(Self { nnz: pattern[1].len(), offsets: offsets?, columns: columns?, ..c })
    }

    /// Makes room for the entries of a result, and fills it with junk unless `untouched`.
    pub fn allocate(&mut self, nnz: usize, untouched: bool) -> Result<()> {
        let (device, ty) = (self.offsets.device(), self.ty);
        let arrays = if untouched {
            [Buffer::new(device, 4 * nnz)?, Buffer::new(device, nnz * ty.bytes())?]
        } else {
            [Buffer::repeat(device, &[!0; 4096], 4 * nnz)?, Buffer::junk(device, ty, nnz)?]
        };
        [self.columns, self.values] = arrays.map(Rc::new);
        self.nnz = nnz;
        Ok(())
    }

    pub fn with_values(&self, values: Buffer) -> Self {
        Self { values: Rc::new(values), ..self.clone() }
    }

    pub fn arrays(&self) -> [Ptr; 3] {
        [&self.offsets, &self.columns, &self.values].map(|array| array.ptr())
    }

    /// The arrays in the order of the legacy routines.
    pub fn legacy(&self) -> [Ptr; 3] {
        [&self.values, &self.offsets, &self.columns].map(|array| array.ptr())
    }

    pub fn bytes(&self) -> usize {
        self.offsets.bytes() + self.columns.bytes() + self.values.bytes()
    }
}

/// A pattern, with what has been derived from it.
pub struct Input {
    pub host: Matrix,
    device: Device,
    derived: RefCell<HashMap<String, Rc<dyn Any>>>,
}

impl Input {
    pub fn new(device: Device, host: Matrix) -> Self {
        Self { host, device, derived: RefCell::default() }
    }

    /// What `make` gives, which is called only once for each `key`.
    pub fn once<T: 'static>(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let known = self.derived.borrow().get(key).cloned();
        if let Some(value) = known.and_then(|value| value.downcast().ok()) {
            return Ok(value);
        }
        let value = Rc::new(make()?);
        self.derived.borrow_mut().insert(key.into(), value.clone());
        Ok(value)
    }

    pub fn derive(
        &self,
        key: &str,
        make: impl FnOnce(&Matrix) -> Result<Matrix>,
    ) -> Result<Rc<Self>> {
        self.once(key, || Ok(Self::new(self.device, make(&self.host)?)))
    }

    /// The pattern that the format of `p` stores: that of the blocks, or its own.
    pub fn stored(self: &Rc<Self>, p: &Params) -> Result<Rc<Self>> {
        if p.side() == 1 {
            return Ok(self.clone());
        }
        self.derive(&format!("blocks of {}", p.block), |a| a.blocks(p.block))
    }

    /// The length and the index of the longest row, or column.
    pub fn longest(&self, column: bool) -> Result<(usize, usize)> {
        let find = if column { Matrix::longest_column } else { Matrix::longest_row };
        Ok(*self.once(&format!("longest {column}"), || Ok(find(&self.host)))?)
    }

    /// This pattern, whose entries are blocks in BSR, with the values of [`Series::Matrix`].
    pub fn positive(&self, p: &Params) -> Result<Sparse> {
        if p.values == Values::Real {
            return self.positive(&Params { ty: p.stored_type(), values: Values::Random, ..*p });
        }
        if p.values != Values::Random {
            require([Format::Csr, Format::Coo].contains(&p.format), "it needs values=random")?;
            let (a, rows) = (&self.host, self.host.row_indices());
            let place = |k: usize| p.values.place(k, rows[k] as usize, a.columns[k] as usize);
            let values = p.ty.array(a.nnz(), |k| Series::Matrix.at(place(k)));
            return self.sparse(p, Rc::new(Buffer::upload(self.device, &values)?));
        }
        if p.format == Format::Sell {
            return self.sliced(p);
        }
        if p.format == Format::Bell {
            return self.padded_blocks(p);
        }
        let count = self.stored_values(p, MOST_PADDED)?;
        self.sparse(p, Rc::new(Buffer::series(self.device, p.ty, count, Series::Matrix)?))
    }

    /// The same, as an M-matrix. The pattern must hold the whole diagonal.
    ///
    /// The diagonal is over twice the sum of the rest of its row, so nothing cancels in a solve or
    /// a factorisation.
    ///
    /// If this is a triangle, the rows are those of the `whole` matrix.
    pub fn dominant(&self, p: &Params, whole: &Matrix) -> Result<Sparse> {
        let (a, side, count) = (&self.host, p.side(), self.stored_values(p, MOST_UPLOADED)?);
        let values = self.once(&format!("dominant {:?} {side}", p.ty), || {
            let (width, area) = (p.ty.bytes(), side * side);
            let negative = Series::Matrix.rounded(Type::F64);
            let mut bytes = p.ty.array(count, |k| -4.0 * negative[k % Series::PERIOD]);
            let find = |i| a.find(i, i).map(|k| (k, whole.row(i).len()));
            let diagonal: Vec<_> = (0..a.rows()).into_par_iter().map(find).collect();
            for (k, length) in diagonal.into_iter().flatten() {
                let value = Value::from((1 + 3 * side * length) as f64);
                for place in (k * area..(k + 1) * area).step_by(side + 1) {
                    p.ty.encode(value, &mut bytes[place * width..][..width]);
                }
            }
            Buffer::upload(self.device, &bytes)
        })?;
        self.sparse(p, values)
    }

    fn stored_values(&self, p: &Params, most: usize) -> Result<usize> {
        let count = self.host.nnz() * p.side() * p.side();
        require(p.side() == 1 || count <= most, &format!("its blocks would hold {count} values"))?;
        Ok(count)
    }

    fn sparse(&self, p: &Params, values: Rc<Buffer>) -> Result<Sparse> {
        let (a, index) = (&self.host, p.index);
        let offsets = if p.format == Format::Coo {
            self.once(&format!("rows {index:?}"), || self.indices(&a.row_indices(), index))?
        } else {
            self.once(&format!("offsets {index:?}"), || self.indices(&a.offsets, index))?
        };
        let columns =
            self.once(&format!("columns {index:?}"), || self.indices(&a.columns, index))?;
        Ok(self.assemble(p, [offsets, columns, values]))
    }

    fn assemble(&self, p: &Params, [offsets, columns, values]: [Rc<Buffer>; 3]) -> Sparse {
        let (rows, cols, nnz) = (self.host.rows(), self.host.cols, self.host.nnz());
        let Params { format, ty, index, block, .. } = *p;
        Sparse { format, ty, index, rows, cols, nnz, block, offsets, columns, values }
    }

    fn indices(&self, indices: &[i32], index: Index) -> Result<Buffer> {
        let wide = || indices.par_iter().map(|&k| i64::from(k)).collect::<Vec<_>>();
        match index {
            Index::I32 => Buffer::upload(self.device, indices),
            Index::I64 => Buffer::upload(self.device, &wide()),
        }
    }

    /// Blocked ELL by rows, with the values that BSR would have. Its `nnz` counts the slots of a row.
    fn padded_blocks(&self, p: &Params) -> Result<Sparse> {
        let (a, side, slots) = (&self.host, p.block, self.longest(false)?.0);
        let count = a.rows() * slots * side * side;
        require(count <= MOST_UPLOADED, &format!("its padded blocks would hold {count} values"))?;
        let block = |row: usize, slot: usize| a.row(row).nth(slot);
        let columns: Vec<_> = (0..a.rows() * slots)
            .map(|k| block(k / slots, k % slots).map_or(-1, |k| a.columns[k]))
            .collect();
        let values = p.ty.array(count, |place| {
            let (i, j) = (place / (slots * side), place % (slots * side));
            let at = |k| Series::Matrix.at((k * side + i % side) * side + j % side);
            block(i / side, j / side).map_or(Value::ZERO, at)
        });
        let arrays = [
            Buffer::new(self.device, 0)?,
            self.indices(&columns, p.index)?,
            Buffer::upload(self.device, &values)?,
        ];
        Ok(Sparse { nnz: slots, ..self.assemble(p, arrays.map(Rc::new)) })
    }

    /// `a`, which is this pattern with [`Self::dominant`] values, as ELL. Its `nnz` counts the slots of a row.
    pub fn padded_rows(&self, a: &Sparse) -> Result<Rc<Sparse>> {
        self.once(&format!("ELL {:?}", a.ty), || {
            let (m, slots, size) = (a.rows, self.longest(false)?.0, a.ty.bytes());
            let count = m * slots;
            require(count <= MOST_UPLOADED, &format!("its padded rows would hold {count} values"))?;
            let given = a.values.read(0..a.values.bytes())?;
            let (mut columns, mut values) = (vec![-1; count], vec![0u8; count * size]);
            for i in 0..m {
                for (k, place) in self.host.row(i).zip((i..).step_by(m)) {
                    columns[place] = self.host.columns[k];
                    values[place * size..][..size].copy_from_slice(&given[k * size..][..size]);
                }
            }
            let columns = Rc::new(self.indices(&columns, a.index)?);
            let values = Buffer::upload(self.device, &values)?;
            Ok(Sparse { format: Format::Ell, nnz: slots, columns, ..a.with_values(values) })
        })
    }

    /// Sliced ELL: each slice is stored by columns, and padded with column -1 and value 0.
    fn sliced(&self, p: &Params) -> Result<Sparse> {
        let (a, height) = (&self.host, p.block);
        let mut starts = vec![0];
        for first in (0..a.rows()).step_by(height) {
            let width = (first..a.rows().min(first + height)).map(|i| a.row(i).len()).max();
            starts.push(starts[starts.len() - 1] + height * width.unwrap_or(0));
        }
        let count = starts[starts.len() - 1];
        require(count <= MOST_UPLOADED, &format!("its slices would hold {count} values"))?;
        let slice = |slice: &mut usize, place: usize| {
            if !(starts[*slice]..starts[*slice + 1]).contains(&place) {
                *slice = starts.partition_point(|&start| start <= place) - 1;
            }
            let within = place - starts[*slice];
            let i = *slice * height + within % height;
            let entry = if i < a.rows() { a.row(i).nth(within / height) } else { None };
            entry.map_or(-1, |k| k as i32)
        };
        let mut entries: Vec<i32> = (0..count).into_par_iter().map_init(|| 0, slice).collect();
        let series = Series::Matrix.rounded(p.ty);
        let value = |k| usize::try_from(k).map_or(Value::ZERO, |k| series[k % Series::PERIOD]);
        let values =
            Buffer::upload(self.device, &p.ty.array(count, |place| value(entries[place])))?;
        entries.par_iter_mut().filter(|k| **k >= 0).for_each(|k| *k = a.columns[*k as usize]);
        let starts: Vec<_> = starts.iter().map(|&start| start as i32).collect();
        let arrays = [self.indices(&starts, p.index)?, self.indices(&entries, p.index)?, values];
        Ok(self.assemble(p, arrays.map(Rc::new)))
    }
}

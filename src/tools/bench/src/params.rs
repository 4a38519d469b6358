//! The parameters of an operation.

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;

use crate::value::Type;

pub const HELP: &str = "  type=f64|f32|f16|bf16|c32|c64|i32|i64   16-bit floats are summed in f32
  index=32|64
  format=csr|coo|sell|bsr|bell
  block=N          the rows of a slice, or the side of a block: products cut the matrix
                   into blocks, and solves and factorisations make a block of each entry
  n=N              dense columns, SpMV's batch, SDDMM's inner size, or tridiagonal systems
  layout=row|col   of the dense matrices
  transpose=no|yes
  prepare=no|yes   whether to preprocess, or to reuse SpGEMM's pattern
  alg=default|best|peer-best
  values=random|symmetric|stencil|real   stencil has one value for each diagonal, and real
                   makes A real among complex operands
  triangle=lower|upper
  stage=solve|analysis|both
  product=aa|ap|rap   P has two entries a row and an eighth as many columns; R is its transpose";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Params {
    pub ty: Type,
    pub index: Index,
    pub format: Format,
    pub block: usize,
    pub n: usize,
    pub layout: Layout,
    pub transpose: bool,
    pub prepare: bool,
    pub algorithm: Algorithm,
    pub values: Values,
    pub triangle: Triangle,
    pub stage: Stage,
    pub product: Product,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Index {
    #[value(name = "32")]
    I32,
    #[value(name = "64")]
    I64,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Csr,
    Coo,
    Sell,
    Bsr,
    Bell,
    /// Only for `sptrsv-ell`.
    #[value(skip)]
    Ell,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Layout {
    Row,
    Col,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Algorithm {
    Default,
    /// The fastest in each library.
    Best,
    /// Our default against the peer's fastest.
    PeerBest,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Values {
    Random,
    Symmetric,
    Stencil,
    Real,
}

impl Values {
    /// Where in its series the value of `entry`, at row `i` and column `j`, stands.
    pub fn place(self, entry: usize, i: usize, j: usize) -> usize {
        match self {
            Self::Random | Self::Real => entry,
            Self::Symmetric => i * j + i + j,
            Self::Stencil => i.abs_diff(j),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Triangle {
    Lower,
    Upper,
    /// Only for `sptrsv-diagonal`.
    #[value(skip)]
    Diagonal,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Stage {
    Solve,
    Analysis,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Product {
    Aa,
    Ap,
    Rap,
}

impl Params {
    pub const DEFAULT: Self = Self {
        ty: Type::F64,
        index: Index::I32,
        format: Format::Csr,
        block: 3,
        n: 1,
        layout: Layout::Row,
        transpose: false,
        prepare: false,
        algorithm: Algorithm::Default,
        values: Values::Random,
        triangle: Triangle::Lower,
        stage: Stage::Solve,
        product: Product::Aa,
    };

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "type" => self.ty = choice(value)?,
            "index" => self.index = choice(value)?,
            "format" => self.format = choice(value)?,
            "block" => self.block = count(value, 1 << 10)?,
            "n" => self.n = count(value, 1 << 19)?,
            "layout" => self.layout = choice(value)?,
            "transpose" => self.transpose = switch(value)?,
            "prepare" => self.prepare = switch(value)?,
            "alg" => self.algorithm = choice(value)?,
            "values" => self.values = choice(value)?,
            "triangle" => self.triangle = choice(value)?,
            "stage" => self.stage = choice(value)?,
            "product" => self.product = choice(value)?,
            _ => bail!("there is no such parameter"),
        }
        Ok(())
    }

    /// The side of the blocks that the matrix is stored in.
    pub fn side(&self) -> usize {
        if [Format::Bsr, Format::Bell].contains(&self.format) { self.block } else { 1 }
    }

    /// The type of A's values.
    pub fn stored_type(&self) -> Type {
        if self.values == Values::Real && self.ty.is_complex() { self.ty.part() } else { self.ty }
    }
}

pub fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn choice<T: ValueEnum>(value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| {
        let names: Vec<_> = T::value_variants().iter().map(name_of).collect();
        anyhow!("it is one of {}", names.join(", "))
    })
}

fn count(value: &str, most: usize) -> Result<usize> {
    let count = value.parse()?;
    ensure!((1..=most).contains(&count), "it is from 1 to {most}");
    Ok(count)
}

fn switch(value: &str) -> Result<bool> {
    ensure!(["yes", "no"].contains(&value), "it is yes or no");
    Ok(value == "yes")
}

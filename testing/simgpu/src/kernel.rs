//! The seam between the runtime and whatever executes kernels.

use crate::device::MAX_THREADS;
use std::fmt;
use std::ops::Range;

pub trait Module: Sync {
    fn kernel(&self, lowered_name: &str) -> Option<&dyn Kernel>;
}

pub trait Kernel: Sync {
    fn signature(&self) -> &Signature;

    /// Runs the whole grid. Device memory is exposed meanwhile, and no other kernel runs.
    fn run(&self, launch: &Launch);
}

pub struct Signature {
    pub name: String,
    /// Where each parameter lies in the packed arguments.
    pub parameters: Vec<Range<usize>>,
    pub max_threads: Option<usize>,
}

impl Signature {
    pub fn argument_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |count, &side| count.saturating_mul(side.into()))
    }

    /// The coordinates of the `index`th point, x running fastest.
    pub fn point(self, index: u64) -> Dim3 {
        let [x, y, _] = self.0.map(u64::from);
        Dim3([index % x, index / x % y, index / x / y].map(|at| at as u32))
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x}, {y}, {z})")
    }
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: &'static dyn Kernel,
    pub grid: Dim3,
    pub block: Dim3,
    pub arguments: Vec<u8>,
}

impl Launch {
    pub fn check(&self) -> Result<(), String> {
        let Launch { grid, block, .. } = *self;
        let signature = self.kernel.signature();
        let (given, wanted) = (self.arguments.len(), signature.argument_bytes());
        let threads = block.count();
        if given != wanted && given != wanted.next_multiple_of(8) {
            let sizes: Vec<_> = signature.parameters.iter().map(Range::len).collect();
            return Err(format!(
                "{given} bytes of arguments do not match its parameters, which take {wanted}: \
                 their sizes are {sizes:?}"
            ));
        }
        if grid.count() == 0 || threads == 0 {
            return Err(format!("the launch is empty: grid {grid}, block {block}"));
        }
        if let Some(bound) = signature.max_threads.filter(|&bound| threads > bound as u64) {
            return Err(format!("block {block} exceeds its __launch_bounds__({bound})"));
        }
        if threads > MAX_THREADS as u64 {
            return Err(format!("block {block} exceeds the limit of {MAX_THREADS} threads"));
        }
        if grid.0.iter().zip(block.0).any(|(blocks, side)| blocks.checked_mul(side).is_none()) {
            return Err(format!("grid {grid} times block {block} reaches 2^32 threads on an axis"));
        }
        Ok(())
    }
}

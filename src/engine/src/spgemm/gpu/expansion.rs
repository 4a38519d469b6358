//! Products listed in temporary memory, to be sorted by the entry that they fall on.

use crate::kernels::spgemm::expand;
use crate::primitives::{Records, Sorter, bits_of, radix};
use crate::runtime::gpu::Stream;
use crate::{Result, Type, Workspace};

/// The values and the extras of the records are positions in A and in B.
pub struct Expansion<'a> {
    pub records: Records<'a>,
    sorter: Sorter<'a>,
}

impl<'a> Expansion<'a> {
    pub fn plan(
        workspace: &mut Workspace<'a>,
        len: usize,
        [key, position]: [Type; 2],
        in_b: bool,
    ) -> Self {
        let (keys, values) = (workspace.take(key, len), workspace.take(position, len));
        let [extras, spare] =
            [(); 2].map(|()| workspace.take(position, if in_b { len } else { 0 }));
        let sorter = Sorter::plan(workspace, len, key, position).with_extras(spare);
        Self { records: Records { keys, values, extras: in_b.then_some(extras) }, sorter }
    }

    /// The records by key, where they end up. Products with one key keep their order.
    pub fn sorted(&self, stream: &Stream, largest: usize) -> Result<Records<'a>> {
        let (records, len) = (self.records, self.records.keys.len());
        if len < 2 || largest == 0 {
            return Ok(records);
        }
        let spare = self.sorter.spare.first(len, records.extras.is_some());
        radix::gpu::sort(stream, records, spare, self.sorter.table, bits_of(largest))
    }
}

conversions! {
    |it: Records<'_>| -> expand::Records {
        argument!(spgemm::expand::Records { len: it.keys.len(), keys: it.keys, in_a: it.values, in_b: it.extras })
    }
}

//! From one sparse format to another.

use engine::convert::repeated::Conversion;

use crate::prelude::*;

/// Creates the state that the calls of one conversion share.
#[entry]
fn cusparseSpMatConvertDescrCreate(descr: *mut cusparseSpMatConvertDescr_t) -> Result {
    descr.create(None)
}

/// Destroys that state. Null is allowed.
#[entry]
fn cusparseSpMatConvertDescrDestroy(descr: cusparseSpMatConvertDescr_t) -> Result {
    descr.destroy_if_present()
}

/// Stores the size of the buffer that the conversion needs, which is zero.
#[entry(stage = Stage::BufferSize, _externalBuffer = null_mut())]
use convert as cusparseSpMatConvert_bufferSize;

/// Studies the source's pattern. The target needs no arrays yet. If both are in CSR, CSC or COO,
/// they must have equally many entries; otherwise this gives the target its number. Blocks.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use convert as cusparseSpMatConvert_analysis;

/// target = op(source), from any format to CSR, CSC, COO or BSR. Only the first three are transposed.
/// The index types, the base and the precision may change. The source's values may have changed
/// since the analysis. Between CSR and CSC of one precision it only queues work; otherwise it blocks.
#[entry(stage = Stage::Compute, bufferSize = null_mut())]
use convert as cusparseSpMatConvert;

#[template]
fn convert(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    sourceDescr: cusparseConstSpMatDescr_t,
    targetDescr: Filled<cusparseSpMatDescr_t>,
    copyValues: Enum<cusparseAction_t>,
    alg: Enum<cusparseSpMatConvertAlg_t>,
    convertDescr: cusparseSpMatConvertDescr_t,
    bufferSize: *mut usize,
    _externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, plan, _) = (handle.get()?, convertDescr.get_mut()?, alg.decode()?);
    let (a, c, op) = (unbatched(sourceDescr)?, unbatched(targetDescr)?, opA.decode()?);
    let conversion = Conversion::new(op, a, c, copyValues.decode()? == CUSPARSE_ACTION_NUMERIC)?;
    match stage.value() {
        Stage::BufferSize => bufferSize.write(0),
        Stage::Preprocess => {
            let (found, count) = conversion.analyse(ctx)?;
            if let Some(count) = count {
                // SAFETY: the C contract: the caller allocates this many entries before the conversion.
                unsafe { targetDescr.get_mut()?.set_nnz(count) };
            }
            *plan = Some(found);
            Ok(())
        }
        Stage::Compute => {
            let Some(plan) = plan else { fail!(Unavailable, "the analysis must come first") };
            conversion.run(ctx, plan)
        }
    }
}

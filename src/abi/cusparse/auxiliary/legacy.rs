//! The descriptor and the info objects of the legacy routines.

use crate::prelude::*;

/// Creates a descriptor that says: general, lower, non-unit and zero-based.
#[entry]
fn cusparseCreateMatDescr(descrA: *mut cusparseMatDescr_t) -> Result {
    descrA.create(MatDescr::default())
}

/// Destroys a descriptor. Null is allowed.
#[entry]
fn cusparseDestroyMatDescr(descrA: cusparseMatDescr_t) -> Result {
    descrA.destroy_if_present()
}

/// Gives `dest` all the settings of `src`.
#[entry]
fn cusparseCopyMatDescr(dest: cusparseMatDescr_t, src: cusparseMatDescr_t) -> Result {
    let settings = initialized(src)?.peek(|src| *src)?;
    *initialized(dest)?.get_mut()? = settings;
    Ok(())
}

abi::settings! {
    descrA: cusparseMatDescr_t, initialized;
    "matrix type": cusparseMatrixType_t = kind, cusparseSetMatType, cusparseGetMatType;
    "fill mode": cusparseFillMode_t = triangle, cusparseSetMatFillMode, cusparseGetMatFillMode;
    "diagonal type": cusparseDiagType_t = diagonal, cusparseSetMatDiagType, cusparseGetMatDiagType;
    "index base": cusparseIndexBase_t = base, cusparseSetMatIndexBase, cusparseGetMatIndexBase;
}

macro_rules! info {
    ($Info:ident, $create:ident, $destroy:ident) => {
        /// Creates an empty info object.
        #[entry]
        fn $create(info: *mut $Info) -> Result {
            info.create(Analyses::default())
        }

        /// Destroys an info object. Null is allowed.
        #[entry]
        fn $destroy(info: $Info) -> Result {
            info.destroy_if_present()
        }
    };
}

info!(csrsv2Info_t, cusparseCreateCsrsv2Info, cusparseDestroyCsrsv2Info);
info!(csrsm2Info_t, cusparseCreateCsrsm2Info, cusparseDestroyCsrsm2Info);
info!(csrgemm2Info_t, cusparseCreateCsrgemm2Info, cusparseDestroyCsrgemm2Info);
info!(bsrsv2Info_t, cusparseCreateBsrsv2Info, cusparseDestroyBsrsv2Info);
info!(bsrsm2Info_t, cusparseCreateBsrsm2Info, cusparseDestroyBsrsm2Info);
info!(csric02Info_t, cusparseCreateCsric02Info, cusparseDestroyCsric02Info);
info!(bsric02Info_t, cusparseCreateBsric02Info, cusparseDestroyBsric02Info);
info!(csrilu02Info_t, cusparseCreateCsrilu02Info, cusparseDestroyCsrilu02Info);
info!(bsrilu02Info_t, cusparseCreateBsrilu02Info, cusparseDestroyBsrilu02Info);
info!(csru2csrInfo_t, cusparseCreateCsru2csrInfo, cusparseDestroyCsru2csrInfo);
info!(cusparseColorInfo_t, cusparseCreateColorInfo, cusparseDestroyColorInfo);
info!(pruneInfo_t, cusparseCreatePruneInfo, cusparseDestroyPruneInfo);

//! What the phases of a product do, and what they hand on.

use abi::Kept;
use engine::geam::Formats;
use engine::spgemm::{Census, Digest, Known, Operands, TermList};
use engine::{geam, primitives, spgemm};

use crate::prelude::*;

/// The size reported for a buffer that is not used.
pub const UNUSED: usize = 1;

/// What the phases so far have found.
#[derive(Default)]
pub struct Progress {
    /// The work estimation's arguments, until the count. That finds the products anyway, so they
    /// are counted sooner only for a caller that asks.
    pub estimated: Option<(Kept<cusparseHandle_t>, Formats<'static, 2>)>,
    pub products: usize,
    counted: Option<Counted>,
    /// Until a later phase uses the buffer of the count.
    census: Option<Census>,
    terms: Option<TermList>,
    /// Where `cusparseSpGEMMreuse_copy` stored C's offsets and columns.
    stored: Option<[usize; 2]>,
    /// The address of values that belong to the other pattern which C had before that.
    foreign_values: Option<usize>,
}

const OTHER_PATTERN: &str = "beta is not zero, and matC does not have the sorted pattern of A * B";

/// The outcome of a count, in the caller's buffer.
#[derive(Clone, Copy)]
struct Counted {
    nnz: usize,
    /// The entries of A and of B.
    factors: [usize; 2],
    /// Whether C had a pattern of its own. If not, its values are taken to be in the product's.
    c_had_entries: bool,
    offsets: Array<'static>,
    workspace: Workspace<'static>,
}

/// The arguments that every phase has, checked.
pub struct Product<'a> {
    pub handle: Arg<'a, cusparseHandle_t>,
    pub ctx: &'a Context,
    pub formats: Formats<'static, 2>,
    /// Outlines, except within [`Self::by_rows`].
    pub factors: [Bsr<'a>; 2],
    pub c: Bsr<'a>,
    pub matC: Arg<'a, cusparseSpMatDescr_t>,
    pub c_is_factor: bool,
    pub progress: &'a mut Progress,
}

impl<'a> Product<'a> {
    /// Runs a phase on the matrices in CSR, with their `values` or without.
    pub fn by_rows(
        self,
        values: bool,
        stores: bool,
        phase: impl FnOnce(Product) -> Result,
    ) -> Result {
        let (ctx, rows) = (self.ctx, self.formats.by_rows(self.ctx, values)?);
        rows.load_rows(ctx)?;
        if let (Storage::Coo(c), true) = (self.formats.result(), stores) {
            c.rows.require_present("matC")?;
        }
        phase(Product {
            factors: rows.operands().map(Bsr::from),
            c: rows.result().into(),
            ..self
        })?;
        if stores { rows.store_rows(ctx) } else { Ok(()) }
    }

    pub fn operands(&self, c: Csr<'a>) -> Result<Operands<'a>> {
        let p = Operands::new(Some(self.factors), None, Bsr { blocks: c, ..self.c })?;
        Ok(p.using_rows(self.used_rows()))
    }

    pub fn scalars(
        &self,
        [alpha, beta]: [Arg<*const c_void>; 2],
        ty: Type,
    ) -> Result<[Scalar<'static>; 2]> {
        let [a, b] = self.factors;
        spgemm::check_update([a, b, self.c].map(|matrix| matrix.blocks.values.ty()), ty)?;
        Ok([alpha.scalar_of(self.ctx, ty)?, beta.scalar_of(self.ctx, ty)?])
    }

    /// Starts a new product.
    pub fn estimate(self, size: Arg<*mut usize>, buffer: Arg<*mut c_void>) -> Result {
        if offered(UNUSED, size, buffer)?.is_some() {
            self.formats.require_patterns()?;
            // SAFETY: the C contract: the handle lasts through the phases, and the count forgets it.
            let handle = unsafe { self.handle.keep() };
            *self.progress =
                Progress { estimated: Some((handle, self.formats)), ..Progress::default() };
        }
        Ok(())
    }

    fn take_offsets<'w>(&self, workspace: &mut Workspace<'w>) -> Array<'w> {
        workspace.take(self.c.blocks.offsets.ty(), self.c.blocks.m + 1)
    }

    /// Each row of the product that has entries has one in A. Without this limit, the buffer for a
    /// nearly empty A would outweigh the matrices.
    fn used_rows(&self) -> usize {
        self.factors[0].blocks.nnz()
    }

    pub fn size_to_count(&self) -> usize {
        let Csr { m, columns, .. } = self.c.blocks;
        let offsets = Workspace::measure(|workspace| self.take_offsets(workspace));
        let rest = spgemm::workspace_size(self.ctx, m, self.used_rows().min(m), columns.ty());
        offsets.saturating_add(rest)
    }

    /// Finds C's offsets, and tells its descriptor the number of entries.
    pub fn count(
        self,
        beta: Option<Scalar>,
        size: Arg<*mut usize>,
        buffer: Arg<*mut c_void>,
    ) -> Result {
        let Some(workspace) = offered(self.size_to_count(), size, buffer)? else { return Ok(()) };
        self.by_rows(false, false, |product| product.count_in(beta, workspace))
    }

    fn count_in(self, beta: Option<Scalar>, mut workspace: Workspace<'static>) -> Result {
        *self.progress = Progress::default();
        let (c, offsets) = (self.c.blocks, self.take_offsets(&mut workspace));
        let p = self.operands(Csr { offsets, ..c })?;
        let (nnz, mut census) = spgemm::count_with_census(self.ctx, p, workspace)?;
        let products = census.map(|census| census.products);
        self.progress.products =
            products.map_or_else(|| spgemm::count_products(self.ctx, p), Ok)?;
        let keeps_size = nnz == c.nnz();
        ensure!(
            keeps_size || !self.c_is_factor,
            InvalidValue,
            "matC is a factor, and would change size"
        );
        let c_had_entries = c.nnz() > 0 && Storage::Csr(c).require_present("matC").is_ok();
        if let Some(beta) = beta.filter(|_| c_had_entries)
            && !geam::is_zero(self.ctx, beta)?
        {
            let is_same = keeps_size && self.is_digest(self.digest_of_c()?, p, workspace)?;
            ensure!(is_same, InvalidValue, "{OTHER_PATTERN}");
            census = None;
        }
        self.progress.census = census;
        let factors = self.factors.map(|a| a.blocks.nnz());
        self.progress.counted = Some(Counted { nnz, factors, c_had_entries, offsets, workspace });
        // SAFETY: the C contract: the caller allocates this many entries before the next phase.
        unsafe { self.matC.get_mut()?.set_nnz(nnz) };
        Ok(())
    }

    /// The count, and operands with its offsets. Fails unless the matrices are what was counted.
    fn counted(&self, values: bool) -> Result<(Counted, Operands<'a>)> {
        let counted = self.progress.counted;
        let counted = counted.ok_or_else(|| error!(InvalidValue, "C has not been counted yet"))?;
        let (c, Counted { nnz, offsets, .. }) = (self.c.blocks, counted);
        let same = (c.nnz(), c.m + 1, c.offsets.ty()) == (nnz, offsets.len(), offsets.ty());
        ensure!(same, InvalidValue, "matC is not the matrix of {nnz} entries that was counted");
        let same = self.factors.map(|a| a.blocks.nnz()) == counted.factors;
        ensure!(same, InvalidValue, "matA or matB has another number of entries than was counted");
        self.operands(c)?.require_present(true, values)?;
        Ok((counted, self.operands(Csr { offsets, ..c })?))
    }

    fn digest_of_c(&self) -> Result<Digest> {
        Digest::of(self.ctx, self.c.blocks)
    }

    fn is_digest(&self, digest: Digest, p: Operands, workspace: Workspace) -> Result<bool> {
        Ok(digest == spgemm::digest(self.ctx, p, workspace)?)
    }

    /// This comes last, since C's offsets may be a factor's.
    fn store_offsets(&self, counted: Counted) -> Result {
        let offsets = self.c.blocks.offsets;
        if offsets.is_empty() {
            Ok(())
        } else {
            primitives::copy(self.ctx, counted.offsets, offsets)
        }
    }

    /// Whether C has a pattern to look at, and the stream can be waited for.
    fn can_inspect_c(&self) -> Result<bool> {
        Ok(self.c.blocks.nnz() > 0 && !self.ctx.is_capturing()?)
    }

    pub fn copy(self, [alpha, beta]: [Scalar; 2]) -> Result {
        let ((counted, p), census) = (self.counted(true)?, self.progress.census.take());
        let can_tell = beta.is_known_zero() || self.can_inspect_c()?;
        let beta = if can_tell && geam::is_zero(self.ctx, beta)? { None } else { Some(beta) };
        if can_tell && beta.is_some() {
            // NVIDIA's sample gives a new C its values, and leaves its indices unset.
            let digest = self.digest_of_c()?;
            let is_unset = !counted.c_had_entries && !digest.is_sorted;
            ensure!(
                is_unset || self.is_digest(digest, p, counted.workspace)?,
                InvalidValue,
                "{OTHER_PATTERN}"
            );
        }
        let p = p.knowing(census.map_or(Known::Nothing, Known::Bins));
        let p = p.copying_offsets_to(self.c.blocks.offsets);
        spgemm::update(self.ctx, (alpha, beta), p, true, counted.workspace)
    }

    fn pattern_addresses(&self) -> [usize; 2] {
        <[_; 2]>::from(self.formats.result().indices()).map(|array| array.address().addr())
    }

    pub fn store_pattern(self) -> Result {
        let (counted, p) = self.counted(false)?;
        (self.progress.census, self.progress.terms) = (None, None);
        let is_shared = |a: &Bsr| spgemm::overlaps_pattern(a.blocks, self.c.blocks);
        if self.factors.iter().any(is_shared) && self.can_inspect_c()? {
            let stays = self.is_digest(self.digest_of_c()?, p, counted.workspace)?;
            ensure!(
                stays,
                InvalidValue,
                "the pattern of matC overlaps a factor's, and would change it"
            );
        }
        let is_first = counted.c_had_entries && self.progress.stored.is_none();
        if is_first
            && self.can_inspect_c()?
            && !self.is_digest(self.digest_of_c()?, p, counted.workspace)?
        {
            self.progress.foreign_values = Some(self.c.blocks.values.address().addr());
        }
        spgemm::symbolic(self.ctx, p, counted.workspace)?;
        self.progress.terms = spgemm::list_terms(self.ctx, p)?;
        self.progress.stored = Some(self.pattern_addresses());
        self.store_offsets(counted)
    }

    pub fn recompute(self, scalars: [Scalar; 2]) -> Result {
        let (counted, p) = self.counted(true)?;
        let has_moved =
            self.progress.stored != Some(self.pattern_addresses()) && self.can_inspect_c()?;
        let lacks_pattern =
            has_moved && !self.is_digest(self.digest_of_c()?, p, counted.workspace)?;
        if lacks_pattern
            || self.progress.foreign_values == Some(self.c.blocks.values.address().addr())
        {
            let cannot_tell = matches!(scalars[1], Scalar::Device(_)) && !self.can_inspect_c()?;
            ensure!(
                cannot_tell || geam::is_zero(self.ctx, scalars[1])?,
                InvalidValue,
                "{OTHER_PATTERN}"
            );
        }
        let p = p.knowing(self.progress.terms.as_ref().map_or(Known::Nothing, Known::Terms));
        spgemm::update(
            self.ctx,
            (scalars[0], Some(scalars[1])),
            p,
            lacks_pattern,
            counted.workspace,
        )?;
        (self.progress.foreign_values, self.progress.census) = (None, None);
        if has_moved {
            self.progress.stored = Some(self.pattern_addresses());
        }
        if lacks_pattern { self.store_offsets(counted) } else { Ok(()) }
    }
}

/// The caller's buffer; or if that is null, none, after reporting the size that it needs.
pub fn offered(
    needed: usize,
    size: Arg<*mut usize>,
    buffer: Arg<*mut c_void>,
) -> Result<Option<Workspace<'static>>> {
    if buffer.is_null() {
        return size.write(needed).map(|()| None);
    }
    let (name, given) = (size.name(), size.read()?);
    ensure!(given >= needed, ShortBuffer, "{name} is {given}, and must be at least {needed}");
    Ok(Some(buffer.workspace()))
}

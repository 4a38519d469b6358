//! What the symbolic stage leaves for the numeric one.

use engine::spgemm::{self, Known, Operands, TermList};

use crate::prelude::*;

#[derive(Debug)]
struct Listed {
    terms: TermList,
    /// Other arrays may hold other patterns, so the list is not used with them.
    patterns: [[usize; 2]; 4],
}

impl Analysis for Listed {}

/// For a stage that makes C's pattern anew.
pub fn forget(analyses: &Analyses) {
    analyses.remove::<Listed>();
}

pub fn symbolic(ctx: &Context, analyses: &Analyses, p: Operands, workspace: Workspace) -> Result {
    forget(analyses);
    spgemm::symbolic(ctx, p, workspace)?;
    if let Some(terms) = spgemm::list_terms(ctx, p)? {
        analyses.set(Listed { terms, patterns: p.pattern_addresses() });
    }
    Ok(())
}

pub fn numeric(
    ctx: &Context,
    analyses: &Analyses,
    scalars: [Option<Scalar>; 2],
    p: Operands,
    workspace: Workspace,
) -> Result {
    let listed = analyses.get::<Listed>().filter(|listed| listed.patterns == p.pattern_addresses());
    let known = listed.as_deref().map_or(Known::Nothing, |listed| Known::Terms(&listed.terms));
    spgemm::numeric(ctx, scalars, p.knowing(known), workspace)
}

pub fn compute(
    ctx: &Context,
    analyses: &Analyses,
    scalars: [Option<Scalar>; 2],
    p: Operands,
    workspace: Workspace,
) -> Result {
    forget(analyses);
    spgemm::compute(ctx, scalars, p, workspace)
}

use super::plan::{Graph, Outcome};
use crate::runtime::cpu::filled;
use crate::{Array, Base, Result};

pub fn color_greedily(graph: Graph, colors: Array) -> Result<Outcome> {
    let (a, colors) = (graph.a.pattern(), colors.indices(Base::Zero));
    let transpose = graph.transpose.map(|t| t.pattern());
    // For each colour, the last vertex that saw it on a neighbour.
    let (mut seen_by, mut used) = (filled(usize::MAX, graph.count)?, 0);
    for i in 0..graph.count {
        for side in [a].iter().chain(&transpose) {
            for j in side.row(i).map(|k| side.column(k)).filter(|&j| j < i) {
                seen_by[colors.get(j)] = i;
            }
        }
        let color = seen_by[..used].iter().position(|&seer| seer != i).unwrap_or(used);
        colors.set(i, color);
        used = used.max(color + 1);
    }

    let mut outcome = Outcome { colors: used, clash: false, stray: false };
    for i in 0..graph.a.m {
        for j in a.row(i).map(|k| a.column(k)) {
            outcome.stray |= j >= graph.a.m;
            outcome.clash |= i < j && j < graph.count && colors.get(i) == colors.get(j);
        }
    }
    Ok(outcome)
}

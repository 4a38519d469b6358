//! Ranks a function's sites in the order in which a wave in lock step would meet them.
//!
//! The order is topological, with each loop kept in one piece and its back edges left out (a weak
//! topological order). The end of each loop gets a rank too: lanes that go round wait there.

pub struct Node {
    pub successors: Vec<usize>,
    /// How many sites the node holds.
    pub sites: u32,
}

#[derive(Clone, Default, Debug, PartialEq)]
pub struct Place {
    /// The rank of the node's first site. Its others follow.
    pub rank: u32,
    /// The ends of the loops around the node, outermost first. Loops without sites do not count.
    pub loop_ends: Vec<u32>,
    /// Whether the node heads the innermost of those loops.
    pub is_head: bool,
}

/// The place of each node. Node 0 is the entry; ranks continue after `last_rank`.
pub fn places(nodes: &[Node], last_rank: &mut u32) -> Vec<Place> {
    let mut ranking = Ranking { nodes, places: vec![Place::default(); nodes.len()], last_rank };
    ranking.rank(vec![true; nodes.len()], 0);
    ranking.places
}

struct Ranking<'a> {
    nodes: &'a [Node],
    places: Vec<Place>,
    last_rank: &'a mut u32,
}

impl Ranking<'_> {
    /// Ranks the nodes that are `inside`, ignoring edges back to `head`.
    fn rank(&mut self, inside: Vec<bool>, head: usize) {
        for component in components(self.nodes, inside, head) {
            let first = component[0];
            if component.iter().all(|&node| self.nodes[node].sites == 0) {
                continue;
            }
            let loops = first != head && self.nodes[first].successors.contains(&first);
            if component.len() == 1 && !loops {
                self.places[first].rank = *self.last_rank + 1;
                *self.last_rank += self.nodes[first].sites;
                continue;
            }
            let mut body = vec![false; self.nodes.len()];
            component.iter().for_each(|&node| body[node] = true);
            self.rank(body, first);
            *self.last_rank += 1;
            self.places[first].is_head = true;
            for node in component {
                self.places[node].loop_ends.insert(0, *self.last_rank);
            }
        }
    }
}

/// The strongly connected components in topological order, each led by the node at which a search
/// from `head` enters it (Kosaraju's algorithm).
fn components(nodes: &[Node], mut unseen: Vec<bool>, head: usize) -> Vec<Vec<usize>> {
    let mut finished = Vec::new();
    let mut predecessors = vec![Vec::new(); nodes.len()];
    let mut path = vec![(head, nodes[head].successors.iter())];
    unseen[head] = false;
    while let Some((node, successors)) = path.last_mut() {
        let Some(&next) = successors.next() else {
            finished.push(*node);
            path.pop();
            continue;
        };
        if next != head {
            predecessors[next].push(*node);
        }
        if std::mem::take(&mut unseen[next]) {
            path.push((next, nodes[next].successors.iter()));
        }
    }

    let mut taken = vec![false; nodes.len()];
    let mut take = |node: &usize| !std::mem::replace(&mut taken[*node], true);
    let mut components = Vec::new();
    for leader in finished.into_iter().rev() {
        if take(&leader) {
            let (mut component, mut done) = (vec![leader], 0);
            while let Some(&node) = component.get(done) {
                component.extend(predecessors[node].iter().copied().filter(&mut take));
                done += 1;
            }
            components.push(component);
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_precedes_its_exit_wherever_they_are_laid_out() {
        // 0 -> 4 -> 1, and 4 -> 3 -> 2 -> 4, where 3 loops on itself.
        let graph: [&[usize]; 5] = [&[4], &[], &[4], &[3, 2], &[3, 1]];
        let nodes = graph.map(|successors| Node { successors: successors.to_vec(), sites: 1 });
        let place = |rank, ends: &[u32], is_head| Place { rank, loop_ends: ends.to_vec(), is_head };
        let expected = [
            place(1, &[], false),
            place(7, &[], false),
            place(5, &[6], false),
            place(3, &[6, 4], true),
            place(2, &[6], true),
        ];
        assert_eq!(places(&nodes, &mut 0), expected);
    }
}

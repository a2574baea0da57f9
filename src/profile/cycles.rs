//! Which functions call each other in a circle.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::FunctionId;
use super::tally::Tally;
use crate::groups::Groups;
use crate::model::{Call, Row};

/// The groups of two or more functions that all reach each other.
#[derive(Clone, Debug)]
pub(crate) struct Cycles(Vec<Option<FunctionId>>);

impl Cycles {
    pub(super) fn new(tally: &Tally) -> Self {
        let functions = tally.functions.len();
        let ends = |row: Row<Call>| {
            [row.key.caller, row.key.callee].map(|record| tally.records[record.index()].function.index())
        };
        let pairs: Vec<_> = tally.measurements.calls.rows().map(ends).collect();
        let by_caller = Groups::new(functions, pairs.iter().map(|pair| pair[0]));
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = (0..functions).map(|_| graph.add_node(())).collect();
        // Each edge once, and a caller's edges together: the search is bound by cache misses.
        let mut last_caller = vec![usize::MAX; functions];
        for [caller, callee] in (0..functions).flat_map(|caller| by_caller.of(caller)).map(|pair| pairs[pair]) {
            if std::mem::replace(&mut last_caller[callee], caller) != caller {
                graph.add_edge(nodes[caller], nodes[callee], ());
            }
        }
        let mut cycles = vec![None; functions];
        // Tarjan's algorithm in petgraph recurses, which a deep chain of calls would overflow.
        for members in kosaraju_scc(&graph).iter().filter(|members| members.len() > 1) {
            members.iter().for_each(|member| cycles[member.index()] = Some(FunctionId::new(members[0].index())));
        }
        Self(cycles)
    }

    /// The member that stands for the function's cycle, if it is in one.
    pub fn of(&self, function: FunctionId) -> Option<FunctionId> {
        self.0[function.index()]
    }
}

//! Tells the returns that callgrind took for calls from the true calls.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

use crate::model::{NameId, Names};
use crate::profile::FunctionId;
use crate::profile::tally::Tally;

/// A return passes over the frames that ended in a tail call. No more than this many are looked for.
const MOST_TAIL_CALLS: usize = 32;

/// A coroutine's first function returns to one of these, which then leaves its stack for good.
const EXITS: [&str; 3] = ["__start_context", "runtime.goexit", "runtime.goexit.abi0"];

/// What the switches of stacks did to the calls between real functions.
pub(super) struct Switching {
    /// The pairs of caller and callee that are a switch to another stack, or a return on such a stack.
    false_calls: HashSet<(NodeIndex, NodeIndex)>,
    /// The functions that were on a stack when it was left or entered.
    spanning: HashSet<NodeIndex>,
}

/// The calls between real functions. A node's index is its function's.
struct Calls {
    counts: HashMap<(NodeIndex, NodeIndex), u64>,
    /// For each function that leads to a switch, its callee on the way that was taken most often.
    towards_switch: HashMap<NodeIndex, NodeIndex>,
    /// How often a stack was entered.
    resumptions: u64,
}

impl Switching {
    /// `hosts` has the real function of each record.
    pub fn new(tally: &Tally, hosts: &[FunctionId], switches: &HashSet<NameId>, names: &Names) -> Self {
        let is_switch = |function: NodeIndex| switches.contains(&tally.functions[function.index()].name);
        let mut counts = HashMap::<_, u64>::default();
        for row in tally.measurements.calls.rows() {
            let [caller, callee] = [row.key.caller, row.key.callee].map(|record| node(hosts[record.index()]));
            let count = counts.entry((caller, callee)).or_default();
            *count = count.saturating_add(row.count);
        }
        let pairs = counts.keys().copied().filter(|(caller, callee)| caller != callee);
        let (resuming, others): (Vec<_>, Vec<_>) = pairs.partition(|&(caller, _)| is_switch(caller));

        // One more node stands for all switches.
        let mut graph = DiGraph::<(), ()>::new();
        let functions = Vec::from_iter(tally.functions.iter().map(|_| graph.add_node(())));
        let any_switch = graph.add_node(());
        graph.extend_with_edges(others);
        graph.extend_with_edges(functions.into_iter().filter(|&it| is_switch(it)).map(|switch| (switch, any_switch)));
        let is_exit = |function: NodeIndex| EXITS.contains(&names.get(tally.functions[function.index()].name));
        let towards_switch = busiest_ways(&graph, &counts, any_switch, is_exit);
        let resumptions = resuming.iter().map(|pair| counts[pair]).fold(0, u64::saturating_add);
        let calls = Calls { counts, towards_switch, resumptions };

        // The returns are followed from each function that a switch resumed.
        let mut resumed = HashSet::from_iter(resuming.iter().map(|&(_, callee)| callee));
        let (mut pending, mut false_calls) = (Vec::from_iter(resumed.iter().copied()), HashSet::from_iter(resuming));
        while let Some(from) = pending.pop() {
            for to in graph.neighbors(from).filter(|&to| to != any_switch && !is_switch(to)) {
                if is_exit(to) || calls.is_return(from, to) {
                    false_calls.insert((from, to));
                    pending.extend(resumed.insert(to).then_some(to));
                }
            }
        }

        let (mut callers, mut spanning) = (Dfs::new(Reversed(&graph), any_switch), HashSet::default());
        callers.stack.extend(resumed);
        spanning.extend(std::iter::from_fn(|| callers.next(Reversed(&graph))));
        Self { false_calls, spanning }
    }

    pub fn is_false_call(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.false_calls.contains(&(node(caller), node(callee)))
    }

    pub fn spans_switch(&self, function: FunctionId) -> bool {
        self.spanning.contains(&node(function))
    }
}

impl Calls {
    /// Whether the calls from a function that was resumed to another are returns.
    fn is_return(&self, from: NodeIndex, to: NodeIndex) -> bool {
        let count = self.counts[&(from, to)];
        // Two functions that call each other more often than any stack was resumed are in a true recursion.
        if count > self.resumptions {
            return false;
        }
        // There are no more returns than calls, and a return goes to a function that was suspended in this one.
        match self.counts.get(&(to, from)).map(|calls| count.cmp(calls)) {
            Some(Ordering::Less) => true,
            Some(Ordering::Greater) => false,
            Some(Ordering::Equal) | None => {
                let way = std::iter::successors(Some(&to), |caller| self.towards_switch.get(caller));
                way.take(MOST_TAIL_CALLS).any(|&passed| passed == from)
            }
        }
    }
}

/// For each function, the first step of its way to the `goal` whose rarest call is the most frequent. Of two such ways
/// it takes the shorter, and none leads through an exit.
fn busiest_ways(
    graph: &DiGraph<(), ()>,
    counts: &HashMap<(NodeIndex, NodeIndex), u64>,
    goal: NodeIndex,
    is_exit: impl Fn(NodeIndex) -> bool,
) -> HashMap<NodeIndex, NodeIndex> {
    let mut steps = HashMap::default();
    let mut pending = BinaryHeap::from([(u64::MAX, Reverse(0), goal, goal)]);
    while let Some((rarest, Reverse(length), function, callee)) = pending.pop() {
        if steps.contains_key(&function) {
            continue;
        }
        steps.insert(function, callee);
        for caller in graph.neighbors_directed(function, Direction::Incoming).filter(|&caller| !is_exit(caller)) {
            let count = counts.get(&(caller, function)).copied().unwrap_or(u64::MAX);
            pending.push((rarest.min(count), Reverse(length + 1), caller, function));
        }
    }
    steps
}

fn node(function: FunctionId) -> NodeIndex {
    NodeIndex::new(function.index())
}

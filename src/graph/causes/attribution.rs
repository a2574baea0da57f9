//! Passes each function's growth up to the function that answers for it.

use std::collections::VecDeque;

use foldhash::HashSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::source_graph::{SourceCall, SourceGraph};
use crate::graph::flow::{Shares, float, scale};
use crate::graph::{Pair, SourceId};
use crate::groups::Groups;
use crate::model::Cost;

/// Inlined functions inherit their callers' growth in calls, one level of nesting in each round.
const INHERITING_ROUNDS: usize = 16;

/// The change that one function answers for.
#[derive(Clone, Debug)]
pub(super) struct Blame {
    pub function: SourceId,
    pub change: Cost,
    /// What other functions passed to it.
    pub received: Vec<Received>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Received {
    pub from: SourceId,
    pub change: Cost,
    pub kind: Passing,
}

/// Why a change was passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passing {
    /// The callee is called more or less often.
    Calls,
    /// The callee was not edited, so it is dearer or cheaper because of what it is given.
    Arguments,
    /// The caller was not edited, so it is dearer or cheaper because of what this function gives back.
    Results,
}

pub(super) struct Attribution {
    pub blames: Vec<Blame>,
    pub is_recompiled: bool,
}

struct Ledger<'g, 'a> {
    graph: &'g SourceGraph<'a>,
    entering: Groups,
    /// For each call, the change that its count explains.
    volumes: Vec<Cost>,
    blames: Vec<Blame>,
}

pub(super) fn attribute(graph: &SourceGraph) -> Attribution {
    let functions = graph.ids().zip(&graph.functions);
    let blames = functions.map(|(function, it)| Blame { function, change: it.own.change(), received: Vec::new() });
    let entering = Groups::new(graph.functions.len(), graph.calls.iter().map(|call| call.callee.index()));
    let mut ledger = Ledger { graph, volumes: volumes(graph, &entering), entering, blames: blames.collect() };
    ledger.pass_calls();
    ledger.pass_arguments();
    ledger.pass_results();
    let is_recompiled = is_recompiled(graph);
    if is_recompiled {
        // More calls in all are still the program's doing, as with a larger input. A call may just have moved to
        // another caller, though.
        for blame in &mut ledger.blames {
            let is_counted = |it: &&Received| {
                let callee = &graph.functions[it.from];
                let more_calls = callee.calls.map(Cost::from).change();
                callee.has_call_counts() && callee.is_on_both_sides() && more_calls.signum() == it.change.signum()
            };
            blame.change = blame.received.iter().filter(is_counted).map(|it| it.change).sum();
        }
    }
    Attribution { blames: ledger.blames, is_recompiled }
}

/// Whether the user's sources are known to be the same, while the compiler inlined other functions.
fn is_recompiled(graph: &SourceGraph) -> bool {
    let mut maps = graph.functions.iter().filter_map(|function| function.line_map.as_ref()).peekable();
    if maps.peek().is_none() || maps.any(|map| !map.hunks.is_empty()) {
        return false;
    }
    // For each function, whether it is called and whether it is inlined.
    let mut forms = vec![Pair::<[bool; 2]>::default(); graph.functions.len()];
    for (is_new, side) in graph.sides.as_ref().sides() {
        for (_, function) in side.whole.functions() {
            let form = usize::from(side.whole.is_inlined(function.name));
            forms[graph.sources.source_of(is_new, function).id].side_mut(is_new)[form] = true;
        }
    }
    graph.functions.iter().any(|own| own.is_on_both_sides() && own.is_inlined.old != own.is_inlined.new)
        || forms.iter().any(|Pair { old, new }| old[0] != old[1] && new[0] != new[1] && old != new)
}

/// The part of `change` that `explained` accounts for: none if their signs differ, and at most all.
fn at_most(explained: Cost, change: Cost) -> Cost {
    explained.clamp(change.min(0), change.max(0))
}

/// For each call, what its change in count would have cost at the old price.
fn volumes(graph: &SourceGraph, entering: &Groups) -> Vec<Cost> {
    let old_cost =
        |function: SourceId| entering.of(function.index()).map(|call| graph.calls[call].cost.old).sum::<Cost>();
    let old_costs = Vec::from_iter(graph.ids().map(old_cost));
    let counted = |call: &SourceCall| {
        let callee = &graph.functions[call.callee];
        let more_calls = Cost::from(call.count.new) - Cost::from(call.count.old);
        let (cost, count) = if call.count.old > 0 {
            (call.cost.old, call.count.old)
        } else {
            (old_costs[call.callee], callee.calls.old)
        };
        match callee.is_on_both_sides() {
            false => call.cost.change(),
            true if call.cost.new == 0 => call.cost.change(),
            true if !callee.has_call_counts() && call.cost.old == 0 => call.cost.change(),
            true if !callee.has_call_counts() || count == 0 => 0,
            true => at_most(scale(more_calls, float(cost) / count as f64), call.cost.change()),
        }
    };
    let mut volumes = Vec::from_iter(graph.calls.iter().map(counted));
    // Nobody counted an inlined function's calls, so they are taken to have grown as its caller's did.
    let is_inherited =
        |call: &SourceCall| !graph.functions[call.callee].has_call_counts() && call.cost.old != 0 && call.cost.new != 0;
    for _ in 0..INHERITING_ROUNDS {
        let volume = |function: SourceId| entering.of(function.index()).map(|call| volumes[call]).sum::<Cost>();
        let growth =
            Vec::from_iter(graph.ids().zip(&old_costs).map(|(id, &old)| float(volume(id)) / float(old.max(1))));
        let mut has_changed = false;
        for (volume, call) in volumes.iter_mut().zip(&graph.calls).filter(|(_, call)| is_inherited(call)) {
            let inherited = at_most(scale(call.cost.old, growth[call.caller]), call.cost.change());
            has_changed |= std::mem::replace(volume, inherited) != inherited;
        }
        if !has_changed {
            break;
        }
    }
    volumes
}

impl Ledger<'_, '_> {
    fn pass(&mut self, from: SourceId, to: SourceId, change: Cost, kind: Passing) {
        if change != 0 {
            self.blames[from].change -= change;
            self.blames[to].change += change;
            self.blames[to].received.push(Received { from, change, kind });
        }
    }

    /// From the callees up, passes what follows from more or fewer calls. Functions whose calls to each other have all
    /// changed count as one, since that is how recursion grows.
    fn pass_calls(&mut self) {
        let graph = self.graph;
        let mut changed = DiGraph::<SourceId, ()>::new();
        graph.ids().for_each(|function| _ = changed.add_node(function));
        for (call, _) in graph.calls.iter().zip(&self.volumes).filter(|&(_, &volume)| volume != 0) {
            changed.add_edge(NodeIndex::new(call.caller.index()), NodeIndex::new(call.callee.index()), ());
        }
        for group in kosaraju_scc(&changed) {
            let mut members = Vec::from_iter(group.iter().map(|&node| changed[node]));
            members.sort_unstable();
            let Some(&first) = members
                .iter()
                .max_by_key(|&&member| (graph.functions[member].is_edited(), self.blames[member].change.abs()))
            else {
                continue;
            };
            let entering = members.iter().flat_map(|&member| self.entering.of(member.index()));
            let is_outside =
                |&call: &usize| members.binary_search(&graph.calls[call].caller).is_err() && self.volumes[call] != 0;
            let calls = Vec::from_iter(entering.filter(is_outside));
            for &member in members.iter().filter(|&&member| member != first && !graph.functions[member].is_edited()) {
                self.pass(member, first, self.blames[member].change, Passing::Calls);
            }
            let (change, volume) =
                (self.blames[first].change, calls.iter().map(|&call| self.volumes[call]).sum::<Cost>());
            let is_one_sided = members.iter().all(|&member| !graph.functions[member].is_on_both_sides());
            // A function that is new or gone has nothing to compare with, so its callers answer for all of it.
            let is_overshot = volume.signum() == change.signum() && volume.abs() > change.abs();
            let factor = if volume != 0 && (is_one_sided || is_overshot) { float(change) / float(volume) } else { 1.0 };
            for call in calls {
                let SourceCall { caller, callee, .. } = graph.calls[call];
                let passed = scale(self.volumes[call], factor);
                self.blames[first].change -= passed;
                self.blames[callee].change += passed;
                self.pass(callee, caller, passed, Passing::Calls);
            }
        }
    }

    /// The change of a call that its count does not explain.
    fn unexplained(&self, call: usize) -> Cost {
        self.graph.calls[call].cost.change() - self.volumes[call]
    }

    /// An edit reaches the functions that its function calls, and from an edited line all that those call in turn.
    /// What they gained through such calls goes back to the edit.
    fn pass_arguments(&mut self) {
        let graph = self.graph;
        let edited_calls = edited_calls(graph);
        let mut distances = Vec::from_iter(graph.functions.iter().map(|it| it.is_edited().then_some(0u32)));
        let mut reaches_on = vec![false; distances.len()];
        let mut queue = VecDeque::from_iter(graph.ids().filter(|&function| distances[function].is_some()));
        let (mut reached, mut ways) = (Vec::new(), HashSet::default());
        while let Some(caller) = queue.pop_front() {
            let further = distances[caller].map(|distance| distance + 1);
            for &SourceCall { callee, .. } in graph.calls_from(caller) {
                let is_inlined = !graph.functions[callee].has_call_counts();
                if further != Some(1) && !reaches_on[caller] && !is_inlined {
                    continue;
                }
                if distances[callee].is_none() {
                    distances[callee] = further;
                    reached.push(callee);
                    queue.push_back(callee);
                }
                if distances[callee] == further {
                    reaches_on[callee] |= reaches_on[caller] || edited_calls.contains(&(caller, callee));
                    ways.insert((caller, callee));
                }
            }
        }
        for callee in reached.into_iter().rev() {
            let change = self.blames[callee].change;
            let weights =
                self.entering.of(callee.index()).map(|call| (call, (self.unexplained(call) * change.signum()).max(0)));
            let weights = Vec::from_iter(weights);
            let mut shares = Shares::new(change.abs(), weights.iter().map(|&(_, weight)| weight).sum());
            for (call, weight) in weights {
                let (caller, share) = (graph.calls[call].caller, shares.next(weight).min(weight));
                if ways.contains(&(caller, callee)) {
                    self.pass(callee, caller, share * change.signum(), Passing::Arguments);
                }
            }
        }
    }

    /// A function that nobody edited, and that no edit leads to, may still use what an edited callee returns: a worse
    /// hash, or a parameter that is now copied.
    fn pass_results(&mut self) {
        let graph = self.graph;
        for caller in graph.ids().filter(|&id| !graph.functions[id].is_edited()) {
            let is_suspect = |call: &&SourceCall| {
                graph.functions[call.callee].is_edited() && call.cost.old != 0 && call.cost.new != 0
            };
            let mut edited = graph.calls_from(caller).iter().filter(is_suspect).map(|call| call.callee);
            let (change, is_known) = (self.blames[caller].change, graph.functions[caller].line_map.is_some());
            // Among several edited callees nothing points to one, and one that has grown more itself is named anyway.
            let only = edited
                .next()
                .filter(|&callee| edited.next().is_none() && self.blames[callee].change.abs() < change.abs());
            if let Some(callee) = only.filter(|_| is_known) {
                self.pass(caller, callee, change, Passing::Results);
            }
        }
    }
}

/// The pairs of caller and callee for which a calling line was edited.
fn edited_calls(graph: &SourceGraph) -> HashSet<(SourceId, SourceId)> {
    let side = &graph.sides.new;
    let calls = side.folded.measurements().call_sites.rows().map(|row| row.key).filter(|call| {
        let caller = &graph.functions[side.node(call.site.record)];
        caller.is_edited()
            && side.is_at_home(call.site)
            && caller.line_map.as_ref().is_some_and(|map| map.is_edited(call.site.line))
    });
    calls.map(|call| (side.node(call.site.record), side.node(call.callee))).collect()
}

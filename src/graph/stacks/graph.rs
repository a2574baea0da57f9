//! The records and their calls, as the estimate of stacks needs them.

use foldhash::HashMap;

use super::labels::Labels;
use crate::graph::flow::{CostFlow, FlowEdge, Inflow};
use crate::model::{ContextId, Contexts, Cost, Level, NameId};
use crate::profile::{Function, Profile};

/// A flow with a node for each record, and with its cycles.
pub(super) struct RecordGraph<'a> {
    pub profile: &'a Profile,
    /// Its edges have their whole cost, so its order of the nodes does not hold along cycles.
    pub flow: CostFlow,
    /// For each record, whether it leads to a cycle or to recursion, where proportion alone goes wrong.
    pub leads_to_recursion: Vec<bool>,
    /// Each record's frame.
    pub frames: Vec<NameId>,
    /// Each record's stack, as far as its context tells.
    pub recorded: Vec<ContextId>,
    pub total: Cost,
}

/// A function whose inclusive cost the file states exactly, and which is wide enough to be seen.
pub(super) struct KnownWidth {
    pub frame: NameId,
    pub cost: Cost,
}

/// A width is good enough if it is within this fraction of the total. So narrower functions need no fitting.
pub(super) const WIDTH_TOLERANCE: Cost = 200;

impl<'a> RecordGraph<'a> {
    pub fn new(profile: &'a Profile, event: usize, labels: &Labels, recorded: Vec<ContextId>) -> Self {
        let figures = profile.measurements();
        let edge = |row: crate::model::Row<crate::model::Call>| FlowEdge {
            from: row.key.caller.index(),
            to: row.key.callee.index(),
            cost: row.costs[event],
        };
        let edges = Vec::from_iter(figures.calls.rows().map(edge));
        let own = (0..recorded.len()).map(|record| figures.own.row(record)[event]).collect();
        let mut circulating = vec![0; edges.len()];
        let mut flow =
            CostFlow::new(own, edges, |cycle, cost| cycle.iter().for_each(|&edge| circulating[edge] += cost));
        let mut leads_to_recursion = vec![false; recorded.len()];
        for &record in flow.order.iter().rev() {
            leads_to_recursion[record] = flow.leaving.of(record).any(|edge| {
                let FlowEdge { to, cost, .. } = flow.edges[edge];
                let is_inner = profile.records()[to].level == Level::Inner && !recurs(profile, record, to);
                circulating[edge] > 0 || cost > 0 && (is_inner || leads_to_recursion[to])
            });
        }
        flow.edges.iter_mut().zip(circulating).for_each(|(edge, cost)| edge.cost += cost);
        let frames = profile.records().iter().map(|it| labels.frame(profile.function(it.function).name)).collect();
        Self { profile, total: flow.own.iter().sum(), flow, leads_to_recursion, frames, recorded }
    }

    pub fn function(&self, record: usize) -> &'a Function {
        self.profile.function(self.profile.records()[record].function)
    }

    /// The records that have cost from no caller, each with that cost and its stack.
    pub fn roots(&self) -> impl Iterator<Item = (usize, Inflow<ContextId>)> {
        let inflows = self.flow.as_root.iter().zip(&self.recorded).map(|(&cost, &label)| Inflow { label, cost });
        inflows.enumerate().filter(|(_, inflow)| inflow.cost > 0)
    }

    /// Whether an edge is direct recursion, which stays in its frame as it does in valgrind's contexts.
    pub fn recurs(&self, edge: FlowEdge) -> bool {
        recurs(self.profile, edge.from, edge.to)
    }

    /// The stack at the far end of an edge.
    pub fn follow(&self, edge: usize, stack: ContextId, tree: &mut Contexts) -> ContextId {
        let edge = self.flow.edges[edge];
        if self.recurs(edge) {
            return stack;
        }
        self.reentered_frame(edge, stack, tree).unwrap_or_else(|| tree.push(stack, self.frames[edge.to]))
    }

    /// A function that calls itself from inlined code is drawn a second time on top of that code, which so has its
    /// width. This is that second frame, if the edge is a deeper call, which stays in it.
    fn reentered_frame(&self, edge: FlowEdge, stack: ContextId, tree: &Contexts) -> Option<ContextId> {
        if self.profile.records()[edge.to].level == Level::Outermost || !self.profile.is_inlined(self.frames[edge.from])
        {
            return None;
        }
        // The nearest real frame and its caller, if it is the callee's.
        let host = |mut stack: ContextId| loop {
            let (parent, frame) = tree.split(stack)?;
            if !self.profile.is_inlined(frame) {
                return (frame == self.frames[edge.to]).then_some((stack, parent));
            }
            stack = parent;
        };
        let (second, below) = host(stack)?;
        host(below).map(|_| second)
    }

    /// The widest come first.
    pub fn known_widths(&self) -> Vec<KnownWidth> {
        let records = self.profile.records();
        let mut costs = vec![Some(0); self.profile.functions().len()];
        for (index, record) in records.iter().enumerate() {
            let cost = &mut costs[record.function.index()];
            let is_counted_again = |edge: &FlowEdge| {
                records[edge.to].function == record.function && records[edge.to].level != Level::Inner
            };
            match record.level {
                Level::Inner => {}
                Level::Unknown => *cost = None,
                Level::Outermost => {
                    let edges = self.flow.leaving.of(index).map(|edge| self.flow.edges[edge]);
                    let calls: Cost = edges.filter(|edge| !is_counted_again(edge)).map(|edge| edge.cost).sum();
                    *cost = cost.map(|cost| cost + self.flow.own[index] + calls);
                }
            }
        }
        let least = (self.total / WIDTH_TOLERANCE).max(1);
        let cost = |record: usize| costs[records[record].function.index()].filter(|&cost| cost >= least);
        let mut by_frame = HashMap::default();
        for (record, cost) in (0..records.len()).filter_map(|record| Some((record, cost(record)?))) {
            by_frame.insert(self.frames[record], (records[record].function, cost));
        }
        // Two functions of one name share their frames, and the file does not say how far they overlap.
        for (record, frame) in records.iter().zip(&self.frames) {
            if by_frame.get(frame).is_some_and(|&(function, _)| function != record.function) {
                by_frame.remove(frame);
            }
        }
        let mut known = Vec::from_iter(by_frame.into_iter().map(|(frame, (_, cost))| KnownWidth { frame, cost }));
        known.sort_unstable_by_key(|known| (-known.cost, known.frame));
        known
    }
}

pub(super) fn recurs(profile: &Profile, caller: usize, callee: usize) -> bool {
    let (caller, callee) = (profile.records()[caller], profile.records()[callee]);
    (caller.function, caller.context) == (callee.function, callee.context)
}

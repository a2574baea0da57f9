//! What each function cost. Inclusive cost is that of its outermost records.

use foldhash::HashMap;

use super::Stacks;
use crate::model::{Cost, Level, NameId};
use crate::profile::{Function, FunctionId, Profile};

/// A cost that may not be a measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figure {
    /// The cost.
    pub cost: Cost,
    /// Whether recursion may have made it too large, or a switch of stacks has left it open.
    pub estimated: bool,
}

impl std::ops::Add for Figure {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cost: self.cost + other.cost, estimated: self.estimated || other.estimated }
    }
}

/// What a function cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionCosts {
    /// The cost of its own code.
    pub own: Cost,
    /// The cost while it was anywhere on the stack, counted once.
    pub inclusive: Figure,
    /// How often it was called, recursive calls included.
    pub calls: u64,
}

impl FunctionCosts {
    /// The costs in `profile.events()[event]`, indexed by function.
    pub fn of(profile: &Profile, event: usize) -> Vec<Self> {
        Self::with_widths(profile, event, || Stacks::for_event(profile, event).widths())
    }

    /// `widths` gives the cost of the stacks that hold each name, and is called only if that is needed.
    pub(super) fn with_widths(
        profile: &Profile,
        event: usize,
        widths: impl FnOnce() -> HashMap<NameId, Cost>,
    ) -> Vec<Self> {
        let mut costs = Self::by_marks(profile, event);
        let is_open = |(id, function): &(FunctionId, &Function)| {
            costs[id.index()].inclusive.estimated && profile.is_inlined(function.name)
        };
        let open = Vec::from_iter(profile.functions().filter(is_open));
        // Inlined functions have no recursion marks, so the stacks give a closer figure for those that nest.
        if !open.is_empty() && is_bounded(&costs) {
            let widths = widths();
            for (id, function) in open {
                let costs = &mut costs[id.index()];
                let width = widths.get(&function.name).copied().unwrap_or(0);
                costs.inclusive.cost = costs.inclusive.cost.min(width).max(costs.own);
            }
        }
        costs
    }

    /// The costs as far as the recursion marks tell them.
    pub(super) fn by_marks(profile: &Profile, event: usize) -> Vec<Self> {
        let figures = profile.measurements();
        let mut costs = vec![Self::default(); profile.functions().len()];
        for (index, record) in profile.records().iter().enumerate() {
            let (costs, own) = (&mut costs[record.function.index()], figures.own.row(index)[event]);
            costs.own += own;
            costs.spend(record.level, own);
        }
        for (root, count) in profile.cut_calls() {
            costs[root.index()].calls = costs[root.index()].calls.saturating_add(count);
        }
        for row in figures.calls.rows() {
            let (caller, callee) = (profile.record(row.key.caller), profile.record(row.key.callee));
            let calls = &mut costs[callee.function.index()].calls;
            *calls = calls.saturating_add(row.count);
            // A callee that is no inner record of the same function is counted on its own.
            if caller.function != callee.function || callee.level == Level::Inner {
                costs[caller.function.index()].spend(caller.level, row.costs[event]);
            }
        }
        if is_bounded(&costs) {
            let caps = costs.iter().any(|costs| costs.inclusive.estimated).then(|| cycle_costs(profile, event, &costs));
            for (function, costs) in costs.iter_mut().enumerate() {
                let cap = caps.as_ref().and_then(|caps| caps[function]).filter(|_| costs.inclusive.estimated);
                // Call costs can be a little off the sum of the self costs.
                costs.inclusive.cost =
                    costs.inclusive.cost.min(cap.unwrap_or(Cost::MAX)).min(profile.totals()[event]).max(costs.own);
            }
        }
        for (id, function) in profile.functions() {
            costs[id.index()].inclusive.estimated |= function.spans_switch;
        }
        costs
    }

    fn spend(&mut self, level: Level, cost: Cost) {
        self.inclusive.cost += if level == Level::Inner { 0 } else { cost };
        self.inclusive.estimated |= level == Level::Unknown && cost != 0;
    }
}

/// Without negative costs, no part exceeds the whole.
pub(super) fn is_bounded<'a>(costs: impl IntoIterator<Item = &'a FunctionCosts>) -> bool {
    costs.into_iter().all(|costs| costs.own >= 0)
}

/// For each function in a cycle, the cost that enters the cycle: what stays in it or leaves it.
fn cycle_costs(profile: &Profile, event: usize, costs: &[FunctionCosts]) -> Vec<Option<Cost>> {
    let cycles = profile.cycles();
    let mut sums = vec![0; costs.len()];
    for (function, _) in profile.functions() {
        cycles.of(function).into_iter().for_each(|cycle| sums[cycle.index()] += costs[function.index()].own);
    }
    for row in profile.measurements().calls.rows() {
        let [from, to] = [row.key.caller, row.key.callee].map(|record| cycles.of(profile.record(record).function));
        from.filter(|_| from != to).into_iter().for_each(|cycle| sums[cycle.index()] += row.costs[event]);
    }
    profile.functions().map(|(function, _)| cycles.of(function).map(|cycle| sums[cycle.index()])).collect()
}

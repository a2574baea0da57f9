//! Rebuilds the call tree from blocks that are written one for each call, in order of return.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::raw_names::RawNameId;
use crate::groups::Groups;
use crate::model::{Call, ContextId, Cost, Costs, Entry, Interner, Level, Measurements, RecordId};

/// Stands for the caller of a call that has none.
const NO_CALLER: u32 = u32::MAX;

/// The calls of a run, callees before their caller. A caller comes last, so no call's place is
/// known before the end, and each costs 16 bytes until then.
#[derive(Default)]
pub(super) struct Invocations {
    /// Each call's record, and its caller's place in this list.
    blocks: Vec<(RecordId, u32)>,
    own: Vec<i64>,
    /// The block that is being read, and the callees that it has listed so far.
    current: Option<Returned>,
    callees: Vec<Returned>,
    /// Calls that have returned, but whose caller has not.
    waiting: Vec<Returned>,
    /// The same, once fibers have mixed the calls of several stacks, so that their order tells nothing.
    interleaved: Option<BTreeSet<Returned>>,
}

/// A call that has returned. Xdebug 2.0 gives no callee's file, so it is known by its name alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Returned {
    name: RawNameId,
    /// The inclusive cost in the first event, as the file states it.
    cost: i64,
    block: u32,
}

/// The blocks are not one for each call in order of return.
pub(super) struct Misfit;

struct StackNode {
    parent: Option<usize>,
    record: RecordId,
    calls: u64,
}

impl Invocations {
    #[inline]
    pub fn open(&mut self, record: RecordId, name: RawNameId, width: usize) -> Result<(), Misfit> {
        self.close()?;
        self.current = Some(Returned { name, cost: 0, block: self.blocks.len() as u32 });
        self.blocks.push((record, NO_CALLER));
        (0..width).for_each(|_| self.own.push(0));
        Ok(())
    }

    #[inline]
    pub fn add_own(&mut self, costs: &[Cost]) -> Result<(), Misfit> {
        let start = self.own.len().checked_sub(costs.len()).ok_or(Misfit)?;
        for (sum, &cost) in self.own[start..].iter_mut().zip(costs) {
            *sum = (Cost::from(*sum) + cost).try_into().map_err(|_| Misfit)?;
        }
        self.add_stated_cost(costs);
        Ok(())
    }

    #[inline]
    pub fn add_call(&mut self, callee: RawNameId, count: u64, costs: &[Cost]) -> Result<(), Misfit> {
        let cost = self.add_stated_cost(costs);
        self.callees.push(Returned { name: callee, cost, block: u32::MAX });
        if count == 1 { Ok(()) } else { Err(Misfit) }
    }

    pub fn add_fiber_switch(&mut self, costs: &[Cost]) {
        self.add_stated_cost(costs);
        self.interleaved.get_or_insert_default().extend(self.waiting.drain(..));
    }

    #[inline]
    fn add_stated_cost(&mut self, costs: &[Cost]) -> i64 {
        let cost = costs.first().map_or(0, |&cost| cost as i64);
        if let Some(current) = &mut self.current {
            current.cost = current.cost.wrapping_add(cost);
        }
        cost
    }

    /// Finds the last block's callees among the calls that wait for their caller.
    #[inline]
    pub fn close(&mut self) -> Result<(), Misfit> {
        let Some(caller) = self.current.take() else { return Ok(()) };
        while let Some(listed) = self.callees.pop() {
            let callee = match &mut self.interleaved {
                None => self.waiting.pop().filter(|last| last.name == listed.name),
                Some(waiting) => take_nearest(waiting, listed),
            };
            self.blocks[callee.ok_or(Misfit)?.block as usize].1 = caller.block;
        }
        match &mut self.interleaved {
            None => self.waiting.push(caller),
            Some(waiting) => _ = waiting.insert(caller),
        }
        Ok(())
    }

    /// Replaces the records by one for each distinct stack, after the last `close`.
    pub fn unfold(self, entries: &mut Vec<Entry>, measurements: &mut Measurements, interner: &mut Interner) {
        let width = measurements.own.width();
        let (nodes, own) = self.tree(width);
        let levels = levels(&nodes, entries.len());
        let mut stacks: Vec<Entry> = Vec::with_capacity(nodes.len());
        // Costs by line stay with the function, under any one of its stacks.
        let mut moved = vec![RecordId::new(0); entries.len()];
        for (index, (node, level)) in nodes.iter().zip(levels).enumerate() {
            let caller = node.parent.map(|parent| stacks[parent]);
            let context = caller.map_or(ContextId::EMPTY, |caller| interner.contexts.push(caller.context, caller.name));
            stacks.push(Entry { level, context, ..entries[node.record.index()] });
            moved[node.record.index()] = RecordId::new(index);
        }
        measurements.rekey(&moved);
        measurements.calls = crate::model::Table::new(width);
        // A call's cost is summed from self costs: Xdebug rounds its own figure, and clamps memory.
        let mut inclusive = own.clone();
        for (index, node) in nodes.iter().enumerate().rev() {
            let Some(parent) = node.parent else { continue };
            let costs = inclusive.row(index).to_vec();
            inclusive.add(parent, &costs);
            measurements.calls.append(
                Call { caller: RecordId::new(parent), callee: RecordId::new(index) },
                node.calls,
                &costs,
            );
        }
        (*entries, measurements.own) = (stacks, own);
    }

    /// Walks the blocks backwards, which visits callers before their callees.
    fn tree(mut self, width: usize) -> (Vec<StackNode>, Costs) {
        let (mut nodes, mut own) = (Vec::<StackNode>::new(), Costs::new(width));
        let mut ids = HashMap::<(u32, RecordId), u32>::default();
        let mut costs = vec![0; width];
        for block in (0..self.blocks.len()).rev() {
            let (record, caller) = self.blocks[block];
            let parent = self.blocks.get(caller as usize).map(|&(_, node)| node);
            let node = *ids.entry((parent.unwrap_or(NO_CALLER), record)).or_insert_with(|| {
                nodes.push(StackNode { parent: parent.map(|parent| parent as usize), record, calls: 0 });
                own.resize(nodes.len());
                nodes.len() as u32 - 1
            });
            // The block's caller is no longer needed, so its node takes that room.
            self.blocks[block].1 = node;
            nodes[node as usize].calls += 1;
            costs.iter_mut().zip(&self.own[block * width..]).for_each(|(cost, &own)| *cost = own.into());
            own.add(node as usize, &costs);
        }
        (nodes, own)
    }
}

/// Takes the call of this name whose cost is nearest. Xdebug rounds each figure by itself, so they may differ a little.
#[cold]
fn take_nearest(waiting: &mut BTreeSet<Returned>, listed: Returned) -> Option<Returned> {
    let neighbours = waiting.range(..=listed).next_back().into_iter().chain(waiting.range(listed..).next());
    let nearest =
        *neighbours.filter(|call| call.name == listed.name).min_by_key(|call| call.cost.abs_diff(listed.cost))?;
    waiting.take(&nearest)
}

/// Whether each node has an ancestor of its own record.
fn levels(nodes: &[StackNode], records: usize) -> Vec<Level> {
    let top = nodes.len();
    let children = Groups::new(top + 1, nodes.iter().map(|node| node.parent.unwrap_or(top)));
    let mut levels = vec![Level::Outermost; nodes.len()];
    let mut active = vec![0u32; records];
    let mut pending = Vec::from_iter(children.of(top).map(|node| (node, true)));
    while let Some((node, entering)) = pending.pop() {
        let active = &mut active[nodes[node].record.index()];
        if !entering {
            *active -= 1;
            continue;
        }
        if *active > 0 {
            levels[node] = Level::Inner;
        }
        *active += 1;
        pending.push((node, false));
        pending.extend(children.of(node).map(|child| (child, true)));
    }
    levels
}

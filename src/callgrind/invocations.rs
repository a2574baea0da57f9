//! Rebuilds the call tree from blocks that are written one for each call, in order of return.

use foldhash::HashMap;

use super::{Call, ContextId, Cost, Costs, Entry, Level, Measurements, RecordId, Symbols};

/// The calls of a run, callees before their caller. A caller comes last, so no call's place is
/// known before the end, and each costs 16 bytes until then.
#[derive(Default)]
pub(super) struct Invocations {
    /// Each call's record and its number of callees.
    blocks: Vec<(RecordId, u32)>,
    own: Vec<i64>,
    /// Calls that have returned, but whose caller has not.
    waiting: Vec<RecordId>,
    /// The callees that the last block has listed so far.
    callees: Vec<RecordId>,
}

/// The blocks are not one for each call in order of return.
pub(super) struct Misfit;

struct Node {
    parent: Option<usize>,
    record: RecordId,
    calls: u64,
}

impl Invocations {
    #[inline]
    pub fn open(
        &mut self,
        record: RecordId,
        width: usize,
        same: impl Fn(RecordId, RecordId) -> bool,
    ) -> Result<(), Misfit> {
        self.close(same)?;
        self.blocks.push((record, 0));
        (0..width).for_each(|_| self.own.push(0));
        Ok(())
    }

    #[inline]
    pub fn add_own(&mut self, costs: &[Cost]) -> Result<(), Misfit> {
        let start = self.own.len().checked_sub(costs.len()).ok_or(Misfit)?;
        for (sum, &cost) in self.own[start..].iter_mut().zip(costs) {
            *sum = (Cost::from(*sum) + cost).try_into().map_err(|_| Misfit)?;
        }
        Ok(())
    }

    #[inline]
    pub fn add_call(&mut self, callee: RecordId, count: u64) -> Result<(), Misfit> {
        self.callees.push(callee);
        if count == 1 { Ok(()) } else { Err(Misfit) }
    }

    /// Checks that the last block's callees are the calls that returned last.
    #[inline]
    pub fn close(&mut self, same: impl Fn(RecordId, RecordId) -> bool) -> Result<(), Misfit> {
        let Some((record, callees)) = self.blocks.last_mut() else { return Ok(()) };
        let first = self.waiting.len().checked_sub(self.callees.len()).ok_or(Misfit)?;
        if !self.waiting[first..].iter().zip(&self.callees).all(|(&a, &b)| a == b || same(a, b)) {
            return Err(Misfit);
        }
        *callees = self.callees.len() as u32;
        self.callees.clear();
        self.waiting.truncate(first);
        self.waiting.push(*record);
        Ok(())
    }

    /// Replaces the records by one for each distinct stack, after the last `close`.
    pub fn unfold(self, entries: &mut Vec<Entry>, measurements: &mut Measurements, symbols: &mut Symbols) {
        let width = measurements.own.width();
        let (nodes, levels, own) = self.tree(entries.len(), width);
        let mut stacks: Vec<Entry> = Vec::with_capacity(nodes.len());
        // Costs by line stay with the function, under any one of its stacks.
        let mut moved = vec![RecordId::new(0); entries.len()];
        for (index, (node, level)) in nodes.iter().zip(levels).enumerate() {
            let caller = node.parent.map(|parent| stacks[parent]);
            let context = caller.map_or(ContextId::EMPTY, |caller| symbols.contexts.push(caller.context, caller.name));
            stacks.push(Entry { level, context, ..entries[node.record.index()] });
            moved[node.record.index()] = RecordId::new(index);
        }
        measurements.rekey(&moved);
        measurements.calls = super::Table::new(width);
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
    fn tree(&self, records: usize, width: usize) -> (Vec<Node>, Vec<Level>, Costs) {
        let (mut nodes, mut levels, mut own) = (Vec::<Node>::new(), Vec::new(), Costs::new(width));
        let mut ids = HashMap::<(u32, RecordId), u32>::default();
        let mut active = vec![0u32; records];
        let mut stack: Vec<(usize, u32)> = Vec::new();
        let mut costs = vec![0; width];
        for (block, &(record, callees)) in self.blocks.iter().enumerate().rev() {
            while let Some(&(node, 0)) = stack.last() {
                active[nodes[node].record.index()] -= 1;
                stack.pop();
            }
            let parent = stack.last_mut().map(|(parent, callees_left)| {
                *callees_left -= 1;
                *parent
            });
            let node = *ids.entry((parent.map_or(u32::MAX, |parent| parent as u32), record)).or_insert_with(|| {
                nodes.push(Node { parent, record, calls: 0 });
                levels.push(if active[record.index()] == 0 { Level::Outermost } else { Level::Inner });
                own.resize(nodes.len());
                nodes.len() as u32 - 1
            }) as usize;
            nodes[node].calls += 1;
            costs.iter_mut().zip(&self.own[block * width..]).for_each(|(cost, &own)| *cost = own.into());
            own.add(node, &costs);
            if callees > 0 {
                active[record.index()] += 1;
                stack.push((node, callees));
            }
        }
        (nodes, levels, own)
    }
}

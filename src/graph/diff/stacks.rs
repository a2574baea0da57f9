//! Pairs the stacks of two profiles.

use foldhash::HashMap;

use crate::graph::Stacks;
use crate::model::{ContextId, Cost};
use crate::symbol::normalized_name;

impl Stacks<'_> {
    /// The inclusive cost in `old` of each stack here that costs at least `least`.
    pub fn costs_in(&self, old: &Stacks, least: Cost) -> HashMap<ContextId, Cost> {
        let mut costs = HashMap::default();
        let mut pending = vec![(ContextId::EMPTY, vec![ContextId::EMPTY])];
        while let Some((stack, before)) = pending.pop() {
            costs.insert(stack, before.iter().map(|&stack| old.inclusive(stack)).sum());
            let mut callees = HashMap::<_, Vec<_>>::default();
            for callee in before.into_iter().flat_map(|stack| old.children(stack)) {
                callees.entry(normalized_name(old.name(callee))).or_default().push(callee);
            }
            let mut children =
                Vec::from_iter(self.children(stack).map(|child| (normalized_name(self.name(child)), child)));
            children.sort_by_key(|&(_, child)| -self.inclusive(child));
            children.sort_by(|a, b| a.0.cmp(&b.0));
            // Instances of one generic function are paired by their rank in cost, and the last takes the rest.
            for namesakes in children.chunk_by(|a, b| a.0 == b.0) {
                let mut olds = callees.remove(&namesakes[0].0).unwrap_or_default();
                olds.sort_by_key(|&stack| old.inclusive(stack));
                for (rank, &(_, child)) in namesakes.iter().enumerate() {
                    let share =
                        olds.split_off(if rank + 1 == namesakes.len() { 0 } else { olds.len().saturating_sub(1) });
                    pending.extend((self.inclusive(child) >= least).then_some((child, share)));
                }
            }
        }
        costs
    }
}

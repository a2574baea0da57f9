//! Which stacks the recursion marks allow into a record.
//!
//! An outermost record is entered only from a stack that lacks its function, and an inner one only from a stack that
//! has it. A record that passes nearly all its cost on to such records inherits their conditions.

use foldhash::HashMap;

use super::graph::{KnownWidth, RecordGraph};
use crate::model::{ContextId, Contexts, Level, NameId};

/// The marks of this many functions are obeyed, the widest first.
const MOST_TRACKED: usize = 512;
/// A record inherits what this many percent of its cost has to meet.
const NEARLY_ALL_PERCENT: i128 = 90;

/// A set of tracked functions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tracked([u64; MOST_TRACKED / 64]);

impl Tracked {
    fn with(mut self, function: u16, is_member: bool) -> Self {
        let (word, bit) = (&mut self.0[usize::from(function / 64)], 1 << (function % 64));
        *word = if is_member { *word | bit } else { *word & !bit };
        self
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

/// What a stack has to hold, and what it must not hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Condition {
    present: Tracked,
    absent: Tracked,
}

pub(super) struct RecursionMarks {
    numbers: HashMap<NameId, u16>,
    /// The records that have a condition.
    conditions: HashMap<usize, Condition>,
    sets: Vec<Tracked>,
    /// For each stack, its depth and its place in `sets`. Most stacks share their parent's set.
    stacks: Vec<(u32, u32)>,
}

impl RecursionMarks {
    pub fn new(graph: &RecordGraph, known: &[KnownWidth]) -> Self {
        let (flow, records) = (&graph.flow, graph.profile.records());
        let recursing = (0..records.len()).filter(|&record| graph.leads_to_recursion[record]);
        let recursing = foldhash::HashSet::from_iter(recursing.map(|record| graph.frames[record]));
        let tracked = known.iter().map(|known| known.frame).filter(|frame| recursing.contains(frame));
        let numbers = HashMap::from_iter(tracked.take(MOST_TRACKED).zip(0..));
        let mut conditions = HashMap::<usize, Condition>::default();
        // The second round carries the conditions along the edges that close cycles.
        for &record in flow.order.iter().rev().chain(flow.order.iter().rev()) {
            let mut condition = Condition::default();
            if graph.leads_to_recursion[record] {
                let edges = flow.leaving.of(record).map(|edge| flow.edges[edge]);
                let mut edges = Vec::from_iter(edges.filter_map(|edge| Some((edge.cost, conditions.get(&edge.to)?))));
                edges.sort_by_key(|&(cost, _)| -cost);
                let (mut missing, mut common) = (flow.through(record) * NEARLY_ALL_PERCENT / 100, None::<Condition>);
                for (cost, &next) in edges {
                    let Condition { present, absent } = common.unwrap_or(next);
                    common = Some(Condition { present: present.and(next.present), absent: absent.and(next.absent) });
                    missing -= cost;
                    if missing <= 0 {
                        condition = common.unwrap_or_default();
                        break;
                    }
                }
            }
            if let Some(&function) = numbers.get(&graph.frames[record]) {
                let is_inner = records[record].level == Level::Inner;
                condition.present = condition.present.with(function, is_inner);
                condition.absent = condition.absent.with(function, !is_inner);
            }
            if condition != Condition::default() {
                conditions.insert(record, condition);
            }
        }
        Self { numbers, conditions, sets: vec![Tracked::default()], stacks: vec![(0, 0)] }
    }

    /// Takes in the stacks that the tree has gained.
    pub fn catch_up(&mut self, tree: &Contexts) {
        for stack in self.stacks.len()..tree.count() {
            let Some((parent, frame)) = tree.split(ContextId::new(stack)) else { continue };
            let (depth, mut set) = self.stacks[parent.index()];
            let before = self.sets[set as usize];
            let after = self.numbers.get(&frame).map_or(before, |&function| before.with(function, true));
            if after != before {
                set = self.sets.len() as u32;
                self.sets.push(after);
            }
            self.stacks.push((depth + 1, set));
        }
    }

    pub fn depth(&self, stack: ContextId) -> u32 {
        self.stacks[stack.index()].0
    }

    pub fn has_condition(&self, record: usize) -> bool {
        self.conditions.contains_key(&record)
    }

    pub fn allows(&self, stack: ContextId, record: usize) -> bool {
        let held = self.sets[self.stacks[stack.index()].1 as usize];
        let is_met = |it: &Condition| held.and(it.present) == it.present && held.and(it.absent) == Tracked::default();
        self.conditions.get(&record).is_none_or(is_met)
    }
}

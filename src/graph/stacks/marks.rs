//! Which stacks the recursion marks allow into a record.
//!
//! An outermost record is entered only from a stack that lacks its function, and an inner one only from a stack that
//! has it. A record that passes nearly all its cost on to such records inherits their conditions.

use foldhash::HashMap;

use super::graph::{KnownWidth, RecordGraph};
use crate::model::{Cost, Level, NameId};

/// A record inherits what this many percent of its cost has to meet.
const NEARLY_ALL_PERCENT: Cost = 90;

/// A bit for each function whose marks are obeyed. Those are the widest that lead to recursion.
pub(super) type FunctionSet = u128;

/// What a stack has to hold, and what it must not hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Condition {
    present: FunctionSet,
    absent: FunctionSet,
}

pub(super) struct RecursionMarks {
    bits: HashMap<NameId, FunctionSet>,
    /// The records that have a condition.
    conditions: HashMap<usize, Condition>,
}

impl RecursionMarks {
    pub fn new(graph: &RecordGraph, known: &[KnownWidth]) -> Self {
        let records = graph.profile.records();
        let recursing = (0..records.len()).filter(|&record| graph.leads_to_recursion[record]);
        let recursing = foldhash::HashSet::from_iter(recursing.map(|record| graph.frames[record]));
        let tracked = known.iter().map(|known| known.frame).filter(|frame| recursing.contains(frame));
        let bits = tracked.zip((0..FunctionSet::BITS).map(|bit| 1 << bit)).collect();
        let mut marks = Self { bits, conditions: HashMap::default() };
        for &record in graph.flow.order.iter().rev() {
            let Condition { present, absent } = marks.inherited(graph, record).unwrap_or_default();
            let own = marks.set_of(graph.frames[record]);
            let condition = match records[record].level {
                Level::Inner => Condition { present: present | own, absent: absent & !own },
                _ => Condition { present: present & !own, absent: absent | own },
            };
            if condition != Condition::default() {
                marks.conditions.insert(record, condition);
            }
        }
        marks
    }

    /// What the conditions of a record's largest callees have in common, if those take nearly all its cost.
    fn inherited(&self, graph: &RecordGraph, record: usize) -> Option<Condition> {
        if !graph.leads_to_recursion[record] {
            return None;
        }
        let edges = graph.flow.leaving.of(record).map(|edge| graph.flow.edges[edge]);
        let mut callees = Vec::from_iter(edges.filter_map(|edge| Some((edge.cost, self.conditions.get(&edge.to)?))));
        callees.sort_by_key(|&(cost, _)| -cost);
        let mut missing = graph.flow.through(record) * NEARLY_ALL_PERCENT / 100;
        let mut common = Condition { present: FunctionSet::MAX, absent: FunctionSet::MAX };
        callees.into_iter().find_map(|(cost, callee)| {
            common = Condition { present: common.present & callee.present, absent: common.absent & callee.absent };
            missing -= cost;
            (missing <= 0).then_some(common)
        })
    }

    /// The set of this frame's function alone, which is empty if its marks are not obeyed.
    pub fn set_of(&self, frame: NameId) -> FunctionSet {
        self.bits.get(&frame).copied().unwrap_or(0)
    }

    pub fn has_condition(&self, record: usize) -> bool {
        self.conditions.contains_key(&record)
    }

    /// Whether a stack that holds the `running` functions may enter the record.
    pub fn allows(&self, running: FunctionSet, record: usize) -> bool {
        self.conditions.get(&record).is_none_or(|it| running & it.present == it.present && running & it.absent == 0)
    }
}

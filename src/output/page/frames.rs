//! The flamegraph's frames.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::catalog::spell;
use super::comparison::Before;
use super::table::{Exact, NONE, Table, cells};
use crate::graph::Stacks;
use crate::model::{ContextId, Cost};
use crate::output::certain_percent;
use crate::output::flame::{DEEPEST, Shade};

/// A frame of this fraction of the total is a pixel wide after zooming in a hundredfold.
const FINEST: Cost = 100_000;
/// Turned over, each function has a tree of its own, so the same room allows for less detail.
const FINEST_INVERTED: Cost = 5_000;
/// A browser lays out this many frames without a delay that one would notice.
const MOST_FRAMES: usize = 50_000;

/// A pruned view keeps this many frames for each function, since most functions are on several stacks.
pub(super) const FRAMES_PER_FUNCTION: usize = 2;

/// In a comparison, `change` is that of the self cost, and `heat` goes from -100 for the deepest blue to 100.
const COLUMNS: [&str; 7] = ["toParent", "function", "cost", "guess", "hot", "change", "heat"];

/// The stacks of one view, callers first and turned over.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Flame {
    /// The width of the whole, which differs from the total where there are negative costs.
    total: Exact,
    has_negative_costs: bool,
    /// The share of the cost that is on certain stacks, if that is not all.
    certain: Option<String>,
    pub frames: Table,
    pub inverted: Table,
    /// The name and label of each frame that is no function. The first has the number -2, the next -3, and so on.
    names: Vec<[String; 2]>,
}

impl Flame {
    /// `ids` has the page's number for each function of the stacks' profile.
    pub fn new(stacks: &Stacks, ids: &[Cost], before: Option<&Before>) -> Self {
        let positive = stacks.without_negative_costs();
        let stacks = positive.as_ref().unwrap_or(stacks);
        let total = stacks.inclusive(ContextId::EMPTY);
        let least = (total / FINEST).max(1);
        let collapsed = stacks.collapse_runtime(least);

        let functions = stacks.functions().into_iter().map(|(name, function)| (name, ids[function.index()]));
        let (mut numbers, mut names) = (HashMap::from_iter(functions), Vec::new());
        let mut number = |stacks: &Stacks, stack| {
            *numbers.entry(stacks.name_id(stack)).or_insert_with(|| {
                names.push(spell(stacks.name(stack)));
                NONE - names.len() as Cost
            })
        };
        let drawn = collapsed.as_ref().unwrap_or(stacks);
        let shade =
            |frames: &[ContextId]| before.map_or(Vec::new(), |it| it.shades(drawn, collapsed.is_some(), frames, least));
        let frames = widest(drawn, least, &mut number, shade);
        let inverted =
            widest(&stacks.reversed((total / FINEST_INVERTED).max(1), DEEPEST), 1, &mut number, |_| Vec::new());
        let certain = stacks.is_estimated().then(|| certain_percent(stacks));
        Self { total: Exact(total), has_negative_costs: positive.is_some(), certain, frames, inverted, names }
    }

    pub fn first(&self, limit: usize) -> Self {
        Self {
            frames: self.frames.first(FRAMES_PER_FUNCTION * limit),
            inverted: self.inverted.first(limit),
            certain: self.certain.clone(),
            names: self.names.clone(),
            ..*self
        }
    }
}

/// The frames by falling width. A frame comes after its parent, so any first rows are a tree.
fn widest(
    stacks: &Stacks,
    least: Cost,
    number: &mut impl FnMut(&Stacks, ContextId) -> Cost,
    shade: impl FnOnce(&[ContextId]) -> Vec<Shade>,
) -> Table {
    let hot = HashSet::from_iter(stacks.hot_path());
    let children = |stack, row: Cost, depth: usize| {
        let wide = stacks.children(stack).filter(move |&child| stacks.inclusive(child) >= least && depth < DEEPEST);
        wide.map(move |child| (stacks.inclusive(child), row, child, depth + 1))
    };
    let (mut pending, mut rows) = (BinaryHeap::from_iter(children(ContextId::EMPTY, NONE, 0)), Vec::new());
    let mut frames = Vec::new();
    while rows.len() < MOST_FRAMES
        && let Some((cost, parent, stack, depth)) = pending.pop()
    {
        pending.extend(children(stack, rows.len() as Cost, depth));
        // The distance to the parent is mostly a small number, which compresses well.
        let distance = rows.len() as Cost - parent;
        rows.push(cells![distance, number(stacks, stack), cost, !stacks.is_certain(stack), hot.contains(&stack), 0, 0]);
        frames.push(stack);
    }
    for ([.., change, heat], shade) in rows.iter_mut().zip(shade(&frames)) {
        (*change, *heat) = (shade.change, (100.0 * shade.heat).round() as Cost);
    }
    Table::new(&COLUMNS, rows).with_omitted(pending.len())
}

//! Turns hot input sections into the groups of patterns that a linker script is made of.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::widen::{SectionName, cover};
use super::{Heat, KINDS};
use crate::binary::{InputSectionId, InputSections, SectionKind};
use crate::symbol::base_name;

/// The comparisons of a section with a pattern that a script may cost lld, at some 5 ns each.
const SCRIPT_EFFORT: usize = 1_500_000_000;
/// The same for the script beside a list of symbols, which is chosen for its speed.
const QUICK_EFFORT: usize = 72_000_000;
/// A group takes as long as this many patterns.
const GROUP_EFFORT: usize = 4;
/// Within a group the linker keeps its input order, so this is how fine the order is.
const GROUP_PATTERNS: usize = 128;
/// A name that cold sections of other objects share is scoped if they have more bytes than this.
const HARMLESS_TWINS: u64 = 4096;

/// Which objects a group takes sections from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Files<'a> {
    /// All.
    Any,
    /// One, named as in the link map.
    Only(&'a str),
    /// All but these.
    Except(Vec<&'a str>),
}

/// Section names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selector {
    /// Just this one.
    Exact(String),
    /// All that start so.
    Prefix(String),
    /// Pooled strings and constants.
    Pools,
}

impl Selector {
    fn kind(&self) -> Option<SectionKind> {
        match self {
            Self::Exact(name) | Self::Prefix(name) => SectionKind::of(name),
            Self::Pools => None,
        }
    }
}

/// The patterns of one output section.
#[derive(Clone, Debug)]
pub struct HotPatterns<'a> {
    /// Which output section.
    pub kind: SectionKind,
    /// What goes to its start, in order.
    pub groups: Vec<PatternGroup<'a>>,
}

/// Sections that the linker places together.
#[derive(Clone, Debug)]
pub struct PatternGroup<'a> {
    /// From which objects.
    pub files: Files<'a>,
    /// By which names.
    pub selectors: Vec<Selector>,
}

pub(super) struct PatternChooser<'a, 'p> {
    pub inputs: &'p InputSections<'a>,
    pub heat: &'p Heat,
    /// The hot input sections that the script has to gather, in order.
    pub wanted: &'p [InputSectionId],
}

/// One pattern, with its place in the order.
struct RankedPattern<'a> {
    rank: usize,
    selector: Selector,
    object: Option<&'a str>,
    /// Without its object, it would match too much.
    needs_scope: bool,
}

/// Compilers and LTO name these objects anew in each build.
pub(super) fn is_transient(object: &str) -> bool {
    let name = base_name(object).trim_end_matches(".o");
    let from_gcc = name.len() == 8 && name.starts_with("cc");
    let from_clang = name
        .rsplit_once('-')
        .is_some_and(|(_, tag)| tag.len() == 6 && tag.bytes().all(|byte| byte.is_ascii_hexdigit()));
    [".rcgu.o", ".ltrans", ".lto."].iter().any(|mark| object.contains(mark))
        || object.starts_with('/') && (from_gcc || from_clang)
}

impl<'a> PatternChooser<'a, '_> {
    /// The groups of each kind, and by kind the cold bytes that they sweep in.
    pub fn select(&self, quick: bool) -> (Vec<HotPatterns<'a>>, [u64; 4]) {
        let budget = if quick { QUICK_EFFORT } else { SCRIPT_EFFORT } / self.inputs.iter().len().max(1);
        let (mut choices, swept) = self.choices(budget);
        choices.sort_by_key(|choice| choice.rank);
        let pool_users: BTreeSet<_> =
            self.heat.data.pool_users.iter().map(|&input| self.inputs.get(input).object).collect();
        let scopes = choices.chunk_by(|a, b| a.object == b.object).count() + pool_users.len();
        let scope_all = choices.len() + GROUP_EFFORT * scopes <= budget;
        let groups = |kind: SectionKind| {
            let of_kind = |choice: &&RankedPattern| choice.selector.kind() == Some(kind);
            let mut groups: Vec<PatternGroup> = Vec::new();
            for choice in choices.iter().filter(of_kind) {
                let object = choice.object.filter(|&object| choice.needs_scope || scope_all && !is_transient(object));
                let files = object.map_or(Files::Any, Files::Only);
                // Where it can be afforded, each pattern has a group, and the order is exact.
                let room = if GROUP_EFFORT * choices.len() <= budget / 4 { 1 } else { GROUP_PATTERNS };
                match groups.last_mut().filter(|last| last.files == files && last.selectors.len() < room) {
                    Some(last) => last.selectors.push(choice.selector.clone()),
                    None => groups.push(PatternGroup { files, selectors: vec![choice.selector.clone()] }),
                }
            }
            if kind == SectionKind::ReadOnly {
                groups.extend(self.pools(&pool_users, scope_all));
            }
            groups.extend(self.marked(kind).filter(|_| !quick));
            HotPatterns { kind, groups }
        };
        (KINDS.map(groups).into(), swept)
    }

    fn choices(&self, budget: usize) -> (Vec<RankedPattern<'a>>, [u64; 4]) {
        let inputs = self.inputs;
        let mut ranks = vec![None; inputs.iter().len()];
        self.wanted.iter().enumerate().for_each(|(rank, input)| ranks[input.index()] = Some(rank));
        let hot: HashSet<_> = self.heat.inputs.iter().copied().collect();
        let kinds: HashSet<_> =
            self.wanted.iter().map(|&input| inputs.get(input).kind).chain([SectionKind::ReadOnly]).collect();
        let mut by_name = HashMap::<&str, (Option<usize>, u64, Vec<InputSectionId>)>::default();
        for (id, input) in inputs
            .iter()
            .filter(|(_, input)| kinds.contains(&input.kind) && SectionKind::of(&input.section) == Some(input.kind))
        {
            let (rank, cold, wanted) = by_name.entry(&input.section).or_default();
            *rank = rank.iter().copied().chain(ranks[id.index()]).min();
            let harm = if self.heat.excluded[id.index()] { u64::MAX } else { input.size };
            *cold = cold.saturating_add(if hot.contains(&id) { 0 } else { harm });
            wanted.extend(ranks[id.index()].map(|_| id));
        }
        let guesses = self.guesses();
        for (name, rank) in &guesses {
            by_name.entry(name).or_default().0.get_or_insert(*rank);
        }

        let mut choices = Vec::new();
        for (&name, (rank, cold, wanted)) in &mut by_name {
            // A bare `.text` is in every object, also in those that the map does not know yet.
            let is_bare = SectionKind::of(name).is_some_and(|kind| kind.section() == name);
            if rank.is_some() && (is_bare || *cold > HARMLESS_TWINS) && !inputs.are_guessed() {
                *rank = None;
                let scoped = |&id: &InputSectionId| {
                    Some(RankedPattern {
                        rank: ranks[id.index()]?,
                        selector: Selector::Exact(name.into()),
                        object: Some(inputs.get(id).object?),
                        needs_scope: true,
                    })
                };
                choices.extend(wanted.iter().filter_map(scoped));
            }
        }
        let mut names: Vec<_> =
            by_name.iter().map(|(&text, &(rank, cold, _))| SectionName { text, rank, cold }).collect();
        names.sort_unstable_by_key(|name| name.text);
        let mut swept = [0u64; 4];
        let shortest = |name: &str| SectionKind::of(name).map_or(usize::MAX, |kind| kind.section().len() + 2);
        for cover in cover(&names, budget.saturating_sub(GROUP_EFFORT * choices.len()).max(budget / 2), shortest) {
            let names = &names[cover.names];
            let text = String::from(&names[0].text[..cover.length]);
            let sum = &mut swept[SectionKind::of(&text).map_or(0, |kind| kind as usize)];
            *sum = names.iter().fold(*sum, |sum, name| sum.saturating_add(name.cold));
            let object = match &by_name[names[0].text].2[..] {
                &[only] if !cover.is_prefix => inputs.get(only).object,
                _ => None,
            };
            let selector = if cover.is_prefix { Selector::Prefix(text) } else { Selector::Exact(text) };
            choices.push(RankedPattern {
                rank: names.iter().filter_map(|name| name.rank).min().unwrap_or(0),
                selector,
                object,
                needs_scope: false,
            });
        }
        // The hash map gave them in no fixed order.
        choices.sort_by(|a, b| a.selector.cmp(&b.selector));
        (choices, swept)
    }

    /// Without a map: the other names that hot sections may have, and those of their jump tables.
    fn guesses(&self) -> Vec<(String, usize)> {
        let others = self
            .wanted
            .iter()
            .zip(0..)
            .flat_map(|(&input, rank)| self.inputs.other_sections(input).into_iter().map(move |name| (name, rank)));
        let users = self.heat.data.with_unnamed_data.iter().zip(0..);
        let tables = users
            .flat_map(|(&input, rank)| self.inputs.symbols(input).map(move |name| (format!(".rodata.{name}"), rank)));
        others.chain(tables).collect()
    }

    /// A map does not say where in a pool an object's strings are, so they all go together.
    fn pools(&self, users: &BTreeSet<Option<&'a str>>, scope_all: bool) -> Vec<PatternGroup<'a>> {
        let group = |files| PatternGroup { files, selectors: vec![Selector::Pools] };
        if !self.heat.data.with_unnamed_data.is_empty() && self.inputs.are_guessed() {
            return vec![PatternGroup {
                files: Files::Any,
                selectors: vec![Selector::Prefix(".rodata..L".into()), Selector::Pools],
            }];
        }
        let objects: BTreeSet<_> = self.inputs.iter().filter_map(|(_, input)| input.object).collect();
        let lasting: Option<Vec<_>> = users.iter().map(|user| user.filter(|&object| !is_transient(object))).collect();
        match lasting {
            Some(users) if scope_all || users.is_empty() => users.into_iter().map(Files::Only).map(group).collect(),
            // One group with a list of exceptions costs the linker far less than a group for each object.
            _ => vec![group(Files::Except(
                objects.into_iter().filter(|&object| !users.contains(&Some(object)) && !is_transient(object)).collect(),
            ))],
        }
    }

    /// What `mark-hot` has renamed, unless that would move something excluded.
    fn marked(&self, kind: SectionKind) -> Option<PatternGroup<'a>> {
        let prefix = format!("{}.hot.", kind.section());
        let harms =
            self.inputs.iter().any(|(id, input)| self.heat.excluded[id.index()] && input.section.starts_with(&prefix));
        (kind != SectionKind::Relocated && !harms)
            .then(|| PatternGroup { files: Files::Any, selectors: vec![Selector::Prefix(prefix)] })
    }
}

//! Which events to keep, and how each follows from a file's columns.

use std::collections::BTreeMap;

use super::{ErrorKind, Header, grammar, limits};
use crate::model::Cost;

/// The events to read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Events {
    /// The first event of the first input.
    #[default]
    First,
    /// Each of these: a name, or a formula such as `Ir + 10*I1mr`.
    Named(Vec<String>),
    /// The first event of the first input, and then each of these.
    FirstAnd(Vec<String>),
    /// All that the inputs have in common.
    All,
    /// All that the inputs have in common, and then those that can be worked out from them.
    AllAndDerived,
}

impl Events {
    /// The names, if they depend on which event is the `first`.
    pub(super) fn with_first(&self, first: &str) -> Option<Vec<String>> {
        let more = match self {
            Self::First => &[][..],
            Self::FirstAnd(more) => more,
            Self::Named(_) | Self::All | Self::AllAndDerived => return None,
        };
        let others = more.iter().filter(|&name| name != first).cloned();
        Some(std::iter::once(first.to_owned()).chain(others).collect())
    }
}

/// A column of costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The name or formula that it was asked for by.
    pub name: String,
    /// For a derived event with a name, the sum of recorded events that it is.
    pub formula: Option<String>,
}

/// Keeps `factor * cost` and sums of them far inside an `i128`.
const LARGEST_FACTOR: Cost = 1 << 32;

/// The factor of each column that counts.
type Sum = BTreeMap<usize, Cost>;

/// Turns the costs of a line into the wanted events.
#[derive(Clone, Debug, Default)]
pub(super) struct Measure {
    pub events: Vec<Event>,
    /// How many leading columns are needed.
    pub width: usize,
    /// For each event its columns and factors; `None` where the events are the leading columns.
    sums: Option<Vec<Vec<(usize, Cost)>>>,
}

impl Measure {
    pub fn new(wanted: &Events, header: &Header) -> Result<Self, ErrorKind> {
        let is_usable = |name: &String| FormulaResolver { header, known: BTreeMap::new() }.formula(name).is_ok();
        let resolved = match wanted {
            Events::AllAndDerived => Some(header.available_events().into_iter().filter(is_usable).collect()),
            _ => wanted.with_first(&header.events[0]),
        };
        let (names, sums): (&[String], Vec<Sum>) = match (wanted, &resolved) {
            (Events::Named(names), _) | (_, Some(names)) => {
                let mut resolver = FormulaResolver { header, known: BTreeMap::new() };
                (names, names.iter().map(|name| resolver.formula(name)).collect::<Result<_, _>>()?)
            }
            _ => (&header.events, (0..header.events.len()).map(|column| Sum::from([(column, 1)])).collect()),
        };
        let events = names.iter().zip(&sums).map(|(name, sum)| {
            let formula = spell(sum, header);
            let adds_nothing =
                formula.split_whitespace().flat_map(str::chars).eq(name.split_whitespace().flat_map(str::chars));
            Event { name: name.clone(), formula: (!adds_nothing).then_some(formula) }
        });
        let leading = sums.iter().enumerate().all(|(column, sum)| sum.iter().eq([(&column, &1)]));
        Ok(Self {
            events: events.collect(),
            width: sums.iter().filter_map(|sum| sum.keys().last()).max().map_or(0, |last| last + 1),
            sums: (!leading).then(|| sums.into_iter().map(Vec::from_iter).collect()),
        })
    }

    #[inline(always)]
    pub fn apply<'a>(&self, columns: &'a [Cost], buffer: &'a mut Vec<Cost>) -> Result<&'a [Cost], ErrorKind> {
        let Some(sums) = &self.sums else { return Ok(columns) };
        buffer.clear();
        for sum in sums {
            buffer.push(within_limit(sum.iter().map(|&(column, factor)| columns[column] * factor).sum())?);
        }
        Ok(buffer)
    }
}

#[inline(always)]
pub(crate) fn within_limit(cost: Cost) -> Result<Cost, ErrorKind> {
    if cost.unsigned_abs() > limits::COST.into() { Err(ErrorKind::Overflow) } else { Ok(cost) }
}

fn spell(sum: &Sum, header: &Header) -> String {
    let mut terms: Vec<_> = sum.iter().map(|(&column, &factor)| (factor, header.events[column].as_str())).collect();
    // Independent of the file's column order, so that inputs can be compared by it.
    terms.sort_by_key(|&(factor, name)| (factor < 0, factor.abs(), name));
    let terms = terms.iter().map(|&(factor, name)| {
        let sign = if factor < 0 { '-' } else { '+' };
        if factor.abs() == 1 { format!("{sign} {name}") } else { format!("{sign} {}*{name}", factor.abs()) }
    });
    terms.collect::<Vec<_>>().join(" ").trim_start_matches("+ ").into()
}

/// KCachegrind's and gungraun's estimates of cycles, and their parts, as far as the file has their events.
fn built_in(header: &Header) -> Vec<(&'static str, String)> {
    let has = |names: &str| names.split(" + ").all(|name| header.events.iter().any(|event| event == name));
    let last_level = ["ILmr + DLmr + DLmw", "I2mr + D2mr + D2mw"].into_iter().find(|names| has(names));
    let first_level = Some("I1mr + D1mr + D1mw").filter(|names| has(names));
    let branches = Some("Bcm + Bim").filter(|names| has(names));
    let cycles = (has("Ir") && first_level.is_some() && last_level.is_some()).then(|| {
        let branches = if branches.is_some() { " + 10*Bm" } else { "" };
        format!("Ir + 10*L1m + 100*LLm{branches}{}", if has("Ge") { " + 20*Ge" } else { "" })
    });
    let has_accesses = cycles.is_some() && has("Dr + Dw");
    let gungraun = |formula: &str| has_accesses.then(|| formula.to_owned());
    let owned = |formula: Option<&str>| formula.map(String::from);
    let all = [
        ("Cycles", cycles.clone()),
        ("CEst", cycles),
        ("L1m", owned(first_level)),
        ("LLm", owned(last_level)),
        ("Bm", owned(branches)),
        ("EstimatedCycles", gungraun("L1hits + 5*LLhits + 35*RamHits")),
        ("L1hits", gungraun("Ir + Dr + Dw - L1m")),
        ("LLhits", gungraun("L1m - LLm")),
        ("RamHits", gungraun("LLm")),
    ];
    all.into_iter().filter_map(|(name, formula)| Some((name, formula?))).collect()
}

struct FormulaResolver<'a> {
    header: &'a Header,
    /// Derived events met so far; `None` while one is being worked out.
    known: BTreeMap<String, Option<Sum>>,
}

impl FormulaResolver<'_> {
    fn formula(&mut self, text: &str) -> Result<Sum, ErrorKind> {
        if let Some(sum) = self.name(text.trim())? {
            return Ok(sum);
        }
        let (mut sum, mut rest) = (Sum::new(), text.as_bytes());
        while !rest.is_empty() || sum.is_empty() {
            let signed = sum.is_empty() || matches!(rest, [b'+' | b'-', ..]);
            let term = grammar::term(rest).ok().filter(|_| signed);
            let Some((after, (factor, name))) = term else { return Err(self.missing(text)) };
            let name = String::from_utf8_lossy(name);
            for (column, inner) in self.name(&name)?.ok_or_else(|| self.missing(&name))? {
                let total = sum.entry(column).or_default();
                *total += factor * inner;
                if total.abs() > LARGEST_FACTOR {
                    return Err(ErrorKind::Overflow);
                }
            }
            rest = after;
        }
        Ok(sum)
    }

    fn name(&mut self, name: &str) -> Result<Option<Sum>, ErrorKind> {
        if let Some(column) = self.header.events.iter().position(|event| event == name) {
            return Ok(Some(Sum::from([(column, 1)])));
        }
        if let Some(known) = self.known.get(name) {
            return known.clone().map(Some).ok_or_else(|| ErrorKind::CircularEvent(name.into()));
        }
        let own = self.header.formulas.iter().find(|(known, _)| known == name).map(|(_, formula)| formula.clone());
        let built_in = || built_in(self.header).into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let Some(formula) = own.or_else(|| built_in().map(|(_, formula)| formula)) else { return Ok(None) };
        self.known.insert(name.into(), None);
        let sum = self.formula(&formula)?;
        self.known.insert(name.into(), Some(sum.clone()));
        Ok(Some(sum))
    }

    fn missing(&self, wanted: &str) -> ErrorKind {
        ErrorKind::NoSuchEvent { wanted: wanted.into(), available: self.header.available_events() }
    }
}

impl Header {
    /// The recorded events, then the derived ones.
    pub fn available_events(&self) -> Vec<String> {
        let mut names = self.events.clone();
        let built_in = built_in(self).into_iter().map(|(name, _)| name).filter(|&name| name != "CEst");
        for name in self.formulas.iter().map(|(name, _)| name.as_str()).chain(built_in) {
            if !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
        names
    }
}

//! Finds the code that never ran, and decides what can be made smaller or removed.

mod keep;
mod optsize;
mod strict;
mod trust;

use std::borrow::Cow;

pub use keep::{Keep, Reason};
pub use strict::{Fate, Removal, Stub};
pub use trust::doubt;

use super::Error;
use crate::binary::{Alias, Binary, Body, Execution, Inlined, LinkMap, Linkage, Links, Pieces, SymbolId, owner};
use crate::parallel;

/// What is known of a binary's functions, whatever is then done with them.
pub struct Survey<'a> {
    binary: &'a Binary,
    linkage: Linkage<'a>,
    links: Links<'a>,
    inlined: Inlined,
    /// For each symbol: whether any part of its function ran, and why it has to stay if not.
    ran: Vec<bool>,
    reasons: Vec<Option<Reason>>,
    /// Empty without a link map.
    homes: Vec<Home>,
}

/// Where a link map has a symbol.
#[derive(Clone, Default)]
struct Home {
    object: Option<Box<str>>,
    /// Whether its section holds no other symbol, and whether it holds one that ran.
    alone: bool,
    beside_run: bool,
}

impl<'a> Survey<'a> {
    /// Decodes the whole binary.
    pub fn new(binary: &'a Binary, execution: &Execution, map: Option<&LinkMap>) -> Result<Self, Error> {
        let mut ran = Vec::from_iter(execution.usage.iter().map(|usage| usage.ran));
        for body in Body::all(binary) {
            let any = body.parts.iter().any(|part| ran[part.index()]);
            body.parts.iter().for_each(|part| ran[part.index()] = any);
        }
        let homes = map.map(|map| homes(binary, map, &ran)).transpose()?.unwrap_or_default();
        let (linkage, inlined) = parallel::join(|| Linkage::of(binary), || Inlined::that_ran(binary, execution));
        let links = Links::of(binary, &linkage);
        let mut survey = Self { binary, linkage, links, inlined, ran, reasons: Vec::new(), homes };
        survey.reasons = keep::unvouched(&survey);
        Ok(survey)
    }

    /// The binary.
    pub fn binary(&self) -> &'a Binary {
        self.binary
    }

    /// The symbols of the functions that no profile ran, by rising address.
    pub fn never_run(&self) -> impl Iterator<Item = SymbolId> + Clone {
        self.binary.symbol_ids().filter(|symbol| !self.ran[symbol.index()])
    }

    /// Whether the debug information tells which functions ran inlined.
    pub fn knows_inlining(&self) -> bool {
        self.inlined.is_complete
    }

    /// A symbol's object file in the link map.
    pub fn object(&self, symbol: SymbolId) -> Option<&str> {
        self.homes.get(symbol.index())?.object.as_deref()
    }

    /// The crate or outermost namespace of a symbol, or else the source file of a local one.
    pub fn namespace(&self, symbol: SymbolId) -> Option<Cow<'a, str>> {
        let is_static = |alias: &Alias| !self.linkage.is_shared(alias.name, self.binary.symbol(symbol).address);
        match owner(self.binary.name(symbol)) {
            Some(owner) if owner.starts_with("_GLOBAL__N") => Some("(anonymous namespace)".into()),
            Some(owner) => Some(owner.into()),
            None => self.binary.aliases(symbol).filter(is_static).find_map(|alias| alias.file).map(Cow::from),
        }
    }
}

fn homes(binary: &Binary, map: &LinkMap, ran: &[bool]) -> Result<Vec<Home>, Error> {
    let pieces = Pieces::new(binary, Some(map))?;
    let places = Vec::from_iter(
        binary.symbol_ids().map(|symbol| (pieces.at(binary.symbol(symbol).address), ran[symbol.index()])),
    );
    let homes = places.chunk_by(|a, b| a.0.is_some() && a.0 == b.0).flat_map(|symbols| {
        let object = symbols[0].0.and_then(|piece| pieces.get(piece).object).map(Box::from);
        let home = Home { object, alone: symbols.len() == 1, beside_run: symbols.iter().any(|&(_, ran)| ran) };
        std::iter::repeat_n(home, symbols.len())
    });
    Ok(homes.collect())
}

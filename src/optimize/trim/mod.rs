//! Finds the code that never ran, and decides what can be made smaller or removed.

mod completeness;
mod gc;
mod keep;
mod optsize;
mod optsize_files;
mod sections;
mod strict;
mod strict_files;
mod trap;
mod verify;

use std::borrow::Cow;

pub use completeness::incompleteness;
pub use keep::{Keep, Reason};
pub use optsize_files::optsize_files;
pub use strict::{Disposition, Removal};
pub use strict_files::{InputCopy, UNMAPPABLE_LETTERS, can_be_remapped, input_file, strict_files, stub_bytes};
pub use verify::{LinkFolder, Prediction, Rejection, Verdict, Verification, VerifyError};

use sections::SectionMembers;

use super::Error;
use crate::binary::{
    Addresses, Alias, Binary, CrossReferences, Execution, FunctionParts, Inlined, LinkMap, Linkage, SymbolId, Toolchain,
};
use crate::parallel;
use crate::symbol::owner;

/// What is known of a binary's functions, whatever is then done with them.
pub struct Reachability<'a> {
    binary: &'a Binary,
    /// Empty if the profile has none.
    addresses: Addresses,
    linkage: Linkage<'a>,
    links: CrossReferences<'a>,
    inlined: Inlined,
    /// For each symbol: whether any part of its function ran, and why it has to stay if not.
    ran: Vec<bool>,
    reasons: Vec<Option<Reason>>,
    toolchain: Toolchain,
    sections: SectionMembers,
    /// For each symbol, whether its section holds code that ran.
    beside_run: Vec<bool>,
}

impl<'a> Reachability<'a> {
    /// Decodes the whole binary.
    ///
    /// # Errors
    ///
    /// Fails if `map` is no link map, or the map of another link.
    pub fn new(binary: &'a Binary, execution: &Execution, map: Option<&LinkMap>) -> Result<Self, Error> {
        let mut ran = Vec::from_iter(execution.usage.iter().map(|usage| usage.ran));
        for body in FunctionParts::all(binary) {
            let any = body.parts.iter().any(|part| ran[part.index()]);
            body.parts.iter().for_each(|part| ran[part.index()] = any);
        }
        let toolchain = Toolchain::of(binary);
        let sections = match map {
            Some(map) => SectionMembers::from_map(binary, map)?,
            None => SectionMembers::guessed(binary)?,
        };
        let beside_run = sections.spread(&ran);
        let (linkage, inlined) = parallel::join(|| Linkage::of(binary), || Inlined::that_ran(binary, execution));
        let links = CrossReferences::of(binary, &linkage);
        let addresses = execution.addresses.clone().unwrap_or_default();
        let mut reachability = Self {
            binary,
            addresses,
            linkage,
            links,
            inlined,
            ran,
            reasons: Vec::new(),
            toolchain,
            sections,
            beside_run,
        };
        reachability.reasons = keep::reasons_to_keep(&reachability);
        Ok(reachability)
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
        self.sections.object(symbol)
    }

    /// Whether the link map shows a symbol in one section with code that ran.
    fn is_known_beside_run(&self, symbol: SymbolId) -> bool {
        self.beside_run[symbol.index()] && !self.sections.are_guessed()
    }

    /// The tools that made the binary.
    pub fn toolchain(&self) -> Toolchain {
        self.toolchain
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

//! Which functions a link can do without, and which of those need a stub.

use foldhash::HashMap;

use super::{Error, Keep, Reachability, Reason, keep};
use crate::binary::{Architecture, Binary, FunctionParts, Linker, SymbolId, Target};

/// Few object files have more code than this.
const LARGE_OBJECT: u64 = 1 << 20;

/// What becomes of a function that never ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// It is replaced by a stub, or nothing that stays refers to it.
    Removed,
    /// It stays on purpose.
    Kept(Reason),
    /// It stays because no linker input can replace it: it is local.
    Local,
    /// It stays because other code in its section does, as without `-ffunction-sections`.
    SharedSection,
}

/// What takes the place of a removed function.
#[derive(Clone, Debug)]
pub struct Stub<'a> {
    /// The function.
    pub symbol: SymbolId,
    /// The name that the stub prints.
    pub name: &'a str,
    /// The names to redirect. A local function has none.
    pub shared_names: Vec<&'a str>,
    /// Whether a copy of its object is to hold a jump in its place.
    pub is_patched: bool,
    /// Whether the names are in the dynamic symbol table.
    pub is_exported: bool,
}

/// The plan for a strict link.
#[derive(Clone, Debug)]
pub struct Removal<'a> {
    /// For each symbol, and `None` if it ran.
    pub dispositions: Vec<Option<Disposition>>,
    /// Sorted by name.
    pub stubs: Vec<Stub<'a>>,
    /// Patterns that match nothing.
    pub warnings: Vec<String>,
}

impl Removal<'_> {
    /// The bytes of the functions that have this disposition.
    pub fn bytes(&self, binary: &Binary, wanted: Disposition) -> u64 {
        let functions = binary.symbols().iter().zip(&self.dispositions);
        functions.filter(|&(_, &disposition)| disposition == Some(wanted)).map(|(symbol, _)| symbol.size).sum()
    }
}

impl<'a> Reachability<'a> {
    /// Refuses a binary that a strict link would break.
    ///
    /// # Errors
    ///
    /// Fails for another architecture than x86-64, for a link by mold, and for LTO without debug information.
    pub fn check_strict(&self) -> Result<(), Error> {
        if self.binary.architecture() != Architecture::X86_64 {
            return Err(Error::NeedsX86("strict trimming"));
        }
        if self.toolchain.linker == Linker::Mold {
            return Err(Error::LinkedByMold(self.binary.path().into()));
        }
        if self.linkage.link_time_optimised && !self.inlined.is_complete {
            return Err(Error::HiddenInlining(self.binary.path().into()));
        }
        Ok(())
    }

    /// Plans a strict link. A local function goes too if its object file `can_be_copied`.
    pub fn removal(&self, keep: &Keep, can_be_copied: impl Fn(&str) -> bool) -> Removal<'a> {
        let (Self { binary, links, .. }, mut warnings) = (self, Vec::new());
        let reasons = keep::with_asked(self, keep, &mut warnings);
        let mut stubs = HashMap::default();
        for symbol in FunctionParts::all(binary).iter().map(FunctionParts::symbol) {
            if !self.ran[symbol.index()] && reasons[symbol.index()].is_none() {
                stubs.extend(self.stub(symbol, &can_be_copied).map(|stub| (symbol, stub)));
            }
        }

        let roots = self.gc_roots();
        let stays = self.survivors(&roots, |symbol| stubs.contains_key(&symbol));
        let disposition = |symbol: SymbolId| match reasons[symbol.index()] {
            _ if self.ran[symbol.index()] => None,
            _ if !stays[symbol.index()] => Some(Disposition::Removed),
            Some(reason) => Some(Disposition::Kept(reason)),
            None if self.sections.members(symbol).len() > 1 => Some(Disposition::SharedSection),
            None => Some(Disposition::Local),
        };
        let dispositions = binary.symbol_ids().map(disposition).collect();

        let is_stub = |target: Target| matches!(target, Target::Code(symbol) if stubs.contains_key(&symbol));
        // With -fno-semantic-interposition, a call within an object passes the symbol by. Its callees then need stubs.
        let may_stay = |from: Option<Target>, target: Target| match (from, target) {
            (Some(Target::Code(caller)), Target::Code(callee)) => {
                stubs.get(&callee).is_some_and(|stub| !stub.is_patched) && self.may_share_object(caller, callee)
            }
            _ => false,
        };
        // What the code that stays refers to needs its stub, even if that code is itself replaced.
        let staying = binary.symbol_ids().filter(|symbol| stays[symbol.index()]);
        let referred = staying.flat_map(|symbol| links.from(Target::Code(symbol))).map(|link| link.target);
        let roots = roots.into_iter().chain(referred);
        let reached = links.reach(roots, |from, target| !is_stub(target) || may_stay(from, target));
        let mut needed = Vec::from_iter(reached.into_iter().filter_map(|symbol| stubs.remove(&symbol)));
        needed.sort_by_key(|stub| stub.name);
        Removal { dispositions, stubs: needed, warnings }
    }

    fn may_share_object(&self, a: SymbolId, b: SymbolId) -> bool {
        let distance = self.binary.symbol(a).address.abs_diff(self.binary.symbol(b).address);
        self.object(a) == self.object(b) && (self.object(a).is_some() || distance < LARGE_OBJECT)
    }

    /// `None` if the function cannot be replaced.
    fn stub(&self, symbol: SymbolId, can_be_copied: impl Fn(&str) -> bool) -> Option<Stub<'a>> {
        let binary = self.binary;
        // A script can spell no quote, and `@` would be taken for a version.
        let is_plain = |name: &str| !name.is_empty() && !name.contains(|c: char| c.is_control() || "\"\\@".contains(c));
        if self.is_known_beside_run(symbol) || !binary.aliases(symbol).all(|alias| is_plain(alias.name)) {
            return None;
        }
        let is_shared = |name: &&str| self.linkage.is_shared(name, binary.symbol(symbol).address);
        let shared_names = Vec::from_iter(binary.aliases(symbol).map(|alias| alias.name).filter(is_shared));
        let is_patched = self.sections.members(symbol).len() == 1
            && self.object(symbol).is_some_and(&can_be_copied)
            && !self.links.from(Target::Code(symbol)).is_empty();
        let is_exported = self.linkage.exports.contains(&symbol);
        (!shared_names.is_empty() || is_patched).then(|| Stub {
            symbol,
            name: binary.name(symbol),
            shared_names,
            is_patched,
            is_exported,
        })
    }
}

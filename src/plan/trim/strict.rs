//! Which functions a link can do without, and which of those need a stub.

use foldhash::HashMap;

use super::{Error, Keep, Reason, Survey, keep};
use crate::binary::{Architecture, Body, Kind, SymbolId, Target};

/// Few object files have more code than this.
const LARGE_OBJECT: u64 = 1 << 20;

/// What becomes of a function that never ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is replaced by a stub, or nothing that stays refers to it.
    Removed,
    /// It stays on purpose.
    Kept(Reason),
    /// It stays because no linker input can replace it: it is local, or shares its section with code that ran.
    Local,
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
    pub is_hollowed: bool,
    /// Whether the names are in the dynamic symbol table.
    pub is_exported: bool,
}

/// The plan for a strict link.
#[derive(Clone, Debug)]
pub struct Removal<'a> {
    /// For each symbol, and `None` if it ran.
    pub fates: Vec<Option<Fate>>,
    /// Sorted by name.
    pub stubs: Vec<Stub<'a>>,
    /// Patterns that match nothing.
    pub warnings: Vec<String>,
}

impl<'a> Survey<'a> {
    /// Refuses a binary that a strict link would break.
    pub fn check_strict(&self) -> Result<(), Error> {
        if self.binary.architecture() != Architecture::X86_64 {
            return Err(Error::NeedsX86("strict trimming"));
        }
        if self.linkage.link_time_optimised && !self.inlined.is_complete {
            return Err(Error::HiddenInlining(self.binary.path().into()));
        }
        Ok(())
    }

    /// Plans a strict link. A local function goes too if its object file `can_be_copied`.
    pub fn removal(&self, keep: &Keep, can_be_copied: impl Fn(&str) -> bool) -> Removal<'a> {
        let (Self { binary, linkage, links, .. }, mut warnings) = (self, Vec::new());
        let reasons = keep::with_asked(self, keep, &mut warnings);
        let mut stubs = HashMap::default();
        for symbol in Body::all(binary).iter().map(Body::symbol) {
            if !self.ran[symbol.index()] && reasons[symbol.index()].is_none() {
                stubs.extend(self.stub(symbol, &can_be_copied).map(|stub| (symbol, stub)));
            }
        }

        // This follows the linker's garbage collection. What it misses only stays in the binary.
        let beside_run = |symbol: &SymbolId| self.homes.get(symbol.index()).is_some_and(|home| home.beside_run);
        let code = binary.symbol_ids().filter(|symbol| self.ran[symbol.index()] || beside_run(symbol));
        let code =
            code.chain(linkage.exports.iter().chain(&linkage.called_by_loader).chain(&linkage.resolvers).copied());
        // A variable may share its section with one that is needed, but a virtual table never does.
        let data = links.all_data().filter(|(_, data)| match (data.kind, data.name) {
            (Some(Kind::ReadOnly | Kind::Relocated), Some(name)) if name.starts_with("_ZT") => false,
            (kind, name) => kind.is_none() || name.is_some(),
        });
        let roots = code.map(Target::Code).chain(data.map(|(id, _)| Target::Data(id)));
        let roots = Vec::from_iter(roots);
        let is_stub = |target: Target| matches!(target, Target::Code(symbol) if stubs.contains_key(&symbol));
        let mut fates = Vec::from_iter(self.ran.iter().map(|&ran| (!ran).then_some(Fate::Removed)));
        for symbol in links.reach(roots.iter().copied(), |_, target| !is_stub(target)) {
            if !self.ran[symbol.index()] && !stubs.contains_key(&symbol) {
                fates[symbol.index()] = Some(reasons[symbol.index()].map_or(Fate::Local, Fate::Kept));
            }
        }
        // With -fno-semantic-interposition, a call within an object passes the symbol by. Its callees then need stubs.
        let may_stay = |from: Option<Target>, target: Target| match (from, target) {
            (Some(Target::Code(caller)), Target::Code(callee)) => {
                stubs.get(&callee).is_some_and(|stub| !stub.is_hollowed) && self.may_share_object(caller, callee)
            }
            _ => false,
        };
        let reached = links.reach(roots, |from, target| !is_stub(target) || may_stay(from, target));
        let mut needed = Vec::from_iter(reached.into_iter().filter_map(|symbol| stubs.remove(&symbol)));
        needed.sort_by_key(|stub| stub.name);
        Removal { fates, stubs: needed, warnings }
    }

    fn may_share_object(&self, a: SymbolId, b: SymbolId) -> bool {
        let distance = self.binary.symbol(a).address.abs_diff(self.binary.symbol(b).address);
        self.object(a) == self.object(b) && (self.object(a).is_some() || distance < LARGE_OBJECT)
    }

    /// `None` if the function cannot be replaced.
    fn stub(&self, symbol: SymbolId, can_be_copied: impl Fn(&str) -> bool) -> Option<Stub<'a>> {
        let (binary, home) = (self.binary, self.homes.get(symbol.index()));
        // A script can spell no quote, and `@` would be taken for a version.
        let is_plain = |name: &str| !name.is_empty() && !name.contains(|c: char| c.is_control() || "\"\\@".contains(c));
        if home.is_some_and(|home| home.beside_run) || !binary.aliases(symbol).all(|alias| is_plain(alias.name)) {
            return None;
        }
        let is_shared = |name: &&str| self.linkage.is_shared(name, binary.symbol(symbol).address);
        let shared_names = Vec::from_iter(binary.aliases(symbol).map(|alias| alias.name).filter(is_shared));
        let is_hollowed = home.is_some_and(|home| home.alone)
            && self.object(symbol).is_some_and(&can_be_copied)
            && !self.links.from(Target::Code(symbol)).is_empty();
        let is_exported = self.linkage.exports.contains(&symbol);
        (!shared_names.is_empty() || is_hollowed).then(|| Stub {
            symbol,
            name: binary.name(symbol),
            shared_names,
            is_hollowed,
            is_exported,
        })
    }
}

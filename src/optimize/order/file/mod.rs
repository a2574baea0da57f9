//! The files that tell a linker how to order functions.
//!
//! Names come from profiles and binaries, so they stay text: one that a format cannot express is
//! left out and reported, and never becomes syntax.

mod naming;
mod sections;
mod symbols;

use std::borrow::Cow;

pub(crate) use naming::{NamingError, linkable};

use crate::optimize::linker::Format;

/// A function as a linker knows it.
#[derive(Clone, Debug)]
pub(crate) struct NamedFunction<'a> {
    /// Its raw symbol.
    pub name: &'a str,
    /// Other symbols for the same code. Its section may be named after any of them.
    pub aliases: Vec<Cow<'a, str>>,
    /// Whether it is known to have a `.cold` part, which should not move with it.
    pub has_cold_part: bool,
    /// The input section that holds it, if a link map tells.
    pub section: Option<&'a str>,
}

/// How often one function calls another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedCall<'a> {
    /// The caller's raw symbol.
    pub caller: &'a str,
    /// The callee's raw symbol.
    pub callee: &'a str,
    /// The number of calls.
    pub count: u64,
}

/// What the formats are written from.
#[derive(Clone, Debug, Default)]
pub struct Order<'a> {
    /// The functions, first to last.
    pub(crate) functions: Vec<NamedFunction<'a>>,
    /// Only [`Format::CallGraph`] uses these. They may repeat.
    pub(crate) calls: Vec<NamedCall<'a>>,
}

/// The contents of a file for a linker.
#[derive(Clone, Debug, Default)]
pub struct OrderFile<'a> {
    /// What to write.
    pub text: String,
    /// The names that the format cannot express.
    pub left_out: Vec<&'a str>,
}

impl<'a> NamedFunction<'a> {
    /// A function of which only the symbol is known.
    pub fn named(name: &'a str) -> Self {
        Self { name, aliases: Vec::new(), has_cold_part: false, section: None }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name).chain(self.aliases.iter().map(AsRef::as_ref))
    }
}

impl<'a> Order<'a> {
    /// The order in one of the formats.
    pub fn to_file(&self, format: Format) -> OrderFile<'a> {
        match format {
            Format::Lld => symbols::lld(&self.functions),
            Format::Gold => sections::gold(&self.functions),
            Format::Script => sections::script(&self.functions),
            Format::Ld64 => symbols::ld64(&self.functions),
            Format::CallGraph => symbols::call_graph(&self.calls),
        }
    }
}

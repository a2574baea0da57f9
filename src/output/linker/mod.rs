//! The files that tell a linker how to order functions.
//!
//! Names come from profiles and binaries, so they stay text: one that a format cannot express is
//! left out and reported, and never becomes syntax.
//!
//! ```
//! use regrind::output::linker::{Format, Function, Order};
//!
//! let order = Order { functions: vec![Function::named("main"), Function::named("two\nlines")], calls: Vec::new() };
//! let file = order.to_file(Format::Lld);
//! assert_eq!(file.text, "main\n");
//! assert_eq!(file.left_out, ["two\nlines"]);
//! ```

mod flags;
mod naming;
mod optsize;
mod packing;
mod quoting;
mod sections;
mod staleness;
mod symbols;
mod text_section;
mod trap;
mod trimming;

use std::borrow::Cow;

pub use flags::cargo_rustc;
pub use naming::{Error, linkable};
pub use optsize::optsize_files;
pub use packing::{lld_files, script};
pub use quoting::shell_word;
pub use staleness::Fit;
pub use trap::TRAP_MESSAGE;
pub use trimming::{
    InputCopy, UNMAPPABLE_LETTERS, can_be_remapped, dependency_file_option, input_file, strict_files, stub_bytes,
};

/// A kind of file that a linker takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Symbols, for lld's `--symbol-ordering-file`.
    Lld,
    /// Sections, for gold's `--section-ordering-file`.
    Gold,
    /// A script for GNU ld and lld.
    Script,
    /// Mach-O symbols, for `-order_file`.
    Ld64,
    /// Call counts, for lld's `--call-graph-ordering-file`. The order is then lld's own.
    CallGraph,
}

/// A function as a linker knows it.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Its raw symbol.
    pub name: &'a str,
    /// Other symbols for the same code. Its section may be named after any of them.
    pub aliases: Vec<Cow<'a, str>>,
    /// Whether it is known to have a `.cold` part, which should not move with it.
    pub has_cold_part: bool,
}

/// How often one function calls another.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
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
    pub functions: Vec<Function<'a>>,
    /// Only [`Format::CallGraph`] uses these. They may repeat.
    pub calls: Vec<Call<'a>>,
}

/// The contents of a file for a linker.
#[derive(Clone, Debug, Default)]
pub struct File<'a> {
    /// What to write.
    pub text: String,
    /// The names that the format cannot express.
    pub left_out: Vec<&'a str>,
}

impl<'a> Function<'a> {
    /// A function of which only the symbol is known.
    pub fn named(name: &'a str) -> Self {
        Self { name, aliases: Vec::new(), has_cold_part: false }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name).chain(self.aliases.iter().map(AsRef::as_ref))
    }
}

impl<'a> Order<'a> {
    /// The order in one of the formats.
    pub fn to_file(&self, format: Format) -> File<'a> {
        match format {
            Format::Lld => symbols::lld(&self.functions),
            Format::Gold => sections::gold(&self.functions),
            Format::Script => sections::script(&self.functions),
            Format::Ld64 => symbols::ld64(&self.functions),
            Format::CallGraph => symbols::call_graph(&self.calls),
        }
    }
}

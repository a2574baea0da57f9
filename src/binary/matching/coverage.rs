//! How much of a profile was found in a binary.

use std::fmt;

use crate::profile::FunctionId;

/// How a function was matched, from the surest way to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// By the addresses of its instructions.
    Address,
    /// By its raw name.
    Symbol,
    /// By its name as the source spells it, which several symbols may share.
    Demangled,
}

impl Method {
    /// The method in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Symbol => "symbol",
            Self::Demangled => "demangled name",
        }
    }
}

/// How much of the profiled objects' own code was found. A benchmark's harness is not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// The loosest method that was needed.
    pub method: Method,
    /// The self cost of the functions that were found.
    pub matched_cost: u64,
    /// The self cost of the functions that were looked for.
    pub total_cost: u64,
    /// How many functions were found.
    pub matched_functions: usize,
    /// How many functions were looked for.
    pub total_functions: usize,
    /// The functions that were looked for and not found.
    pub missing: Vec<FunctionId>,
    /// The profiled objects that were taken for the binary.
    pub objects: Vec<String>,
    /// Whether the profile has addresses, and they are those of another build.
    pub other_build: bool,
    /// What the user should know about the match.
    pub notes: Vec<String>,
}

impl Coverage {
    pub(super) fn empty() -> Self {
        Self {
            method: Method::Address,
            matched_cost: 0,
            total_cost: 0,
            matched_functions: 0,
            total_functions: 0,
            missing: Vec::new(),
            objects: Vec::new(),
            other_build: false,
            notes: Vec::new(),
        }
    }

    /// The matched share of the cost, or of the functions if they cost nothing, from 0 to 1.
    pub fn share(&self) -> f64 {
        match self.total_cost {
            0 => self.matched_functions as f64 / self.total_functions.max(1) as f64,
            total => self.matched_cost as f64 / total as f64,
        }
    }

    /// Counts one function.
    pub(super) fn count(&mut self, function: FunctionId, cost: u64, method: Option<Method>) {
        self.total_cost = self.total_cost.saturating_add(cost);
        self.total_functions += 1;
        if let Some(method) = method {
            self.matched_cost = self.matched_cost.saturating_add(cost);
            self.matched_functions += 1;
            self.method = self.method.max(method);
        } else {
            self.missing.push(function);
        }
    }
}

/// Rounded down, so that 100% means all.
pub(super) fn percent(share: f64) -> String {
    format!("{:.2}%", (share * 1e4).floor() / 100.0)
}

/// The first few of a list of paths.
pub(super) fn some_of(paths: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 3;
    let shown = paths.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if paths.len() > SHOWN { format!("{shown} and {} more", paths.len() - SHOWN) } else { shown }
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { matched_functions: matched, total_functions: total, .. } = self;
        let (method, share, objects) = (self.method.as_str(), percent(self.share()), some_of(&self.objects));
        write!(out, "matched {matched} of {total} functions by {method}, {share} of the own cost of {objects}")?;
        if self.notes.is_empty() { Ok(()) } else { write!(out, "\n{}", self.notes.join("; ")) }
    }
}

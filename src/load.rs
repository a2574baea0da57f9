//! The one way from inputs to the figures that a command shows. Each input is read once, so it may be a pipe.

use std::path::PathBuf;
use std::sync::Arc;

use crate::callgrind::{InlineLookup, Input};
use crate::graph::{ResolvedScope, Scope, ScopedRun};
use crate::model::Detail;
use crate::profile::{Benchmark, Breakdown, Error, Pattern, Profile, Run, Selection, Slice, Split};

/// What to read, and how to cut and fold it. The default gives the figures of a plain `regrind report`.
///
/// These are the figures of `regrind report --mine --inline-frames`:
///
/// ```
/// use regrind::{callgrind::Input, graph::{CallGraph, Scope}, load::{InlineFrames, Loader}};
///
/// let scope = Scope { mine: true, ..Scope::default() };
/// let loader = Loader { scope, inline_frames: InlineFrames::Shown, ..Loader::default() };
/// let profile = loader.load(Input::find("samples/c/stacks.out")?)?.into_profile();
/// let graph = CallGraph::new(&profile);
/// # assert_eq!(profile.functions_named("malloc").count(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loader {
    /// The events, parts and detail to read.
    pub selection: Selection,
    /// Which functions the question is about.
    pub scope: Scope,
    /// Whether inlined functions count as functions.
    pub inline_frames: InlineFrames,
    /// Where to find the inlined functions of a profile that `record` did not make, if its binaries have moved. This
    /// needs the feature `binaries`.
    pub binaries: Vec<PathBuf>,
    /// Which pieces of the run are kept besides the total.
    pub split: Split,
}

/// What becomes of inlined functions. They are known from a recording's notes, from CodSpeed, or from the binaries.
#[derive(Clone, Debug)]
pub enum InlineFrames {
    /// They are not looked for.
    Never,
    /// They are their hosts' code, except those that the scope's root or one of these patterns chooses.
    Chosen(Vec<Pattern>),
    /// They are their hosts' code in a table of functions, but a comparison has them for its causes.
    Hidden,
    /// They count as functions wherever they are known.
    ShownIfKnown,
    /// The same, and a warning says why any are missing.
    Shown,
}

impl Default for InlineFrames {
    fn default() -> Self {
        Self::Chosen(Vec::new())
    }
}

/// One reading. Its scope is looked up once, in the total, so it means the same in each piece.
pub struct Loaded {
    total: Profile,
    benchmarks: Vec<Benchmark>,
    slices: Vec<Slice>,
    scope: ResolvedScope,
    warnings: Vec<String>,
}

impl Loader {
    /// Reads the inputs, which [`Input::find`] gives for a path.
    ///
    /// # Errors
    ///
    /// Fails if an input is bad or a run is incomplete, or if the selection or the scope finds nothing.
    pub fn load(&self, inputs: Vec<Input>) -> Result<Loaded, Error> {
        let (inline_frames, only_inlined) = match &self.inline_frames {
            InlineFrames::ShownIfKnown | InlineFrames::Shown => (true, None),
            _ if self.selection.inline_frames => (true, None),
            InlineFrames::Hidden => (true, Some(Vec::new())),
            InlineFrames::Chosen(some) => {
                (!some.is_empty() || self.scope.root.is_some() || self.scope.mine, Some(some.clone()))
            }
            InlineFrames::Never => (false, Some(Vec::new())),
        };
        let is_asked =
            inline_frames && (matches!(self.inline_frames, InlineFrames::Shown) || !self.binaries.is_empty());
        let detail = match self.selection.detail {
            Detail::Lines if self.scope.root.is_some() => Detail::LinesByContext,
            detail => detail,
        };
        let selection = Selection { inline_frames, detail, ..self.selection.clone() };
        let collected = crate::profile::collect(inputs, &selection, self.split, self.lookup(is_asked))?;
        let (benchmarks, slices) = match self.split {
            Split::Nothing => Default::default(),
            Split::Names => (collected.named_parts(), Vec::new()),
            Split::Benchmarks => (collected.benchmarks(), Vec::new()),
            Split::Threads => (Vec::new(), collected.slices()),
        };
        let total = collected.sum();
        let scope = Scope { only_inlined, ..self.scope.clone() }.resolve(&total)?;
        let mut warnings = total.warnings().to_vec();
        let lack = why_no_inline_frames(&total).filter(|_| is_asked);
        warnings.extend(lack.map(|why| format!("no inlined functions are known: {why}")));
        Ok(Loaded { total, benchmarks, slices, scope, warnings })
    }

    #[cfg(feature = "binaries")]
    fn lookup(&self, is_asked: bool) -> Option<Arc<dyn InlineLookup>> {
        let (given, rules) = (self.binaries.clone(), self.selection.origin_rules.clone());
        Some(Arc::new(crate::binary::dwarf::Binaries { given, rules, is_asked }))
    }

    #[cfg(not(feature = "binaries"))]
    fn lookup(&self, _: bool) -> Option<Arc<dyn InlineLookup>> {
        None
    }
}

/// `None` if there are some, or if the binaries were asked, which then say it themselves.
fn why_no_inline_frames(profile: &Profile) -> Option<&'static str> {
    let parts = || profile.parts().iter().filter(|part| part.selected);
    if profile.has_inline_frames() {
        None
    } else if !profile.is_from_callgrind() {
        Some("this profiler does not record them")
    } else if parts().all(|part| part.has_notes) {
        Some("the recording found none; build with optimisation and -g, or with `debug = true` in cargo")
    } else if !parts().any(|part| part.has_addresses) {
        Some("the profile has no addresses; make it with `regrind record`, or with --dump-instr=yes")
    } else {
        None
    }
}

impl Loaded {
    /// What was odd about the inputs, and why inlined functions are missing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The scope, which also says which objects and files were chosen.
    pub fn scope(&self) -> &ResolvedScope {
        &self.scope
    }

    /// The total, cut and folded.
    pub fn into_profile(self) -> Profile {
        self.scope.reshape(self.total)
    }

    /// The name and the profile of each piece of [`Split::Names`] or [`Split::Benchmarks`], cut and folded. There is no
    /// profile where nothing in scope ran.
    pub fn into_benchmarks(self) -> Vec<(String, Option<Profile>)> {
        let scoped = |Benchmark { name, profile, .. }| {
            let (was_empty, profile) = (profile.records().is_empty(), self.scope.reshape(profile));
            let is_in_scope = self.scope.totals(&profile).is_some() || was_empty && self.scope.roots().is_none();
            (name, is_in_scope.then_some(profile))
        };
        self.benchmarks.into_iter().map(scoped).collect()
    }

    /// One side of a [comparison](crate::graph::Comparison), which needs [`Split::Benchmarks`].
    pub fn into_side(self) -> ScopedRun {
        ScopedRun::new(Run { total: self.total, benchmarks: self.benchmarks }, self.scope)
    }

    /// The total and the pieces of [`Split::Threads`], neither cut nor folded.
    pub(crate) fn into_breakdown(self) -> Breakdown {
        Breakdown { total: self.total, slices: self.slices }
    }
}

//! The selection flags, which every command that reads profiles shares.

mod switches;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::callgrind::{Events, Input, Pipeline};
use crate::graph::{FunctionSet, ResolvedScope, Scope, ScopedRun};
use crate::load::{InlineFrames, Loaded, Loader};
use crate::model::{Detail, NameId};
use crate::profile::{Error, FoundProfiles, Function, Pattern, Profile, Selection, Split};
use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;

use super::origin_flags::OriginFlags;
use super::{messages, progress};

#[derive(Args, Clone)]
#[command(next_help_heading = "Selection")]
pub struct Select {
    /// The event, by name or as a formula such as 'Ir + 10*I1mr' [default: the file's first]
    #[arg(short, long, value_name = "EVENT", value_delimiter = ',')]
    event: Vec<String>,
    /// Only this part, by its number in `parts` or by its name; repeatable
    #[arg(short, long, value_name = "NUMBER|PATTERN")]
    part: Vec<Pattern>,
    /// Only this process; repeatable
    #[arg(long, value_name = "PID")]
    pid: Vec<u64>,
    /// Only this thread of a --separate-threads run; repeatable
    #[arg(long, value_name = "ID")]
    thread: Vec<u64>,
    /// Only the functions of this executable or library; repeatable
    #[arg(long, value_name = "PATTERN")]
    object: Vec<Pattern>,
    /// Only the functions of this source file, such as util.c or 'src/net/*'; repeatable
    #[arg(long, value_name = "PATTERN")]
    file: Vec<Pattern>,
    /// Only what ran under this function, such as __codspeed_root_frame__
    #[arg(long, value_name = "PATTERN")]
    root: Option<Pattern>,
    /// Charge matching functions to their callers, such as 'Builtins_*'; repeatable
    #[arg(long, value_name = "PATTERN")]
    fold: Vec<Pattern>,
    /// Charge library and system functions to your own code that called them
    #[arg(long)]
    mine: bool,
    #[command(flatten)]
    pub origins: OriginFlags,
    /// Name JIT code from this map, besides any perf-PID.map next to a profile; repeatable
    #[arg(long, value_name = "FILE")]
    perf_map: Vec<PathBuf>,
    /// Show inlined functions as rows too, as stacks do by default
    #[arg(long, overrides_with = "no_inline_frames")]
    inline_frames: bool,
    /// Count inlined code under the function that holds it, also in stacks
    #[arg(long)]
    no_inline_frames: bool,
    /// Read what there is of a file that is cut off, or of a run that lacks files
    #[arg(long)]
    allow_truncated: bool,
    /// Threads to read with [default: the cores, up to 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub struct Binaries {
    /// Take inlined functions from this executable or library, if it is no longer where it ran; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub binary: Vec<PathBuf>,
}

/// What a command needs of its profiles.
#[derive(Clone, Copy, Default)]
pub struct Needs<'a> {
    pub detail: Detail,
    pub events: EventNeeds,
    /// Rows can be left out, but frames cannot: other objects' are folded into their callers.
    pub fold_other_objects: bool,
    pub inlined: InlineNeeds,
    /// The patterns of `--focus`, which find inlined functions even where those are not shown.
    pub focus: &'a [Pattern],
    pub binaries: &'a [PathBuf],
}

/// What a command does with inlined functions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum InlineNeeds {
    /// It works on a binary's symbols, which they have none of.
    #[default]
    Never,
    OnRequest,
    ByDefault,
    /// It shows them on request, but always works with them.
    Always,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum EventNeeds {
    #[default]
    One,
    Several,
    AllByDefault,
}

impl Needs<'_> {
    pub fn rows() -> Self {
        Self { inlined: InlineNeeds::OnRequest, ..Self::default() }
    }

    pub fn stacks() -> Self {
        Self { fold_other_objects: true, inlined: InlineNeeds::ByDefault, ..Self::default() }
    }
}

/// A profile that is cut and folded, and what the flags chose in it.
pub struct Scoped {
    /// It lives until the process ends, since freeing it piece by piece takes time.
    pub profile: &'static Profile,
    pub scope: ResolvedScope,
}

impl Scoped {
    /// The objects that `--object` chooses, or `None` for all.
    pub fn objects(&self) -> Option<BTreeSet<NameId>> {
        self.scope.objects().map(Iterator::collect)
    }

    /// The functions that are in a chosen object and file, match `filter`, and are chosen by `focus` if there is any.
    pub fn wanted(&self, filter: Option<&Pattern>, focus: &[Pattern]) -> Result<FunctionSet> {
        let passes = |name| filter.is_none_or(|filter| filter.matches(self.profile.name(name)));
        self.focused(|function| self.scope.includes(function) && passes(function.name), focus)
    }

    /// The functions that `is_wanted` accepts, narrowed to those that the patterns of `--focus` choose.
    pub fn focused(&self, is_wanted: impl Fn(&Function) -> bool, focus: &[Pattern]) -> Result<FunctionSet> {
        FunctionSet::new(self.profile, is_wanted).focus(self.profile, focus).map_err(|error| explain(error, "--focus"))
    }
}

impl Select {
    pub fn read(&self, inputs: Vec<Input>, needs: Needs) -> Result<Scoped> {
        let loaded = load(self.loader(needs)?, inputs)?;
        let scope = loaded.scope().clone();
        Ok(Scoped { profile: Box::leak(Box::new(fold_others(loaded.into_profile(), &scope, needs))), scope })
    }

    /// The pieces of `split`, or with [`Split::Nothing`] the total. One that has nothing in scope is passed over.
    pub fn read_pieces(&self, inputs: Vec<Input>, needs: Needs, split: Split) -> Result<Vec<(String, Profile)>> {
        let loaded = load(Loader { split, ..self.loader(needs)? }, inputs)?;
        let scope = loaded.scope().clone();
        let pieces = match split {
            Split::Nothing => vec![(String::new(), Some(loaded.into_profile()))],
            _ => loaded.into_benchmarks(),
        };
        let in_scope = pieces.into_iter().filter_map(|(name, profile)| {
            if profile.is_none() {
                messages::warning(&format!("passed over {name}: nothing in it matches --root, --object and --file"));
            }
            Some((name, fold_others(profile?, &scope, needs)))
        });
        let in_scope = Vec::from_iter(in_scope);
        ensure!(!in_scope.is_empty(), "no benchmark has a function that matches --root, --object and --file");
        Ok(in_scope)
    }

    /// One side of a comparison, with the chosen events and then `more_events`.
    pub fn read_side(&self, found: FoundProfiles, more_events: &[String], needs: Needs) -> Result<&'static ScopedRun> {
        let mut loader =
            Loader { split: Split::Benchmarks, ..self.loader(Needs { events: EventNeeds::Several, ..needs })? };
        let unchosen = more_events.iter().filter(|event| !self.event.contains(event)).cloned();
        loader.selection.events = match &self.event[..] {
            [] => Events::FirstAnd(unchosen.collect()),
            chosen => Events::Named(chosen.iter().cloned().chain(unchosen).collect()),
        };
        let mut side = load(loader, found.inputs)?.into_side();
        (side.failed_benchmarks, side.other_files) = (found.failed_benchmarks, found.other_files);
        Ok(Box::leak(Box::new(side)))
    }

    /// What the flags ask for, and what the command needs besides.
    fn loader(&self, needs: Needs) -> Result<Loader> {
        let is_asked = self.inline_frames || !needs.binaries.is_empty();
        let inline_frames = match needs.inlined {
            InlineNeeds::Never => InlineFrames::Never,
            _ if self.no_inline_frames => InlineFrames::Never,
            _ if is_asked => InlineFrames::Shown,
            InlineNeeds::OnRequest => InlineFrames::Chosen(needs.focus.to_vec()),
            InlineNeeds::ByDefault => InlineFrames::ShownIfKnown,
            InlineNeeds::Always => InlineFrames::Hidden,
        };
        let pipeline = Pipeline::default();
        let selection = Selection {
            events: self.events(needs)?,
            detail: needs.detail,
            parts: self.part.clone(),
            pids: self.pid.clone(),
            threads: self.thread.clone(),
            perf_maps: self.perf_map.clone(),
            // A linker places a cold part by its own name, and a merged profile may be for one.
            keeps_cold_parts: needs.inlined == InlineNeeds::Never || needs.events == EventNeeds::AllByDefault,
            origin_rules: self.origins.rules(),
            allow_truncated: self.allow_truncated,
            pipeline: Pipeline { threads: self.threads.map_or(pipeline.threads, usize::from), ..pipeline },
            ..Selection::default()
        };
        Ok(Loader {
            selection,
            scope: self.scope(),
            inline_frames,
            binaries: needs.binaries.into(),
            split: Split::Nothing,
        })
    }

    fn events(&self, needs: Needs) -> Result<Events> {
        Ok(match (self.event.len(), needs.events) {
            (0, EventNeeds::AllByDefault) => Events::All,
            (0, _) => Events::First,
            (2.., EventNeeds::One) => bail!("this command takes one --event"),
            _ => Events::Named(self.event.clone()),
        })
    }

    /// How many events were chosen, by name or by default.
    pub fn event_count(&self) -> usize {
        self.event.len().max(1)
    }

    /// The same flags, with this event unless another is asked for.
    pub fn with_default_event(&self, name: &str) -> Self {
        Self { event: if self.event.is_empty() { vec![name.into()] } else { self.event.clone() }, ..self.clone() }
    }

    /// Whether the flags cut or fold the call graph.
    pub fn reshapes(&self) -> bool {
        self.root.is_some() || !self.fold.is_empty() || self.mine
    }

    fn scope(&self) -> Scope {
        let (root, fold) = (self.root.clone(), self.fold.clone());
        Scope {
            mine: self.mine,
            root,
            fold,
            objects: self.object.clone(),
            files: self.file.clone(),
            only_inlined: None,
        }
    }

    /// Looks `--object` and `--file` up in a sum of several readings, whose names have ids of their own.
    pub fn in_sum(&self, sum: Profile) -> Result<Scoped> {
        let scope =
            Scope { objects: self.object.clone(), files: self.file.clone(), ..Scope::default() }.resolve(&sum)?;
        Ok(Scoped { profile: Box::leak(Box::new(sum)), scope })
    }
}

/// Reads with a progress bar, and says what was odd.
fn load(mut loader: Loader, inputs: Vec<Input>) -> Result<Loaded> {
    let paths: Option<Vec<_>> = inputs.iter().map(|input| input.path().map(Path::to_path_buf)).collect();
    let size =
        || paths?.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum();
    let loaded = progress::while_reading(size, |progress| {
        loader.selection.progress = progress;
        loader.load(inputs)
    });
    let loaded = loaded.map_err(|error| explain(error, "--root"))?;
    loaded.warnings().iter().for_each(|warning| messages::warning(warning));
    for pattern in loaded.scope().idle_folds() {
        messages::warning(&format!("no function matches --fold {pattern:?}"));
    }
    Ok(loaded)
}

fn fold_others(profile: Profile, scope: &ResolvedScope, needs: Needs) -> Profile {
    if needs.fold_other_objects && !scope.includes_all() { scope.fold_others(&profile).into_owned() } else { profile }
}

fn explain(error: Error, flag: &str) -> anyhow::Error {
    match error {
        Error::NoFunction(wanted) => {
            anyhow!("no function matches {flag} {wanted:?}; `regrind report` lists the functions")
        }
        other => other.into(),
    }
}

//! The selection flags, which every command that reads profiles shares.

mod inlined;
mod switches;

use std::path::{Path, PathBuf};

pub use inlined::Binaries;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use regrind::callgrind::{Events, Input, Pipeline};
use regrind::graph::{FunctionSet, ResolvedScope, Scope, ScopedRun};
use regrind::model::{Detail, NameId};
use regrind::profile::{Error, FoundProfiles, OriginRules, Pattern, Profile, Run, Selection};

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
    /// Count the matching functions, source files or objects as your own code; repeatable
    #[arg(long, value_name = "PATTERN")]
    own: Vec<Pattern>,
    /// Count the matching functions, source files or objects as a library's; repeatable
    #[arg(long, value_name = "PATTERN")]
    not_own: Vec<Pattern>,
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

impl Select {
    /// The profile lives until the process ends, since freeing it piece by piece takes time.
    pub fn read(&self, inputs: Vec<Input>, needs: Needs) -> Result<&'static Profile> {
        Ok(Box::leak(Box::new(self.read_owned(inputs, needs)?)))
    }

    pub fn read_owned(&self, inputs: Vec<Input>, needs: Needs) -> Result<Profile> {
        let profile = self.read_with(inputs, self.events(needs)?, needs, Profile::read, |profile| Some(profile))?;
        let scope = self.resolve(&profile, needs)?;
        Ok(reshape(profile, &scope, needs))
    }

    /// One profile for each benchmark. One that has nothing in scope is passed over.
    pub fn read_each(&self, inputs: Vec<Input>, needs: Needs) -> Result<Vec<(String, Profile)>> {
        let profiles =
            self.read_with(inputs, self.events(needs)?, needs, Profile::read_each, |all| Some(&all.first()?.1))?;
        let warnings = profiles.iter().take(1).flat_map(|(_, profile)| profile.warnings());
        warnings.for_each(|warning| messages::warning(warning));
        let (mut reshaped, mut failures) = (Vec::new(), Vec::new());
        for (name, profile) in profiles {
            match self.scope(needs).resolve(&profile) {
                Ok(scope) => reshaped.push((name, reshape(profile, &scope, needs))),
                Err(error) => failures.push(explain(error, "--root").context(name)),
            }
        }
        if reshaped.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        failures.iter().for_each(|error| messages::warning(&format!("passed over {error:#}")));
        Ok(reshaped)
    }

    /// One side of a comparison, with the chosen events and then `more_events`.
    pub fn read_run(&self, found: FoundProfiles, more_events: &[String], needs: Needs) -> Result<&'static ScopedRun> {
        let unchosen = more_events.iter().filter(|event| !self.event.contains(event)).cloned();
        let events = match &self.event[..] {
            [] => Events::FirstAnd(unchosen.collect()),
            chosen => Events::Named(chosen.iter().cloned().chain(unchosen).collect()),
        };
        let run = self.read_with(found.inputs, events, needs, Run::read, |run| Some(&run.total))?;
        let scope = self.resolve(&run.total, needs)?;
        let mut side = ScopedRun::new(run, scope);
        (side.failed_benchmarks, side.other_files) = (found.failed_benchmarks, found.other_files);
        Ok(Box::leak(Box::new(side)))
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

    /// Whether inlined functions are shown as functions.
    fn shows_inlined(&self, needs: Needs) -> bool {
        let is_asked = self.inline_frames || !needs.binaries.is_empty();
        match needs.inlined {
            InlineNeeds::Never => false,
            InlineNeeds::OnRequest | InlineNeeds::Always => is_asked && !self.no_inline_frames,
            InlineNeeds::ByDefault => !self.no_inline_frames,
        }
    }

    /// Reads the inputs, and reads them again if their binaries know of inlined functions. `sample` gives a profile
    /// of what `read` returns.
    fn read_with<T>(
        &self,
        inputs: Vec<Input>,
        events: Events,
        needs: Needs,
        read: impl Fn(Vec<Input>, &Selection) -> Result<T, Error>,
        sample: impl Fn(&T) -> Option<&Profile>,
    ) -> Result<T> {
        let may_seek = needs.inlined != InlineNeeds::Never && !self.no_inline_frames;
        let seeks = needs.inlined == InlineNeeds::Always || self.root.is_some() || !needs.focus.is_empty();
        let inline_frames = self.shows_inlined(needs) || may_seek && seeks;
        let selection = Selection { events, detail: needs.detail, inline_frames, ..self.selection() };
        let reopened = |inputs: &[Input]| inputs.iter().map(Input::reopened).collect::<Option<Vec<_>>>();
        let again = reopened(&inputs).filter(|_| inline_frames);
        let first = with_progress(inputs, &selection, &read)?;
        let Some(profile) = sample(&first).filter(|_| inline_frames) else { return Ok(first) };
        let by_address = Selection { detail: Detail::Instructions, ..self.selection() };
        let read_instructions = again.as_deref().and_then(reopened);
        let read_instructions = read_instructions.map(|inputs| || with_progress(inputs, &by_address, Profile::read));
        match inlined::look_up(profile, needs.binaries, self.inline_frames, read_instructions)?.zip(again) {
            Some((info, inputs)) => with_progress(inputs, &Selection { debug_info: Some(info), ..selection }, &read),
            None => Ok(first),
        }
    }

    fn selection(&self) -> Selection {
        let pipeline = Pipeline::default();
        Selection {
            parts: self.part.clone(),
            pids: self.pid.clone(),
            threads: self.thread.clone(),
            perf_maps: self.perf_map.clone(),
            origin_rules: OriginRules { own: self.own.clone(), not_own: self.not_own.clone() },
            allow_truncated: self.allow_truncated,
            pipeline: Pipeline { threads: self.threads.map_or(pipeline.threads, usize::from), ..pipeline },
            ..Selection::default()
        }
    }

    /// The same flags, with this event unless another is asked for.
    pub fn with_default_event(&self, name: &str) -> Self {
        Self { event: if self.event.is_empty() { vec![name.into()] } else { self.event.clone() }, ..self.clone() }
    }

    /// Whether the flags cut or fold the call graph.
    pub fn reshapes(&self) -> bool {
        self.root.is_some() || !self.fold.is_empty() || self.mine
    }

    fn scope(&self, needs: Needs) -> Scope {
        Scope {
            mine: self.mine,
            only_inlined: (!self.shows_inlined(needs)).then(|| needs.focus.to_vec()),
            root: self.root.clone(),
            fold: self.fold.clone(),
            objects: self.object.clone(),
            files: self.file.clone(),
        }
    }

    /// Looks the flags up in a profile that was just read, and says what was odd.
    fn resolve(&self, profile: &Profile, needs: Needs) -> Result<ResolvedScope> {
        profile.warnings().iter().for_each(|warning| messages::warning(warning));
        let scope = self.scope(needs).resolve(profile).map_err(|error| explain(error, "--root"))?;
        for pattern in scope.idle_folds() {
            messages::warning(&format!("no function matches --fold {pattern:?}"));
        }
        Ok(scope)
    }

    /// What `--object` and `--file` choose in a profile that is already cut and folded.
    pub fn places(&self, profile: &Profile) -> Result<ResolvedScope> {
        Ok(Scope { objects: self.object.clone(), files: self.file.clone(), ..Scope::default() }.resolve(profile)?)
    }

    /// The objects that `--object` chooses, or `None` for all.
    pub fn objects(&self, profile: &Profile) -> Result<Option<foldhash::HashSet<NameId>>> {
        Ok(self.places(profile)?.objects().map(Iterator::collect))
    }

    /// The functions that are in a chosen object and file, match `filter`, and are chosen by `focus` if there is any.
    pub fn wanted(&self, profile: &Profile, filter: Option<&Pattern>, focus: &[Pattern]) -> Result<FunctionSet> {
        let places = self.places(profile)?;
        let passes = |name| filter.is_none_or(|filter| filter.matches(profile.name(name)));
        focused(
            FunctionSet::new(profile, |function| places.includes(function) && passes(function.name)),
            profile,
            focus,
        )
    }
}

fn with_progress<T>(
    inputs: Vec<Input>,
    selection: &Selection,
    read: impl FnOnce(Vec<Input>, &Selection) -> Result<T, Error>,
) -> Result<T> {
    let paths: Option<Vec<_>> = inputs.iter().map(|input| input.path().map(Path::to_path_buf)).collect();
    let size =
        || paths?.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum();
    Ok(progress::while_reading(size, |progress| read(inputs, &Selection { progress, ..selection.clone() }))?)
}

/// Narrows functions to those that the patterns of `--focus` choose.
pub fn focused(functions: FunctionSet, profile: &Profile, focus: &[Pattern]) -> Result<FunctionSet> {
    functions.focus(profile, focus).map_err(|error| explain(error, "--focus"))
}

fn reshape(profile: Profile, scope: &ResolvedScope, needs: Needs) -> Profile {
    let profile = scope.reshape(profile);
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

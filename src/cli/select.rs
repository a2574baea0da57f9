//! The selection flags, which every command that reads profiles shares.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use regrind::callgrind::{Events, Input, Pipeline};
use regrind::graph::{FunctionSet, ResolvedScope, Scope, ScopedRun};
use regrind::model::{Detail, NameId};
use regrind::profile::{Error, FoundProfiles, Pattern, Profile, Run, Selection};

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
    /// Name JIT code from this map, besides any perf-PID.map next to a profile; repeatable
    #[arg(long, value_name = "FILE")]
    perf_map: Vec<PathBuf>,
    /// Show the inlined functions of a CodSpeed profile as frames
    #[arg(long)]
    inline_frames: bool,
    /// Read what there is of a file that is cut off
    #[arg(long)]
    allow_truncated: bool,
    /// Threads to read with [default: the cores, up to 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
}

/// What a command needs of its profiles.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub detail: Detail,
    pub events: EventNeeds,
    /// Rows can be left out, but frames cannot: other objects' are folded into their callers.
    pub fold_other_objects: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum EventNeeds {
    #[default]
    One,
    Several,
    AllByDefault,
}

impl Needs {
    pub const STACKS: Self = Self { detail: Detail::Functions, events: EventNeeds::One, fold_other_objects: true };
}

impl Select {
    /// The profile lives until the process ends, since freeing it piece by piece takes time.
    pub fn read(&self, inputs: Vec<Input>, needs: Needs) -> Result<&'static Profile> {
        Ok(Box::leak(Box::new(self.read_owned(inputs, needs)?)))
    }

    pub fn read_owned(&self, inputs: Vec<Input>, needs: Needs) -> Result<Profile> {
        let profile = self.read_with(inputs, self.events(needs)?, needs, Profile::read)?;
        let scope = self.resolve(&profile)?;
        Ok(reshape(profile, &scope, needs))
    }

    /// One profile for each benchmark. One that has nothing in scope is passed over.
    pub fn read_each(&self, inputs: Vec<Input>, needs: Needs) -> Result<Vec<(String, Profile)>> {
        let profiles = self.read_with(inputs, self.events(needs)?, needs, Profile::read_each)?;
        let warnings = profiles.iter().take(1).flat_map(|(_, profile)| profile.warnings());
        warnings.for_each(|warning| messages::warning(warning));
        let (mut reshaped, mut failures) = (Vec::new(), Vec::new());
        for (name, profile) in profiles {
            match self.scope().resolve(&profile) {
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
    pub fn read_run(&self, found: FoundProfiles, more_events: &[String]) -> Result<&'static ScopedRun> {
        let unchosen = more_events.iter().filter(|event| !self.event.contains(event)).cloned();
        let events = match &self.event[..] {
            [] => Events::FirstAnd(unchosen.collect()),
            chosen => Events::Named(chosen.iter().cloned().chain(unchosen).collect()),
        };
        let run = self.read_with(found.inputs, events, Needs::default(), Run::read)?;
        let scope = self.resolve(&run.total)?;
        let (failed_benchmarks, other_files) = (found.failed_benchmarks, found.other_files);
        Ok(Box::leak(Box::new(ScopedRun { failed_benchmarks, other_files, ..ScopedRun::new(run, scope) })))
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

    fn read_with<T>(
        &self,
        inputs: Vec<Input>,
        events: Events,
        needs: Needs,
        read: impl FnOnce(Vec<Input>, &Selection) -> Result<T, Error>,
    ) -> Result<T> {
        let paths: Option<Vec<_>> = inputs.iter().map(|input| input.path().map(Path::to_path_buf)).collect();
        let size = || {
            paths?.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum()
        };
        let pipeline = Pipeline::default();
        Ok(progress::while_reading(size, |progress| {
            let selection = Selection {
                events,
                detail: needs.detail,
                parts: self.part.clone(),
                pids: self.pid.clone(),
                threads: self.thread.clone(),
                perf_maps: self.perf_map.clone(),
                inline_frames: self.inline_frames,
                debug_info: None,
                allow_truncated: self.allow_truncated,
                pipeline: Pipeline { threads: self.threads.map_or(pipeline.threads, usize::from), ..pipeline },
                progress,
            };
            read(inputs, &selection)
        })?)
    }

    /// The same flags, with this event unless another is asked for.
    pub fn with_default_event(&self, name: &str) -> Self {
        Self { event: if self.event.is_empty() { vec![name.into()] } else { self.event.clone() }, ..self.clone() }
    }

    /// Whether the flags cut or fold the call graph.
    pub fn reshapes(&self) -> bool {
        self.root.is_some() || !self.fold.is_empty()
    }

    fn scope(&self) -> Scope {
        Scope {
            root: self.root.clone(),
            fold: self.fold.clone(),
            objects: self.object.clone(),
            files: self.file.clone(),
        }
    }

    /// Looks the flags up in a profile that was just read, and says what was odd.
    fn resolve(&self, profile: &Profile) -> Result<ResolvedScope> {
        profile.warnings().iter().for_each(|warning| messages::warning(warning));
        let scope = self.scope().resolve(profile).map_err(|error| explain(error, "--root"))?;
        for pattern in scope.idle_folds() {
            messages::warning(&format!("no function matches --fold {pattern:?}"));
        }
        Ok(scope)
    }

    /// What `--object` and `--file` choose in a profile that is already cut and folded.
    pub fn places(&self, profile: &Profile) -> Result<ResolvedScope> {
        Ok(Scope { root: None, fold: Vec::new(), ..self.scope() }.resolve(profile)?)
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

/// Narrows functions to those that the patterns of `--focus` choose.
pub fn focused(functions: FunctionSet, profile: &Profile, focus: &[Pattern]) -> Result<FunctionSet> {
    functions.focus(profile, focus).map_err(|error| explain(error, "--focus"))
}

fn reshape(profile: Profile, scope: &ResolvedScope, needs: Needs) -> Profile {
    let profile = scope.reshape(profile);
    if needs.fold_other_objects { scope.fold_others(profile) } else { profile }
}

fn explain(error: Error, flag: &str) -> anyhow::Error {
    match error {
        Error::NoFunction(wanted) => {
            anyhow!("no function matches {flag} {wanted:?}; `regrind report` lists the functions")
        }
        other => other.into(),
    }
}

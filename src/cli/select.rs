//! The selection flags, which every command that reads profiles shares.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use foldhash::HashSet;
use regrind::binary::demangle;
use regrind::callgrind::{Detail, Events, Input, NameId, Pipeline};
use regrind::graph;
use regrind::profile::{Error, Pattern, Profile, Selection};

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
        let profile = self.read_with(inputs, needs, Profile::read)?;
        profile.warnings().iter().for_each(|warning| messages::warning(warning));
        self.reshape(profile, needs)
    }

    /// One profile for each benchmark. One that lacks the root or the object is passed over.
    pub fn read_each(&self, inputs: Vec<Input>, needs: Needs) -> Result<Vec<(String, Profile)>> {
        let profiles = self.read_with(inputs, needs, Profile::read_each)?;
        profiles
            .iter()
            .take(1)
            .flat_map(|(_, profile)| profile.warnings())
            .for_each(|warning| messages::warning(warning));
        let (mut reshaped, mut failures) = (Vec::new(), Vec::new());
        for (name, profile) in profiles {
            match self.reshape(profile, needs) {
                Ok(profile) => reshaped.push((name, profile)),
                Err(error) => failures.push(error.context(name)),
            }
        }
        if reshaped.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        failures.iter().for_each(|error| messages::warning(&format!("passed over {error:#}")));
        Ok(reshaped)
    }

    fn read_with<T>(
        &self,
        inputs: Vec<Input>,
        needs: Needs,
        read: impl FnOnce(Vec<Input>, &Selection) -> Result<T, Error>,
    ) -> Result<T> {
        let events = match (self.event.len(), needs.events) {
            (0, EventNeeds::AllByDefault) => Events::All,
            (0, _) => Events::First,
            (2.., EventNeeds::One) => bail!("this command takes one --event"),
            _ => Events::Named(self.event.clone()),
        };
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

    fn reshape(&self, mut profile: Profile, needs: Needs) -> Result<Profile> {
        if let Some(root) = &self.root {
            let names = profile.frame_names();
            let roots = HashSet::from_iter(root.choose(names.iter().map(|&name| (name, profile.name(name)))));
            if roots.is_empty() {
                bail!("no function matches --root {:?}; `regrind report` lists the functions", root.as_str());
            }
            profile = graph::cut_at_root(&profile, &roots);
        }
        let objects = self.objects(&profile)?.filter(|_| needs.fold_other_objects);
        let mut folded = HashSet::default();
        for pattern in &self.fold {
            let found =
                pattern.choose(profile.functions().map(|(_, function)| (function.name, profile.name(function.name))));
            if found.is_empty() {
                messages::warning(&format!("no function matches --fold {:?}", pattern.as_str()));
            }
            folded.extend(found);
        }
        if !folded.is_empty() || objects.is_some() {
            let elsewhere = |object| objects.as_ref().is_some_and(|objects| !objects.contains(&object));
            profile = graph::fold(&profile, |function| folded.contains(&function.name) || elsewhere(function.object));
        }
        Ok(profile)
    }

    /// The objects that `--object` chooses, by their path or their file's name. `None` for all.
    pub fn objects(&self, profile: &Profile) -> Result<Option<HashSet<NameId>>> {
        if self.object.is_empty() {
            return Ok(None);
        }
        let all: std::collections::BTreeMap<_, _> =
            profile.functions().map(|(_, function)| (profile.name(function.object), function.object)).collect();
        let spellings =
            all.iter().flat_map(|(&path, &object)| [(object, path), (object, path.rsplit('/').next().unwrap_or(path))]);
        let mut chosen = HashSet::default();
        for pattern in &self.object {
            let found = pattern.choose(spellings.clone());
            if found.is_empty() {
                let available = all.keys().map(|&path| path.into()).collect();
                bail!(Error::NoMatch { what: "object", wanted: pattern.as_str().into(), available });
            }
            chosen.extend(found);
        }
        Ok(Some(chosen))
    }

    /// Like [`wanted`](Self::wanted), narrowed to what the patterns of `--focus` choose, if there are any.
    pub fn focused(&self, profile: &Profile, filter: Option<&regex::Regex>, focus: &[Pattern]) -> Result<Vec<bool>> {
        let wanted = self.wanted(profile, filter)?;
        let mut focused = vec![false; wanted.len()];
        for pattern in focus {
            let candidates = profile.functions().filter(|(id, _)| wanted[id.index()]);
            let names = candidates.map(|(id, function)| (id, profile.name(function.name)));
            let mut found = pattern.choose(names.clone());
            if found.is_empty() {
                let demangled = Vec::from_iter(names.map(|(id, name)| (id, demangle(name))));
                found = pattern.choose(demangled.iter().map(|(id, name)| (*id, &**name)));
            }
            if found.is_empty() {
                bail!("no function matches --focus {:?}; `regrind report` lists the functions", pattern.as_str());
            }
            found.iter().for_each(|function| focused[function.index()] = true);
        }
        Ok(if focus.is_empty() { wanted } else { focused })
    }

    /// For each function, whether it is in a chosen object and matches `filter`.
    pub fn wanted(&self, profile: &Profile, filter: Option<&regex::Regex>) -> Result<Vec<bool>> {
        let objects = self.objects(profile)?;
        let wanted = profile.functions().map(|(_, function)| {
            objects.as_ref().is_none_or(|objects| objects.contains(&function.object))
                && filter.is_none_or(|filter| filter.is_match(profile.name(function.name)))
        });
        Ok(wanted.collect())
    }
}

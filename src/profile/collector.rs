//! Selects among the dumps as they are read, and adds them up.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::cold_parts::ColdParts;
use super::file_names::stable_path;
use super::forks::Forks;
use super::perf_map::PerfMaps;
use super::recursion::{self, LevelSource};
use super::run::{Collected, PartGroup};
use super::run_files::Recordings;
use super::spawns::adopt_spawned_processes;
use super::tally::Tally;
use super::{About, Error, Part, PartKind, Pattern, Selection, coroutines, gaps};
use crate::callgrind::{
    self, Dump, ErrorKind, Event, Events, FolderPlace, InlineLookup, Input, Request, Sink, limits, within_limit,
};
use crate::model::{Cost, DebugInfo, Detail, Interner, describe_unmeasured};

/// What keeps parts apart until all are read.
#[derive(Default, PartialEq, Eq, Hash)]
struct GroupKey {
    name: String,
    /// A part that was asked for by number does not depend on what its name matches.
    numbered: bool,
    stable_path: Option<String>,
    /// The input and process of a part that may turn out to belong to the benchmark that spawned it.
    process: Option<(usize, u64)>,
    /// The process and the thread, where threads are kept apart.
    thread: (Option<u64>, Option<u64>),
}

/// Which pieces of a run a reading keeps apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    /// None.
    #[default]
    Nothing,
    /// Each benchmark, or where there are none, each name of a part.
    Names,
    /// Each benchmark, and each file of a folder that stands for one.
    Benchmarks,
    /// Those, and each of their processes and threads.
    Threads,
}

struct Collector<'a> {
    selection: &'a Selection,
    by_name: bool,
    by_thread: bool,
    /// Each input's path, if it is a file, and its place in its folder.
    inputs: Vec<(Option<PathBuf>, FolderPlace)>,
    perf_maps: PerfMaps,
    /// A bad perf map, which the reader knows nothing about.
    failure: Option<Error>,
    parts: Vec<Part>,
    groups: Vec<PartGroup>,
    group_ids: HashMap<GroupKey, usize>,
    /// By group, the first part that lacks the chosen events. That is an error only if the group is chosen.
    lacks: HashMap<usize, callgrind::Error>,
    /// The first selected part's events, and whether all later ones have each.
    events: Vec<(Event, bool)>,
    formulas: Vec<(String, String)>,
    totals: Vec<Cost>,
    debug_infos: Vec<Arc<DebugInfo>>,
    forks: Forks,
    cold_parts: ColdParts,
    recordings: Recordings,
    warnings: Vec<String>,
}

pub(crate) fn read(
    inputs: Vec<Input>,
    selection: &Selection,
    split: Split,
    lookup: Option<Arc<dyn InlineLookup>>,
) -> Result<Collected, Error> {
    let places = inputs.iter().map(|input| (input.path().map(PathBuf::from), input.location.clone())).collect();
    collect(places, selection, split, |request, collector| {
        Ok(callgrind::read(inputs, &Request { lookup, ..request.clone() }, collector)?.0)
    })
}

pub(super) fn read_stream(name: &str, stream: impl Read, selection: &Selection) -> Result<Collected, Error> {
    let places = vec![(None, FolderPlace::Alone)];
    collect(places, selection, Split::Nothing, |request, collector| {
        callgrind::read_alone(name, stream, request, collector)
    })
}

fn collect(
    inputs: Vec<(Option<PathBuf>, FolderPlace)>,
    selection: &Selection,
    split: Split,
    read: impl FnOnce(&Request, &mut Collector) -> Result<Interner, callgrind::Error>,
) -> Result<Collected, Error> {
    let mut collector = Collector {
        selection,
        // A pattern prefers an exact name, which may come last, so names stay apart until then.
        by_name: split != Split::Nothing || !selection.parts.is_empty(),
        by_thread: split == Split::Threads,
        inputs,
        perf_maps: PerfMaps::new(&selection.perf_maps)?,
        failure: None,
        parts: Vec::new(),
        groups: Vec::new(),
        group_ids: HashMap::default(),
        lacks: HashMap::default(),
        events: Vec::new(),
        formulas: Vec::new(),
        totals: Vec::new(),
        debug_infos: Vec::new(),
        forks: Forks::default(),
        cold_parts: ColdParts::default(),
        recordings: Recordings::default(),
        warnings: Vec::new(),
    };
    let request = Request {
        events: Some(selection.events.clone())
            .filter(|events| *events != Events::Named(Vec::new()))
            .unwrap_or_default(),
        detail: selection.detail,
        inline_frames: selection.inline_frames,
        allow_truncated: selection.allow_truncated,
        pipeline: selection.pipeline,
        progress: selection.progress.clone(),
        ..Request::default()
    };
    let interner = read(&request, &mut collector)?;
    collector.finish(interner)
}

fn number(pattern: &Pattern) -> Option<usize> {
    pattern.as_str().parse().ok()
}

impl Sink for Collector<'_> {
    fn dump(&mut self, mut dump: Dump, interner: &mut Interner) -> Result<(), ErrorKind> {
        if self.parts.len() == limits::PARTS {
            return Err(ErrorKind::TooManyParts);
        }
        self.recordings.note(&dump, &self.inputs[dump.input].1);
        let part = Part::new(self.parts.len() + 1, &dump, &self.inputs[dump.input].1);
        let group = self.group_for(&part, &dump);
        self.parts.push(part);
        let Some(group) = group else { return Ok(()) };
        let is_new = |info: &&Arc<DebugInfo>| self.debug_infos.last().is_none_or(|last| !Arc::ptr_eq(last, info));
        self.debug_infos.extend(dump.debug_info.as_ref().filter(is_new).cloned());
        let path = self.inputs[dump.input].0.as_deref();
        if let Err(error) = self.perf_maps.apply(&mut dump, path, interner) {
            self.failure.get_or_insert(error);
        }
        if !self.selection.keeps_cold_parts
            && self.selection.detail != Detail::Instructions
            && dump.header.is_from_callgrind()
        {
            self.cold_parts.join(&mut dump, interner);
        }
        let columns = match dump.events.and_then(|events| self.columns(events, &dump.header.formulas)) {
            Ok(columns) => columns,
            Err(cause) if !self.by_name => return Err(cause),
            Err(cause) => {
                self.lacks.entry(group).or_insert(callgrind::Error { file: dump.file, line: None, kind: cause });
                return Ok(());
            }
        };
        for (total, &column) in self.totals.iter_mut().zip(&columns) {
            *total = within_limit(*total + dump.totals[column])?;
        }
        dump.measurements.select(&columns);
        let mut tally = Tally::new(&dump.entries, dump.measurements);
        drop(dump.entries);
        if !dump.levels_are_certain {
            tally = recursion::correct_levels(tally, LevelSource::AsRecorded);
        }
        if let Some(part) = self.parts.last_mut() {
            part.saw_start = self.selection.detail == Detail::Instructions && gaps::saw_start(&tally, &interner.names);
            self.forks.note(part, &tally, &interner.names);
        }
        self.groups[group].tally.absorb(tally);
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

impl Collector<'_> {
    /// Where the part goes, if it may be selected.
    fn group_for(&mut self, part: &Part, dump: &Dump) -> Option<usize> {
        let Selection { parts, pids, threads, .. } = self.selection;
        let among = |ids: &[u64], id: Option<u64>| ids.is_empty() || id.is_some_and(|id| ids.contains(&id));
        let numbered = parts.iter().any(|pattern| number(pattern) == Some(part.number));
        let is_named_by = |pattern| number(pattern).is_none() && part.names().any(|name| pattern.matches(name));
        let named = parts.is_empty() || parts.iter().any(is_named_by);
        let has_other_processes =
            self.inputs.len() > 1 || self.parts.first().is_some_and(|first| first.pid != part.pid);
        let spawned_pid = part.pid.filter(|_| part.kind != PartKind::Benchmark && has_other_processes);
        if !(among(pids, part.pid) && among(threads, part.thread) && (numbered || named || spawned_pid.is_some())) {
            return None;
        }
        let mut key = GroupKey::default();
        if self.by_name {
            let stable_path = match &self.inputs[dump.input].1 {
                FolderPlace::File(path) => stable_path(path, &dump.header),
                FolderPlace::Alone | FolderPlace::Benchmark(_) => None,
            };
            key = GroupKey {
                name: part.name.clone(),
                numbered,
                stable_path,
                process: spawned_pid.map(|pid| (dump.input, pid)),
                thread: if self.by_thread { (part.pid, part.thread) } else { (None, None) },
            };
        }
        let group = *self.group_ids.entry(key).or_insert_with_key(|key| {
            self.groups.push(PartGroup {
                parts: Vec::new(),
                stable_path: key.stable_path.clone(),
                tally: Tally::empty(0),
            });
            self.groups.len() - 1
        });
        self.groups[group].parts.push(part.number - 1);
        Some(group)
    }

    /// For each event of the profile, its column in a part with these `events`.
    fn columns(&mut self, events: Vec<Event>, formulas: &[(String, String)]) -> Result<Vec<usize>, ErrorKind> {
        if self.events.is_empty() {
            self.events = events.iter().map(|event| (event.clone(), true)).collect();
            (self.formulas, self.totals) = (formulas.to_vec(), vec![0; events.len()]);
        }
        self.formulas.retain(|formula| formulas.contains(formula));
        let mut columns = Vec::new();
        for (wanted, common) in &mut self.events {
            let column = events.iter().position(|event| event.name == wanted.name);
            let formulas = column.and_then(|column| events[column].formula.as_ref()).zip(wanted.formula.as_ref());
            let differs = formulas.is_some_and(|(here, earlier)| here != earlier);
            // An event that nobody asked for by name is only left out.
            if differs && self.selection.events != Events::AllAndDerived {
                return Err(ErrorKind::OtherFormula(wanted.name.clone()));
            }
            *common &= column.is_some() && !differs;
            columns.push(column.unwrap_or(0));
        }
        match self.events.iter().any(|(_, common)| *common) {
            true => Ok(columns),
            false => {
                let available = events.into_iter().map(|event| event.name).collect();
                Err(ErrorKind::NoSuchEvent { wanted: self.events[0].0.name.clone(), available })
            }
        }
    }

    fn finish(mut self, mut interner: Interner) -> Result<Collected, Error> {
        self.failure.take().map_or(Ok(()), Err)?;
        for incomplete in self.recordings.incomplete(self.selection) {
            if !self.selection.allow_truncated {
                return Err(incomplete);
            }
            self.warnings.push(incomplete.to_string());
        }
        let unmeasured = self.recordings.unmeasured(self.selection);
        self.warnings.extend(describe_unmeasured(&unmeasured));
        adopt_spawned_processes(&mut self.parts);
        let chosen = self.chosen_groups()?;
        if let Some(lack) = (0..chosen.len()).filter(|&group| chosen[group]).find_map(|group| self.lacks.remove(&group))
        {
            return Err(lack.into());
        }
        let mut groups: Vec<_> =
            self.groups.into_iter().zip(chosen).filter_map(|(group, chosen)| chosen.then_some(group)).collect();
        let common: Vec<_> = (0..self.events.len()).filter(|&event| self.events[event].1).collect();
        let mut has_coroutines = false;
        for group in &mut groups {
            group.parts.iter().for_each(|&part| self.parts[part].selected = true);
            group.tally.measurements.select(&common);
            let switches = coroutines::switch_names(&group.tally, &interner.names);
            if !switches.is_empty() {
                let tally = std::mem::replace(&mut group.tally, Tally::empty(0));
                group.tally = coroutines::repair(tally, &switches, &mut interner);
                has_coroutines = true;
            }
        }
        self.warnings.extend(has_coroutines.then(|| coroutines::WARNING.into()));
        if matches!(self.selection.events, Events::All | Events::AllAndDerived) {
            let recorded = self.parts.iter().filter(|part| part.selected).flat_map(|part| &part.events);
            let kept = |name: &&String| self.events.iter().any(|(event, common)| *common && event.name == **name);
            let dropped: std::collections::BTreeSet<_> =
                recorded.filter(|name| !kept(name)).map(String::as_str).collect();
            if !dropped.is_empty() {
                self.warnings
                    .push(format!("left out events that some inputs lack: {}", Vec::from_iter(dropped).join(", ")));
            }
        }
        self.warnings.extend(self.forks.warnings());
        let events = common.iter().map(|&event| self.events[event].0.clone()).collect();
        let sources = self.debug_infos.iter().flat_map(|info| &info.sources);
        let sources = sources.map(|source| (source.path.clone(), source.clone())).collect();
        let origin_rules = self.selection.origin_rules.clone();
        let about = About {
            events,
            origin_rules,
            sources,
            unmeasured,
            detail: self.selection.detail,
            formulas: self.formulas,
            parts: self.parts,
            warnings: self.warnings,
        };
        Ok(Collected {
            names: Arc::new(interner.names),
            contexts: Arc::new(interner.contexts),
            about: Arc::new(about),
            groups,
        })
    }

    /// Which groups count. Each pattern and each id must find something.
    fn chosen_groups(&self) -> Result<Vec<bool>, Error> {
        let Selection { parts, pids, threads, .. } = self.selection;
        let no_match = |what, wanted: String| Error::NoMatch {
            what,
            wanted,
            available: self.parts.iter().map(Part::describe).collect(),
        };
        if let Some(pid) = pids.iter().find(|&&pid| self.parts.iter().all(|part| part.pid != Some(pid))) {
            return Err(no_match("part's process", pid.to_string()));
        }
        let missing = threads.iter().find(|&&thread| self.parts.iter().all(|part| part.thread != Some(thread)));
        if let Some(thread) = missing.or(threads.first().filter(|_| self.groups.is_empty() && parts.is_empty())) {
            return Err(no_match("part's thread", thread.to_string()));
        }
        let mut chosen = vec![parts.is_empty(); self.groups.len()];
        for pattern in parts {
            let groups = self.groups.iter().enumerate();
            let found = match number(pattern) {
                Some(number) => groups
                    .filter(|(_, group)| group.parts.iter().any(|part| part + 1 == number))
                    .map(|(id, _)| id)
                    .collect(),
                None => pattern.choose(
                    groups.flat_map(|(id, group)| self.parts[group.parts[0]].names().map(move |name| (id, name))),
                ),
            };
            if found.is_empty() {
                return Err(no_match("part", pattern.as_str().into()));
            }
            found.into_iter().for_each(|group| chosen[group] = true);
        }
        if chosen.is_empty() { Err(Error::NoInput) } else { Ok(chosen) }
    }
}

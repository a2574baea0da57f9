//! What the scratch folder shows of a run: its processes, the programs that each ran, and how those ended.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::dump::{Dump, DumpName};
use super::launch::{Launch, Treatment, read_json};
use super::notes::Written;
use super::valgrind::LOG_ENDING;
use super::{Error, scratch};
use crate::profile::{is_exec_dump, is_fork_dump};

/// One program in one process, from the exec or the fork that began it.
pub(super) struct Image {
    pub launch: Launch,
    pub is_forked: bool,
    /// In the order in which they were written.
    pub dumps: Vec<Dump>,
}

/// How the dumps of an image end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The program ended, and valgrind saw it.
    Exit,
    /// The process went on as another program.
    Exec,
    /// The last dump is missing, as after SIGKILL.
    Missing,
    /// A dump is cut off, as on a full disk.
    CutOff,
}

impl Image {
    pub fn ending(&self) -> Ending {
        match self.dumps.last() {
            _ if self.dumps.iter().any(|dump| !dump.is_whole) => Ending::CutOff,
            Some(last) if last.name.part.is_none() => Ending::Exit,
            Some(last) if is_exec_dump(&last.trigger) => Ending::Exec,
            _ => Ending::Missing,
        }
    }
}

/// A process, with at least one image.
pub(super) struct Process {
    pub pid: u32,
    pub images: Vec<Image>,
}

/// All that was started so far.
pub(super) struct Processes {
    /// The oldest comes first.
    pub all: Vec<Process>,
    /// What valgrind itself printed.
    pub log: String,
    has_subject: bool,
}

impl Processes {
    /// Reads what the processes have left for which `is_wanted` holds.
    pub fn read(folder: &Path, is_wanted: impl Fn(u32) -> bool) -> Result<Self, Error> {
        let files = BTreeMap::from_iter(scratch::files(folder));
        let notes = files.iter().filter(|(name, _)| name.ends_with(Launch::EXTENSION));
        // A launcher may have been killed while it wrote its note.
        let launches = notes.filter_map(|(_, path)| read_json::<Launch>(path).ok());
        let launches = BTreeMap::from_iter(launches.map(|launch| (launch.id, launch)));
        let mut images = BTreeMap::from_iter(launches.values().map(|launch| ((launch.pid, launch.id), Vec::new())));
        let mut log = String::new();
        for (file_name, path) in &files {
            let name = DumpName::parse(file_name.trim_end_matches(LOG_ENDING));
            let Some(name) = name.filter(|name| is_wanted(name.pid)) else { continue };
            // Valgrind opens a log at each fork, which is all that shows a child that was killed.
            let dumps = images.entry((name.pid, name.launch)).or_default();
            if file_name.ends_with(LOG_ENDING) {
                log.extend(crate::text::read(path));
            // It also makes the file for the last dump early, and that stays empty if no such dump comes.
            } else if name.part.is_some() || path.metadata().is_ok_and(|file| file.len() > 0) {
                dumps.push(Dump::open(path, name).map_err(Error::writing(path))?);
            }
        }
        let mut all = Vec::<Process>::new();
        for ((pid, launch), mut dumps) in images.into_iter().filter(|&((pid, _), _)| is_wanted(pid)) {
            let Some(launch) = launches.get(&launch).cloned() else { continue };
            dumps.sort_by_key(|dump| (dump.name.part.is_none(), dump.name.part, dump.name.thread));
            let image = Image { is_forked: launch.pid != pid, launch, dumps };
            match all.last_mut().filter(|process| process.pid == pid) {
                Some(process) => process.images.push(image),
                None => all.push(Process { pid, images: vec![image] }),
            }
        }
        // Process ids grow until they wrap round.
        let first_pid = launches.values().next().map_or(0, |launch| launch.pid);
        all.sort_by_key(|process| process.pid.wrapping_sub(first_pid));
        pair_forks_with_children(&mut all);
        Ok(Self { all, log, has_subject: launches.values().any(|launch| launch.treatment == Treatment::Subject) })
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.all.iter().flat_map(|process| &process.images)
    }

    /// Whether the cost of an image is part of the run's.
    pub fn counts(&self, image: &Image) -> bool {
        match image.launch.treatment {
            Treatment::Subject | Treatment::Measured => true,
            Treatment::Build => !self.has_subject,
            Treatment::Followed | Treatment::CargoBuild | Treatment::Foreign | Treatment::Unreadable => false,
        }
    }

    /// Whether cargo ran, and started nothing that is worth measuring.
    pub fn is_only_cargo(&self) -> bool {
        !self.has_subject && self.images().any(|image| image.launch.treatment == Treatment::Followed)
    }

    /// The names of the build's programs, whose cost is left out on purpose.
    pub fn left_out(&self) -> BTreeSet<&str> {
        let is_build =
            |it: &&Image| matches!(it.launch.treatment, Treatment::Build | Treatment::Followed | Treatment::CargoBuild);
        let images = self.images().filter(is_build).filter(|image| !self.counts(image));
        images.map(|image| crate::symbol::base_name(&image.launch.program)).collect()
    }

    /// Writes the profile of each process that has one into `folder`, or with `is_combined` false each of its dumps.
    pub fn write(&self, folder: &Path, is_combined: bool) -> io::Result<Vec<Written>> {
        let mut profiles = Vec::new();
        for process in &self.all {
            let counted = Vec::from_iter(process.images.iter().filter(|image| self.counts(image)));
            let dumps = Vec::from_iter(counted.iter().flat_map(|image| &image.dumps));
            if dumps.is_empty() || dumps.iter().any(|dump| !dump.is_whole) {
                continue;
            }
            let files = if is_combined { vec![(String::new(), &dumps[..])] } else { separate_files(&dumps) };
            for (suffix, dumps) in files {
                let path = folder.join(format!("{}{suffix}", process.pid));
                combine(dumps, &path)?;
                let started = counted.last().map_or(std::time::UNIX_EPOCH, |image| image.launch.id.time());
                profiles.push(Written { path, pid: process.pid, suffix, started });
            }
        }
        Ok(profiles)
    }
}

/// Within one launch, the children come in the order of the dumps before their forks.
fn pair_forks_with_children(processes: &mut [Process]) {
    let mut families = BTreeMap::<_, (Vec<&mut Dump>, Vec<u32>)>::new();
    for Process { pid, images } in processes {
        for image in images {
            let (forks, children) = families.entry(image.launch.id).or_default();
            children.extend(image.is_forked.then_some(*pid));
            forks.extend(image.dumps.iter_mut().filter(|dump| is_fork_dump(&dump.trigger)));
        }
    }
    for (mut forks, children) in families.into_values().filter(|(forks, children)| forks.len() == children.len()) {
        forks.sort_by_key(|dump| dump.written);
        forks.into_iter().zip(children).for_each(|(dump, child)| dump.spawned = Some(child));
    }
}

/// Names each dump as valgrind would, but counts on after an exec. The last one stands for the process, and comes first.
fn separate_files<'a>(dumps: &'a [&'a Dump]) -> Vec<(String, &'a [&'a Dump])> {
    let parts = Vec::from_iter(dumps.chunk_by(|a, b| (a.name.launch, a.name.part) == (b.name.launch, b.name.part)));
    let mut files = Vec::new();
    for (threads, number) in parts.iter().zip(1..) {
        let part = if number == parts.len() { String::new() } else { format!(".{number}") };
        for (index, dump) in threads.iter().enumerate() {
            let thread = dump.name.thread.filter(|_| !part.is_empty() || index > 0);
            let suffix = part.clone() + &thread.map(|thread| format!("-{thread:02}")).unwrap_or_default();
            files.push((suffix, &threads[index..=index]));
        }
    }
    files.sort_by_key(|(suffix, _)| !suffix.is_empty());
    files
}

fn combine(dumps: &[&Dump], path: &Path) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, File::create(path)?);
    for (index, dump) in dumps.iter().enumerate() {
        // A fork in the middle of a benchmark splits its dump in two. Both have to carry the benchmark's name.
        let next = dumps[index..].iter().find(|dump| !is_fork_dump(&dump.trigger));
        let benchmark = next.filter(|dump| dump.trigger.starts_with("Client Request"));
        dump.copy(&benchmark.unwrap_or(dump).trigger, &mut out)?;
    }
    out.flush()
}

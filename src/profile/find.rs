//! Finds the profiles of a run in a folder, to any depth.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::file_names::{dump_order, is_named_like_profile};
use super::gungraun::{BenchmarkFile, Generation, Tool};
use super::run_files::other_files;
use crate::callgrind::{Error, ErrorKind, FolderPlace, Input, starts_like_profile};
use crate::symbol::base_name;

/// The profiles at a path, and what was found beside them.
#[derive(Default)]
pub struct FoundProfiles {
    /// The profiles, in the order in which valgrind wrote them.
    pub inputs: Vec<Input>,
    /// Sentences about the profiles that were left out on purpose.
    pub notes: Vec<String>,
    /// Sentences about files that are named like a profile but are none.
    pub warnings: Vec<String>,
    /// The gungraun benchmarks that were started but left no profile.
    pub failed_benchmarks: BTreeSet<String>,
    /// The paths, below the folder, of the files that hold no profile.
    pub other_files: BTreeSet<String>,
}

/// A file somewhere below the folder.
struct Listed {
    path: PathBuf,
    relative: String,
    generation: Generation,
    gungraun: Option<BenchmarkFile>,
    is_profile: bool,
}

impl FoundProfiles {
    /// Takes `-` as standard input, a folder as the profiles of one `generation` in it, and a file as it is. The first
    /// file of a recording stands for all files of that run.
    ///
    /// # Errors
    ///
    /// Fails if a folder or a file in it cannot be read, or if the folder has no such profile.
    pub fn at(path: &Path, generation: &Generation) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Ok(Self {
                inputs: vec![Input::reader("standard input", Box::new(io::stdin()))],
                ..Self::default()
            });
        }
        if !path.is_dir() {
            let files = [path.into()].into_iter().chain(other_files(path));
            return Ok(Self { inputs: files.map(Input::file).collect(), ..Self::default() });
        }
        let files = list(path, usize::MAX, |_| true)?;
        let found = Self::among(&files, generation);
        if found.inputs.is_empty() { Err(error(path, absence(&files, generation))) } else { Ok(found) }
    }

    /// The latest run at each path. A file that comes with its recording's first file is not taken once more where
    /// it is named, as in `run.out run.out.pid*`, so that path has no inputs.
    ///
    /// # Errors
    ///
    /// Fails like [`at`](Self::at).
    pub fn at_each(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut all = paths.iter().map(|path| Self::at(path, &Generation::Current)).collect::<Result<Vec<_>, _>>()?;
        let files = paths.iter().zip(&all).filter(|(path, _)| !path.is_dir());
        let implied = files.flat_map(|(_, found)| found.inputs.iter().skip(1));
        let implied = BTreeSet::from_iter(implied.filter_map(|input| input.path()?.canonicalize().ok()));
        for (path, found) in paths.iter().zip(&mut all) {
            if !implied.is_empty() && path.canonicalize().is_ok_and(|file| implied.contains(&file)) {
                found.inputs.clear();
            }
        }
        Ok(all)
    }

    fn among(files: &[Listed], generation: &Generation) -> Self {
        let mut found = Self::default();
        // Both sides of a comparison have to count with the same tool, so all generations choose it together.
        let mut tools = BTreeMap::new();
        for file in files.iter().filter(|file| file.is_profile).filter_map(|file| file.gungraun.as_ref()) {
            let best = tools.entry(&file.benchmark).or_insert(Tool::Cachegrind);
            *best = file.tool.min(*best);
        }
        // With separate threads, valgrind leaves an empty BASE beside BASE-01.
        let threaded = BTreeSet::from_iter(files.iter().filter_map(|file| file.relative.strip_suffix("-01")));
        let (mut other_generations, mut other_tools, mut measured) = (0, 0, BTreeSet::new());
        for file in files {
            let is_other_tool =
                file.gungraun.as_ref().is_some_and(|file| tools.get(&file.benchmark) != Some(&file.tool));
            if !file.is_profile {
                found.pass_over(file, &threaded);
            } else if file.generation != *generation {
                other_generations += 1;
            } else if is_other_tool {
                other_tools += 1;
            } else {
                let mut input = Input::file(&file.path);
                input.location = match &file.gungraun {
                    Some(file) => FolderPlace::Benchmark(file.benchmark.clone()),
                    None => FolderPlace::File(file.relative.clone()),
                };
                measured.extend(file.gungraun.as_ref().map(|file| &file.benchmark));
                found.inputs.push(input);
            }
        }
        // gungraun renames the last run's files before it starts the next, so `.old` alone shows a run that failed.
        let started = files.iter().filter(|file| !matches!(file.generation, Generation::Saved(_)));
        let started = started.filter_map(|file| file.gungraun.as_ref()).filter(|file| file.tool != Tool::Other);
        let failed = started.map(|file| &file.benchmark).filter(|benchmark| !measured.contains(benchmark));
        found.failed_benchmarks = failed.cloned().collect();
        let left_out = [(other_generations, "earlier runs (.old, .base@NAME)"), (other_tools, "other tools")];
        for (count, whose) in left_out.into_iter().filter(|&(count, _)| count > 0) {
            found.notes.push(format!("left out the profiles of {whose}: {count}"));
        }
        found
    }

    fn pass_over(&mut self, file: &Listed, threaded: &BTreeSet<&str>) {
        let name = base_name(&file.relative);
        let is_expected = threaded.contains(&*file.relative) || file.generation != Generation::Current;
        if is_named_like_profile(name) && !is_expected {
            self.warnings.push(format!("passed over {}, which holds no profile", file.path.display()));
        }
        self.other_files.insert(file.relative.clone());
    }
}

impl Input {
    /// The profiles at `path`: a file with the rest of its run, standard input for `-`, or the latest run in a folder. See [`FoundProfiles::at`].
    ///
    /// # Errors
    ///
    /// Fails if a folder or a file in it cannot be read, or if the folder has no profile.
    pub fn find(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        Ok(FoundProfiles::at(path.as_ref(), &Generation::Current)?.inputs)
    }

    /// The profiles directly in a folder whose file names are `wanted`. There may be none.
    ///
    /// # Errors
    ///
    /// Fails if the folder or one of those files cannot be read.
    pub fn find_named(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<Self>, Error> {
        let profiles = list(path, 1, wanted)?.into_iter().filter(|file| file.is_profile);
        Ok(profiles.map(|file| Self::file(file.path)).collect())
    }
}

fn error(path: &Path, cause: ErrorKind) -> Error {
    Error { file: path.display().to_string(), line: None, kind: cause }
}

/// Why a folder has no profile of this generation.
fn absence(files: &[Listed], generation: &Generation) -> ErrorKind {
    let wanted = match generation {
        Generation::Current => return ErrorKind::EmptyFolder,
        Generation::Previous => "(.old)".into(),
        Generation::Saved(name) => format!("{name:?}"),
    };
    let saved = files.iter().filter_map(|file| match &file.generation {
        Generation::Saved(name) => Some(name.clone()),
        _ => None,
    });
    ErrorKind::NoBaseline { wanted, available: BTreeSet::from_iter(saved).into_iter().collect() }
}

/// The regular files below `folder`, each once however many links lead to it.
fn list(folder: &Path, depth: usize, wanted: impl Fn(&str) -> bool) -> Result<Vec<Listed>, Error> {
    let mut paths = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).into_iter();
    // The folder of a recording that is under way holds dumps that are not whole yet.
    let is_private = |name: &str| name == ".git" || name.starts_with(".regrind");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_private(&entry.file_name().to_string_lossy())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && wanted(&entry.file_name().to_string_lossy()) => {
                paths.push((entry.path_is_symlink(), entry.into_path()));
            }
            Ok(_) => {}
            Err(failure) if failure.loop_ancestor().is_some() => {}
            Err(failure) => {
                let path = failure.path().unwrap_or(folder).to_owned();
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let is_dangling_link = path.is_symlink() && !path.exists();
                if !is_dangling_link || is_named_like_profile(&name) {
                    return Err(error(&path, ErrorKind::Io(failure.into())));
                }
            }
        }
    }
    // A file comes before the links to it, so that it keeps its own name.
    paths.sort();
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for (_, path) in paths {
        let unreadable = |cause| error(&path, ErrorKind::Io(cause));
        let is_profile = starts_like_profile(&path).map_err(unreadable)?;
        if is_profile && !seen.insert(path.canonicalize().map_err(unreadable)?) {
            continue;
        }
        let components = path.strip_prefix(folder).unwrap_or(&path).iter().map(|name| name.to_string_lossy());
        let relative = Vec::from_iter(components).join("/");
        let generation = Generation::of(base_name(&relative));
        files.push(Listed { generation, gungraun: BenchmarkFile::parse(&relative), is_profile, relative, path });
    }
    files.sort_by_cached_key(|file| (dump_order(&file.relative), file.path.clone()));
    Ok(files)
}

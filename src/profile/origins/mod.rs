//! Judges whose code each function is and of which package, by its object, its source file and its crate or namespace.

mod package;
mod rules;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

pub use package::Package;
pub use rules::OriginRules;

use super::{Function, FunctionId, PartKind, Profile};
use crate::model::NameId;
use crate::symbol::demangle::{fortran, is_rust, readable_rust};
use crate::symbol::{
    Origin, Role, base_name, is_address, is_built_in_place, is_interpreter, is_shared_library, is_standard_namespace,
    normalized_file_name, owner,
};

/// The crates and namespaces of benchmark and test frameworks, by the start of their name.
const HARNESSES: [&str; 8] = ["benchmark", "bencher", "criterion", "divan", "Catch", "codspeed", "gungraun", "iai_"];

/// A statically linked C library has no object of its own, so its busiest functions are known by their names.
const C_LIBRARY: [&str; 16] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "strlen",
    "strcmp",
    "qsort",
    "printf",
    "exit",
    "malloc_consolidate",
    "sysmalloc",
    "unlink_chunk",
];

/// Tells the origin of a profile's functions. It works each out when it is asked.
pub struct Origins<'a> {
    profile: &'a Profile,
    files: RefCell<HashMap<NameId, Option<Origin>>>,
    objects: RefCell<HashMap<NameId, Origin>>,
    /// The highest [rank](Role::rank) among the executables.
    top_rank: OnceCell<u8>,
    /// `None` unless the program is in Rust.
    crates: OnceCell<Option<HashMap<String, Origin>>>,
    /// The user's own crate that has functions in each file.
    own_crates: OnceCell<HashMap<NameId, String>>,
    packages: OnceCell<HashMap<String, Package>>,
    extensions: OnceCell<HashSet<NameId>>,
}

impl<'a> Origins<'a> {
    /// Obeys the [rules](super::Selection::origin_rules) that the profile was read with.
    pub fn new(profile: &'a Profile) -> Self {
        let (files, objects, top_rank, crates, own_crates, packages, extensions) = Default::default();
        Self { profile, files, objects, top_rank, crates, own_crates, packages, extensions }
    }

    /// Whose code a function is.
    pub fn of(&self, function: FunctionId) -> Origin {
        self.of_function(self.profile.function(function))
    }

    /// Whose code a function is, for a caller that has no id.
    pub fn of_function(&self, function: &Function) -> Origin {
        self.overruled(&[function.name, function.file, function.object]).unwrap_or_else(|| self.judge(function))
    }

    /// Whose a source file is that has code in this function, which may have been inlined from elsewhere.
    pub fn of_file(&self, file: NameId, function: &Function) -> Origin {
        let by_path = || self.overruled(&[file]).or(self.by_path(file).map(|it| it.max(self.by_object(function))));
        by_path().filter(|_| file != function.file).unwrap_or_else(|| match self.of_function(function) {
            // Valgrind gives a function the file of its first instruction, which may be an inlined one.
            Origin::Own if self.overruled(&[function.name, function.object]).is_none() => {
                by_path().unwrap_or(Origin::Own)
            }
            origin => origin,
        })
    }

    /// The executables and libraries that are the user's own, or of which a rule makes some code so.
    pub(crate) fn objects_with_own_code(&self) -> BTreeSet<NameId> {
        let is_own = |it: &&Function| {
            let by_rule =
                self.overruled(&[it.object]).or(self.overruled(&[it.name, it.file]).filter(|&it| it == Origin::Own));
            it.object != NameId::UNKNOWN && by_rule.unwrap_or_else(|| self.by_object(it)) == Origin::Own
        };
        self.profile.functions().map(|(_, function)| function).filter(is_own).map(|function| function.object).collect()
    }

    /// The package of the code that a function has in a source file, which may have been inlined from elsewhere.
    /// What the standard library inlined counts with the function.
    pub fn package(&self, function: &Function, file: NameId) -> Package {
        let object = self.profile.name(function.object);
        if is_shared_library(object) && self.by_object(function) != Origin::Own {
            return Package::named(base_name(object));
        }
        let of_file = |file| match self.overruled(&[file]).or(self.by_path(file))? {
            Origin::Library => Package::of_path(self.profile.name(file)),
            Origin::Own => Some(self.own_package(function, file)),
            Origin::System => None,
        };
        of_file(file).or_else(|| of_file(function.file)).unwrap_or_else(|| {
            let owner = outermost_name(self.profile.name(function.name));
            match (self.of_function(function), owner) {
                (Origin::Own, _) => self.own_package(function, function.file),
                (Origin::Library, Some(owner)) => {
                    self.crate_packages().get(&owner).cloned().unwrap_or(Package::named(&owner))
                }
                (Origin::System, Some(owner)) if is_standard_namespace(&owner) => Package::named("std"),
                (Origin::System, _) if self.by_object(function) == Origin::Own => Package::named("runtime"),
                _ => Package::named(normalized_file_name(object)),
            }
        })
    }

    /// The crate that the file is in, or else the object.
    fn own_package(&self, function: &Function, file: NameId) -> Package {
        let by_file = self.own_crates.get_or_init(|| {
            let crates = self.crates.get_or_init(|| self.judge_crates());
            let is_own = |name: &String| crates.as_ref().is_some_and(|all| all.get(name) == Some(&Origin::Own));
            let functions = self.profile.functions().map(|(_, function)| function);
            functions
                .filter_map(|it| Some((it.file, outermost_name(self.profile.name(it.name)).filter(is_own)?)))
                .collect()
        });
        let by_name =
            || outermost_name(self.profile.name(function.name)).filter(|name| by_file.values().any(|it| it == name));
        let name = by_file.get(&file).filter(|_| self.by_path(file) == Some(Origin::Own)).cloned().or_else(by_name);
        Package::named(name.as_deref().unwrap_or(normalized_file_name(self.profile.name(function.object))))
    }

    /// The package of each crate or namespace that has a function in a dependency's folder.
    fn crate_packages(&self) -> &HashMap<String, Package> {
        self.packages.get_or_init(|| {
            let packages = self.profile.functions().filter_map(|(_, it)| Package::of_path(self.profile.name(it.file)));
            packages.map(|package| (package.name.replace('-', "_"), package)).collect()
        })
    }

    fn overruled(&self, names: &[NameId]) -> Option<Origin> {
        self.profile.origin_rules().overruled(names.iter().map(|&name| self.profile.name(name)))
    }

    fn by_path(&self, file: NameId) -> Option<Origin> {
        *self.files.borrow_mut().entry(file).or_insert_with(|| Origin::of_file(self.profile.name(file)))
    }

    fn by_object(&self, function: &Function) -> Origin {
        let object = function.object;
        *self.objects.borrow_mut().entry(object).or_insert_with(|| self.judge_object(object))
    }

    /// A shell, a tool or an installed interpreter is the user's own only if it is all that ran.
    fn judge_object(&self, object: NameId) -> Origin {
        let (profile, path) = (self.profile, self.profile.name(object));
        let top_rank = || profile.executables().map(|path| Role::of(path).rank()).max().unwrap_or(0);
        let role = Role::of(path);
        match Origin::of_object(path) {
            _ if role != Role::Program && role.rank() < *self.top_rank.get_or_init(top_rank) => Origin::System,
            Origin::Library if self.extensions().contains(&object) => Origin::Own,
            _ if is_interpreter(path)
                && (path.contains("/bin/") || path.contains("/lib/"))
                && self.has_own_library() =>
            {
                Origin::System
            }
            origin => origin,
        }
    }

    /// The Python extensions that were built from the user's sources.
    fn extensions(&self) -> &HashSet<NameId> {
        self.extensions.get_or_init(|| {
            let places = HashSet::from_iter(self.profile.functions().map(|(_, it)| (it.object, it.file)));
            let is_own = |&(object, file): &(NameId, NameId)| {
                is_built_in_place(self.profile.name(object), self.profile.name(file))
            };
            places.into_iter().filter(is_own).map(|(object, _)| object).collect()
        })
    }

    fn has_own_library(&self) -> bool {
        let objects = HashSet::from_iter(self.profile.functions().map(|(_, it)| it.object));
        let mut libraries =
            objects.into_iter().map(|object| self.profile.name(object)).filter(|it| is_shared_library(it));
        !self.extensions().is_empty() || libraries.any(|it| !is_interpreter(it) && Origin::of_object(it) == Origin::Own)
    }

    fn judge(&self, function: &Function) -> Origin {
        let (name, file) = (self.profile.name(function.name), self.by_path(function.file));
        match (self.by_object(function), file) {
            (Origin::Own, _) => {}
            (Origin::Library, Some(Origin::System)) => return Origin::System,
            (installed, _) => return installed,
        }
        // The file of an inlined function is the one that defines it, and not just that of its first instruction.
        if let Some(file) = file.filter(|_| self.profile.is_inlined(function.name)) {
            return file;
        }
        if file != Some(Origin::Own) && is_runtime(name) {
            return Origin::System;
        }
        let owner = outermost_name(name);
        let crates = self.crates.get_or_init(|| self.judge_crates());
        match (owner.as_deref(), file) {
            (Some(owner), _) if is_standard_namespace(owner) => Origin::System,
            (_, Some(file @ (Origin::Own | Origin::Library))) if crates.is_none() => file,
            (Some(owner), _) if crates.as_ref().is_some_and(|all| all.contains_key(owner)) => {
                crates.as_ref().map_or(Origin::Own, |all| all[owner])
            }
            (Some(owner), None) if is_harness(owner) => Origin::Library,
            // rustc makes a C `main` that starts the runtime.
            (None, None) if crates.is_some() && name == "main" => Origin::System,
            (_, Some(Origin::System)) if is_header(self.profile.name(function.file)) => Origin::Own,
            (_, Some(file)) => file,
            (_, None) if function.object == NameId::UNKNOWN => script_origin(name),
            (_, None) => Origin::Own,
        }
    }

    /// A crate is what most of its functions' files say. Without files, it is judged by its name.
    fn judge_crates(&self) -> Option<HashMap<String, Origin>> {
        let profile = self.profile;
        let is_rust_runtime = |name: &str| is_rust(name) || name.starts_with("core::") || name.starts_with("std::rt::");
        let is_of_rust = |(id, function): (FunctionId, &Function)| {
            let name = profile.function_name(id);
            is_rust_runtime(name) && !name.ends_with(')') || profile.name(function.file).ends_with(".rs")
        };
        if !profile.functions().any(is_of_rust) && !self.has_cargo_object() {
            return None;
        }
        let is_candidate = |function: &Function| self.by_object(function) == Origin::Own;
        let crate_of = Vec::from_iter(profile.functions().map(|(id, function)| {
            let name = profile.function_name(id);
            let is_cpp =
                name.ends_with([')', ']']) || name.ends_with(" const") || name.starts_with("_Z") && !is_rust(name);
            (is_candidate(function) && !is_cpp).then(|| outermost_name(name)).flatten()
        }));
        let mut votes = HashMap::<&str, isize>::default();
        for ((_, function), name) in profile.functions().zip(&crate_of) {
            let Some(name) = name.as_deref().filter(|name| !is_standard_namespace(name)) else { continue };
            *votes.entry(name).or_default() += match self.by_path(function.file) {
                Some(Origin::Own) => 1,
                Some(Origin::Library) => -1,
                _ => 0,
            };
        }
        let mut projects = self.project_names();
        let is_named_alike = |projects: &HashSet<String>, name: &str| {
            projects.iter().any(|project| project.split('_').next() == name.split('_').next())
        };
        // A benchmark's crate calls what it measures.
        if votes.keys().filter(|name| is_named_alike(&projects, name)).count() == 1 && self.has_benchmarks() {
            let crate_at = |record| crate_of[profile.record(record).function.index()].as_ref();
            let calls = profile.measurements().calls.rows();
            let calls = calls.filter_map(|row| crate_at(row.key.caller).zip(crate_at(row.key.callee)));
            let called = Vec::from_iter(calls.filter(|call| projects.contains(call.0)).map(|call| call.1.clone()));
            projects.extend(called);
        }
        let judged = votes.into_iter().map(|(name, votes)| {
            let is_own = votes > 0 || votes == 0 && !is_harness(name) && is_named_alike(&projects, name);
            (name.to_owned(), if is_own { Origin::Own } else { Origin::Library })
        });
        Some(judged.collect())
    }

    fn has_benchmarks(&self) -> bool {
        self.profile.parts().iter().any(|part| part.kind == PartKind::Benchmark)
    }

    fn own_objects(&self) -> HashSet<&'a str> {
        let own = self.profile.functions().filter(|(_, function)| self.by_object(function) == Origin::Own);
        let objects = HashSet::from_iter(own.map(|(_, function)| function.object));
        objects.into_iter().map(|object| self.profile.name(object)).collect()
    }

    fn has_cargo_object(&self) -> bool {
        self.own_objects().iter().any(|path| path.contains("/target/"))
    }

    /// The names of the executables, and of the folders that cargo built them in, spelled as crates.
    fn project_names(&self) -> HashSet<String> {
        let names = self.own_objects().into_iter().flat_map(|path| {
            let folder = path.rsplit_once("/target/").map(|(folder, _)| normalized_file_name(folder));
            [Some(normalized_file_name(path)), folder]
        });
        names.flatten().map(|name| name.trim_end_matches(".so").replace('-', "_")).collect()
    }
}

/// The crate or namespace. An `impl` for a standard type is in the crate whose module holds it.
fn outermost_name(name: &str) -> Option<String> {
    let readable = readable_rust(name);
    let holds_impl = readable.contains("::<impl ") && !readable.starts_with('<');
    if holds_impl { readable.split("::").next().map(String::from) } else { owner(name) }
}

fn is_harness(owner: &str) -> bool {
    HARNESSES.iter().any(|harness| owner.starts_with(harness))
}

fn is_header(path: &str) -> bool {
    path.contains("/include/")
}

/// Whether the toolchain provides the function. C reserves the names that start with an underscore for it.
fn is_runtime(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let is_reserved = name.starts_with('_')
        && !crate::symbol::is_mangled(name)
        && !name.starts_with("__codspeed")
        && fortran(name).is_none();
    let is_allocator = ["operator new", "operator delete", "_Zn", "_Zd"].iter().any(|start| name.starts_with(start));
    is_reserved
        || is_allocator
        || is_address(name)
        || name == "(below main)"
        || name.ends_with("@plt")
        || C_LIBRARY.contains(&stem)
}

/// A JIT's names hold the path of their script.
fn script_origin(name: &str) -> Origin {
    let is_engine = ["Builtin:", "BytecodeHandler:", "Stub:", "RegExp:"].iter().any(|kind| name.starts_with(kind));
    if is_engine || name.contains(" node:") {
        Origin::System
    } else if name.contains("/node_modules/") {
        Origin::Library
    } else {
        Origin::Own
    }
}

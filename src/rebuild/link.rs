//! One link of a build, noted so that it can be repeated with other options.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::optimize::linker::quoting::response_word;
use crate::optimize::shell::how_it_ended;

/// Linux takes 2 MiB of arguments and environment. Longer command lines than this go into a response file.
const LONGEST_COMMAND_LINE: usize = 1 << 20;
/// Response files may name each other. One that names itself must not be expanded forever.
const DEEPEST_RESPONSE_FILE: usize = 8;
/// These name the pipes of a make or a cargo that has ended.
const JOBSERVER_VARIABLES: [&str; 3] = ["MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS"];

/// What a binary is linked without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Strip {
    Nothing,
    DebugInfo,
    Symbols,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Link {
    pub program: PathBuf,
    /// Whether `program` is a compiler driver such as `cc`, and not the linker itself.
    pub is_driver: bool,
    /// With response files expanded, and without the output.
    arguments: Vec<String>,
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
    /// The absolute path of the file that it wrote.
    pub output: PathBuf,
    /// A copy of each input that the build may delete, by its spelling in the arguments.
    copies: BTreeMap<String, PathBuf>,
}

/// The files that a link wrote.
pub(super) struct Linked {
    pub binary: PathBuf,
    pub map: PathBuf,
}

impl Link {
    /// What `command` would do. `None` if it links nothing, or has an argument that is not UTF-8.
    pub fn of(command: &Command, is_driver: bool) -> Option<Self> {
        let arguments = command.get_args().map(|word| word.to_str().map(String::from)).collect::<Option<_>>()?;
        let mut arguments = expand_response_files(arguments, DEEPEST_RESPONSE_FILE);
        let place = arguments.iter().rposition(|word| word == "-o").filter(|place| place + 1 < arguments.len());
        let output = place.and_then(|place| arguments.drain(place..place + 2).next_back());
        let folder = std::env::current_dir().ok()?;

        let mut environment = BTreeMap::from_iter(std::env::vars_os());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => environment.insert(name.into(), value.into()),
                None => environment.remove(name),
            };
        }
        environment.retain(|name, _| !JOBSERVER_VARIABLES.iter().any(|stale| name == stale));
        Some(Self {
            program: command.get_program().into(),
            is_driver,
            output: folder.join(output.as_deref().unwrap_or("a.out")),
            arguments,
            folder,
            environment: Vec::from_iter(environment),
            copies: BTreeMap::new(),
        })
    }

    /// Keeps each input that was made since the build `started` in `folder`. Compilers delete their temporary
    /// objects as soon as the link is over. Where a hard link is impossible, a file is kept only if one `may_copy`.
    pub fn keep_inputs(&mut self, folder: &Path, started: i64, may_copy: bool) -> std::io::Result<()> {
        // A path may stand behind an option, as in `-Wl,--version-script=FILE`.
        let words = self.arguments.iter().flat_map(|word| word.split([',', '=']).chain([word.as_str()]));
        for word in words {
            let is_new = fs::metadata(word).is_ok_and(|file| file.is_file() && file.ctime() >= started);
            let Some(name) = Path::new(word).file_name().filter(|_| is_new && !self.copies.contains_key(word)) else {
                continue;
            };
            // The copy keeps its name, which a link map shows and a script may match.
            let own_folder = folder.join(self.copies.len().to_string());
            fs::create_dir_all(&own_folder)?;
            let copy = own_folder.join(name);
            if fs::hard_link(word, &copy).is_err() {
                if !may_copy {
                    continue;
                }
                fs::copy(word, &copy)?;
            }
            self.copies.insert(word.into(), copy);
        }
        Ok(())
    }

    /// Gives the linker these options in every later link.
    pub fn add_options(&mut self, options: &[&str]) {
        self.arguments.extend(self.passed_on(options.iter().map(|&option| option.into())));
    }

    /// Has another linker make every later link. Its `name` is as `-fuse-ld` takes it.
    pub fn switch_linker(&mut self, name: &str, program: PathBuf) {
        if self.is_driver {
            self.arguments.retain(|word| !word.starts_with("--ld-path=") && !word.starts_with("-fuse-ld="));
            self.arguments.push(format!("-fuse-ld={name}"));
        } else {
            self.program = program;
        }
    }

    /// Links again into `folder`, with more options for the linker.
    pub fn repeat(&self, folder: &Path, strip: Strip, options: &[String]) -> Result<Linked> {
        let binary = folder.join(self.output.file_name().unwrap_or_default());
        let map = folder.join("regrind.map");
        let mut options = options.to_vec();
        // The last of each of these counts, so the build's own map and dependency file stay as they are.
        options.push(format!("-Map={}", map.display()));
        if self.arguments.iter().any(|word| word.contains("--dependency-file")) {
            options.push(format!("--dependency-file={}/regrind.d", folder.display()));
        }
        match strip {
            Strip::Nothing => {}
            Strip::DebugInfo => options.push("--strip-debug".into()),
            Strip::Symbols => options.push("--strip-all".into()),
        }
        let mut arguments = self.unstripped_arguments();
        arguments.extend(self.passed_on(options));
        arguments.extend(["-o".into(), binary.to_string_lossy().into_owned()]);
        if arguments.iter().map(String::len).sum::<usize>() > LONGEST_COMMAND_LINE {
            let response = folder.join("regrind.rsp");
            fs::write(&response, Vec::from_iter(arguments.iter().map(|word| response_word(word))).join("\n"))?;
            arguments = vec![format!("@{}", response.display())];
        }

        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir(&self.folder);
        command.env_clear().envs(self.environment.iter().cloned());
        let output =
            crate::runner::output(&mut command).with_context(|| format!("cannot run {}", self.program.display()))?;
        ensure!(output.status.success(), "linking again with {} {}", self.program.display(), how_it_ended(&output));
        Ok(Linked { binary, map })
    }

    /// The arguments without any request to strip the symbols, and with a copy in place of each input that is gone.
    fn unstripped_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::<String>::new();
        for word in &self.arguments {
            if ["-s", "--strip-all", "-Wl,-s", "-Wl,--strip-all"].contains(&word.as_str()) {
                arguments.pop_if(|last| last == "-Xlinker");
                continue;
            }
            let mut parts = std::iter::once(word.as_str()).chain(word.split([',', '=']));
            let gone =
                parts.find_map(|part| self.copies.get_key_value(part).filter(|_| !self.folder.join(part).exists()));
            arguments.push(match gone {
                Some((original, copy)) => word.replace(original, &copy.to_string_lossy()),
                None => word.clone(),
            });
        }
        arguments
    }

    fn passed_on(&self, options: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut words = Vec::new();
        for option in options {
            if self.is_driver {
                words.push("-Xlinker".into());
            }
            words.push(option);
        }
        words
    }
}

/// Puts the words of each `@FILE` in its place, since the file may be a temporary one too.
fn expand_response_files(arguments: Vec<String>, depth: usize) -> Vec<String> {
    let words_in = |word: &str| shell_words::split(&fs::read_to_string(word.strip_prefix('@')?).ok()?).ok();
    let expand = |word: String| match words_in(&word).filter(|_| depth > 0) {
        Some(words) => expand_response_files(words, depth - 1),
        None => vec![word],
    };
    arguments.into_iter().flat_map(expand).collect()
}

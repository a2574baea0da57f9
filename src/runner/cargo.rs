//! Builds with cargo, under the user's own flags, linker and profile.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package};

use super::output_of_pipes;

/// What to ask cargo for.
#[derive(Clone, Debug, Default)]
pub struct Cargo {
    /// The binary target. Without one, the build has to make a single program or shared library.
    pub bin: Option<String>,
    /// More arguments for `cargo build`. The profile is `release` unless they choose one.
    pub arguments: Vec<String>,
}

impl Cargo {
    /// The value of a cargo option, written `--name=VALUE` or `--name VALUE`.
    fn option(&self, name: &str) -> Option<&str> {
        let apart = self.arguments.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].as_str());
        apart.or_else(|| self.arguments.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')))
    }

    pub fn metadata(&self) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        if let Some(path) = self.option("--manifest-path") {
            command.manifest_path(path);
        }
        command.no_deps().exec().context("cannot read the cargo project")
    }

    /// All that follows the word `cargo`.
    pub fn build_arguments(&self, metadata: &Metadata) -> Vec<String> {
        let has = |flag: &str| self.arguments.iter().any(|word| word == flag);
        let mut arguments = vec!["build".to_owned()];
        if self.option("--profile").is_none() && !has("--release") && !has("-r") {
            arguments.push("--release".into());
        }
        if let Some(bin) = &self.bin {
            arguments.extend(["--bin".into(), bin.clone()]);
            // Cargo looks only among the workspace's default members.
            let has_bin = |package: &&Package| package.targets.iter().any(|it| it.is_bin() && it.name == *bin);
            let is_chosen = self.option("--package").or(self.option("-p")).is_some() || has("--workspace");
            let is_default = metadata.workspace_default_members.is_available()
                && metadata.workspace_default_packages().iter().any(has_bin);
            if let Some(package) = metadata.packages.iter().find(has_bin).filter(|_| !is_chosen && !is_default) {
                arguments.extend(["--package".into(), package.name.to_string()]);
            }
        }
        arguments.extend(self.arguments.iter().cloned());
        arguments
    }

    /// Returns the binary's path, and cargo's message about it.
    pub fn build(&self, metadata: &Metadata, prepare: impl FnOnce(&mut Command)) -> Result<(PathBuf, Artifact)> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(self.build_arguments(metadata)).arg("--message-format=json-render-diagnostics");
        prepare(&mut cargo);
        let output = output_of_pipes(cargo.stderr(Stdio::inherit())).context("cannot run cargo")?;
        ensure!(output.status.success(), "the build ended with {}", output.status);

        let artifacts = Message::parse_stream(&output.stdout[..]).filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        });
        let own = artifacts.filter(|artifact| metadata.workspace_members.contains(&artifact.package_id));
        choose_binary(own.collect(), metadata)
    }
}

/// The only program, or the one that `cargo run` would run, or else the only shared library.
fn choose_binary(artifacts: Vec<Artifact>, metadata: &Metadata) -> Result<(PathBuf, Artifact)> {
    let programs = Vec::from_iter(artifacts.iter().filter_map(|it| Some((it, it.executable.as_ref()?))));
    let libraries = artifacts
        .iter()
        .filter(|it| it.target.is_cdylib())
        .flat_map(|it| it.filenames.iter().map(move |path| (it, path)));
    let libraries = libraries.filter(|(_, path)| path.extension() == Some("so"));
    let mut candidates = if programs.is_empty() { libraries.collect() } else { programs };
    let is_default =
        |artifact: &Artifact| metadata[&artifact.package_id].default_run.as_ref() == Some(&artifact.target.name);
    if candidates.iter().any(|(artifact, _)| is_default(artifact)) {
        candidates.retain(|(artifact, _)| is_default(artifact));
    }
    let mut names = Vec::from_iter(candidates.iter().map(|(artifact, _)| artifact.target.name.as_str()));
    names.sort_unstable();
    match candidates[..] {
        [(artifact, path)] => Ok((path.into(), artifact.clone())),
        [] => bail!("cargo built neither a program nor a cdylib"),
        _ => bail!("cargo built several binaries: {}; choose one with --bin or --package", names.join(", ")),
    }
}

use std::path::PathBuf;

use crate::binary::archive::{Archive, DefinitionId};
use crate::binary::{Binary, Error};
use crate::optimize::mark_hot::{HotSections, mark_hot};
use crate::profile::Pattern;
use anyhow::{Context, Result, anyhow, bail};
use clap::Args;

use crate::cli::destination::Destination;
use crate::cli::matching::Matching;
use crate::cli::messages;
use crate::cli::select::Needs;
use crate::cli::source::Source;
use crate::cli::weighting::Weighting;

/// Copy an archive, giving its hot sections names that a linker script can gather
#[derive(Args)]
#[command(
    after_help = "Example:\n  regrind mark-hot callgrind.out.1234 --archive libfoo.a -o libfoo-hot.a",
    mut_arg("output", |arg| arg.required(true).help("Write the copy here; the file is replaced only on success")),
    mut_arg("binary", |arg| arg.help("The profiled program, which tells functions of one name apart"))
)]
pub struct MarkHot {
    /// The static archive or object file; it may also stand among the profiles
    #[arg(short, long, visible_alias = "input", value_name = "FILE")]
    archive: Option<PathBuf>,
    /// Leave the sections of matching symbols cold, such as 'Builtins_*'; repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
}

impl MarkHot {
    pub fn run(mut self) -> Result<()> {
        let path = self.take_archive()?;
        self.destination.refuse_replacing([path.as_path()])?;
        let data = std::fs::read(&path).with_context(|| path.display().to_string())?;
        let archive = Archive::parse(&path, &data).map_err(|error| match Binary::open(&path) {
            Ok(_) | Err(Error::Stripped { .. }) => anyhow!("{error}; a program goes with --binary"),
            Err(_) => error.into(),
        })?;
        let HotSections { names, code, data, cooled, warnings } =
            mark_hot(&archive, &self.functions_run(&archive)?, &self.exclude);
        archive.warnings().iter().chain(&warnings).for_each(|warning| messages::warning(warning));
        let copy = archive.renamed(&names)?;
        self.destination.write(|out| out.write_all(&copy))?;

        for (amount, glob) in [(code, ".text.hot.*"), (data, ".rodata.hot.*")] {
            let plural = if amount.sections == 1 { "" } else { "s" };
            messages::note(&format!("marked {} section{plural}, {} bytes, as {glob}", amount.sections, amount.bytes));
        }
        if cooled > 0 {
            messages::note(&format!("unmarked {cooled} that went cold"));
        }
        Ok(())
    }

    fn take_archive(&mut self) -> Result<PathBuf> {
        let mut paths = Vec::from_iter(self.archive.take());
        paths.extend(self.source.profiles.extract_if(.., |path| Archive::recognises(path)));
        if let [first, second, ..] = &paths[..] {
            let (first, second) = (first.display(), second.display());
            bail!("mark-hot copies one archive, not both {first} and {second}; a program goes with --binary");
        }

        paths.pop().context("name the archive or object file with --archive")
    }

    fn functions_run(&self, archive: &Archive) -> Result<Vec<DefinitionId>> {
        if let Some(matched) = self.matching.read(&self.source, &Weighting::default(), &self.destination)? {
            return Ok(archive.functions_run(&matched.binary, &matched.execution));
        }
        let scoped = self.source.read(Needs::default(), &self.destination)?;
        let (profile, wanted) = (scoped.profile, scoped.wanted(None, &[])?);
        let functions = profile.functions().filter(|&(id, _)| wanted.contains(id));
        Ok(archive.functions_named(&functions.map(|(id, _)| profile.function_name(id)).collect::<Vec<_>>()))
    }
}

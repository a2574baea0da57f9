use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use regrind::binary::{LinkMap, Linker};
use regrind::optimize::linker::{self, shell_word};
use regrind::optimize::trim::{self, Disposition, InputCopy, Keep, Reachability, Removal};
use regrind::output::views;
use regrind::profile::Pattern;

use crate::cli::destination::{Destination, Limit, RowFormat, replace};
use crate::cli::matching::{Matched, Matching};
use crate::cli::source::Source;
use crate::cli::verify::{Prediction, Round, Verify};
use crate::cli::{REJECTED, linking, messages};

/// Find the code that never ran, and build it for size or remove it
#[derive(Args)]
#[command(after_help = "Examples:
  regrind trim callgrind.out.* --binary app
  regrind trim callgrind.out.* --binary app --format optsize -o small/
  regrind trim callgrind.out.* --binary app --format strict -o trimmed/ \\
      --link 'cc *.o @trimmed/link.rsp -o app-trimmed' --verify './app-trimmed input'")]
pub struct Trim {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: Format,
    /// The map of the binary's link (-Wl,-Map=FILE), which tells each function's object file
    #[arg(short, long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Keep the functions whose names match, and what they call; repeatable
    #[arg(short, long, value_name = "PATTERN")]
    keep: Vec<Pattern>,
    /// Symbols or patterns to keep, one a line [default: DIR/keep.txt]
    #[arg(long, value_name = "FILE")]
    keep_file: Option<PathBuf>,
    /// Also remove local functions, by linking copies of the objects; needs lld 17 or GNU ld 2.41
    #[arg(long, requires = "map")]
    locals: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    matching: Matching,
    #[command(flatten)]
    verify: Verify,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// DIR/compile.rsp, with which clang builds that code for size
    Optsize,
    /// DIR/link.rsp, which replaces that code by stubs that abort
    Strict,
}

impl Trim {
    pub fn run(self) -> Result<ExitCode> {
        let is_strict = self.format == Format::Strict;
        ensure!(is_strict || self.verify.commands().is_none(), "--verify is for --format strict");
        ensure!(!self.source.select.reshapes(), "trim looks at whole runs, so it takes no --root or --fold");
        self.destination.spare(self.map.iter().chain(&self.keep_file).map(PathBuf::as_path))?;
        let Matched { profile, binary, execution } = &self.matching.require_all(&self.source, &self.destination)?;
        match trim::doubt(profile, binary, execution) {
            Some(doubt) if is_strict => return Err(doubt.into()),
            Some(doubt) => messages::warning(&format!("more may have run, and --format strict would refuse: {doubt}")),
            None if profile.forks() > 0 => {
                messages::warning(
                    "the program forked; each child needs its own profile, and one that ends in exec leaves none",
                );
            }
            None => {}
        }
        let survey = Reachability::new(binary, execution, self.map.as_ref().map(LinkMap::open).transpose()?.as_ref())?;
        let keep = Keep { patterns: self.keep.clone(), lines: self.kept_lines()? };
        match self.format {
            Format::Table => self.report(&survey, &keep, RowFormat::Table)?,
            Format::Json => self.report(&survey, &keep, RowFormat::Json)?,
            Format::Csv => self.report(&survey, &keep, RowFormat::Csv)?,
            Format::Optsize => self.optsize(&survey, &keep)?,
            Format::Strict => return self.strict(&survey, keep),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn keep_path(&self) -> Option<PathBuf> {
        self.keep_file.clone().or_else(|| Some(self.destination.path()?.join("keep.txt")))
    }

    /// A file that was named has to exist, unless verification is to start it.
    fn keep_text(&self) -> Result<String> {
        let is_required = self.keep_file.is_some() && self.verify.commands().is_none();
        let Some(path) = self.keep_path().filter(|path| is_required || path.exists()) else { return Ok(String::new()) };
        regrind::text::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn kept_lines(&self) -> Result<Vec<String>> {
        let text = self.keep_text()?;
        Ok(text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(String::from)
            .collect())
    }

    /// Where an input of the link is, if it is to be copied. The map names it as the linker was given it.
    fn find_input(&self, file: &str) -> Option<PathBuf> {
        let beside_map = self.map.as_deref().filter(|_| self.locals)?.with_file_name(file);
        [PathBuf::from(file), beside_map].into_iter().find(|path| path.is_file())
    }

    fn can_be_copied(&self, object: &str) -> bool {
        trim::input_file(object).is_some_and(|(file, _)| self.find_input(file).is_some())
    }

    fn warn_of_missing_inputs(&self, survey: &Reachability) {
        if !self.locals {
            return;
        }
        let objects = BTreeSet::from_iter(survey.never_run().filter_map(|symbol| survey.object(symbol)));
        let missing = Vec::from_iter(objects.into_iter().filter(|object| !self.can_be_copied(object)));
        if let Some(first) = missing.first() {
            messages::warning(&format!(
                "local functions stay in {} of the objects, such as {first}, which are gone or have one of {} in \
                 their paths",
                missing.len(),
                trim::UNMAPPABLE_LETTERS
            ));
        }
    }

    fn removal<'a>(&self, survey: &Reachability<'a>, keep: &Keep) -> Removal<'a> {
        survey.removal(keep, |object| self.can_be_copied(object))
    }

    fn report(&self, survey: &Reachability, keep: &Keep, format: RowFormat) -> Result<()> {
        let removal = self.removal(survey, keep);
        removal.warnings.iter().for_each(|warning| messages::warning(warning));
        if let Err(obstacle) = survey.check_strict() {
            messages::warning(&format!("--format strict would refuse: {obstacle}"));
        }
        let cold = survey.cold_functions(keep, &mut Vec::new());
        self.destination.document(&views::trim(survey, &removal, &cold, self.limit.rows(format)), format)
    }

    fn optsize(&self, survey: &Reachability, keep: &Keep) -> Result<()> {
        let mut warnings = Vec::new();
        let functions = survey.cold_names(&survey.cold_functions(keep, &mut warnings));
        if !survey.knows_inlining() {
            warnings.push("without -g, a function that ran inlined but is also called elsewhere looks cold".into());
        }
        warnings.iter().for_each(|warning| messages::warning(warning));
        let folder = linking::absolute_folder(&self.destination)?;
        linking::write_files(&folder, trim::optsize_files(&functions, survey.toolchain(), &folder))?;
        let [clang, rustc] = ["compile", "rustc"].map(|name| shell_word(&format!("@{folder}/{name}.rsp")).into_owned());
        let (count, cargo) = (functions.len(), linker::cargo_rustc(Some(survey.binary().path())));
        let version = survey.toolchain().clang.map(|version| format!("-{version}")).unwrap_or_default();
        messages::note(&format!(
            "to build {count} functions for size, compile with one of\n  clang{version} ... {clang}\n  {cargo} {rustc}"
        ));
        Ok(())
    }

    fn strict(&self, survey: &Reachability, mut keep: Keep) -> Result<ExitCode> {
        survey.check_strict()?;
        let folder = linking::absolute_folder(&self.destination)?;
        ensure!(
            !self.locals || trim::can_be_remapped(&folder),
            "no linker can be pointed at copies of objects in {folder}; choose an -o without any of {}",
            trim::UNMAPPABLE_LETTERS
        );
        self.warn_of_missing_inputs(survey);
        let mut prediction = self.write_strict(survey, &keep, &folder)?;
        let Some(commands) = self.verify.commands() else {
            linking::advise_response_file(linking::WITH_SECTIONS, &folder, survey.binary());
            if self.locals && survey.toolchain().linker != Linker::Lld && survey.toolchain().clang.is_some() {
                messages::note("with clang and GNU ld, link.rsp has to stand before the objects and any -L");
            }
            messages::warning("code can depend on addresses or timing; check the result with --link and --verify");
            return Ok(ExitCode::SUCCESS);
        };
        let mut cause = format!("functions still trapped after {} links; run it again to go on", self.verify.rounds);
        for _ in 0..self.verify.rounds {
            let trapped = match self.verify.round(commands, &folder, &prediction)? {
                Round::Clean(after) => {
                    let (runs, before) = (self.verify.runs, prediction.before);
                    messages::note(&format!(
                        "verified: {runs} clean runs in a row; the code went from {before} to {after} bytes"
                    ));
                    return Ok(ExitCode::SUCCESS);
                }
                Round::Failed(failure) => {
                    cause = failure;
                    break;
                }
                Round::Trapped(symbols) => symbols,
            };
            if let Some(symbol) = trapped.iter().find(|&symbol| keep.lines.contains(symbol)) {
                cause = format!("{symbol} is kept and still trapped, so the link did not use the new link.rsp");
                break;
            }
            trapped.iter().for_each(|symbol| messages::note(&format!("keeping {symbol}, which was called")));
            let text = self.keep_text()?;
            let text =
                String::from_iter(text.lines().chain(trapped.iter().map(String::as_str)).flat_map(|line| [line, "\n"]));
            replace(&self.keep_path().unwrap_or_default(), |out| out.write_all(text.as_bytes()))?;
            keep.lines.extend(trapped);
            prediction = self.write_strict(survey, &keep, &folder)?;
        }
        messages::error(&format!("not verified: {cause}"));
        Ok(REJECTED.into())
    }

    fn write_strict(&self, survey: &Reachability, keep: &Keep, folder: &str) -> Result<Prediction> {
        let (binary, removal) = (survey.binary(), self.removal(survey, keep));
        removal.warnings.iter().for_each(|warning| messages::warning(warning));
        let copies = InputCopy::all(survey, &removal);
        for copy in &copies {
            let bytes = copy.contents(&self.find_input(copy.original).unwrap_or_else(|| copy.original.into()))?;
            let path = PathBuf::from(copy.path(folder));
            let parent = path.parent().unwrap_or(Path::new(folder));
            std::fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
            replace(&path, |out| out.write_all(&bytes))?;
        }
        linking::write_files(folder, trim::strict_files(&removal, survey.toolchain(), folder, &copies))?;

        let [removed, shared] =
            [Disposition::Removed, Disposition::SharedSection].map(|fate| removal.bytes(binary, fate));
        let count = removal.fates.iter().filter(|&&fate| fate == Some(Disposition::Removed)).count();
        let stubs = removal.stubs.len();
        messages::note(&format!("removing {count} functions, an estimated {removed} bytes; {stubs} leave a stub"));
        // Assembly and the C runtime have a few such functions in any build.
        if shared > removed / 10 {
            messages::warning(&format!(
                "{shared} bytes that never ran stay, since they share a section with other code; compile with \
                 -ffunction-sections, and profile again"
            ));
        }
        Ok(Prediction { before: binary.code_size(), removed, added: trim::stub_bytes(&removal) })
    }
}

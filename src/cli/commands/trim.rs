use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::binary::{LinkMap, Linker};
use crate::optimize::linker::{self, shell_word};
use crate::optimize::trim::{
    self, Disposition, InputCopy, Keep, LinkFolder, Prediction, Reachability, Removal, Verdict,
};
use crate::output::views;
use crate::profile::Pattern;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::destination::{Destination, Limit, RowFormat, replace};
use crate::cli::matching::{Matched, Matching};
use crate::cli::source::Source;
use crate::cli::verify::Verify;
use crate::cli::{REJECTED, advice, linking, messages};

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
        ensure!(is_strict || self.verify.verification().is_none(), "--verify is for --format strict");
        ensure!(!self.source.select.reshapes(), "trim looks at whole runs, so it takes no --root or --fold");
        self.destination.refuse_replacing(self.map.iter().chain(&self.keep_file).map(PathBuf::as_path))?;
        let Matched { profile, binary, execution, .. } = &self.matching.require_all(&self.source, &self.destination)?;
        match trim::incompleteness(profile, binary, execution) {
            Some(gap) if is_strict => return Err(gap.into()),
            Some(gap) => {
                let advice = advice::for_optimiser(&gap);
                messages::warning(&format!("more may have run, and --format strict would refuse: {gap}{advice}"));
            }
            None if profile.forks() > 0 => {
                messages::warning(
                    "the program forked; pass the profile of each child too, which `regrind record` writes",
                );
            }
            None => {}
        }
        let reachability =
            Reachability::new(binary, execution, self.map.as_ref().map(LinkMap::open).transpose()?.as_ref())?;
        let keep = Keep { patterns: self.keep.clone(), lines: self.kept_lines()? };
        match self.format {
            Format::Table => self.report(&reachability, &keep, RowFormat::Table)?,
            Format::Json => self.report(&reachability, &keep, RowFormat::Json)?,
            Format::Csv => self.report(&reachability, &keep, RowFormat::Csv)?,
            Format::Optsize => self.optsize(&reachability, &keep)?,
            Format::Strict => return self.strict(&reachability, keep),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn keep_path(&self) -> Option<PathBuf> {
        self.keep_file.clone().or_else(|| Some(self.destination.path()?.join("keep.txt")))
    }

    /// A file that was named has to exist, unless verification is to start it.
    fn keep_text(&self) -> Result<String> {
        let is_required = self.keep_file.is_some() && self.verify.verification().is_none();
        let Some(path) = self.keep_path().filter(|path| is_required || path.exists()) else { return Ok(String::new()) };
        crate::text::read(&path).with_context(|| format!("cannot read {}", path.display()))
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
        trim::input_file(object).is_some_and(|file| self.find_input(file).is_some())
    }

    fn warn_of_missing_inputs(&self, reachability: &Reachability) {
        if !self.locals {
            return;
        }
        let objects = BTreeSet::from_iter(reachability.never_run().filter_map(|symbol| reachability.object(symbol)));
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

    fn removal<'a>(&self, reachability: &Reachability<'a>, keep: &Keep) -> Removal<'a> {
        reachability.removal(keep, |object| self.can_be_copied(object))
    }

    fn report(&self, reachability: &Reachability, keep: &Keep, format: RowFormat) -> Result<()> {
        let removal = self.removal(reachability, keep);
        removal.warnings.iter().for_each(|warning| messages::warning(warning));
        if let Err(obstacle) = reachability.check_strict() {
            messages::warning(&format!("--format strict would refuse: {obstacle}"));
        }
        let cold = reachability.cold_functions(keep, &mut Vec::new());
        self.destination.document(&views::trim(reachability, &removal, &cold, self.limit.rows(format)), format)
    }

    fn optsize(&self, reachability: &Reachability, keep: &Keep) -> Result<()> {
        let mut warnings = Vec::new();
        let functions = reachability.cold_names(&reachability.cold_functions(keep, &mut warnings));
        if !reachability.knows_inlining() {
            warnings.push("without -g, a function that ran inlined but is also called elsewhere looks cold".into());
        }
        warnings.iter().for_each(|warning| messages::warning(warning));
        let folder = linking::absolute_folder(&self.destination)?;
        linking::write_files(&folder, trim::optsize_files(&functions, reachability.toolchain(), &folder))?;
        let [clang, rustc] = ["compile", "rustc"].map(|name| shell_word(&format!("@{folder}/{name}.rsp")).into_owned());
        let (count, cargo) = (functions.len(), linker::cargo_rustc(Some(reachability.binary().path())));
        let version = reachability.toolchain().clang.map(|version| format!("-{version}")).unwrap_or_default();
        messages::note(&format!(
            "to build {count} functions for size, compile with one of\n  clang{version} ... {clang}\n  {cargo} {rustc}"
        ));
        Ok(())
    }

    fn strict(&self, reachability: &Reachability, keep: Keep) -> Result<ExitCode> {
        reachability.check_strict()?;
        let folder = linking::absolute_folder(&self.destination)?;
        ensure!(
            !self.locals || trim::can_be_remapped(&folder),
            "no linker can be pointed at copies of objects in {folder}; choose an -o without any of {}",
            trim::UNMAPPABLE_LETTERS
        );
        self.warn_of_missing_inputs(reachability);
        let prediction = self.write_strict(reachability, &keep, &folder)?;
        let Some(verification) = self.verify.verification() else {
            linking::advise_response_file(linking::WITH_SECTIONS, &folder, reachability.binary());
            if self.locals && reachability.toolchain().linker != Linker::Lld && reachability.toolchain().clang.is_some()
            {
                messages::note("with clang and GNU ld, link.rsp has to stand before the objects and any -L");
            }
            messages::warning("code can depend on addresses or timing; check the result with --link and --verify");
            return Ok(ExitCode::SUCCESS);
        };
        match verification.run(&mut StrictFolder { command: self, reachability, keep, path: folder }, prediction)? {
            Verdict::Verified { code_bytes } => {
                let (runs, before) = (verification.runs, prediction.before);
                messages::note(&format!(
                    "verified: {runs} clean runs in a row; the code went from {before} to {code_bytes} bytes"
                ));
                Ok(ExitCode::SUCCESS)
            }
            Verdict::Rejected(cause) => {
                messages::error(&format!("not verified: {cause}{}", advice::for_rejection(&cause)));
                Ok(REJECTED.into())
            }
        }
    }

    fn write_strict(&self, reachability: &Reachability, keep: &Keep, folder: &str) -> Result<Prediction> {
        let (binary, removal) = (reachability.binary(), self.removal(reachability, keep));
        removal.warnings.iter().for_each(|warning| messages::warning(warning));
        let copies = InputCopy::all(reachability, &removal);
        for copy in &copies {
            let bytes = copy.contents(&self.find_input(copy.original).unwrap_or_else(|| copy.original.into()))?;
            let path = PathBuf::from(copy.path(folder));
            let parent = path.parent().unwrap_or(Path::new(folder));
            std::fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
            replace(&path, |out| out.write_all(&bytes))?;
        }
        linking::write_files(folder, trim::strict_files(&removal, reachability.toolchain(), folder, &copies))?;

        let [removed, shared] =
            [Disposition::Removed, Disposition::SharedSection].map(|disposition| removal.bytes(binary, disposition));
        let count =
            removal.dispositions.iter().filter(|&&disposition| disposition == Some(Disposition::Removed)).count();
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

/// The output folder while a strict link is verified.
struct StrictFolder<'a> {
    command: &'a Trim,
    reachability: &'a Reachability<'a>,
    keep: Keep,
    path: String,
}

impl LinkFolder for StrictFolder<'_> {
    type Error = anyhow::Error;

    fn path(&self) -> &str {
        &self.path
    }

    fn keeps(&self, symbol: &str) -> bool {
        self.keep.lines.iter().any(|line| line == symbol)
    }

    fn keep(&mut self, symbols: BTreeSet<String>) -> Result<Prediction> {
        symbols.iter().for_each(|symbol| messages::note(&format!("keeping {symbol}, which was called")));
        let old_text = self.command.keep_text()?;
        let lines = old_text.lines().chain(symbols.iter().map(String::as_str));
        let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
        self.replace(&self.command.keep_path().unwrap_or_default(), &text)?;
        self.keep.lines.extend(symbols);
        self.command.write_strict(self.reachability, &self.keep, &self.path)
    }

    fn replace(&self, path: &Path, text: &str) -> Result<()> {
        replace(path, |out| out.write_all(text.as_bytes()))
    }
}

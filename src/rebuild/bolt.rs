//! Has llvm-bolt lay out the functions and their basic blocks, and steps round what it is known to break.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::layout::Planner;
use super::link::{Link, Strip};
use super::profiles::Heat;
use super::{LaidOut, Messages, Rejected, line_tables, strip_bare};
use crate::binary::{Architecture, Binary, InputSections, LinkMap, Linker, Toolchain};
use crate::optimize::blocks::{Branches, HiddenLabels, bolt};
use crate::optimize::order::Algorithm;
use crate::optimize::shell::how_it_ended;
use crate::paths::find_program;

/// BOLT leaves a function where it is if it cannot follow its code. With less moved than this, it has done no layout.
const LEAST_MOVED: f64 = 0.5;
/// Distributions add the version to the names of LLVM's tools. BOLT came with LLVM 14.
const VERSIONS: std::ops::Range<u32> = 14..40;

/// Keeps the relocations, without which BOLT cannot move functions, and turns off their packing, which BOLT 19 corrupts.
pub(super) fn prepare(link: &mut Link, binary: &Binary) -> Result<()> {
    ensure!(binary.architecture() == Architecture::X86_64, crate::optimize::Error::NeedsX86("laying out basic blocks"));
    link.add_options(&["--emit-relocs"]);
    if binary.has_packed_relocations() {
        link.add_options(&["-z", "nopack-relative-relocs"]);
        if Toolchain::of(binary).linker == Linker::Lld {
            link.add_options(&["--pack-dyn-relocs=none"]);
        }
    }
    Ok(())
}

pub(super) struct Bolt {
    program: PathBuf,
}

impl Bolt {
    pub fn find() -> Result<Self> {
        let versioned = || VERSIONS.rev().find_map(|version| find_program(format!("llvm-bolt-{version}")));
        let program = find_program("llvm-bolt").or_else(versioned);
        Ok(Self { program: program.context("llvm-bolt is not installed; Debian and Ubuntu have it in bolt-19")? })
    }

    /// The linker packs the data, and BOLT lays out the code.
    pub fn lay_out(&self, planner: &Planner, recorded: &Heat, messages: Messages) -> Result<LaidOut> {
        let base = &planner.base.binary;
        let folder = planner.scratch.folder("bolt")?;
        let counts = folder.join("profile.fdata");
        fs::write(&counts, bolt::profile(&Branches::new(&recorded.profile, base, &recorded.execution)?)?)?;

        // The counts are by function and offset, so they fit any link that leaves the functions in their order.
        let map = LinkMap::open(&planner.base.map)?;
        let inputs = InputSections::new(base, Some(&map))?;
        let options = planner.write_files(&planner.pack(&inputs, Algorithm::C3)?.without_code(base))?;
        let optimised = folder.join("optimised");
        let run = |strip| {
            let linked = planner.link.repeat(&planner.scratch.folder("packed")?, strip, &options)?.binary;
            self.run(&linked, &counts, &optimised, strip == Strip::Nothing)
        };
        (messages.note)(&format!("laying out basic blocks with {}", self.program.display()));
        if planner.strip != Strip::Nothing {
            run(Strip::DebugInfo)?;
        } else if let Err(error) = run(Strip::Nothing) {
            run(Strip::DebugInfo)?;
            (messages.warning)(&format!("the result has no debug information, since {error:#}"));
        }
        let placed = moved_share(base, recorded, &Binary::open(&optimised)?);
        let percent = 100.0 * placed;
        ensure!(placed >= LEAST_MOVED, Rejected(format!("BOLT could lay out only {percent:.1}% of the hot code")));

        let stripped = folder.join("stripped");
        strip_bare(&optimised, &stripped)?;
        let shipped = if planner.strip == Strip::Symbols { stripped.clone() } else { optimised };
        Ok(LaidOut { shipped, for_valgrind: stripped, placed })
    }

    fn run(&self, input: &Path, counts: &Path, output: &Path, has_debug_info: bool) -> Result<()> {
        let binary = Binary::open(input)?;
        line_tables::require_rewritable(&binary)?;
        let labels = HiddenLabels::of(&binary);
        if let Some(labels) = &labels {
            fs::write(input, &labels.file)?;
        }
        let run_with = |options: &[&str]| {
            let mut command = Command::new(&self.program);
            command.arg(input).arg("-o").arg(output).arg("-data").arg(counts);
            command.args(bolt::BLOCK_OPTIONS).arg(bolt::FUNCTION_OPTION).args(options);
            // Aligning for huge pages would add 4 MiB of padding to a program that does not ask for them.
            command.arg("-no-huge-pages");
            command.args(has_debug_info.then_some("-update-debug-sections"));
            run(&mut command)
        };
        // With that option BOLT refuses some assembly, such as that of a static C library.
        let is_done = binary.has_label_tables() && run_with(&[bolt::COMPUTED_GOTO_OPTION]).is_ok();
        if !is_done {
            run_with(&[])?;
        }
        if let Some(labels) = labels {
            let restored = labels.restore(&Binary::open(output)?);
            fs::write(output, restored.context("BOLT lost the targets of a computed goto; link with -no-pie")?)?;
        }
        if has_debug_info {
            line_tables::compare(&binary, &Binary::open(output)?)?;
        }
        Ok(())
    }
}

fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = crate::runner::output(command).with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} {}", how_it_ended(&output));
    Ok(())
}

/// The share of the bytes that ran whose functions are now in BOLT's own `.text`, from 0 to 1.
fn moved_share(base: &Binary, recorded: &Heat, optimised: &Binary) -> f64 {
    let is_in_text =
        |binary: &Binary, id| binary.section_at(binary.symbol(id).address).is_some_and(|it| it.name == ".text");
    let (mut hot_bytes, mut moved_bytes) = (0, 0);
    for id in base.symbol_ids().filter(|&id| recorded.execution.usage[id.index()].ran && is_in_text(base, id)) {
        hot_bytes += base.symbol(id).size;
        if optimised.symbols_named(base.name(id)).any(|moved| is_in_text(optimised, moved)) {
            moved_bytes += base.symbol(id).size;
        }
    }
    moved_bytes as f64 / hot_bytes.max(1) as f64
}

//! Orders and packs the binary, in the form that its linker takes.

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::link::{Link, Strip};
use super::profiles::Heat;
use super::scratch::Scratch;
use super::{Base, LaidOut, Messages, Rejected};
use crate::binary::{Binary, Binding, InputSections, LinkMap, Linker, SymbolId, Toolchain};
use crate::optimize::linker::shared_sections_warning;
use crate::optimize::order::Algorithm;
use crate::optimize::pack::{self, Packing};
use crate::paths::find_program;
use crate::profile::OriginRules;
use crate::symbol::Origin;

/// With more of the project's own hot code than this in sections that cannot be split, a layout is not worth making.
const MOST_SHARING: f64 = 0.5;

/// Chooses another linker for a binary from mold, which takes no layout. Returns whether it did.
pub(super) fn prepare(link: &mut Link, binary: &Binary, messages: Messages) -> Result<bool> {
    if Toolchain::of(binary).linker != Linker::Mold {
        return Ok(false);
    }
    let usable = if binary.has_gcc_lto() { &["bfd"][..] } else { &["lld", "bfd"] };
    let found = usable.iter().find_map(|name| Some((name, find_program(format!("ld.{name}"))?)));
    let (name, program) = found.context("mold cannot be told a layout, and neither ld.lld nor ld.bfd is installed")?;
    (messages.warning)(&format!("mold cannot be told a layout, so the result is linked with ld.{name}"));
    link.switch_linker(name, program);
    Ok(true)
}

/// What a new layout is made from.
pub(super) struct Planner<'a> {
    pub base: &'a Base,
    pub heat: &'a Heat,
    pub link: &'a Link,
    /// What the shipped binary is to lack.
    pub strip: Strip,
    pub scratch: &'a Scratch,
    pub rules: &'a OriginRules,
}

impl Planner<'_> {
    /// Links with the hot code and data gathered, and checks that the linker did so.
    pub fn lay_out(&self, is_rust: bool, messages: Messages) -> Result<LaidOut> {
        let (binary, execution) = (&self.base.binary, &self.heat.execution);
        let map = LinkMap::open(&self.base.map)?;
        let inputs = InputSections::new(binary, Some(&map))?;
        if !is_rust {
            require_function_sections(binary, &inputs, self.rules, "the code that ran", |id| {
                execution.usage[id.index()].ran
            })?;
        }
        shared_sections_warning(binary, execution, &inputs).iter().for_each(|warning| (messages.warning)(warning));
        let packing = self.pack(&inputs, Algorithm::Auto)?;
        packing.warnings.iter().for_each(|warning| (messages.warning)(warning));

        (messages.note)("linking with the new layout");
        let options = self.write_files(&packing)?;
        let for_valgrind = self.link.repeat(&self.scratch.folder("checked")?, Strip::DebugInfo, &options)?.binary;
        let shipped = match self.strip {
            Strip::DebugInfo => for_valgrind.clone(),
            strip => self.link.repeat(&self.scratch.folder("shipped")?, strip, &options)?.binary,
        };
        let with_symbols = if self.strip == Strip::Symbols { &for_valgrind } else { &shipped };
        let placed = packing.check(binary, execution, &inputs, &Binary::open(with_symbols)?);
        let share = placed.placed_bytes as f64 / placed.hot_bytes.max(1) as f64;
        ensure!(
            placed.follows_plan,
            Rejected(format!(
                "the linker did not follow the planned order, and gathered {:.1}% of the hot code; look for a linker \
                 script or an order of the build's own",
                100.0 * share
            ))
        );
        Ok(LaidOut { shipped, for_valgrind, placed: share * self.heat.fit })
    }

    pub fn pack<'a>(&'a self, inputs: &InputSections<'a>, algorithm: Algorithm) -> Result<Packing<'a>> {
        let options = pack::Options { algorithm, exclude: &[], by_symbol: self.linker() == Linker::Lld };
        Ok(pack::pack(&self.base.binary, &self.heat.execution, inputs, &options)?)
    }

    /// Returns the linker's options that name the files.
    pub fn write_files(&self, packing: &Packing) -> Result<Vec<String>> {
        let folder = self.scratch.folder("layout")?;
        let layout = pack::LinkerInput::new(self.linker(), &self.base.binary, packing, &folder.to_string_lossy());
        for file in layout.files {
            fs::write(folder.join(file.name), file.contents)?;
        }
        Ok(layout.options)
    }

    fn linker(&self) -> Linker {
        Toolchain::of(&self.base.binary).linker
    }
}

/// Fails before any time is spent on a recording, if no object at all was compiled with a section for each function.
pub(super) fn require_any_function_sections(base: &Base, rules: &OriginRules) -> Result<()> {
    let (binary, map) = (&base.binary, LinkMap::open(&base.map)?);
    let inputs = InputSections::new(binary, Some(&map))?;
    // An inline function of C++ has its own section in any case.
    let shows_flag = |id| {
        let mut names = binary.aliases(id).filter(|alias| alias.binding != Binding::Weak);
        own_section(binary, &inputs, rules, id)
            .is_some_and(|section| names.any(|it| section.ends_with(&format!(".{}", it.name))))
    };
    if binary.symbol_ids().any(shows_flag) {
        return Ok(());
    }
    require_function_sections(binary, &inputs, rules, "the code", |_| true)
}

/// The name of a function's input section, unless it is in a system library, which no flag of the user's changes.
fn own_section<'a>(binary: &Binary, inputs: &'a InputSections, rules: &OriginRules, id: SymbolId) -> Option<&'a str> {
    let input = inputs.get(inputs.at(binary.symbol(id).address)?);
    (rules.of_file(input.object?) == Some(Origin::Own)).then_some(&input.section)
}

/// Fails if too much of the code that `counts` cannot be moved. `what` names that code.
fn require_function_sections(
    binary: &Binary,
    inputs: &InputSections,
    rules: &OriginRules,
    what: &str,
    counts: impl Fn(SymbolId) -> bool,
) -> Result<()> {
    let (mut own_bytes, mut shared_bytes) = (0, 0);
    for id in binary.symbol_ids().filter(|&id| counts(id) && own_section(binary, inputs, rules, id).is_some()) {
        let symbol = binary.symbol(id);
        own_bytes += symbol.size;
        if inputs.shared_section(symbol.address).is_some() {
            shared_bytes += symbol.size;
        }
    }
    if shared_bytes as f64 > MOST_SHARING * own_bytes as f64 {
        bail!(
            "{}% of {what} shares its section with other functions, so no linker can order it; compile \
             with -ffunction-sections -fdata-sections, and build from clean:\n  \
             make:   add them to CFLAGS and CXXFLAGS, and under gcc's -flto to LDFLAGS too\n  \
             CMake:  -DCMAKE_C_FLAGS='-ffunction-sections -fdata-sections', and the same for CMAKE_CXX_FLAGS\n  \
             Meson:  -Dc_args='-ffunction-sections -fdata-sections', and the same for cpp_args",
            100 * shared_bytes / own_bytes
        );
    }
    Ok(())
}

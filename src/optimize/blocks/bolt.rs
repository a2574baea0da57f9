//! The branch profile that `llvm-bolt -data=` reads.

use std::fmt::Write;
use std::path::Path;

use foldhash::HashMap;

use crate::binary::{Binary, Binding, Disassembly, Exit, SymbolId, within};
use crate::optimize::Error;
use crate::optimize::blocks::Branches;
use crate::optimize::linker::shell_word;

/// The options with which BOLT lays out blocks, and moves those that never ran away.
pub const BLOCK_OPTIONS: [&str; 3] = ["-reorder-blocks=ext-tsp", "-split-functions", "-split-all-cold"];
/// The option with which it also orders functions.
pub const FUNCTION_OPTION: &str = "-reorder-functions=cdsort";

/// Without this option, BOLT leaves the blocks of a function with a computed goto as they are. That is usually the
/// hottest function of an interpreter.
pub const COMPUTED_GOTO_OPTION: &str = "-strict";

const OUTSIDE: &str = "0 [unknown] 0";

/// One line for each call, each jump that was taken, and each fall-through from one block to the next.
///
/// # Errors
///
/// Fails if only some of the profiles that were added up have jumps.
pub fn profile(branches: &Branches) -> Result<String, Error> {
    let Branches { binary, addresses, .. } = *branches;
    let names = names(branches);
    let place = |address: u64| {
        let symbol = binary.symbol_at(address)?;
        Some(format!("1 {} {:x}", names.get(&symbol)?, address - binary.symbol(symbol).address))
    };
    let line = |text: &mut String, from: Option<u64>, to: Option<u64>, count: u64| {
        let [from, to] = [from, to].map(|end| end.and_then(place));
        if count > 0 && (from.is_some() || to.is_some()) {
            let [from, to] = [&from, &to].map(|end| end.as_deref().unwrap_or(OUTSIDE));
            _ = writeln!(text, "{from} {to} 0 {}", count.min(i64::MAX.cast_unsigned()));
        }
    };
    let mut texts = branches.each_function(|_, disassembly: &Disassembly| {
        let mut text = String::new();
        for (position, instruction) in
            disassembly.instructions.iter().enumerate().filter(|(_, instruction)| instruction.count > 0)
        {
            let (from, here) = (Some(instruction.address), instruction.address..instruction.end());
            if instruction.exit.is_jump() || instruction.exit == Exit::Call {
                for transfers in [&addresses.jumps, &addresses.calls] {
                    for transfer in within(transfers, here.clone(), |transfer| transfer.from) {
                        line(&mut text, from, Some(transfer.to), transfer.count);
                    }
                }
                for call in within(&addresses.calls_out, here, |call| call.address) {
                    line(&mut text, from, None, call.count.min(instruction.count));
                }
            }
            // BOLT rejects a function with an edge into what it takes for the middle of a block.
            if instruction.exit.is_jump()
                || disassembly.instructions.get(position + 1).is_some_and(|next| next.is_target)
            {
                line(&mut text, from, Some(instruction.end()), instruction.onward);
            }
        }
        text
    })?;
    let mut entries = String::new();
    addresses.calls_in.iter().for_each(|call| line(&mut entries, None, Some(call.address), call.count));
    texts.push(entries);
    Ok(texts.concat())
}

/// BOLT's names of the symbols that ran. It numbers the local symbols of one name by their values,
/// data included, and passes over those whose value is 0.
fn names(Branches { binary, execution, .. }: &Branches) -> HashMap<SymbolId, String> {
    let mut locals = binary.loaded_locals();
    locals.sort_unstable();
    let name = |symbol: SymbolId| {
        let alias = binary.aliases(symbol).min_by_key(|alias| (alias.name.is_empty(), alias.binding))?;
        let name = alias.name.replace('\\', r"\\").replace(' ', r"\ ");
        if name.is_empty() || name.contains(char::is_control) {
            return None;
        }
        if alias.binding != Binding::Local {
            return Some(name);
        }
        let below = |value: u64| locals.partition_point(|&local| local < (alias.name, value));
        let earlier = below(binary.symbol(symbol).address).saturating_sub(below(1));
        Some(format!("{name}/{}", earlier + 1))
    };
    let ran = binary.symbol_ids().filter(|symbol| execution.usage[symbol.index()].ran);
    ran.filter_map(|symbol| Some((symbol, name(symbol)?))).collect()
}

/// The command that optimises `binary` with the profile at `data`.
pub fn command(binary: &Binary, data: &Path) -> String {
    let (program, data) = (binary.path().display(), data.display());
    let paths = [format!("{program}"), "-o".into(), format!("{program}.bolt"), format!("-data={data}")];
    let paths = paths.map(|word| shell_word(&word).into_owned()).join(" ");
    let mut options = BLOCK_OPTIONS.to_vec();
    if binary.has_code_relocations() {
        options.insert(1, FUNCTION_OPTION);
        options.extend(binary.has_label_tables().then_some(COMPUTED_GOTO_OPTION));
    }
    format!("llvm-bolt {paths} {} -dyno-stats", options.join(" "))
}

/// What BOLT cannot do with this binary.
pub fn warnings(binary: &Binary) -> impl Iterator<Item = &'static str> {
    let unmovable = "BOLT can move blocks but not functions; link with -Wl,--emit-relocs, and profile that build";
    let packed = "BOLT 19 breaks a program with packed relocations; link without -z pack-relative-relocs";
    let is_packed = binary.has_packed_relocations();
    let labels = "BOLT 19 gives up on a PIE with computed gotos; link with -no-pie";
    let has_labels = binary.is_pie() && binary.has_label_tables();
    let warnings = [(!binary.has_code_relocations(), unmovable), (is_packed, packed), (has_labels, labels)];
    warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
}

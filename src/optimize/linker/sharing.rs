//! Tells of code that was compiled without a section for each function.

use crate::binary::{Binary, Execution, InputSections};

/// More of the hot code than this in shared sections is worth a warning. Every program has a little.
const NOTABLE_SHARING: f64 = 0.1;

/// The warning for a binary with much hot code that a linker cannot move function by function.
pub fn shared_sections_warning(binary: &Binary, execution: &Execution, inputs: &InputSections) -> Option<String> {
    let shared = inputs.shared_fraction(execution);
    if shared <= NOTABLE_SHARING {
        return None;
    }
    let on_link_line = if binary.has_gcc_lto() { ", under gcc's LTO on the link line too," } else { "" };
    Some(format!(
        "{:.0}% of the code that ran was compiled without -ffunction-sections, so a linker moves it only with the \
             rest of its object file, and a list of function sections not at all; add that flag{on_link_line} and \
             profile the new build, unless that code is from a prebuilt archive such as a static C library",
        100.0 * shared
    ))
}

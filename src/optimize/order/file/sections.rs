//! The formats that name input sections, as `-ffunction-sections` makes them.

use foldhash::HashSet;

use super::{NamedFunction, OrderFile};
use crate::binary::text_sections;
use crate::optimize::linker::quoting::{fits_a_line, glob, script_pattern};
use crate::optimize::linker::script::{hot_first, insert_code};

/// Gold puts what is listed after what is not, so the last line lists the rest.
pub(super) fn gold<'a>(functions: &[NamedFunction<'a>]) -> OrderFile<'a> {
    let mut file = groups(functions, glob, |patterns| patterns.join("\n") + "\n");
    file.text.push_str(".text*\n");
    file
}

/// Order holds only between groups, so each function has its own. The result keeps a single `.text`,
/// since valgrind does not know whose code any other section is.
pub(super) fn script<'a>(functions: &[NamedFunction<'a>]) -> OrderFile<'a> {
    let file =
        groups(functions, |name| script_pattern(glob(name)?), |patterns| format!("    *({})\n", patterns.join(" ")));
    OrderFile { text: insert_code(&hot_first(".text", &file.text)), ..file }
}

fn groups<'a>(
    functions: &[NamedFunction<'a>],
    quote: fn(&str) -> Option<String>,
    group: impl Fn(&[String]) -> String,
) -> OrderFile<'a> {
    let (mut file, mut seen) = (OrderFile::default(), HashSet::default());
    for function in functions {
        let mut patterns: Vec<_> = sections(function).filter_map(|section| quote(&section)).collect();
        if patterns.is_empty() {
            file.left_out.push(function.name);
        }
        patterns.retain(|pattern| seen.insert(pattern.clone()));
        if !patterns.is_empty() {
            file.text.push_str(&group(&patterns));
        }
    }
    file
}

/// Every section that may hold the function.
fn sections(function: &NamedFunction) -> impl Iterator<Item = String> {
    let names = function.names().filter(|name| fits_a_line(name));
    let usual = names.flat_map(|name| text_sections(name, function.has_cold_part));
    // Every object has a bare `.text`, so that name would move all the cold code too.
    let mapped = function.section.filter(|&section| section != ".text");
    usual.chain(mapped.map(String::from))
}

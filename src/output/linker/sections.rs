//! The formats that name input sections, as `-ffunction-sections` makes them.

use foldhash::HashSet;

use super::quoting::{fits_a_line, glob, script_pattern};
use super::{File, Function};

const UNLIKELY: &str = ".text.unlikely.";
/// A symbol does not tell which of these the compiler chose.
const PREFIXES: [&str; 4] = [".text.", ".text.startup.", ".text.hot.", UNLIKELY];
/// Where gcc and clang put `f.cold`, under the name `f`.
const COLD_PREFIXES: [&str; 2] = [UNLIKELY, ".text.split."];

/// Gold puts what is listed after what is not, so the last line lists the rest.
pub(super) fn gold<'a>(functions: &[Function<'a>]) -> File<'a> {
    let mut file = groups(functions, glob, |patterns| patterns.join("\n") + "\n");
    file.text.push_str(".text*\n");
    file
}

/// Order holds only between groups, so each function has its own. The result keeps a single `.text`,
/// since valgrind does not know whose code any other section is.
pub(super) fn script<'a>(functions: &[Function<'a>]) -> File<'a> {
    let file = groups(functions, script_pattern, |patterns| format!("    *({})\n", patterns.join(" ")));
    let text = format!("SECTIONS {{\n  .text : {{\n{}    *(.text .text.*)\n  }}\n}} INSERT AFTER .init;\n", file.text);
    File { text, ..file }
}

fn groups<'a>(
    functions: &[Function<'a>],
    quote: fn(&str) -> Option<String>,
    group: impl Fn(&[String]) -> String,
) -> File<'a> {
    let (mut file, mut seen) = (File::default(), HashSet::default());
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
fn sections(function: &Function) -> impl Iterator<Item = String> {
    function.names().filter(|name| fits_a_line(name)).flat_map(|name| {
        let (name, prefixes) =
            name.strip_suffix(".cold").map_or((name, &PREFIXES[..]), |whole| (whole, &COLD_PREFIXES));
        let prefixes = prefixes.iter().filter(|&&prefix| !(function.has_cold_part && prefix == UNLIKELY));
        prefixes.map(move |prefix| format!("{prefix}{name}"))
    })
}

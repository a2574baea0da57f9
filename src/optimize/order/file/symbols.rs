//! The formats that name symbols.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{NamedCall, NamedFunction, OrderFile};
use crate::optimize::linker::quoting::fits_a_line;

pub(super) fn lld<'a>(functions: &[NamedFunction<'a>]) -> OrderFile<'a> {
    list(functions, "", fits_lld)
}

/// Mach-O symbols start with an underscore. `#` starts a comment anywhere, and `x.o:` names an object.
pub(super) fn ld64<'a>(functions: &[NamedFunction<'a>]) -> OrderFile<'a> {
    list(functions, "_", |name| fits_a_line(name) && !["#", ".o:", ".o):"].iter().any(|mark| name.contains(mark)))
}

pub(super) fn call_graph<'a>(calls: &[NamedCall<'a>]) -> OrderFile<'a> {
    let (mut counts, mut left_out) = (BTreeMap::<_, u64>::new(), BTreeSet::new());
    for call in calls.iter().filter(|call| call.count > 0 && call.caller != call.callee) {
        let unfit = [call.caller, call.callee].map(|name| (!fits_lld(name) || name.contains(' ')).then_some(name));
        if unfit == [None, None] {
            let count = counts.entry((call.caller, call.callee)).or_default();
            *count = count.saturating_add(call.count);
        }
        left_out.extend(unfit.into_iter().flatten());
    }
    let lines = counts.iter().map(|((caller, callee), count)| format!("{caller} {callee} {count}\n"));
    OrderFile { text: lines.collect(), left_out: Vec::from_iter(left_out) }
}

fn fits_lld(name: &str) -> bool {
    fits_a_line(name) && !name.starts_with('#')
}

/// Any alias moves a function. A name moves all statics that have it, so it is written once.
fn list<'a>(functions: &[NamedFunction<'a>], prefix: &str, fits: impl Fn(&str) -> bool) -> OrderFile<'a> {
    let (mut file, mut seen) = (OrderFile::default(), HashSet::default());
    for function in functions {
        match function.names().find(|name| fits(name)) {
            Some(name) if seen.insert(name) => file.text.extend([prefix, name, "\n"]),
            Some(_) => {}
            None => file.left_out.push(function.name),
        }
    }
    file
}

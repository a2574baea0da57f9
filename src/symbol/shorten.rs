//! Fits long C++ and Rust names into a table column.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::brackets::{List, lists, outermost_lists};

const ELLIPSIS: &str = "…";

/// Shortens `name` to at most `width` terminal columns, giving up the least telling text first:
/// the deepest argument lists, then leading path segments, and last the middle of what is left.
pub fn shorten(name: &str, width: usize) -> Cow<'_, str> {
    let steps = [collapse_lists, drop_inner_paths, drop_leading_segments, cut_middle];
    let mut name = Cow::Borrowed(name);
    for step in steps {
        if name.width() <= width {
            break;
        }
        name = Cow::Owned(step(&name, width));
    }
    name
}

/// Whether the brackets hold arguments, and not the name itself as in `<T as Trait>::f`.
fn holds_arguments(name: &str, list: &List) -> bool {
    let inside = &name[list.inside.clone()];
    list.inside.start > 1 && inside != "anonymous namespace" && !(list.depth == 0 && inside.starts_with("impl "))
}

/// Empties argument lists until the name fits: the deepest first, and of those the last first.
fn collapse_lists(name: &str, width: usize) -> String {
    let mut lists = lists(name);
    lists.retain(|list| holds_arguments(name, list));

    // What each list saves once those inside it are collapsed, so that no text is measured twice.
    let mut by_depth: Vec<Vec<(usize, usize)>> = Vec::new();
    let mut outermost: Vec<&Range<usize>> = Vec::new();
    for (index, List { inside, depth }) in lists.iter().enumerate() {
        let (mut end, mut columns) = (inside.end, 0);
        while let Some(child) = outermost.pop_if(|child| child.start > inside.start) {
            columns += name[child.end..end].width() + usize::from(!child.is_empty());
            end = child.start;
        }
        columns += name[inside.start..end].width();
        outermost.push(inside);
        if columns > 1 {
            by_depth.resize_with(by_depth.len().max(depth + 1), Vec::new);
            by_depth[*depth].push((index, columns - 1));
        }
    }

    let mut excess = name.width().saturating_sub(width);
    let mut collapsed = vec![false; lists.len()];
    for &(index, saving) in by_depth.iter().flatten().rev() {
        if excess == 0 {
            break;
        }
        collapsed[index] = true;
        excess = excess.saturating_sub(saving);
    }

    let mut kept = Vec::new();
    let mut end = name.len();
    for (list, collapsed) in lists.iter().zip(collapsed).rev() {
        if collapsed && list.inside.end < end {
            kept.push(&name[list.inside.end..end]);
            end = list.inside.start;
        }
    }
    kept.push(&name[..end]);
    kept.reverse();
    kept.join(ELLIPSIS)
}

/// Turns `<alloc::Vec<…> as core::Drop>::drop` into `<Vec<…> as Drop>::drop`.
fn drop_inner_paths(name: &str, _width: usize) -> String {
    let mut short = String::new();
    let mut copied = 0;
    for inside in outermost_lists(name) {
        short.push_str(&name[copied..inside.start]);
        copied = inside.end;
        for piece in name[inside].split_inclusive("::") {
            let module = piece.strip_suffix("::");
            let before = module.map(|m| m.trim_end_matches(|c| c == '_' || char::is_alphanumeric(c)));
            short.push_str(before.filter(|_| before != module).unwrap_or(piece));
        }
    }
    short + &name[copied..]
}

/// Drops as few segments as make the name fit. A closure keeps the function that it is in.
fn drop_leading_segments(name: &str, width: usize) -> String {
    // The method of `<T as Trait>::f` says little without its type.
    if name.starts_with('<') {
        return name.to_owned();
    }
    let mut lists = outermost_lists(name).peekable();
    let mut columns = name.width() + ELLIPSIS.width();
    let mut start = 0;
    for (at, _) in name.match_indices("::") {
        while lists.next_if(|inside| inside.end <= at).is_some() {}
        if lists.peek().is_some_and(|inside| inside.contains(&at)) {
            continue;
        }
        let segment = &name[at + 2..];
        if columns <= width || segment.starts_with('{') {
            break;
        }
        if !segment.starts_with('<') || segment.starts_with("<impl ") {
            columns = columns.saturating_sub(name[start..at].width());
            start = at;
        }
    }
    match start {
        0 => name.to_owned(),
        _ => format!("{ELLIPSIS}{}", &name[start..]),
    }
}

fn cut_middle(name: &str, width: usize) -> String {
    let Some(room) = width.checked_sub(ELLIPSIS.width()) else {
        return String::new();
    };
    let head = bytes_within(name.chars(), room.div_ceil(2));
    let tail = name.len() - bytes_within(name[head..].chars().rev(), room / 2);
    format!("{}{ELLIPSIS}{}", &name[..head], &name[tail..])
}

/// The length of the longest run of `chars` that is sure to fit in `columns`.
fn bytes_within(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    // A character of no width can widen its neighbour, as the emoji selector does.
    let fitting = chars.take_while(|c| {
        used += c.width().unwrap_or(1).max(1);
        used <= columns
    });
    fitting.map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::symbol::brackets::OPERATORS;

    /// Each form is what `name` becomes in a column just as wide as that form.
    #[track_caller]
    fn shrinks(name: &str, forms: &[&str]) {
        for form in forms {
            assert_eq!(shorten(name, form.width()), *form);
        }
    }

    #[test]
    fn a_name_that_fits_is_borrowed() {
        assert!(matches!(shorten("f(int)", 6), Cow::Borrowed("f(int)")));
    }

    #[test]
    fn lists_go_first_then_segments_then_the_middle() {
        shrinks(
            "std::vector<int, std::allocator<int> >::push_back(int const&)",
            &[
                "std::vector<int, std::allocator<…> >::push_back(int const&)",
                "std::vector<int, std::allocator<…> >::push_back(…)",
                "std::vector<…>::push_back(…)",
                "…::vector<…>::push_back(…)",
                "…::push_back(…)",
                "…::pus…ack(…)",
                "…",
                "",
            ],
        );
    }

    #[test]
    fn operators_are_not_brackets() {
        for op in OPERATORS {
            let name = format!("Box<long>::operator{op}(Box<long> const&) const");
            shrinks(&name, &[&format!("Box<…>::operator{op}(…) const")]);
        }
        shrinks("operator<< <char>(long)", &["operator<< <…>(…)"]);
        shrinks("my_operator<char>(long)", &["my_operator<…>(…)"]);
        shrinks("call::<fn(u8) -> u16>", &["call::<fn(…) -> u16>", "call::<…>"]);
        shrinks("f<(1<2), long>(char)", &["f<…>(…)"]);
    }

    #[test]
    fn brackets_that_are_the_name_stay() {
        shrinks(
            "app::(anonymous namespace)::Parser::run(char const*)",
            &["app::(anonymous namespace)::Parser::run(…)", "…::Parser::run(…)"],
        );
        shrinks(
            "<alloc::vec::Vec<app::Token> as core::ops::Drop>::drop",
            &["<alloc::vec::Vec<…> as core::ops::Drop>::drop", "<Vec<…> as Drop>::drop", "<Vec<…>…>::drop"],
        );
        shrinks("core::fmt::<impl core::fmt::Debug for u8>::fmt", &["core::fmt::<impl Debug for u8>::fmt"]);
        shrinks("(below main)", &["(bel…ain)"]);
    }

    #[test]
    fn a_closure_keeps_its_function() {
        shrinks(
            "app::sort(int)::{lambda(int, int)#1}::operator()(int, int) const",
            &["…::sort(…)::{lambda(…)#1}::operator()(…) const"],
        );
        shrinks("app::run::{closure#0}", &["…::run::{closure#0}", "…::run:…sure#0}"]);
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(shorten("関数の長い名前", 9), "関数…名前");
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let name = format!("{}{}", "a<".repeat(100_000), ">".repeat(100_000));
        assert_eq!(shorten(&name, 10), "a<a<a<…>>>");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_name_fits(
            name in "(<|>|\\(|\\)|::|:|-|operator|impl |\\{|a|bc| |語|❤|\u{fe0f}|\u{301}|\n){0,30}",
            width in 0..40usize,
        ) {
            prop_assert!(shorten(&name, width).width() <= width);
        }
    }
}

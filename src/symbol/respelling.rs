//! Compares names that are spelled differently.
//!
//! Valgrind's demangler and ours spell one C++ name in six differently: `4u` is `(unsigned int)4`, an empty pack
//! leaves a comma, and qualifiers and return types change places. Debug information may leave parts of a name out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::brackets::outermost_lists;
use super::is_word_byte;
use super::qualified::CppName;

/// Among more overloads than this, comparing each with each would take too long, and they pair in their order.
const MOST_COMPARED: usize = 64;

/// What is a matter of style: the type of a literal, and the comma that an empty pack leaves.
static STYLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\([a-z ]+\)(-?[0-9]+)|(?-u:\b)([0-9]+)[ul]+(?-u:\b)|(?:, )+([,>)])|([<(]), | (>)";
    Regex::new(pattern).expect("the pattern is valid")
});
/// A parameter such as `K` in `Map<K>::get`. Every type of Rust has a path, or starts in lower case.
static TYPE_PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[<,&\[( ][A-Z][A-Za-z0-9]*[>,\]); ]").expect("the pattern is valid"));

/// What tells a function from its overloads, and from the other instances of its template.
pub(crate) struct Signature {
    /// The name without its return type, as either demangler would have it.
    pub text: String,
    /// The words before the parameters, but for `int`, since gcc writes `long int` for `long`.
    words: BTreeSet<String>,
    /// Gcc gives a local function of C++ no parameters where it is inlined.
    pub has_parameters: bool,
    /// Whether it may be in Rust's legacy mangling, which has one name for all instances.
    is_generic: bool,
}

impl Signature {
    pub fn new(name: &str) -> Self {
        let has_parameters = parameters(name).is_some();
        let name = if has_parameters { &name[CppName::of(name).start..] } else { name };
        let text = STYLE.replace_all(name, "$1$2$3$4$5").replace("decltype(nullptr)", "std::nullptr_t");
        let text = text.replace("true", "1").replace("false", "0");
        let path = &text[..parameters(&text).unwrap_or(text.len())];
        // Debug information and symbols have no spelling of a lambda in common.
        let path = if path.contains("{lambda") || path.contains("<lambda") { "lambda" } else { path };
        let words = tokens(path).filter(|&token| token.bytes().all(is_word_byte) && token != "int");
        let is_instance = name.contains('#') || name.contains("::<") && !name.contains("::<impl ");
        let is_generic = !has_parameters && !is_instance && (!name.contains('<') || TYPE_PARAMETER.is_match(name));
        Self { words: words.map(String::from).collect(), text, has_parameters, is_generic }
    }

    /// Whether two demanglers may have made these of one symbol. One may leave out words that the other has.
    pub fn may_be_respelling_of(&self, other: &Self) -> bool {
        self.words.is_subset(&other.words) || other.words.is_subset(&self.words)
    }

    /// Whether this may be a vaguer name of the same function.
    pub fn may_stand_for(&self, other: &Self) -> bool {
        match other.has_parameters {
            true => !self.has_parameters && self.words == other.words,
            false => self.is_generic && !other.is_generic,
        }
    }
}

/// Where the parameters of a C++ function start.
fn parameters(name: &str) -> Option<usize> {
    let list = outermost_lists(name).last()?;
    (name[list.end..].starts_with(')') && !name[list.end..].contains(':')).then_some(list.start)
}

/// Pairs two lists of places among the `names`, so that the names differ least.
pub(crate) fn pair_nearest(names: &[&str], [first, second]: [Vec<usize>; 2]) -> Vec<(usize, usize)> {
    if first.len().max(second.len()) > MOST_COMPARED {
        return first.into_iter().zip(second).collect();
    }
    let all = first.iter().flat_map(|&a| second.iter().map(move |&b| (distance(names[a], names[b]), a, b)));
    let (mut candidates, mut pairs) = (Vec::from_iter(all), Vec::new());
    candidates.sort_unstable();
    while let Some(&(_, a, b)) = candidates.first() {
        pairs.push((a, b));
        candidates.retain(|&(_, other_a, other_b)| other_a != a && other_b != b);
    }
    pairs
}

/// Words, and every other character by itself.
fn tokens(name: &str) -> impl Iterator<Item = &str> {
    let tokens = name.as_bytes().chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b));
    tokens.filter_map(|token| str::from_utf8(token).ok())
}

/// How many tokens one name has that the other has not. Commas, blanks and parentheses do not count.
fn distance(first: &str, second: &str) -> usize {
    let mut counts = HashMap::<&str, isize>::default();
    for (name, sign) in [(first, 1), (second, -1)] {
        for token in tokens(name).filter(|token| !matches!(*token, " " | "," | "(" | ")")) {
            *counts.entry(token).or_default() += sign;
        }
    }
    counts.values().map(|count| count.unsigned_abs()).sum()
}

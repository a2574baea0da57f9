//! The identifiers in a C++ name, which can be read off both its spellings without demangling.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::symbol::is_word_byte;

/// What a demangler writes for a code and not for an identifier.
static KEYWORDS: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| {
    "void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned float double half __int128 \
     __float128 _Float16 _Float32 _Float64 _Float128 _Float32x _Float64x bfloat16_t decimal32 decimal64 decimal128 \
     _Complex _Imaginary __vector const volatile restrict auto decltype nullptr true false this operator new delete \
     co_await sizeof alignof typeid noexcept throw static_cast dynamic_cast const_cast reinterpret_cast parm \
     std allocator string basic_string char_traits istream ostream iostream basic_istream basic_ostream \
     basic_iostream anonymous namespace _GLOBAL__N_1 lambda unnamed type default arg abi non virtual covariant \
     return thunk to TLS init wrapper function for transaction transaction_safe clone"
        .split(' ')
        .map(str::as_bytes)
        .collect()
});

fn demangled_words(name: &str) -> impl Iterator<Item = &[u8]> {
    let words = name.as_bytes().split(|&byte| !is_word_byte(byte));
    words.filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// Whether the mangled name holds every identifier of the demangled one.
pub(super) fn are_all_in(demangled: &str, mangled: &str) -> bool {
    let present = |word| str::from_utf8(word).is_ok_and(|word| mangled.contains(word));
    demangled_words(demangled).all(|word| KEYWORDS.contains(word) || present(word))
}

/// A word's place in a [`Vocabulary`].
pub(super) type Word = u32;

/// The identifiers of a profile. Keywords are there too, without a number.
pub(super) struct Vocabulary<'a>(HashMap<&'a [u8], Option<Word>>);

/// What a mangled name says about the text that it demangles to.
#[derive(Default)]
pub(super) struct Reading {
    /// Its identifiers that the profile has too, sorted and each once.
    pub words: Vec<Word>,
    /// How many others it has.
    pub unknown: usize,
    /// Whether the text may leave identifiers out: the return type of an enclosing function,
    /// the pattern of an empty pack, or the base of an inherited constructor.
    pub elides: bool,
}

impl<'a> Vocabulary<'a> {
    pub fn new() -> Self {
        Self(KEYWORDS.iter().map(|&keyword| (keyword, None)).collect())
    }

    /// One more than the largest word.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Adds the identifiers of a demangled name, and returns them sorted and each once.
    pub fn learn(&mut self, demangled: &'a str) -> Vec<Word> {
        let learn = |word| {
            let next = self.0.len() as Word;
            *self.0.entry(word).or_insert(Some(next))
        };
        let mut words: Vec<_> = demangled_words(demangled).filter_map(learn).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    /// An identifier is its length and then its letters. This steps over the other uses of digits.
    pub fn read(&self, mangled: &str, reading: &mut Reading) {
        reading.words.clear();
        (reading.unknown, reading.elides) = (0, false);
        let mut rest = mangled.as_bytes().get(2..).unwrap_or_default();
        if let [b'T', b'h' | b'v' | b'c', offsets @ ..] = rest {
            rest = skip(offsets, |byte| matches!(byte, b'h' | b'v' | b'n' | b'_' | b'0'..=b'9'));
        }
        loop {
            rest = match rest {
                [] => break,
                [b'1'..=b'9', ..] => self.identifier(rest, reading),
                [b'C', b'I', b'1' | b'2', rest @ ..] | [b'D', b'p', rest @ ..] | [b'Z', rest @ ..] => {
                    reading.elides = true;
                    rest
                }
                // Constructors, destructors, and codes that end in a letter with a meaning of its own.
                [b'C' | b'D', b'0'..=b'5', rest @ ..] | [b'D', b'T', rest @ ..] => rest,
                [b'S', b'a'..=b'z', rest @ ..] => rest,
                // Substitutions and template parameters, numbered in base 36.
                [b'S' | b'T', rest @ ..] => {
                    let digits = rest.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'Z'));
                    rest[digits.count()..].strip_prefix(b"_").unwrap_or(rest)
                }
                // Literals of built-in types.
                [b'L', b'a'..=b'z', b'n', rest @ ..] | [b'L', b'a'..=b'z', rest @ ..] => {
                    let after = skip(rest, |byte| byte.is_ascii_digit());
                    if after.starts_with(b"E") { after } else { rest }
                }
                [_, rest @ ..] => rest,
            };
        }
        reading.words.sort_unstable();
        reading.words.dedup();
    }

    fn identifier<'t>(&self, text: &'t [u8], reading: &mut Reading) -> &'t [u8] {
        let letters = skip(text, |byte| byte.is_ascii_digit());
        let digits = text[..text.len() - letters.len()].iter();
        let length =
            digits.fold(0usize, |length, digit| length.saturating_mul(10).saturating_add(usize::from(digit - b'0')));
        let Some((word, rest)) = letters.split_at_checked(length) else { return letters };
        match (self.0.get(word), word) {
            // An enumerator's value ends in `E`, and the number of a lambda or the size of an array in `_`.
            (None, [b'E' | b'_', ..]) => return letters,
            (None, _) => reading.unknown += 1,
            (Some(_), [b'E' | b'_']) => {
                // Either reading is possible, so the word may be missing from the text.
                reading.elides = true;
                reading.words.extend(self.0[word]);
            }
            (Some(&word), _) => reading.words.extend(word),
        }
        rest
    }
}

fn skip(text: &[u8], wanted: impl Fn(u8) -> bool) -> &[u8] {
    &text[text.iter().take_while(|&&byte| wanted(byte)).count()..]
}

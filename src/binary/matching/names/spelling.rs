//! A demangled C++ name without what demanglers are free to write as they like.

use foldhash::HashMap;

use crate::symbol::is_word_byte;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct CanonicalName {
    /// The tokens, with a blank after each word.
    text: Vec<u8>,
    /// Where the parameter list begins.
    parameters: usize,
}

impl CanonicalName {
    pub fn new(name: &str) -> Self {
        let mut text = Vec::with_capacity(name.len() + name.len() / 4);
        // `start` is where the latest argument or bracket begins.
        let (mut open, mut parameters, mut start) = (Vec::new(), None, 0);
        for token in tokens(name.as_bytes()) {
            match token {
                b" " => {}
                b"(" => open.push(text.len()),
                b")" => {
                    text.pop_if(|last| *last == b',');
                    parameters = open.pop().filter(|_| open.is_empty());
                }
                // An empty pack may leave its comma behind.
                b"," if matches!(text.last(), Some(b',' | b'<')) => {}
                b">" => {
                    text.pop_if(|last| *last == b',');
                    text.push(b'>');
                    parameters = None;
                }
                // `4u` is also written `(unsigned int)4`.
                [b'0'..=b'9', ..] => {
                    let cast = text.get(start..).unwrap_or_default();
                    if cast.iter().all(|byte| byte.is_ascii_lowercase() || b" -".contains(byte)) {
                        let negative = cast.ends_with(b"-");
                        text.truncate(start);
                        text.extend(negative.then_some(b'-'));
                    }
                    text.extend(token.iter().take_while(|byte| byte.is_ascii_digit()).chain(b" "));
                }
                &[byte] if !is_word_byte(byte) => {
                    text.push(byte);
                    if b"<,[".contains(&byte) {
                        start = text.len();
                    }
                }
                word => {
                    text.extend_from_slice(word);
                    text.push(b' ');
                }
            }
        }
        Self { parameters: parameters.unwrap_or(text.len()).min(text.len()), text }
    }

    /// All before the parameters, where demanglers differ most.
    pub fn head(&self) -> &[u8] {
        &self.text[..self.parameters]
    }

    /// What tells apart the members of a class that add no identifier to it: the operator, or a destructor's `~`.
    pub fn special(&self) -> impl Iterator<Item = u8> {
        let head = self.head();
        let operator = memchr::memmem::rfind(head, b"operator ").and_then(|at| head.get(at + 9..)).unwrap_or_default();
        let symbol = operator.iter().copied().take_while(|&byte| !is_word_byte(byte)).take(2);
        symbol.chain(head.contains(&b'~').then_some(b'~'))
    }

    /// How many tokens one head has that the other has not.
    pub fn distance(&self, other: &Self) -> usize {
        let mut counts = HashMap::<&[u8], isize>::default();
        tokens(self.head()).for_each(|token| *counts.entry(token).or_default() += 1);
        tokens(other.head()).for_each(|token| *counts.entry(token).or_default() -= 1);
        counts.values().map(|count| count.unsigned_abs()).sum()
    }
}

/// Words, and every other byte by itself.
fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&a, &b| is_word_byte(a) && is_word_byte(b))
}

//! The nom grammar of one line. Every input ends in a line feed.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_while, take_while1};
use nom::combinator::{opt, value};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Err, Parser};

use crate::model::Cost;

/// The caller knows what it expected, so errors carry nothing and cost nothing.
pub(super) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

const MISMATCH: Err<()> = Err::Error(());

/// What a `key=name` line sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Object,
    File,
    InlineFile,
    Function,
    CalleeObject,
    CalleeFile,
    Callee,
    /// `jfi=`, which matters only for the id that it may define.
    OtherFile,
    /// `jfn=` and `frfn=`, likewise.
    OtherFunction,
    /// CodSpeed's `cfni=`.
    InlineFunction,
}

/// How a line starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Name(Key),
    Calls,
    Jump,
    /// `bb=`, `ln=` and `rec=`, which repeat what other lines say.
    Redundant,
}

/// One column of a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Coordinate {
    pub relative: bool,
    /// A step back is its two's complement.
    pub value: u64,
}

impl Coordinate {
    pub fn from(self, base: u64) -> u64 {
        if self.relative { base.wrapping_add(self.value) } else { self.value }
    }
}

#[inline(always)]
pub(super) fn start(input: &[u8]) -> Parsed<'_, Start> {
    #[inline(always)]
    fn key<'a>(text: &'static str, start: Start) -> impl Parser<&'a [u8], Output = Start, Error = ()> {
        value(start, move |input: &'a [u8]| input.strip_prefix(text.as_bytes()).map(|rest| (rest, ())).ok_or(MISMATCH))
    }
    use {Key::*, Start::*};
    match input.first() {
        Some(b'f') => alt((
            key("fn=", Name(Function)),
            key("fl=", Name(File)),
            key("fi=", Name(InlineFile)),
            key("fe=", Name(InlineFile)),
            key("frfn=", Name(OtherFunction)),
        ))
        .parse(input),
        Some(b'c') => alt((
            key("calls=", Calls),
            key("cfn=", Name(Callee)),
            key("cfl=", Name(CalleeFile)),
            key("cfi=", Name(CalleeFile)),
            key("cob=", Name(CalleeObject)),
            key("cfni=", Name(InlineFunction)),
        ))
        .parse(input),
        Some(b'j') => alt((
            key("jcnd=", Jump),
            key("jump=", Jump),
            key("jfi=", Name(OtherFile)),
            key("jfn=", Name(OtherFunction)),
        ))
        .parse(input),
        _ => alt((
            key("ob=", Name(Object)),
            key("rcalls=", Calls),
            key("bb=", Redundant),
            key("ln=", Redundant),
            key("rec=", Redundant),
        ))
        .parse(input),
    }
}

#[inline(always)]
pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

#[inline(always)]
pub(super) fn blanks(mut input: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = input {
        input = rest;
    }
    input
}

/// The rest of the line without its trailing blanks, and the line feed.
#[inline(always)]
pub(super) fn rest_of_line(input: &[u8]) -> (&[u8], &[u8]) {
    if let [b'\n', rest @ ..] = input {
        return (rest, &[]);
    }
    let end = memchr::memchr(b'\n', input).unwrap_or(input.len());
    (input.get(end + 1..).unwrap_or_default(), input[..end].trim_ascii_end())
}

/// A decimal or `0x` number. One of more than 64 bits is a failure, not just a mismatch.
#[inline(always)]
pub(super) fn number(input: &[u8]) -> Parsed<'_, u64> {
    let (mut sum, mut rest) = match input {
        [b'0', b'x' | b'X', rest @ ..] => return digits(rest, 16),
        [digit @ b'0'..=b'9', rest @ ..] => (u64::from(digit - b'0'), rest),
        _ => return Err(MISMATCH),
    };
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        sum = sum.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        rest = after;
    }
    // Nineteen digits cannot have wrapped.
    if input.len() - rest.len() > 19 { digits(input, 10) } else { Ok((rest, sum)) }
}

fn digits(input: &[u8], radix: u32) -> Parsed<'_, u64> {
    let (rest, digits) = take_while1(|byte| char::from(byte).is_digit(radix))(input)?;
    let mut digits = digits.iter().filter_map(|&byte| char::from(byte).to_digit(radix));
    let sum = digits.try_fold(0u64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into()));
    Ok((rest, sum.ok_or(Err::Failure(()))?))
}

/// The blanks after a token, or the end of the line.
#[inline(always)]
fn gap(input: &[u8]) -> Parsed<'_, ()> {
    match input {
        [b'\n', ..] => Ok((input, ())),
        [b' ' | b'\t' | b'\r', rest @ ..] => Ok((blanks(rest), ())),
        _ => Err(MISMATCH),
    }
}

#[inline(always)]
pub(super) fn coordinate(input: &[u8]) -> Parsed<'_, Coordinate> {
    let (rest, coordinate) = match input {
        [b'*', rest @ ..] => (rest, Coordinate { relative: true, value: 0 }),
        [sign @ (b'+' | b'-'), rest @ ..] => {
            let (rest, value) = number(rest)?;
            (rest, Coordinate { relative: true, value: if *sign == b'-' { value.wrapping_neg() } else { value } })
        }
        _ => number(input).map(|(rest, value)| (rest, Coordinate { relative: false, value }))?,
    };
    gap(rest).or_else(|_| range_end(rest)).map(|(rest, ())| (rest, coordinate))
}

/// KCachegrind's ranges `FROM-TO`, `FROM+LENGTH` and `FROM:TO` count for their start.
#[cold]
fn range_end(input: &[u8]) -> Parsed<'_, ()> {
    preceded((alt((tag("-"), tag("+"), tag(":"))), number), gap).parse(input)
}

#[inline(always)]
pub(super) fn cost(input: &[u8]) -> Parsed<'_, Cost> {
    match input {
        [b'-', rest @ ..] => count(rest).map(|(rest, cost)| (rest, -Cost::from(cost))),
        // Cachegrind once wrote a dot for zero.
        [b'.', rest @ ..] => gap(rest).map(|(rest, ())| (rest, 0)),
        _ => count(input).map(|(rest, cost)| (rest, cost.into())),
    }
}

#[inline(always)]
pub(super) fn count(input: &[u8]) -> Parsed<'_, u64> {
    let (rest, count) = number(input)?;
    Ok((gap(rest)?.0, count))
}

/// The count of a `calls=` line. Sampling profilers write -1 for a count that they do not know, which is read as 0.
#[inline(always)]
pub(super) fn call_count(input: &[u8]) -> Parsed<'_, u64> {
    match input {
        [b'-', b'1', rest @ ..] => gap(rest).map(|(rest, ())| (rest, 0)),
        _ => count(input),
    }
}

/// Passes over the rest of a line if that is at most `most` decimal numbers, eight bytes at a time.
///
/// It returns `None` for all else, such as a sign or a run of blanks, and [`cost`] then has to judge.
#[inline(always)]
pub(super) fn skip_plain_costs(mut input: &[u8], most: usize) -> Option<&[u8]> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    const HIGH_BITS: u64 = 0x80 * EACH_BYTE;
    // Sets the high bit of each byte that is at least `least`. No sum carries into the next byte.
    let at_least = |word: u64, least: u64| (((word & !HIGH_BITS) + (0x80 - least) * EACH_BYTE) | word) & HIGH_BITS;
    let mut gaps = 0;
    loop {
        let (word, rest) = input.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        let not_digits = at_least(word ^ (u64::from(b'0') * EACH_BYTE), 10);
        let not_spaces = at_least(word ^ (u64::from(b' ') * EACH_BYTE), 1);
        let others = not_digits & not_spaces;
        let before_first_other = others.wrapping_sub(1) & !others;
        // The product adds the bytes up in the highest one.
        gaps += ((not_digits & before_first_other) >> 7).wrapping_mul(EACH_BYTE) >> 56;
        if others != 0 {
            let end = others.trailing_zeros() as usize / 8;
            return input[end..].strip_prefix(b"\n").filter(|_| gaps < most as u64);
        }
        input = rest;
    }
}

/// How often a jump was taken: valgrind writes `TAKEN/EXECUTED`, the manual `EXECUTED TAKEN`.
pub(super) fn taken(input: &[u8], conditional: bool) -> Parsed<'_, u64> {
    match conditional {
        true => alt((terminated(number, (tag("/"), count)), preceded(count, count))).parse(input),
        false => count(input),
    }
}

/// The `(N)` of a compressed name.
#[inline(always)]
pub(super) fn id(input: &[u8]) -> Parsed<'_, u64> {
    let [b'(', rest @ ..] = input else { return Err(MISMATCH) };
    let (rest, id) = number(rest)?;
    rest.strip_prefix(b")").map(|rest| (rest, id)).ok_or(MISMATCH)
}

/// The head of `--compress-mangled=yes`'s `(1)'2'(3)'(4)`: the function's id and its mark.
pub(super) fn mangled_head(input: &[u8]) -> Parsed<'_, (u64, Option<&[u8]>)> {
    (id, opt(preceded(tag("'"), take_while1(|byte: u8| byte.is_ascii_digit())))).parse(input)
}

/// The next caller in the same.
pub(super) fn mangled_caller(input: &[u8]) -> Parsed<'_, u64> {
    preceded(tag("'"), id).parse(input)
}

/// The word before a `:` or `=`, and which of them it is.
pub(super) fn keyword(input: &[u8]) -> Parsed<'_, (&[u8], u8)> {
    let word = take_while1(|byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    (word, alt((value(b':', tag(":")), value(b'=', tag("="))))).parse(input)
}

/// One term of an event formula: `+ 10 * I1mr`. The sign, the factor and the `*` are optional.
pub(super) fn term(input: &[u8]) -> Parsed<'_, (Cost, &[u8])> {
    let space = || take_while(is_blank);
    let sign = opt(alt((value(1, tag("+")), value(-1, tag("-")))));
    let factor = opt(terminated(number, (space(), opt(tag("*")), space())));
    let name = take_till1(|byte| is_blank(byte) || matches!(byte, b'+' | b'-' | b'*'));
    let late_factor = opt(preceded((space(), tag("*"), space()), number));
    let (rest, (sign, factor, name, late_factor)) =
        (delimited(space(), sign, space()), factor, name, terminated(late_factor, space())).parse(input)?;
    let factor = factor.unwrap_or(1).checked_mul(late_factor.unwrap_or(1)).ok_or(MISMATCH)?;
    Ok((rest, (sign.unwrap_or(1) * Cost::from(factor), name)))
}

//! Numbers as people read them.

use crate::model::Cost;

pub(super) fn percent(part: Cost, whole: Cost) -> f64 {
    100.0 * part as f64 / whole as f64
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(value: Cost) -> String {
    let digits = value.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0 { "-" } else { "" }, groups.join(","))
}

pub(super) fn signed(value: Cost) -> String {
    format!("{}{}", if value > 0 { "+" } else { "" }, grouped(value))
}

//! The `regrind` command.

fn main() {}

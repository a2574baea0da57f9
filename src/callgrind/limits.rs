//! Input past these limits is refused. Each is far above what real profiles need.

/// Bytes in one line.
pub const LINE_BYTES: usize = 64 << 20;
/// Bytes in a `cmd:` that spans several lines. Linux passes a program at most 6 MiB of arguments.
pub const COMMAND_BYTES: usize = 8 << 20;
/// Events in one `events:` line, and formulas in one header.
pub const EVENTS: usize = 256;
/// Parts in all inputs together. Each is remembered, in about 300 bytes, so that it can be listed and chosen.
pub const PARTS: usize = 1_000_000;
/// Columns in one `positions:` line.
pub const POSITIONS: usize = 8;
/// The largest id of a compressed name.
pub const ID: u32 = u32::MAX;
/// Callers in one `fn'caller'caller` chain.
pub const STACK_DEPTH: usize = 1_000_000;
/// Functions that are inlined into each other. Those further out are not shown.
pub const INLINE_DEPTH: usize = 1000;
/// The largest cost, and the largest sum of self costs.
pub const COST: u64 = u64::MAX;

//! Reads callgrind profiles and turns them into answers and into better binaries.
pub mod layout;

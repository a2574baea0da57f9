//! Binaries from real compilers, matched with profiles from valgrind.

mod aarch64;
mod benchmarks;
mod builds;
mod c;
mod cpp;
mod elf;
mod lab;
mod link_maps;
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;

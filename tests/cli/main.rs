//! Runs the `regrind` binary as a user would, one module for each subject.
#![cfg(feature = "cli")]

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod aarch64;
#[cfg(target_os = "linux")]
mod accuracy;
mod annotate;
mod annotations;
mod architectures;
mod bad_input;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod blocks;
mod blocks_text;
mod causes;
mod codspeed;
#[cfg(target_os = "linux")]
mod coroutines;
mod cuts;
mod diff;
mod encodings;
mod estimates;
mod events;
mod exports;
mod flame;
mod gate;
mod gungraun;
mod hostile_names;
mod identity;
#[cfg(target_os = "linux")]
mod inlined_recursion;
mod limits;
mod many_inputs;
#[cfg(target_os = "linux")]
mod mark_hot;
mod merge;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod optimize;
mod order;
#[cfg(target_os = "linux")]
mod order_linkers;
mod origins;
#[cfg(target_os = "linux")]
mod output;
#[cfg(target_os = "linux")]
mod pack;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod predictions;
mod reading;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod readme;
#[cfg(target_os = "linux")]
mod record;
mod report;
mod samples;
mod stored;
mod support;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trim;
mod valgrind;
mod view;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod walks;
mod xdebug;

//! A library with each kind of name that Rust's two manglings spell differently.

use std::hint::black_box;

pub struct Tally<T>(Vec<T>);

pub trait Weigh {
    fn weigh(&self) -> u64;
}

pub trait Double {
    fn double(&self) -> u64;
}

impl<T: Copy + Into<u64>> Tally<T> {
    #[inline(never)]
    pub fn sum(&self) -> u64 {
        self.0.iter().map(|&item| black_box(item.into())).sum()
    }
}

impl<T: Copy + Into<u64>> Weigh for Tally<T> {
    #[inline(never)]
    fn weigh(&self) -> u64 {
        self.sum() + 1
    }
}

impl<T: Weigh> Double for T {
    #[inline(never)]
    fn double(&self) -> u64 {
        2 * self.weigh()
    }
}

#[inline(never)]
fn repeat<const N: usize>(step: &dyn Fn(u64) -> u64) -> u64 {
    (0..N as u64).map(black_box(step)).sum()
}

#[inline(never)]
pub fn count(size: u32) -> u64 {
    let tally = Tally((0..size).collect());
    repeat::<3>(&|round| round + tally.double())
}

#[inline(never)]
pub fn explain(size: u32) -> u64 {
    black_box(size).into()
}

//! With v0 mangling these names hold apostrophes, which callgrind also uses for its own marks.

use std::hint::black_box;

trait Visit {
    fn visit(&self) -> u32;
}

impl Visit for for<'a> fn(&'a u8) -> &'a u8 {
    #[inline(never)]
    fn visit(&self) -> u32 {
        u32::from(*self(&7)) + digit::<'2'>(black_box(3))
    }
}

impl Visit for [u8; 4] {
    #[inline(never)]
    fn visit(&self) -> u32 {
        u32::from(self[0]) + digit::<'x'>(black_box(0))
    }
}

#[inline(never)]
fn same(byte: &u8) -> &u8 {
    black_box(byte)
}

#[inline(never)]
fn digit<const C: char>(depth: u32) -> u32 {
    match depth {
        0 => spin(C as u32),
        _ => black_box(digit::<C>(depth - 1)) + 1,
    }
}

#[inline(never)]
fn spin(rounds: u32) -> u32 {
    (0..rounds).map(black_box).sum()
}

fn main() {
    let pointer: for<'a> fn(&'a u8) -> &'a u8 = same;
    for _ in 0..black_box(100) {
        black_box(black_box(pointer).visit() + black_box([1u8; 4]).visit());
    }
}

use std::hint::black_box;

#[inline(never)]
pub fn step_leaf(n: u64) -> u64 {
    black_box(n) ^ 5
}

#[inline(never)]
pub fn never_runs() -> u64 {
    black_box(7)
}

#[cold]
#[inline(never)]
pub fn step_rare(n: u64) -> u64 {
    black_box(n) / 3
}

#[inline(never)]
pub fn step_middle(n: u64) -> u64 {
    step_leaf(n) + black_box(1)
}

#[inline(never)]
pub fn step_loop(rounds: u64) -> u64 {
    let mut sum = 0;
    for n in 0..rounds {
        sum += step_middle(n);
    }
    step_rare(sum) + 1
}

pub fn main() {
    black_box(if std::env::args().len() > 5 { never_runs() } else { step_loop(black_box(100_000)) });
}

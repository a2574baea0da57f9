use std::hint::black_box;

use gungraun::{library_benchmark, library_benchmark_group, main, Cachegrind, LibraryBenchmarkConfig};

#[library_benchmark(config = LibraryBenchmarkConfig::default().tool(Cachegrind::default()))]
#[bench::short("one two three")]
fn words(text: &str) -> usize {
    black_box(tally::count_words(black_box(text)))
}

#[library_benchmark]
#[bench::large(vec![7; 100_000])]
fn sum(bytes: Vec<u8>) -> u64 {
    black_box(tally::checksum(black_box(&bytes)))
}

library_benchmark_group!(name = all, benchmarks = [words, sum]);
main!(library_benchmark_groups = all);

//! Times Pettis-Hansen ordering on large graphs of several shapes: `cargo bench --bench ordering`.

use std::time::Instant;

use regrind::layout::{Call, NodeId, pettis_hansen};

mod random;
use random::Random;

const NODES: u64 = 200_000;
const CALLS: u64 = 1_000_000;
const RUNS: usize = 3;

/// Gives the caller, callee and count of the nth call.
type Shape = fn(&mut Random, u64) -> (u64, u64, u64);

const SHAPES: [(&str, u64, Shape); 5] = [
    ("random", CALLS, |r, _| (r.below(NODES), r.below(NODES), 1 + r.below(1_000_000))),
    ("power law", CALLS, |r, _| (r.below(NODES), r.skewed(NODES), 1 + r.skewed(1_000_000))),
    ("equal counts", CALLS, |r, _| (r.below(NODES), r.below(NODES), 1)),
    ("star", NODES - 1, |r, n| (0, n + 1, 1 + r.below(1_000_000))),
    ("path", NODES - 1, |_, n| (n, n + 1, n + 1)),
];

fn main() {
    println!("{:<12} {:>8} {:>8} {:>9}", "graph", "nodes", "calls", "median s");
    for (name, size, shape) in SHAPES {
        let mut random = Random::new(1);
        let heat: Vec<_> = (0..NODES).map(|_| random.skewed(1_000_000)).collect();
        let calls: Vec<_> = (0..size)
            .map(|n| shape(&mut random, n))
            .map(|(a, b, count)| Call { caller: NodeId(a as u32), callee: NodeId(b as u32), count })
            .collect();

        let mut times = [(); RUNS].map(|()| {
            let start = Instant::now();
            assert_eq!(pettis_hansen(&heat, &calls).len(), heat.len());
            start.elapsed()
        });
        times.sort();
        println!("{name:<12} {NODES:>8} {size:>8} {:>9.3}", times[RUNS / 2].as_secs_f64());
    }
}

//! Two jobs at once.

/// Runs both jobs, each on a thread of its own.
pub(crate) fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs halves 0 and 1 of a job. The split is fixed, so the result is the same on any machine.
pub(crate) fn both<T: Send>(half: impl Fn(usize) -> T + Sync) -> [T; 2] {
    join(|| half(0), || half(1)).into()
}

/// Applies a job to each item. The items are dealt out in turns, since costly ones tend to lie together.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut halves = both(|half| Vec::from_iter(items.iter().skip(half).step_by(2).map(&job)).into_iter());
    (0..items.len()).filter_map(|index| halves[index % 2].next()).collect()
}

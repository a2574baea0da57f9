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

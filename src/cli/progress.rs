//! A progress bar for readings that take a while.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(80);

/// Runs `read`, which counts its bytes if it is given a counter. `size` is asked only when needed.
pub fn while_reading<T>(
    size: impl FnOnce() -> Option<u64> + Send,
    read: impl FnOnce(Option<Arc<AtomicU64>>) -> T,
) -> T {
    if !std::io::stderr().is_terminal() {
        return read(None);
    }
    let bytes = Arc::new(AtomicU64::new(0));
    let (reading, done) = mpsc::channel::<()>();
    let counter = bytes.clone();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = |time| done.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
            if !goes_on(QUIET_FOR) {
                return;
            }
            let (bar, template) = match size() {
                Some(size) => (ProgressBar::new(size), "reading {wide_bar} {bytes}/{total_bytes}"),
                None => (ProgressBar::no_length(), "reading {spinner} {bytes}"),
            };
            bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.set_position(counter.load(Ordering::Relaxed));
            while goes_on(TICK) {
                bar.set_position(counter.load(Ordering::Relaxed));
            }
            bar.finish_and_clear();
        });
        let result = read(Some(bytes));
        drop(reading);
        result
    })
}

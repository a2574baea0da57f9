//! What happens when the process is told to stop.
//!
//! A handler cannot be taken back once it is installed, so one thread serves the whole process. While a
//! [`Shield`] exists, the process outlives the signal. Otherwise it stops what it started, removes its temporary
//! files and dies.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

/// A signal that arrived.
#[derive(Clone, Copy, Debug)]
pub struct Caught {
    /// Its number.
    pub signal: i32,
    /// Whether a key such as Ctrl-C sent it, and so to the whole process group.
    pub is_from_keyboard: bool,
}

struct State {
    is_listening: bool,
    /// Stops the child processes, which must be gone before their files are removed.
    stop_children: Option<fn(Caught)>,
    temporary_files: Vec<PathBuf>,
    /// The job of each [`Cleanup`] so far, until it is done.
    cleanups: Vec<Option<Box<dyn FnOnce() + Send>>>,
    /// The signals that nobody has asked for yet. This is `None` without a shield.
    caught: Option<Vec<Caught>>,
}

static STATE: Mutex<State> = Mutex::new(State {
    is_listening: false,
    stop_children: None,
    temporary_files: Vec::new(),
    cleanups: Vec::new(),
    caught: None,
});

/// The handler itself sets this, so it shows a signal before the listening thread has woken up.
static IS_PENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listening() -> io::Result<MutexGuard<'static, State>> {
    let mut state = state();
    if !state.is_listening {
        #[cfg(unix)]
        listen()?;
        state.is_listening = true;
    }
    Ok(state)
}

#[cfg(unix)]
fn listen() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};

    // A signal that is ignored, as under nohup, has to stay so for this process and its children.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let is_heeded = |signal: &i32| ignored & (1 << (signal - 1)) == 0;
    if is_heeded(&SIGXFSZ) {
        // With a handler, a write beyond `ulimit -f` is an ordinary error.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    }
    let heeded = Vec::from_iter([SIGINT, SIGQUIT, SIGTERM, SIGHUP].into_iter().filter(is_heeded));
    for &signal in &heeded {
        signal_hook::flag::register(signal, IS_PENDING.clone())?;
    }
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(heeded)?;
    std::thread::Builder::new().spawn(move || {
        for info in signals.forever() {
            // The code is positive if the kernel sent the signal. A hangup may reach a session's leader alone.
            let is_from_keyboard = info.si_code > 0 && info.si_signo != SIGHUP;
            obey(Caught { signal: info.si_signo, is_from_keyboard });
        }
    })?;
    Ok(())
}

#[cfg(unix)]
fn obey(caught: Caught) {
    // The lock is held to the end, so that no new file or process can appear.
    let mut state = state();
    if let Some(shielded) = &mut state.caught {
        shielded.push(caught);
        IS_PENDING.store(false, Ordering::SeqCst);
        return;
    }
    state.stop_children.inspect(|stop| stop(caught));
    for path in &state.temporary_files {
        _ = std::fs::remove_file(path);
    }
    state.cleanups.drain(..).rev().flatten().for_each(|job| job());
    _ = signal_hook::low_level::emulate_default_handler(caught.signal);
}

/// Returns only if no signal is about to end the process. A child that the same signal ended has no result to go on with.
pub fn obey_pending() {
    while IS_PENDING.load(Ordering::SeqCst) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// Has `stop` called first when a signal ends the process.
pub fn stop_children_with(stop: fn(Caught)) -> io::Result<()> {
    listening()?.stop_children = Some(stop);
    Ok(())
}

/// Makes a hidden file in `folder` that is removed when it is dropped, or when a signal ends the process.
pub fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    let mut state = listening()?;
    let file = tempfile::Builder::new().prefix(".regrind").make_in(folder, |path| std::fs::File::create_new(path))?;
    state.temporary_files.push(file.path().into());
    Ok(file)
}

/// A job that is done when this is dropped, or when a signal ends the process.
pub struct Cleanup(usize);

impl Cleanup {
    /// The job must not use this module.
    pub fn new(job: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let mut state = listening()?;
        state.cleanups.push(Some(Box::new(job)));
        Ok(Self(state.cleanups.len() - 1))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let mut state = state();
        if let Some(job) = state.cleanups.get_mut(self.0).and_then(Option::take) {
            job();
        }
    }
}

/// Does a short job that no [`Cleanup`] may see half done. The job must not use this module.
pub fn uninterrupted<T>(job: impl FnOnce() -> T) -> T {
    let _state = state();
    job()
}

/// Keeps the process alive through SIGINT, SIGQUIT, SIGTERM and SIGHUP. There is one at a time.
pub struct Shield(());

impl Shield {
    /// Catches those signals until the shield is dropped.
    pub fn raise() -> io::Result<Self> {
        listening()?.caught = Some(Vec::new());
        Ok(Self(()))
    }

    /// The signals that arrived since the last call.
    pub fn take_caught(&self) -> Vec<Caught> {
        state().caught.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        state().caught = None;
    }
}

//! What happens when the process is told to stop.
//!
//! A handler cannot be taken back once it is installed, so one thread serves the whole process. While a
//! [`Shield`] exists, the process outlives the signal. Otherwise it removes its temporary files and dies.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

struct State {
    is_listening: bool,
    temporary_files: Vec<PathBuf>,
    /// The job of each [`Cleanup`] so far, until it is done.
    cleanups: Vec<Option<Box<dyn FnOnce() + Send>>>,
    /// The signals that nobody has asked for yet. This is `None` without a shield.
    caught: Option<Vec<i32>>,
}

static STATE: Mutex<State> =
    Mutex::new(State { is_listening: false, temporary_files: Vec::new(), cleanups: Vec::new(), caught: None });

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
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    // A signal that is ignored, as under nohup, has to stay so for this process and its children.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let heeded = [SIGINT, SIGQUIT, SIGTERM, SIGHUP].into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            // The lock is held to the end, so that no new file can appear.
            let mut state = state();
            if let Some(caught) = &mut state.caught {
                caught.push(signal);
                continue;
            }
            for path in &state.temporary_files {
                _ = std::fs::remove_file(path);
            }
            state.cleanups.drain(..).rev().flatten().for_each(|job| job());
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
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
    pub fn take_caught(&self) -> Vec<i32> {
        state().caught.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        state().caught = None;
    }
}

//! Saves standard input, so that every run of a workload can read it.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::scratch::Scratch;

/// How long to wait before asking again, if standard input was left in non-blocking mode.
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(super) struct Input {
    path: PathBuf,
    /// How the saving ended, once it has.
    outcome: Arc<OnceLock<io::Result<()>>>,
}

impl Input {
    pub fn start_saving(scratch: &Scratch) -> Result<Self> {
        let input = Self { path: scratch.path().join("stdin"), outcome: Arc::default() };
        let (file, outcome) = (File::create(&input.path)?, input.outcome.clone());
        thread::spawn(move || _ = outcome.set(save(file)));
        Ok(input)
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// A pipe that stays silent until standard input has ended, and then gives all of it.
    pub fn pipe(&self) -> io::Result<PipeReader> {
        let (input, (reader, mut writer)) = (self.clone(), io::pipe()?);
        thread::spawn(move || {
            input.outcome.wait();
            io::copy(&mut File::open(input.path)?, &mut writer)
        });
        Ok(reader)
    }

    /// The file to read. Input that has not ended by now counts as none.
    pub fn finish(self) -> Result<PathBuf> {
        match self.outcome.get() {
            Some(Err(error)) => bail!("cannot save standard input: {error}"),
            Some(Ok(())) if self.path.metadata()?.len() > 0 => Ok(self.path),
            _ => Ok("/dev/null".into()),
        }
    }
}

fn save(mut file: File) -> io::Result<()> {
    while !io::stdin().is_terminal() {
        match io::copy(&mut io::stdin(), &mut file) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(PAUSE),
            other => return other.map(drop),
        }
    }
    Ok(())
}

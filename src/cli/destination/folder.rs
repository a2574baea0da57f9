//! The output folder, in which only the files that regrind wrote are replaced.
//!
//! Most formats show who wrote them. For the others, a hidden manifest in the folder holds each file's hash.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::paths::folder_of;
use anyhow::{Context, Result, ensure};
use twox_hash::XxHash3_128;

use super::authorship::{SIGNED_BYTES, is_from_first_release, is_signed};
use super::{file, inputs};

/// Its lines are `HASH NAME`.
const MANIFEST: &str = ".regrind-files";

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

pub fn enter(folder: &Path) {
    FOLDER.get_or_init(|| folder.canonicalize().unwrap_or_else(|_| folder.into()));
}

pub fn holds(path: &Path) -> bool {
    FOLDER.get().is_some_and(|folder| folder_of(path).canonicalize().is_ok_and(|parent| parent.starts_with(folder)))
}

pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut hash = None;
    let mut refusal = refuse_foreign(path).err();
    let old = refusal.as_ref().and_then(|_| crate::text::read(path).ok());
    let written = file::write(path, |out| {
        let mut watched = Watched::new(out, old.is_some());
        contents(&mut watched)?;
        // Lines may be added to a user's file, as to the keep list of `trim`, since that loses nothing.
        if refusal.is_some() && !old.is_some_and(|old| watched.start.starts_with(old.as_bytes())) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        hash = (refusal.take().is_none() && !is_signed(&watched.start)).then(|| watched.hasher.finish_128());
        Ok(())
    });
    refusal.map_or(written, Err)?;
    hash.map_or(Ok(()), |hash| add_to_manifest(path, hash))
}

/// Fails if there is a file at `path` that regrind did not write, or that has been changed since.
pub fn refuse_foreign(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    inputs::refuse(path)?;
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_own = match manifest(path).get(&name(path)) {
        Some(&hash) => hash == XxHash3_128::oneshot(&bytes),
        None => is_signed(&bytes) || is_from_first_release(path, &bytes),
    };
    ensure!(
        is_own,
        "{} is not as regrind wrote it, and the output would replace it; move it away, or choose another -o",
        path.display()
    );
    Ok(())
}

/// Hashes what passes through, and keeps its start.
struct Watched<'a> {
    out: &'a mut dyn Write,
    hasher: XxHash3_128,
    start: Vec<u8>,
    keeps_all: bool,
}

impl<'a> Watched<'a> {
    fn new(out: &'a mut dyn Write, keeps_all: bool) -> Self {
        Self { out, hasher: XxHash3_128::new(), start: Vec::new(), keeps_all }
    }
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes)?;
        self.hasher.write(bytes);
        if self.keeps_all || self.start.len() < SIGNED_BYTES {
            self.start.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().escape_debug().collect()
}

/// The hashes of the files beside `path`.
fn manifest(path: &Path) -> BTreeMap<String, u128> {
    let text = fs::read_to_string(path.with_file_name(MANIFEST)).unwrap_or_default();
    let entries = text.lines().filter_map(|line| line.split_once(' '));
    entries.filter_map(|(hash, name)| Some((name.into(), u128::from_str_radix(hash, 16).ok()?))).collect()
}

fn add_to_manifest(path: &Path, hash: u128) -> Result<()> {
    let mut hashes = manifest(path);
    hashes.insert(name(path), hash);
    file::write(&path.with_file_name(MANIFEST), |out| {
        hashes.iter().try_for_each(|(name, hash)| writeln!(out, "{hash:032x} {name}"))
    })
}

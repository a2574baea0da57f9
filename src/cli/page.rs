//! What `view` and `diff --format html` share: which source goes into the page, and where the page goes.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::output::annotate::Sources;
use crate::output::page::{Page, Project};
use crate::profile::Profile;
use anyhow::{Context, Result};

use super::destination::Destination;
use super::messages;

/// The note names this many of the embedded files. The page lists them all.
const FILES_NAMED: usize = 8;

/// The folders that source may be embedded from: that of the current project, and those that the flags name.
pub fn project(sources: Sources, profile: &Profile) -> Project {
    let project = Project::new(sources, Path::new("."), profile.origin_rules().clone());
    for folder in project.refused() {
        messages::warning(&format!("{} is no project's folder, so no source is taken from it", folder.display()));
    }
    project
}

/// Writes the page, and says what it holds.
pub fn write(page: &Page, destination: &Destination) -> Result<()> {
    destination.refuse_replacing(page.sources.iter().map(|source| source.source.path.as_path()))?;
    destination.write(|out| page.write(out))?;
    tell(page);
    Ok(())
}

/// Writes the page to a temporary file, prints its path, and has the browser open it.
pub fn open(page: &Page) -> Result<()> {
    let path = temporary_page(page).context("cannot write a temporary file; name a file with -o")?;
    tell(page);
    writeln!(io::stdout(), "{}", path.display())?;
    if has_desktop() && open::that_detached(&path).is_err() {
        messages::note("no browser was found to open it");
    }
    Ok(())
}

/// Only its owner can read the file, since it may hold source.
fn temporary_page(page: &Page) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("regrind-").suffix(".html").tempfile()?;
    page.write(&mut file)?;
    Ok(file.keep()?.1)
}

/// A script that takes the path wants no window, and a text browser could not show the page.
fn has_desktop() -> bool {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    io::stdout().is_terminal() && (has_display || cfg!(any(target_os = "macos", windows)))
}

fn tell(page: &Page) {
    let mut names =
        Vec::from_iter(page.sources.iter().take(FILES_NAMED).map(|it| it.source.path.display().to_string()));
    names.extend(page.sources.len().checked_sub(FILES_NAMED + 1).map(|more| format!("and {} more", more + 1)));
    let lines: usize = page.sources.iter().map(|source| source.lines).sum();
    match &names[..] {
        [] => messages::note("embedded no source"),
        _ => messages::note(&format!(
            "embedded {lines} lines of source from {}; --no-source leaves them out",
            names.join(", ")
        )),
    }
    if let count @ 1.. = page.missing_sources {
        let files = if count == 1 { "1 source file is".into() } else { format!("{count} source files are") };
        messages::note(&format!("{files} not in the project's folder; -I DIR and --remap OLD=NEW say where to look"));
    }
    for (binary, functions) in &page.disassembled {
        messages::note(&format!("embedded the instructions of {functions} functions from {}", binary.display()));
    }
    if page.views < page.possible_views {
        messages::note(&format!(
            "the page has room for {} of the {} settings of its switches; --event, --part and --thread choose others",
            page.views, page.possible_views
        ));
    }
}

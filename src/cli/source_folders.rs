//! The flags that say where the sources are.

use std::path::{Path, PathBuf};

use crate::output::annotate::Sources;
use crate::profile::Profile;
use clap::Args;

use super::messages;

#[derive(Args)]
pub struct SourceFolders {
    /// Also look for sources in this folder; repeatable
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Look under NEW for the sources that were recorded under OLD; repeatable
    #[arg(long, value_name = "OLD=NEW", value_parser = remap)]
    remap: Vec<(PathBuf, PathBuf)>,
}

fn remap(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    text.split_once('=').map(|(old, new)| (old.into(), new.into())).ok_or("expected OLD=NEW")
}

impl SourceFolders {
    pub fn get(&self) -> Sources {
        Sources { folders: self.include.clone(), remaps: self.remap.clone() }
    }
}

/// Warns of each source file that was written after the profile.
pub fn warn_of_newer<'a>(sources: impl Iterator<Item = &'a Path>, profile: &Profile) {
    let Some(written) = profile.written() else { return };
    for path in sources.filter(|path| path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > written))
    {
        messages::warning(&format!("{} is newer than the profile, so its lines may have moved", path.display()));
    }
}

//! The flags that say where the sources are.

use std::path::PathBuf;

use crate::output::annotate::{Source, Sources};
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

/// Warns of each source file that may not be as it was built. Only without a digest is its date worth a word.
pub fn warn_of_changes<'a>(sources: impl IntoIterator<Item = &'a Source>, profile: &Profile) {
    let written = profile.written();
    for source in sources {
        let is_newer =
            || source.path.metadata().and_then(|file| file.modified()).ok().zip(written).is_some_and(|(a, b)| a > b);
        let warning = match profile.digest_of(&source.recorded) {
            _ if source.has_changed => {
                "has changed since the recording; its lines keep their old numbers, and edited ones are blank"
            }
            Some(digest) if digest.is_newer => {
                "was newer than its binary when that was recorded, so its lines may have moved"
            }
            None if is_newer() => "is newer than the profile, so its lines may have moved",
            _ => continue,
        };
        messages::warning(&format!("{} {warning}", source.path.display()));
    }
}

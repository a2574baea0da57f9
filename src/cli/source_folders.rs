//! The flags that say where the sources are.

use std::path::PathBuf;

use clap::Args;
use regrind::output::annotate::Sources;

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

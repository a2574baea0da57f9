//! The `PROFILE` arguments.

use std::path::PathBuf;

use crate::callgrind::Input;
use crate::profile::FoundProfiles;
use anyhow::Result;
use clap::Args;

use super::destination::Destination;
use super::select::{Needs, Scoped, Select};
use super::{messages, newest};

#[derive(Args)]
pub struct Source {
    /// Callgrind files, gzipped or not, folders of them, or - for standard input [default: the newest callgrind.out.* here]
    #[arg(value_name = "PROFILE")]
    pub profiles: Vec<PathBuf>,
    #[command(flatten)]
    pub select: Select,
}

/// Says what was left out of a folder.
pub fn tell((path, found): (&PathBuf, &FoundProfiles)) {
    found.notes.iter().for_each(|note| messages::note(&format!("{}: {note}", path.display())));
    found.warnings.iter().for_each(|warning| messages::warning(warning));
}

impl Source {
    pub fn inputs(&self) -> Result<Vec<Input>> {
        Ok(self.each_argument()?.into_iter().flatten().collect())
    }

    fn each_argument(&self) -> Result<Vec<Vec<Input>>> {
        if self.profiles.is_empty() {
            let found = FoundProfiles::at_each(&newest::files()?)?;
            return Ok(vec![found.into_iter().flat_map(|found| found.inputs).collect()]);
        }
        let found = FoundProfiles::at_each(&self.profiles)?;
        self.profiles.iter().zip(&found).for_each(tell);
        Ok(found.into_iter().map(|found| found.inputs).collect())
    }

    /// Reads the profile, for a command that writes to `destination`.
    pub fn read(&self, needs: Needs, destination: &Destination) -> Result<Scoped> {
        self.select.read(self.arguments(destination)?.into_iter().flatten().collect(), needs)
    }

    /// The inputs of each `PROFILE`, none of which `destination` would replace.
    pub fn arguments(&self, destination: &Destination) -> Result<Vec<Vec<Input>>> {
        let arguments = self.each_argument()?;
        destination.refuse_replacing(arguments.iter().flatten().filter_map(Input::path))?;
        Ok(arguments)
    }
}

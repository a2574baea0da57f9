//! The `PROFILE` arguments.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use regrind::callgrind::Input;
use regrind::profile::Profile;

use super::destination::Destination;
use super::newest;
use super::select::{Needs, Select};

#[derive(Args)]
pub struct Source {
    /// Callgrind files, gzipped or not, folders of them, or - for standard input [default: the newest callgrind.out.* here]
    #[arg(value_name = "PROFILE")]
    pub profiles: Vec<PathBuf>,
    #[command(flatten)]
    pub select: Select,
}

impl Source {
    pub fn inputs(&self) -> Result<Vec<Input>> {
        Ok(self.each_argument()?.into_iter().flatten().collect())
    }

    fn each_argument(&self) -> Result<Vec<Vec<Input>>> {
        if self.profiles.is_empty() {
            return Ok(vec![newest::profile()?]);
        }
        Ok(self.profiles.iter().map(Input::find).collect::<Result<_, _>>()?)
    }

    /// Reads the profile, for a command that writes to `destination`.
    pub fn read(&self, needs: Needs, destination: &Destination) -> Result<&'static Profile> {
        self.select.read(self.arguments(destination)?.into_iter().flatten().collect(), needs)
    }

    /// The inputs of each `PROFILE`, none of which `destination` would replace.
    pub fn arguments(&self, destination: &Destination) -> Result<Vec<Vec<Input>>> {
        let arguments = self.each_argument()?;
        destination.spare(arguments.iter().flatten().filter_map(Input::path))?;
        Ok(arguments)
    }
}

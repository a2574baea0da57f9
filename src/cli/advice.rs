//! The library says what is wrong. Which flag helps is for the command line to add.

use regrind::callgrind::{self, ErrorKind};
use regrind::profile;

/// The rest of the error's sentence, or nothing.
pub fn flags_for(error: &anyhow::Error) -> &'static str {
    let input = match error.downcast_ref::<profile::Error>() {
        Some(profile::Error::Input(input)) => Some(input),
        _ => error.downcast_ref::<callgrind::Error>(),
    };
    match input.map(|input| &input.kind) {
        Some(ErrorKind::Gzip(_) | ErrorKind::Truncated(_)) => ", or pass --allow-truncated to read what is there",
        Some(ErrorKind::NoSuchEvent { .. }) => "; choose one with --event",
        _ => "",
    }
}

//! The library says what is wrong. Which flag helps is for the command line to add.

use std::io;

use crate::callgrind::{self, ErrorKind};
use crate::optimize::order::file::NamingError;
use crate::optimize::trim::{Rejection, VerifyError};
use crate::{optimize, profile};

/// The rest of the error's sentence, or nothing.
pub fn flags_for(error: &anyhow::Error) -> &'static str {
    if let Some(error) = error.downcast_ref() {
        return for_optimiser(error);
    }
    if let Some(VerifyError::Unmeasurable(_)) = error.downcast_ref() {
        return "; name it with --trimmed";
    }
    // The system's own error of this kind is about a file's size limit.
    let is_too_deep = |error: &io::Error| error.kind() == io::ErrorKind::FileTooLarge && error.raw_os_error().is_none();
    if error.downcast_ref().is_some_and(is_too_deep) {
        return "; shorten them with --max-depth";
    }
    match error.downcast_ref() {
        Some(NamingError::Demangled(_)) => {
            return "; pass the program with --binary, or record with valgrind's --demangle=no";
        }
        Some(NamingError::Nameless) => return "; pass it unstripped with --binary, or choose a library with --object",
        _ => {}
    }
    let input = match error.downcast_ref::<profile::Error>() {
        Some(profile::Error::Input(input)) => Some(input),
        Some(profile::Error::IncompleteRun { .. }) => return "\n--pid or --allow-truncated reads what is there",
        _ => error.downcast_ref::<callgrind::Error>(),
    };
    match input.map(|input| &input.kind) {
        Some(ErrorKind::Gzip(_) | ErrorKind::Truncated(_)) => ", or pass --allow-truncated to read what is there",
        Some(ErrorKind::NoSuchEvent { .. }) => "; choose one with --event",
        _ => "",
    }
}

/// The same for an optimiser's error.
pub fn for_optimiser(error: &optimize::Error) -> &'static str {
    use optimize::Error;
    match error {
        Error::NeedsBinary(_) => "; pass the program with --binary",
        Error::PartialRun(_) => "; record one with `regrind record --for layout`, and pass all its files",
        Error::UnprovenBuild(_) => "; record with `regrind record --for layout`",
        Error::NeedsJumps | Error::NeedsAddresses => ", as `regrind record --for layout` does",
        Error::NeedsInstructions(_) => "; pass --event Ir",
        _ => "",
    }
}

/// The same for a trimmed program that was not verified.
pub fn for_rejection(rejection: &Rejection) -> &'static str {
    match rejection {
        Rejection::NotLinked(_) => {
            "; the --link command has to link with that file each time. If it did, name its output with --trimmed"
        }
        Rejection::CodeStayed { .. } => {
            "; compile with -ffunction-sections, pass --map, and link as the profiled binary was linked"
        }
        _ => "",
    }
}

//! The optimisers. Each has a folder, with the plan that it makes and the files that carry the plan to a linker or
//! a compiler. [`linker`] holds what they share.

pub(crate) mod blocks;
mod error;
mod exclusion;
pub mod linker;
pub(crate) mod mark_hot;
pub mod order;
pub(crate) mod pack;
pub(crate) mod shell;
pub(crate) mod trim;
pub(crate) mod weighting;

pub use error::Error;

use crate::binary::{Addresses, Binary, Execution};
use crate::profile::Profile;

/// What ran at each address, for a plan that cannot go by names.
///
/// # Errors
///
/// Fails if the profile has no addresses, or those of another build.
pub(crate) fn addresses<'a>(
    profile: &Profile,
    binary: &Binary,
    execution: &'a Execution,
) -> Result<&'a Addresses, Error> {
    execution.addresses.as_ref().ok_or_else(|| match profile.has_addresses() {
        true => Error::OtherBuild(binary.path().into()),
        false => Error::NeedsAddresses,
    })
}

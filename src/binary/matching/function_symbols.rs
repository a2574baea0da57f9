//! Which symbols each function of a profile may be.

use crate::binary::SymbolId;
use crate::profile::FunctionId;

/// The symbols of each function of a profile.
#[derive(Clone, Debug, Default)]
pub struct FunctionSymbols(pub(super) Vec<Vec<SymbolId>>);

impl FunctionSymbols {
    /// The symbols that a function may be, by rising address. None if it is not in the binary.
    pub fn of(&self, function: FunctionId) -> &[SymbolId] {
        self.0.get(function.index()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }
}

//! Inlined functions for the parts that have addresses but no notes, within the one reading.
//!
//! The binaries can be asked only when all addresses are known. So the cost lines of an object that may have inlined
//! functions wait until the end of the inputs, and are then booked just as those of a recording are.

use std::sync::Arc;

use foldhash::HashMap;

use super::Footprint;
use super::footprint::{FootprintBuilder, SeenLine};
use crate::model::{DebugInfo, NameId, Names};

/// Something that knows the binaries.
pub(crate) trait InlineLookup {
    /// How likely it is to know the inlined functions of the object at this path.
    fn interest(&self, object: &str) -> Interest;
    /// The inlined functions and the source files of the code that ran, and warnings.
    fn look_up(&self, footprint: &Footprint) -> (DebugInfo, Vec<String>);
}

/// Whether an object is looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    #[default]
    None,
    /// Only if another object is wanted.
    Incidental,
    Wanted,
}

/// Sees the cost lines of all such parts.
#[derive(Default)]
pub(super) struct AddressWatch {
    /// Without one, all lines go into the footprint, and none waits.
    pub lookup: Option<Arc<dyn InlineLookup>>,
    pub footprint: FootprintBuilder,
    interests: HashMap<NameId, Interest>,
    /// The highest interest so far.
    pub interest: Interest,
}

impl AddressWatch {
    pub fn new(lookup: Option<Arc<dyn InlineLookup>>) -> Self {
        Self { lookup, ..Self::default() }
    }

    /// Returns whether the line has to wait.
    #[inline]
    pub fn see(&mut self, seen: SeenLine, names: &Names) -> bool {
        let object = seen.line.object;
        if let Some(lookup) = &self.lookup {
            let interest = *self.interests.entry(object).or_insert_with(|| lookup.interest(names.get(object)));
            self.interest = self.interest.max(interest);
            if interest == Interest::None {
                return false;
            }
        }
        self.footprint.add(seen, names);
        self.lookup.is_some()
    }
}

//! Typed indexes into the crate's tables.

/// Declares a `u32` index that only fits one kind of table.
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $name {
            // Memory runs out long before a table has 2^32 rows.
            pub(crate) const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The position in its table.
            $visibility const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

pub(crate) use id;

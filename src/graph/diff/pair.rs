//! A value for each side of a comparison.

use crate::model::Cost;
use crate::parallel;

/// The same thing in the earlier and in the later profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pair<T> {
    /// In the earlier profile.
    pub old: T,
    /// In the later profile.
    pub new: T,
}

impl<T> Pair<T> {
    /// Applies a function to each side, the old one first.
    pub fn map<U>(self, mut function: impl FnMut(T) -> U) -> Pair<U> {
        Pair { old: function(self.old), new: function(self.new) }
    }

    /// Borrows each side.
    pub fn as_ref(&self) -> Pair<&T> {
        Pair { old: &self.old, new: &self.new }
    }

    /// Pairs each side with the same side of `other`.
    pub fn zip<U>(self, other: Pair<U>) -> Pair<(T, U)> {
        Pair { old: (self.old, other.old), new: (self.new, other.new) }
    }

    /// The new side, or else the old one.
    pub(crate) fn side(&self, is_new: bool) -> &T {
        if is_new { &self.new } else { &self.old }
    }

    /// The new side, or else the old one.
    pub fn side_mut(&mut self, is_new: bool) -> &mut T {
        if is_new { &mut self.new } else { &mut self.old }
    }

    /// Each side with whether it is the new one.
    pub fn sides(self) -> [(bool, T); 2] {
        [(false, self.old), (true, self.new)]
    }

    /// Like [`map`](Self::map), with a thread for each side.
    pub(crate) fn map_in_parallel<U: Send>(self, function: impl Fn(T) -> U + Sync) -> Pair<U>
    where
        T: Send,
    {
        let (old, new) = parallel::join(|| function(self.old), || function(self.new));
        Pair { old, new }
    }
}

impl<T> Pair<Option<T>> {
    /// The values, if each side has one.
    pub fn both(self) -> Option<Pair<T>> {
        Some(Pair { old: self.old?, new: self.new? })
    }
}

impl<T, U> Pair<(T, U)> {
    /// Undoes [`zip`](Self::zip).
    pub fn unzip(self) -> (Pair<T>, Pair<U>) {
        (Pair { old: self.old.0, new: self.new.0 }, Pair { old: self.old.1, new: self.new.1 })
    }
}

impl<T> IntoIterator for Pair<T> {
    type Item = T;
    type IntoIter = std::array::IntoIter<T, 2>;

    fn into_iter(self) -> Self::IntoIter {
        [self.old, self.new].into_iter()
    }
}

impl Pair<bool> {
    /// For each side, whether it is the new one.
    pub(crate) const IS_NEW: Self = Self { old: false, new: true };
}

impl Pair<Cost> {
    /// By how much the cost grew. It is negative if the cost fell.
    pub fn change(self) -> Cost {
        self.new - self.old
    }
}

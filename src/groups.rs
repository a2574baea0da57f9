//! Adjacency lists in two allocations.

/// The numbers `0..n`, grouped by a key and in rising order within each group.
pub(crate) struct Groups {
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// `keys` gives each number's group, which is below `groups`.
    pub fn new(groups: usize, keys: impl Iterator<Item = usize> + Clone) -> Self {
        let mut starts = vec![0u32; groups + 2];
        keys.clone().for_each(|key| starts[key + 2] += 1);
        (2..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut members = vec![0; starts[groups + 1] as usize];
        for (member, key) in keys.enumerate() {
            members[starts[key + 1] as usize] = member as u32;
            starts[key + 1] += 1;
        }
        Self { starts, members }
    }

    pub fn of(&self, group: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone + use<'_> {
        self.members[self.starts[group] as usize..self.starts[group + 1] as usize].iter().map(|&member| member as usize)
    }

    pub fn member(&self, group: usize, place: usize) -> Option<usize> {
        let at = self.starts[group] as usize + place;
        (at < self.starts[group + 1] as usize).then(|| self.members[at] as usize)
    }
}

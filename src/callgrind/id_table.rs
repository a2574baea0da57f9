//! What the ids of compressed names stand for.

use foldhash::HashMap;

/// Ids below this index a vector. Valgrind's stay below it up to two million contexts.
const DENSE: u32 = 1 << 22;

/// A map from ids that is an array for usual ids and allocates nothing large for `(4000000000)`.
pub(super) struct IdTable<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
}

impl<T> Default for IdTable<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::default() }
    }
}

impl<T: Copy> IdTable<T> {
    #[inline]
    pub fn get(&self, id: u32) -> Option<T> {
        if id < DENSE { *self.dense.get(id as usize)? } else { self.sparse.get(&id).copied() }
    }

    pub fn define(&mut self, id: u32, value: T) {
        if id >= DENSE {
            self.sparse.insert(id, value);
            return;
        }
        if self.dense.len() <= id as usize {
            self.dense.resize(id as usize + 1, None);
        }
        self.dense[id as usize] = Some(value);
    }
}

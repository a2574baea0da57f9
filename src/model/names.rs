//! Interned names of functions, files and objects.

use foldhash::{HashMap, HashSet};

use super::fingerprint::Fingerprint;
use crate::id::id;

id! {
    /// The name of a function, a file or an object. [`Profile::name`](crate::profile::Profile::name) gives its text.
    pub NameId
}

impl NameId {
    /// `???`, which valgrind writes for what it does not know.
    pub const UNKNOWN: Self = Self::new(0);
}

/// Each distinct name once, in one buffer.
#[derive(Clone, Debug)]
pub struct Names {
    text: String,
    /// Name `i` is `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    ids: HashMap<Fingerprint, NameId>,
    /// The names of inlined functions. The same text has another id for a function with code of its own.
    inlined: HashSet<NameId>,
}

impl Default for Names {
    fn default() -> Self {
        let mut names =
            Self { text: String::new(), bounds: vec![0], ids: HashMap::default(), inlined: HashSet::default() };
        names.intern(b"???");
        names
    }
}

impl Names {
    /// The text of a name. Bytes that were not UTF-8 have become U+FFFD.
    pub fn get(&self, name: NameId) -> &str {
        &self.text[self.bounds[name.index()]..self.bounds[name.index() + 1]]
    }

    /// Whether it is the name of an inlined function.
    pub fn is_inlined(&self, name: NameId) -> bool {
        !self.inlined.is_empty() && self.inlined.contains(&name)
    }

    pub(crate) fn intern_inlined(&mut self, text: &[u8]) -> NameId {
        let name = self.intern_hashed(text, Fingerprint::of(text).complement());
        self.inlined.insert(name);
        name
    }

    /// One more than the largest id.
    pub(crate) fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn find(&self, text: &str) -> Option<NameId> {
        self.ids.get(&Fingerprint::of(text.as_bytes())).copied()
    }

    pub(crate) fn intern(&mut self, text: &[u8]) -> NameId {
        self.intern_hashed(text, Fingerprint::of(text))
    }

    #[inline]
    pub(crate) fn intern_hashed(&mut self, text: &[u8], fingerprint: Fingerprint) -> NameId {
        *self.ids.entry(fingerprint).or_insert_with(|| {
            self.text.push_str(&String::from_utf8_lossy(text));
            self.bounds.push(self.text.len());
            NameId::new(self.bounds.len() - 2)
        })
    }
}

//! Pairs things of one name by their paths, though each checkout has a folder of its own.

use crate::symbol::normalized_file_name;

/// Checkouts differ in their first components, and this many last ones tell any two real files apart.
const MOST_COMPONENTS: usize = 8;

/// Where a function is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place<'a> {
    /// The path of its executable or library.
    pub object: &'a str,
    /// The path of its source file.
    pub file: &'a str,
}

/// One of several things that share a name.
#[derive(Clone, Copy)]
pub(super) struct Namesake<'a, T> {
    pub item: T,
    pub place: Place<'a>,
    pub is_new: bool,
}

/// The last `count` components of a path.
fn tail(path: &str, count: usize) -> (&str, &str) {
    let name_start = path.rfind(['/', '\\']).map_or(0, |separator| separator + 1);
    let Some(folders) = count.checked_sub(1) else { return ("", "") };
    let start = path.rmatch_indices(['/', '\\']).nth(folders).map_or(0, |(separator, _)| separator + 1);
    (&path[start..name_start], normalized_file_name(path))
}

/// Calls `join` with each set of namesakes that are one function: those whose paths end alike for longest go first.
pub(super) fn pair_by_place<'a, T: Copy>(namesakes: &[Namesake<'a, T>], mut join: impl FnMut(&[Namesake<'a, T>])) {
    let has_both = |all: &[Namesake<T>]| all.iter().any(|it| it.is_new) && all.iter().any(|it| !it.is_new);
    let is_same_place = |a: &Namesake<T>, b: &Namesake<T>| (a.is_new, a.place) == (b.is_new, b.place);
    let places = namesakes.chunk_by(is_same_place).count();
    if places == 1 || places == 2 && has_both(namesakes) {
        return join(namesakes);
    }
    let lengths = || (0..=MOST_COMPONENTS).rev();
    let mut rest = namesakes.to_vec();
    for (file, object) in lengths().flat_map(|file| lengths().map(move |object| (file, object))) {
        if !has_both(&rest) {
            break;
        }
        let key = |namesake: &Namesake<'a, T>| (tail(namesake.place.file, file), tail(namesake.place.object, object));
        rest.sort_by_cached_key(|namesake| (key(namesake), namesake.is_new, namesake.place));
        let mut unpaired = Vec::new();
        for alike in rest.chunk_by(|a, b| key(a) == key(b)) {
            // The copies of a function share their place, and count as one.
            let places = alike.chunk_by(is_same_place).count();
            let names_agree = file > 0 && object > 0;
            if has_both(alike) && (places == 2 || names_agree) { join(alike) } else { unpaired.extend(alike) }
        }
        rest = unpaired;
    }
    rest.sort_by_key(|namesake| (namesake.is_new, namesake.place));
    rest.chunk_by(is_same_place).for_each(join);
}

//! The cost that runs beside `--root`, on other threads and in other programs.
//!
//! No stack there holds the root, so work that the root hands over looks as if it were gone.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Pair;
use crate::graph::cut_at_root;
use crate::model::{Cost, NameId};
use crate::profile::Profile;

/// A new thread's stack starts in one of these.
const THREAD_STARTS: [&str; 4] = ["start_thread", "clone", "clone3", "__clone"];
/// With these, a function starts a thread or a program, or wakes one. Rust's futexes go through `syscall`.
const HAND_OVERS: &str = "pthread_create clone clone3 fork vfork posix_spawn posix_spawnp execve pthread_cond_signal \
    pthread_cond_broadcast pthread_cond_wait pthread_barrier_wait sem_post syscall GOMP_parallel __kmpc_fork_call \
    read write send recv sendmsg recvmsg sched_yield";

/// What one profile has outside the root, in each event.
#[derive(Clone, Debug, Default)]
pub(super) struct OffRoot {
    /// All that is outside, the set-up on the root's own thread too.
    all: Vec<Cost>,
    /// What of that is on the threads that the program started.
    on_threads: Vec<Cost>,
    /// Whether work can also go where `on_threads` does not see it: to the first thread, or to another process.
    has_other_places: bool,
    hands_over: bool,
}

impl OffRoot {
    /// `cut` is the profile with only what ran under the `roots`.
    pub fn new(whole: &Profile, cut: &Profile, roots: &HashSet<NameId>) -> Self {
        let named = |profile: &Profile, is_wanted: &dyn Fn(&str) -> bool| {
            let functions = profile.functions().map(|(_, function)| function.name);
            Vec::from_iter(functions.filter(|&name| profile.name(name).split('@').next().is_some_and(is_wanted)))
        };
        let beyond_root =
            |totals: &[Cost]| Vec::from_iter(totals.iter().zip(cut.totals()).map(|(all, root)| all - root));
        let starts = named(whole, &|name| THREAD_STARTS.contains(&name));
        let pids = BTreeSet::from_iter(whole.parts().iter().filter(|it| it.selected).map(|it| it.pid));
        let mut off_root = Self {
            all: beyond_root(whole.totals()),
            on_threads: vec![0; whole.totals().len()],
            has_other_places: pids.len() > 1,
            hands_over: !named(cut, &|name| HAND_OVERS.split_ascii_whitespace().any(|it| it == name)).is_empty(),
        };
        if !starts.is_empty() {
            let threads = cut_at_root(whole, starts.iter().copied());
            off_root.on_threads =
                beyond_root(cut_at_root(whole, starts.into_iter().chain(roots.iter().copied())).totals());
            off_root.has_other_places |= threads.functions().any(|(_, function)| roots.contains(&function.name));
        }
        off_root
    }
}

/// How much more runs beside the root, if the root may have handed that over. `shrank` says that the root got cheaper.
pub(super) fn handed_over(sides: Pair<&OffRoot>, event: usize, shrank: bool) -> Cost {
    let counts_all = sides.old.has_other_places || sides.new.has_other_places;
    let costs = sides.map(|side| if counts_all { &side.all } else { &side.on_threads });
    let growth = costs.map(|costs| costs.get(event).copied().unwrap_or(0)).change();
    if sides.new.hands_over || shrank { growth.max(0) } else { 0 }
}

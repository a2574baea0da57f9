//! Functions that the luck of a hash table decides on.

use std::sync::LazyLock;

use regex::Regex;

use super::{Keeper, Reason, pattern};
use crate::binary::Target;
use crate::optimize::trim::Reachability;
use crate::parallel;
use crate::symbol::{bare_name, demangle};

/// What a hash table calls on a collision or when it fills up, which differs from run to run as addresses and seeds do.
static HASHING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(operator==|eq|\w*[Ee]qual\w*|\w*[Rr]ehash\w*|grow|\w*Buckets)$"));

impl Keeper<'_, '_> {
    /// The comparisons and the growth of the containers that were used.
    pub(super) fn keep_hashing(&mut self) {
        let Reachability { binary, links, .. } = self.reachability;
        let ran = binary.symbol_ids().filter(|&symbol| self.ran(symbol)).map(Target::Code);
        let mut near = links.reach(ran, |_, target| !matches!(target, Target::Code(symbol) if !self.ran(symbol)));
        near.retain(|&symbol| !self.ran(symbol));
        let is_hashing = parallel::map(&near, |&symbol| HASHING.is_match(bare_name(&demangle(binary.name(symbol)))));
        // Such a function of C is as likely to be anything else.
        let seeds = near.into_iter().zip(is_hashing).filter(|&(symbol, is)| is && binary.name(symbol).starts_with('_'));
        self.keep_near(Reason::Hashing, seeds.map(|(symbol, _)| symbol).collect(), 2);
    }
}

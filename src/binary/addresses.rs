//! What ran at each address.

use std::ops::Range;

/// Jumps or calls from one instruction to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transfer {
    /// The address of the branch.
    pub from: u64,
    /// The address that it went to.
    pub to: u64,
    /// How often.
    pub count: u64,
}

/// A count that belongs to one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressCount {
    /// The instruction's link-time address.
    pub address: u64,
    /// Its cost, or how often it called or was called.
    pub count: u64,
}

/// Counts at link-time addresses of one binary. Every list is sorted, and has each key once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Addresses {
    /// Each instruction that ran, and its cost in the first event. Valgrind adds a PLT stub's cost to the call.
    pub instructions: Vec<AddressCount>,
    /// Branches, and how often they were taken.
    pub jumps: Vec<Transfer>,
    /// Calls with both ends in the binary. Tail calls and jumps into a `.cold` part are among them.
    pub calls: Vec<Transfer>,
    /// Instructions that call out of the binary, and how often.
    pub calls_out: Vec<AddressCount>,
    /// Addresses that are called from outside, and how often.
    pub calls_in: Vec<AddressCount>,
}

impl Addresses {
    /// The instructions that ran in a range of addresses.
    pub fn instructions_in(&self, range: Range<u64>) -> &[AddressCount] {
        within(&self.instructions, range, |instruction| instruction.address)
    }

    /// How often an instruction called anything.
    pub(super) fn calls_from(&self, address: u64) -> u64 {
        let here = address..address.saturating_add(1);
        let inside = within(&self.calls, here.clone(), |call| call.from).iter().map(|call| call.count);
        inside
            .chain(within(&self.calls_out, here, |call| call.address).iter().map(|call| call.count))
            .fold(0, u64::saturating_add)
    }

    /// How often an instruction jumped to itself, as valgrind sees a `rep` prefix.
    pub(super) fn repeats_at(&self, address: u64) -> u64 {
        let jumps = within(&self.jumps, address..address.saturating_add(1), |jump| jump.from);
        jumps.iter().find(|jump| jump.to == address).map_or(0, |jump| jump.count)
    }

    /// Sorts the lists and adds up equal keys.
    pub(super) fn sort_and_sum(&mut self) {
        for counts in [&mut self.instructions, &mut self.calls_out, &mut self.calls_in] {
            sum_by_key(counts, |it| it.address, |it| &mut it.count);
        }
        for transfers in [&mut self.jumps, &mut self.calls] {
            sum_by_key(transfers, |transfer| (transfer.from, transfer.to), |transfer| &mut transfer.count);
        }
    }
}

/// Sorts by key, and leaves one item of each with the sum of their counts.
pub(crate) fn sum_by_key<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K, count: impl Fn(&mut T) -> &mut u64) {
    items.sort_unstable_by_key(&key);
    items.dedup_by(|later, kept| {
        let same = key(later) == key(kept);
        if same {
            *count(kept) = count(kept).saturating_add(*count(later));
        }
        same
    });
}

/// The items in a range of addresses, of a list that is sorted by them.
pub(crate) fn within<T>(items: &[T], range: Range<u64>, address: impl Fn(&T) -> u64) -> &[T] {
    let rest = &items[items.partition_point(|item| address(item) < range.start)..];
    &rest[..rest.iter().take_while(|item| address(item) < range.end).count()]
}

//! Covers the hot section names with few patterns.
//!
//! lld compares every input section with every pattern, so 20,000 exact names make a link 18 times
//! slower. A prefix stands for many names, at the price of the cold bytes that it also matches.

use std::ops::Range;

/// A section name. All sections of that name together.
pub(super) struct SectionName<'a> {
    pub text: &'a str,
    /// Its place in the order, if it must be matched.
    pub rank: Option<usize>,
    /// The bytes that matching it would bring in for nothing.
    pub cold: u64,
}

/// A pattern: the first `length` bytes of the names in `names`.
pub(super) struct Cover {
    pub names: Range<usize>,
    pub length: usize,
    pub is_prefix: bool,
}

/// The names with one common prefix.
struct Prefix {
    names: Range<usize>,
    length: usize,
    cold: u64,
    children: Vec<usize>,
}

/// The hot part of the tree of prefixes. Children come before their parent.
struct PrefixTree(Vec<Prefix>);

/// At most `budget` patterns, if that is possible, that match all hot names and few cold bytes.
/// `names` is sorted and has no repeats. No prefix is shorter than `shortest` says for its name.
pub(super) fn cover(names: &[SectionName], budget: usize, shortest: impl Fn(&str) -> usize) -> Vec<Cover> {
    let tree = PrefixTree::new(names, shortest);
    // The price of a pattern in cold bytes. At 0, every name stays exact.
    let (mut low, mut high) = (0, 1 << 32);
    while low < high {
        let price = (low + high) / 2;
        if tree.cheapest(price).len() <= budget { high = price } else { low = price + 1 }
    }
    let cover =
        |node: &Prefix| Cover { names: node.names.clone(), length: node.length, is_prefix: !node.children.is_empty() };
    tree.cheapest(low).into_iter().map(cover).collect()
}

impl PrefixTree {
    fn new(names: &[SectionName], shortest: impl Fn(&str) -> usize) -> Self {
        let mut nodes = Vec::new();
        // The prefixes that are still open, shortest first. The first is the root, which is never a pattern.
        let mut open = vec![Prefix { names: 0..0, length: 0, cold: 0, children: Vec::new() }];
        for (index, name) in names.iter().enumerate() {
            let next = names.get(index + 1).map_or("", |next| next.text);
            let shared = name.text.bytes().zip(next.bytes()).take_while(|(a, b)| a == b).count();
            let common = (0..=shared).rfind(|&end| name.text.is_char_boundary(end)).unwrap_or(0);
            let common = if common < shortest(name.text).max(shortest(next)) { 0 } else { common };
            let mut closed =
                Prefix { names: index..index + 1, length: name.text.len(), cold: name.cold, children: Vec::new() };
            let mut is_hot = name.rank.is_some();
            loop {
                if open.last().is_some_and(|last| last.length < common) {
                    open.push(Prefix { names: closed.names.clone(), length: common, cold: 0, children: Vec::new() });
                }
                let Some(parent) = open.last_mut() else { break };
                (parent.names.end, parent.cold) = (index + 1, parent.cold.saturating_add(closed.cold));
                if is_hot {
                    parent.children.push(nodes.len());
                    nodes.push(closed);
                }
                let Some(done) = open.pop_if(|last| last.length > common) else { break };
                (is_hot, closed) = (!done.children.is_empty(), done);
            }
        }
        nodes.extend(open.pop());
        Self(nodes)
    }

    /// The patterns with the least sum of cold bytes and `price` for each.
    fn cheapest(&self, price: u64) -> Vec<&Prefix> {
        let mut costs: Vec<(u64, bool)> = Vec::with_capacity(self.0.len());
        for node in &self.0 {
            let apart = node.children.iter().fold(0u64, |sum, &child| sum.saturating_add(costs[child].0));
            let whole = price.saturating_add(node.cold);
            costs.push(if node.children.is_empty() || whole < apart { (whole, true) } else { (apart, false) });
        }
        let (mut chosen, mut pending) = (Vec::new(), self.0.last().map_or(Vec::new(), |root| root.children.clone()));
        while let Some(node) = pending.pop() {
            if costs[node].1 { chosen.push(&self.0[node]) } else { pending.extend(&self.0[node].children) }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(budget: usize) -> Vec<String> {
        let names = [("a1", 0), ("a2", 0), ("a3", 10), ("b", 0), ("b1", 0), ("b2", 900), ("c", 5)];
        let names = names.map(|(text, cold)| SectionName { text, rank: (cold == 0).then_some(0), cold });
        let spell = |cover: Cover| {
            format!("{}{}", &names[cover.names.start].text[..cover.length], if cover.is_prefix { "*" } else { "" })
        };
        let mut patterns: Vec<_> = cover(&names, budget, |_| 1).into_iter().map(spell).collect();
        patterns.sort();
        patterns
    }

    #[test]
    fn the_prefix_with_the_fewest_cold_bytes_goes_first() {
        assert_eq!(patterns(4), ["a1", "a2", "b", "b1"]);
        assert_eq!(patterns(3), ["a*", "b", "b1"]);
        assert_eq!(patterns(1), ["a*", "b*"]);
    }
}

use std::cmp::Reverse;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Call, NodeId, pettis_hansen};

fn order(heat: &[u64], calls: &[(u32, u32, u64)]) -> Vec<u32> {
    let calls: Vec<_> =
        calls.iter().map(|&(a, b, count)| Call { caller: NodeId(a), callee: NodeId(b), count }).collect();
    pettis_hansen(heat, &calls).iter().map(|node| node.0).collect()
}

/// Orders the nodes `A`, `B`, ..., each of them colder than the one before.
fn letters(nodes: u64, calls: &[(&str, u64)]) -> String {
    let node = |pair: &str, i: usize| u32::from(pair.as_bytes()[i] - b'A');
    let calls: Vec<_> = calls.iter().map(|&(p, count)| (node(p, 0), node(p, 1), count)).collect();
    let heat: Vec<_> = (0..nodes).rev().collect();
    order(&heat, &calls).iter().map(|&n| char::from(b'A' + n as u8)).collect()
}

#[test]
fn the_most_strongly_linked_ends_meet() {
    // A-C and B-D form first. A-B outweighs B-C, so both pairs turn to bring A and B together.
    let calls = [("AC", 10), ("BD", 8), ("AB", 4), ("BC", 3), ("CE", 2), ("EF", 1)];
    assert_eq!(letters(6, &calls), "DBACEF");
}

#[test]
fn calls_count_in_both_directions_and_repeats_add_up() {
    // B-C weighs 9 and comes before B-D (8) and B-A (7), which leaves A no place beside B.
    let calls = [("BC", 3), ("CB", 3), ("BC", 3), ("BD", 8), ("BA", 7)];
    assert_eq!(letters(4, &calls), "ACBD");
}

#[test]
fn merged_edges_add_up() {
    // C weighs 4 + 3 against the pair and takes the place beside A that D (5) wanted.
    assert_eq!(letters(4, &[("AB", 10), ("AC", 4), ("BC", 3), ("AD", 5)]), "CABD");
}

#[test]
fn unlinked_ends_bring_the_heaviest_edge_closest() {
    let path = [("AB", 9), ("BC", 8), ("CD", 7), ("DE", 6)];
    assert_eq!(letters(6, &[&path[..], &[("FD", 2), ("FB", 1)]].concat()), "ABCDEF");
    assert_eq!(letters(6, &[&path[..], &[("FD", 1), ("FB", 2)]].concat()), "EDCBAF");
}

#[test]
fn leftover_chains_go_hottest_first() {
    assert_eq!(order(&[1, 5, 2, 4, 5], &[(2, 3, 1)]), [3, 2, 1, 4, 0]);
}

#[test]
fn useless_calls_link_nothing() {
    assert_eq!(order(&[3, 2, 1], &[(0, 2, 0), (2, 2, 9), (2, 7, 9)]), [0, 1, 2]);
    assert!(order(&[], &[(0, 1, 1)]).is_empty());
}

#[test]
fn sums_beyond_64_bits_stay_exact() {
    let max = u64::MAX;
    let calls = [("AB", max), ("AC", max), ("AC", 1), ("AD", max), ("AD", 2)];
    assert_eq!(letters(4, &calls), "BCAD");
    assert_eq!(order(&[max, max, max], &[(1, 2, 1)]), [1, 2, 0]);
}

#[test]
fn a_long_path_stays_a_path() {
    let calls: Vec<_> = (1..50_000).map(|n| (n - 1, n, u64::from(n % 97 + 1))).collect();
    assert!(order(&vec![1; 50_000], &calls).into_iter().eq(0..50_000));
}

#[test]
fn a_star_grows_outwards_from_its_hub() {
    let calls: Vec<_> = (1..50_000).map(|n| (0, n, u64::from(50_000 - n))).collect();
    let order = order(&vec![1; 50_000], &calls);
    let hub = order.iter().position(|&n| n == 0).unwrap();
    for (place, &node) in order.iter().enumerate() {
        assert_eq!(place.abs_diff(hub), node.div_ceil(2) as usize);
    }
}

/// The documented rules, applied literally with everything recomputed at each step.
fn naive(heat: &[u64], calls: &[(u32, u32, u64)]) -> Vec<u32> {
    let mut matrix = vec![vec![0; heat.len()]; heat.len()];
    for &(a, b, count) in calls {
        matrix[a as usize][b as usize] += count;
        matrix[b as usize][a as usize] += count;
    }
    let weight = |a: u32, b: u32| matrix[a as usize][b as usize];
    let flips = |chain: &[u32]| [chain.to_vec(), chain.iter().rev().copied().collect()];

    let mut chains: Vec<_> = (0..heat.len() as u32).map(|n| vec![n]).collect();
    loop {
        let mut links = Vec::new();
        for (i, left) in chains.iter().enumerate() {
            for right in &chains[..i] {
                let pairs = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
                let edges = pairs.map(|(a, b)| (Reverse(weight(a, b)), a.min(b), a.max(b)));
                let sum: u64 = edges.clone().map(|edge| edge.0.0).sum();
                links.push((Reverse(sum), edges.min().unwrap()));
            }
        }
        let Some((Reverse(1..), (_, a, b))) = links.into_iter().min() else {
            break;
        };
        let [left, right] = [a, b].map(|n| {
            let holder = chains.iter().position(|chain| chain.contains(&n)).unwrap();
            chains.remove(holder)
        });
        let joins = flips(&left).into_iter().flat_map(|l| flips(&right).map(|r| [&l[..], &r].concat()));
        let best = joins.min_by_key(|joined| {
            let place = |n| joined.iter().position(|&m| m == n).unwrap();
            let (x, y) = (joined[left.len() - 1], joined[left.len()]);
            (Reverse(weight(x, y)), place(b) - place(a), x, y)
        });
        chains.push(best.unwrap());
    }
    chains.sort_by_key(|chain| {
        let total: u64 = chain.iter().map(|&n| heat[n as usize]).sum();
        (Reverse(total), chain.iter().min().copied())
    });
    let from_hotter_end =
        |chain: &Vec<u32>| flips(chain).into_iter().min_by_key(|c| (Reverse(heat[c[0] as usize]), c[0])).unwrap();
    chains.iter().flat_map(from_hotter_end).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1990),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_the_naive_version(
        // A low ceiling on counts makes ties common.
        (heat, calls) in (1..24u32, prop_oneof![Just(3u64), Just(1000)]).prop_flat_map(
            |(n, most)| (vec(0..most, n as usize), vec((0..n, 0..n, 0..most), 0..60))
        )
    ) {
        prop_assert_eq!(order(&heat, &calls), naive(&heat, &calls));
    }
}

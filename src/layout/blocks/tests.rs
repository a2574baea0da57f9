use super::*;

fn graph(blocks: usize, edges: &[(u32, u32, u64)]) -> Graph {
    let edge = |&(from, to, count)| Edge { from: BlockId(from), to: BlockId(to), count, indirect: false };
    Graph::new(vec![16; blocks], edges.iter().map(edge).collect(), BlockId(0))
}

#[test]
fn ext_tsp_undoes_a_greedy_join() {
    // The heaviest edge skips a block whose two edges together weigh more.
    let graph = graph(3, &[(0, 2, 60), (0, 1, 40), (1, 2, 40)]);
    let taken = |algorithm: Algorithm| graph.cost(&algorithm.order(&graph)).taken;
    assert_eq!((taken(Algorithm::PettisHansen), taken(Algorithm::ExtTsp)), (80, 60));
}

#[test]
fn indirect_edges_and_detached_blocks_never_fall_through() {
    let mut graph = graph(3, &[(0, 1, 7), (1, 2, 5)]);
    graph.edges[0].indirect = true;
    graph.detached.push(BlockId(2));
    assert_eq!(graph.source_cost().taken, 12);
    assert_eq!(graph.cost(&Vec::from_iter(graph.blocks())).taken, 7);
}

#[test]
fn the_reduction_rounds_half_up() {
    let reduction = |source, taken| {
        BranchScore { taken, ..BranchScore::default() }
            .reduction_from(&BranchScore { taken: source, ..BranchScore::default() })
    };
    assert_eq!([reduction(16, 15), reduction(3, 1), reduction(16, 17), reduction(0, 0)], [63, 667, -62, 0]);
}

#[test]
fn every_order_is_a_permutation_that_starts_at_the_entry() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut totals = [0; 2];
    for _ in 0..300 {
        let blocks = random.u32(1..60);
        let edges = (0..2 * blocks).map(|edge| (edge / 2, random.u32(..blocks), random.u64(..4) * random.u64(..100)));
        let graph = Graph { entry: BlockId(blocks / 3), ..graph(blocks as usize, &Vec::from_iter(edges)) };
        for (total, algorithm) in totals.iter_mut().zip([Algorithm::PettisHansen, Algorithm::ExtTsp]) {
            let mut order = algorithm.order(&graph);
            assert_eq!(order[0], graph.entry);
            *total += graph.cost(&order).taken;
            order.sort_unstable();
            assert!(order.into_iter().eq(graph.blocks()));
        }
    }
    assert!(totals[1] < totals[0], "{totals:?}");
}

#[test]
fn the_hottest_cases_of_a_huge_jump_table_lie_next_to_it() {
    const CASES: u32 = 10_000;
    let count = |case: u32| if case.is_multiple_of(1000) { 500 } else { 1 };
    let edges = (2..CASES + 2).flat_map(|case| [(1, case, count(case)), (case, 1, count(case))]);
    let mut graph = graph(CASES as usize + 2, &Vec::from_iter(edges.chain([(0, 1, 1)])));
    graph.edges.iter_mut().for_each(|edge| edge.indirect = edge.from == BlockId(1));
    let order = Algorithm::ExtTsp.order(&graph);
    let rank = |block| order.iter().position(|&other| other == BlockId(block)).unwrap();
    assert_eq!(order.len(), graph.sizes.len());
    assert!((1..=10).all(|hot| rank(hot * 1000).abs_diff(rank(1)) <= 11), "{:?}", &order[..20]);
}

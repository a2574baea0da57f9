use super::*;

fn ids(order: &[u32]) -> Vec<NodeId> {
    order.iter().copied().map(NodeId).collect()
}

fn program(sizes: &[u32], calls: &[(u32, u32, u64)]) -> Program {
    let calls = calls.iter().map(|&(from, to, count)| Call { caller: NodeId(from), callee: NodeId(to), count });
    let mut program = Program { calls: calls.collect(), ..Program::default() };
    for (id, &size) in (0..).zip(sizes) {
        let entered: u64 = program.calls.iter().filter(|call| call.callee == NodeId(id)).map(|call| call.count).sum();
        program.nodes.push(Node { size, heat: 10 * entered.max(1), ..Node::default() });
    }
    program
}

/// Node 0 calls each of `callees` one-instruction functions in turn, over and over.
fn round_robin(callees: u32) -> Program {
    const ROUNDS: u64 = 1_000_000;
    let place = |node, offset| Place { node: NodeId(node), offset };
    let end = place(0, 5 * callees);
    let calls =
        (1..=callees).map(|node| Transfer { from: place(0, 5 * (node - 1)), to: place(node, 0), count: ROUNDS });
    let calls = Vec::from_iter(calls);
    let places = calls.iter().map(|call| call.from).chain([end]).chain(calls.iter().map(|call| call.to));
    let counts = Counts {
        instructions: places.map(|place| PlaceCount { place, count: ROUNDS }).collect(),
        jumps: vec![Transfer { from: end, to: place(0, 0), count: ROUNDS }],
        calls,
    };
    let sizes = [vec![end.offset + 5], vec![1; callees as usize]].concat();
    Program { counts: Some(counts), ..program(&sizes, &Vec::from_iter((1..=callees).map(|to| (0, to, ROUNDS)))) }
}

#[test]
fn c3_follows_the_most_frequent_caller_and_puts_dense_clusters_first() {
    // Node 3 is called from 0 and, more often, from 1.
    let program = program(&[64; 5], &[(0, 3, 30), (1, 3, 70), (3, 4, 90), (0, 2, 8), (2, 0, 1), (1, 1, 40)]);
    assert_eq!(c3(&program), ids(&[1, 3, 4, 0, 2]));
}

#[test]
fn c3_does_not_dilute_a_hot_cluster() {
    let with_callee_of = |size| c3(&program(&[16, size, 16], &[(0, 0, 1000), (0, 1, 1), (2, 2, 100)]));
    assert_eq!(with_callee_of(16), ids(&[0, 1, 2]));
    assert_eq!(with_callee_of(4096), ids(&[0, 2, 1]));
}

#[test]
fn startup_goes_by_first_call_and_then_by_heat() {
    let node = |(first_run, heat)| Node { first_run, heat, ..Node::default() };
    let nodes = [(None, 5), (Some(9), 99), (None, 7), (Some(2), 1)].map(node).into();
    assert_eq!(Program { nodes, ..Program::default() }.startup_order(), ids(&[3, 1, 2, 0]));
}

#[test]
fn the_tlb_misses_once_a_loop_has_more_pages_than_it_holds() {
    let score = |callees| {
        let addresses = Vec::from_iter((0..=u64::from(callees)).map(|node| node * PAGE));
        Locality::new(&round_robin(callees)).score(&addresses)
    };
    assert_eq!((score(63).misses, score(63).pages), (0.0, 64));
    // Each of 64 calls misses, in a round of 129 instructions.
    assert!((score(64).misses - 1000.0 * 64.0 / 129.0).abs() < 1.0, "{:?}", score(64));
}

#[test]
fn the_cache_misses_once_a_set_has_more_lines_than_ways() {
    let misses = |callees, stride| {
        let addresses =
            Vec::from_iter((0..=u64::from(callees)).map(|node| if node == 0 { 0 } else { 128 + node * stride }));
        Locality::new(&round_robin(callees)).score(&addresses).l1i_misses
    };
    assert_eq!([misses(8, PAGE), misses(9, PAGE + 64)], [0.0, 0.0]);
    assert!((misses(9, PAGE) - 1000.0 * 9.0 / 19.0).abs() < 1.0, "{}", misses(9, PAGE));
}

#[test]
fn pages_gathers_the_functions_that_run_together() {
    // Each of four phases loops over 40 functions of a quarter page. By id, the phases alternate.
    const PHASES: u32 = 4;
    let callees = (PHASES..PHASES * 41).map(|callee| (callee % PHASES, callee, 1000));
    let mut program = program(&[1024; PHASES as usize * 41], &Vec::from_iter(callees));
    program.calls.extend((0..PHASES).map(|phase| Call { caller: NodeId(phase), callee: NodeId(phase), count: 1000 }));
    let locality = Locality::new(&program);
    let order = pages(&locality);

    let mut sorted = order.clone();
    sorted.sort_unstable();
    assert_eq!(sorted, Vec::from_iter(program.ids()));
    let [by_id, found] = [&sorted, &order].map(|order| locality.score(&program.addresses(order)).working_set);
    // A phase has a little over ten pages of code.
    assert!(by_id > 35.0 && found < 13.0, "{by_id} pages by id, and {found} after ordering");
}

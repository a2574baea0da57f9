//! Writes random call trees in every spelling, and reads the same figures back.

mod program;
mod spelling;
mod tree;
mod views;

use std::io::{self, Cursor, Read};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regrind::callgrind::{Input, Pipeline};
use regrind::graph::{CallGraph, Stacks};
use regrind::model::Cost;
use regrind::profile::{Profile, Selection};

use spelling::{WHOLE_STACKS, spellings};
use tree::{Figures, trees};

/// Hands out its text in pieces of the given sizes, as a pipe may.
struct Pieces {
    text: Cursor<String>,
    sizes: Vec<usize>,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.sizes.rotate_left(1);
        let size = self.sizes[0].min(buffer.len());
        self.text.read(&mut buffer[..size])
    }
}

fn read(text: &str, sizes: &[usize], pipeline: Pipeline) -> Profile {
    let pieces = Pieces { text: Cursor::new(text.to_owned()), sizes: sizes.to_vec() };
    let inputs = vec![Input::reader("tree", Box::new(pieces))];
    Profile::read(inputs, &Selection { pipeline, ..Default::default() }).unwrap()
}

fn figures(profile: &Profile) -> Figures {
    let number = |cost: Cost| u64::try_from(cost).unwrap();
    let key = |id| {
        let function = profile.function(id);
        tree::key(profile.name(function.name), profile.name(function.file), profile.name(function.object))
    };
    let mut figures = Figures::default();

    let graph = CallGraph::new(profile);
    for (id, _) in profile.functions() {
        let costs = graph.costs(id);
        figures.functions.insert(key(id), (number(costs.own), number(costs.inclusive.cost), costs.calls));
    }
    figures.edges = graph.edges().map(|edge| ((key(edge.caller), key(edge.callee)), edge.calls)).collect();

    let stacks = Stacks::new(profile);
    let mut names = Vec::new();
    for (stack, depth) in stacks.walk(|_, _| true) {
        names.truncate(depth - 1);
        names.push(stacks.name(stack).to_owned());
        if stacks.own(stack) != 0 {
            figures.add_stack(names.clone(), number(stacks.own(stack)));
        }
    }
    figures
}

/// Each frame that is marked certain, as its whole stack and its width.
fn certain_frames(profile: &Profile) -> Vec<(Vec<String>, u64)> {
    let (stacks, mut names) = (Stacks::new(profile), Vec::new());
    let frames = stacks.walk(|stack, _| stacks.is_certain(stack)).map(|(stack, depth)| {
        names.truncate(depth - 1);
        names.push(stacks.name(stack).to_owned());
        (names.clone(), u64::try_from(stacks.inclusive(stack)).unwrap())
    });
    frames.collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_spelling_gives_the_figures_of_the_tree(
        parts in vec(trees(), 1..4),
        spelling in spellings(),
        sizes in vec(1..200usize, 1..8),
        chunk_size in prop_oneof![1..64usize, 64..4096usize],
        threads in 2..5usize,
    ) {
        let text = spelling::write(&parts, spelling);
        let expected = Figures::of(&parts);

        let profile = read(&text, &[usize::MAX], Pipeline { threads: 1, ..Pipeline::default() });
        let found = figures(&profile);
        prop_assert!(profile.warnings().is_empty(), "{:?} in\n{}", profile.warnings(), text);
        prop_assert_eq!(&found.functions, &expected.functions, "in\n{}", text);
        prop_assert_eq!(&found.edges, &expected.edges, "in\n{}", text);
        prop_assert_eq!(found.stacks.values().sum::<u64>(), expected.stacks.values().sum::<u64>());
        if spelling.callers == WHOLE_STACKS {
            prop_assert_eq!(&found.stacks, &expected.stacks, "in\n{}", text);
        }

        // Valgrind's chains leave out a run of one name only where it is one function, which the figures cannot tell.
        let has_namesakes_in_a_row = parts.iter().flatten().any(|node| {
            node.stack.windows(2).any(|pair| pair[0].name == pair[1].name && pair[0] != pair[1])
        });
        for (frames, width) in certain_frames(&profile).into_iter().filter(|_| !has_namesakes_in_a_row) {
            let above = expected.stacks.iter().filter(|(stack, _)| stack.starts_with(&frames));
            prop_assert_eq!(width, above.map(|(_, cost)| cost).sum::<u64>(), "{:?} in\n{}", frames, text);
        }

        for threads in [1, threads] {
            prop_assert_eq!(&figures(&read(&text, &sizes, Pipeline { threads, chunk_size })), &found);
        }
    }
}

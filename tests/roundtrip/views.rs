//! Every view agrees with a plain walk of the true stacks, wherever it claims to be exact.

use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regrind::callgrind::Input;
use regrind::graph::{CallGraph, FileCosts, FunctionSet, Scope, Stacks};
use regrind::load::{InlineFrames, Loader};
use regrind::model::{Cost, Detail};
use regrind::profile::{Profile, Selection};

use crate::program::{FUNCTIONS, Frame, INLINED, Run, runs};
use crate::spelling::WHOLE_STACKS;

/// How a run is recorded and read.
#[derive(Clone, Debug)]
struct Flags {
    callers: usize,
    inline_frames: bool,
    root: Option<&'static str>,
    fold: Vec<&'static str>,
}

fn flags() -> impl Strategy<Value = Flags> {
    let name = || prop::sample::select([&FUNCTIONS[1..], &INLINED].concat());
    let callers = prop::sample::select(vec![0, 1, 2, WHOLE_STACKS]);
    let cuts = (prop::option::weighted(0.3, name()), prop::collection::vec(name(), 0..3));
    (callers, any::<bool>(), cuts).prop_map(|(callers, inline_frames, (root, mut fold))| {
        let is_shown = |name: &&str| inline_frames || !INLINED.contains(name);
        fold.retain(|name| is_shown(name) && Some(*name) != root);
        Flags { callers, inline_frames, root: root.filter(is_shown), fold }
    })
}

/// `None` if the root did not run.
fn load(run: &Run, flags: &Flags, detail: Detail) -> Option<Profile> {
    let pattern = |name: &&str| name.parse().unwrap();
    let (root, fold) = (flags.root.as_ref().map(pattern), flags.fold.iter().map(pattern).collect());
    let loader = Loader {
        selection: Selection { detail, ..Selection::default() },
        scope: Scope { root, fold, ..Scope::default() },
        inline_frames: if flags.inline_frames { InlineFrames::Shown } else { InlineFrames::Never },
        ..Loader::default()
    };
    let input = Input::reader("run", Box::new(Cursor::new(run.recording(flags.callers))));
    match loader.load(vec![input]) {
        Err(regrind::profile::Error::NoFunction(_)) => None,
        loaded => Some(loaded.unwrap().into_profile()),
    }
}

/// The true stacks, cut and folded.
struct Truth {
    stacks: Vec<(Vec<Frame>, u64)>,
    /// Whether folding has put a function on top of itself, which is then one frame or two, as the contexts have it.
    has_folded_recursion: bool,
}

impl Truth {
    fn new(run: &Run, flags: &Flags) -> Self {
        let mut truth = Self { stacks: Vec::new(), has_folded_recursion: false };
        for (stack, cost) in run.stacks(flags.inline_frames) {
            let Some(root) = stack.iter().position(|frame| flags.root.is_none_or(|root| root == frame.name)) else {
                continue;
            };
            let kept = stack.into_iter().enumerate().skip(root).filter(|(_, frame)| !flags.fold.contains(&frame.name));
            let (depths, frames): (Vec<_>, Vec<_>) = kept.unzip();
            let is_folded_recursion =
                |at: usize| frames[at - 1].name == frames[at].name && depths[at - 1] + 1 < depths[at];
            truth.has_folded_recursion |= (1..frames.len()).any(is_folded_recursion);
            truth.stacks.push((frames, cost));
        }
        truth
    }

    fn cost(&self, counts: impl Fn(&[Frame]) -> bool) -> Cost {
        self.stacks.iter().filter(|(stack, _)| counts(stack)).map(|&(_, cost)| Cost::from(cost)).sum()
    }

    /// The cost while such a call was on the stack.
    fn call_cost(&self, is_caller: impl Fn(Frame) -> bool, callee: &str) -> Cost {
        self.cost(|stack| stack.windows(2).any(|pair| is_caller(pair[0]) && pair[1].name == callee))
    }
}

/// A function that calls itself is one frame.
fn without_repeats<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names = Vec::from_iter(names);
    names.dedup();
    names
}

fn check_rows_and_edges(profile: &Profile, truth: &Truth) -> Result<(), TestCaseError> {
    let graph = CallGraph::new(profile);
    prop_assert_eq!(graph.total(), truth.cost(|_| true), "the total");
    for (function, _) in profile.functions() {
        let (name, costs) = (profile.function_name(function), graph.costs(function));
        prop_assert_eq!(costs.own, truth.cost(|stack| stack[stack.len() - 1].name == name), "self of {}", name);
        if !costs.inclusive.estimated {
            let inclusive = truth.cost(|stack| stack.iter().any(|frame| frame.name == name));
            prop_assert_eq!(costs.inclusive.cost, inclusive, "inclusive of {}", name);
        }
    }
    for edge in graph.edges().filter(|edge| !edge.inclusive.estimated) {
        let [caller, callee] = [edge.caller, edge.callee].map(|function| profile.function_name(function));
        let cost = truth.call_cost(|frame| frame.name == caller, callee);
        prop_assert_eq!(edge.inclusive.cost, cost, "edge from {} to {}", caller, callee);
    }
    Ok(())
}

fn check_stacks(profile: &Profile, truth: &Truth) -> Result<(), TestCaseError> {
    let (stacks, mut names) = (Stacks::new(profile), Vec::new());
    for (stack, depth) in stacks.walk(|_, _| true) {
        names.truncate(depth - 1);
        names.push(stacks.name(stack));
        if stacks.is_certain(stack) && !truth.has_folded_recursion {
            let width = truth.cost(|it| without_repeats(it.iter().map(|frame| frame.name)).starts_with(&names));
            prop_assert_eq!(stacks.inclusive(stack), width, "frame {:?}", names);
        }
    }
    Ok(())
}

fn check_lines(profile: &Profile, truth: &Truth) -> Result<(), TestCaseError> {
    let (files, _) = FileCosts::of(profile, &FunctionSet::new(profile, |_| true), |_| true, None);
    for (&line, costs) in files.iter().flat_map(|file| &file.lines) {
        prop_assert_eq!(costs.own, truth.cost(|stack| stack[stack.len() - 1].line == line), "self of line {}", line);
        for call in costs.calls.iter().chain(&costs.inlined).filter(|call| !call.inclusive.estimated) {
            let callee = profile.function_name(call.callee);
            let cost = truth.call_cost(|frame| frame.line == line, callee);
            prop_assert_eq!(call.inclusive.cost, cost, "call from line {} to {}", line, callee);
        }
    }
    Ok(())
}

/// Reads random runs, and has `check` look at each profile.
fn check_runs(detail: Detail, check: impl Fn(&Profile, &Truth, &Flags) -> Result<(), TestCaseError>) {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    proptest!(config, |(run in runs(), flags in flags())| {
        if let Some(profile) = load(&run, &flags, detail) {
            check(&profile, &Truth::new(&run, &flags), &flags)?;
        }
    });
}

#[test]
fn exact_rows_and_edges_are_true() {
    check_runs(Detail::Functions, |profile, truth, flags| {
        prop_assert!(!profile.is_estimated() || flags.callers != WHOLE_STACKS || flags.inline_frames);
        if profile.is_estimated() { Ok(()) } else { check_rows_and_edges(profile, truth) }
    });
}

#[test]
fn certain_frames_are_true() {
    check_runs(Detail::Functions, |profile, truth, _| check_stacks(profile, truth));
}

#[test]
fn exact_lines_are_true() {
    check_runs(
        Detail::Lines,
        |profile, truth, _| if profile.is_estimated() { Ok(()) } else { check_lines(profile, truth) },
    );
}

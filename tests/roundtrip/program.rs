//! A random run of a small program with inlined functions: its true stacks, and the recording of it.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use proptest::collection::vec;
use proptest::prelude::*;

pub const FUNCTIONS: [&str; 6] = ["main", "f1", "f2", "f3", "f4", "f5"];
pub const INLINED: [&str; 2] = ["outer", "inner"];

/// Each function has this many instructions. The first two are its own. Then come one of `outer`, one of an `inner`
/// that is inlined into that, and one of a second `inner`.
const PLACES: usize = 5;
const OUTER_CALL: u32 = 3;
const INNER_CALL: u32 = 4;
const OUTER_BODY: u32 = 101;
const NESTED_CALL: u32 = 102;
const INNER_BODY: u32 = 111;

/// A function on a stack, and the line that it is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub name: &'static str,
    pub line: u32,
}

/// One call of a function.
#[derive(Clone)]
struct Invocation {
    function: usize,
    /// An earlier invocation, and the place in it that calls.
    caller: Option<(usize, usize)>,
    /// The self cost at each place.
    costs: [u64; PLACES],
}

#[derive(Clone)]
pub struct Run(Vec<Invocation>);

/// Each invocation as its callers, each with the place that calls, and its function.
impl fmt::Debug for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, Invocation { function, costs, .. }) in self.0.iter().enumerate() {
            writeln!(out)?;
            self.callers(index)
                .into_iter()
                .try_for_each(|(caller, place)| write!(out, "{}:{place} ", FUNCTIONS[caller]))?;
            write!(out, "{} {costs:?}", FUNCTIONS[*function])?;
        }
        Ok(())
    }
}

pub fn runs() -> impl Strategy<Value = Run> {
    let costs = prop::array::uniform5(1..1000u64);
    vec((0..5usize, 0..PLACES, 1..FUNCTIONS.len(), costs), 1..14).prop_map(|calls| {
        let mut run = vec![Invocation { function: 0, caller: None, costs: [1; PLACES] }];
        for (back, place, function, costs) in calls {
            // Most calls make the stack deeper.
            let caller = (run.len() - 1).saturating_sub([0, 0, 1, 2, usize::MAX][back]);
            run.push(Invocation { function, caller: Some((caller, place)), costs });
        }
        Run(run)
    })
}

fn address(function: usize, place: usize) -> usize {
    0x100 * (function + 1) + place
}

fn line(function: usize, offset: u32) -> u32 {
    10 * function as u32 + offset
}

/// The function and those that are inlined at one of its places, outermost first.
fn frames(function: usize, place: usize) -> Vec<Frame> {
    let host = |offset| Frame { name: FUNCTIONS[function], line: line(function, offset) };
    let (outer, inner) = (|line| Frame { name: INLINED[0], line }, Frame { name: INLINED[1], line: INNER_BODY });
    match place {
        0 => vec![host(1)],
        1 => vec![host(2)],
        2 => vec![host(OUTER_CALL), outer(OUTER_BODY)],
        3 => vec![host(OUTER_CALL), outer(NESTED_CALL), inner],
        _ => vec![host(INNER_CALL), inner],
    }
}

/// The function and the line of the instruction, without the frames of inlined functions.
fn real_frame(function: usize, place: usize) -> Frame {
    Frame { name: FUNCTIONS[function], line: frames(function, place).last().unwrap().line }
}

impl Run {
    /// The functions and places that lead to an invocation, outermost first.
    fn callers(&self, invocation: usize) -> Vec<(usize, usize)> {
        let callers = std::iter::successors(self.0[invocation].caller, |&(caller, _)| self.0[caller].caller);
        let mut callers = Vec::from_iter(callers.map(|(caller, place)| (self.0[caller].function, place)));
        callers.reverse();
        callers
    }

    /// The stack of each instruction that ran, and its cost.
    pub fn stacks(&self, has_inline_frames: bool) -> Vec<(Vec<Frame>, u64)> {
        let spell = |(function, place)| match has_inline_frames {
            true => frames(function, place),
            false => vec![real_frame(function, place)],
        };
        let mut stacks = Vec::new();
        for (index, invocation) in self.0.iter().enumerate() {
            for (place, &cost) in invocation.costs.iter().enumerate() {
                let places = self.callers(index).into_iter().chain([(invocation.function, place)]);
                stacks.push((places.flat_map(spell).collect(), cost));
            }
        }
        stacks
    }

    /// Valgrind's name for an invocation, with its recursion mark and its nearest callers.
    fn name(&self, invocation: usize, callers: usize) -> String {
        let name = FUNCTIONS[self.0[invocation].function];
        let mut chain = Vec::from_iter(self.callers(invocation).into_iter().map(|(function, _)| FUNCTIONS[function]));
        let mark = chain.contains(&name).then_some("2");
        chain.push(name);
        chain.dedup();
        let callers = chain.into_iter().rev().skip(1).take(callers);
        Vec::from_iter([name].into_iter().chain(mark).chain(callers)).join("'")
    }

    /// What `regrind record` would write with this many callers.
    pub fn recording(&self, callers: usize) -> String {
        let mut inclusive = Vec::from_iter(self.0.iter().map(|invocation| invocation.costs.iter().sum::<u64>()));
        let position =
            |function, place| format!("{:#x} {}", address(function, place), real_frame(function, place).line);
        let mut blocks = BTreeMap::<String, String>::new();
        for (index, invocation) in self.0.iter().enumerate().rev() {
            let (name, function) = (self.name(index, callers), invocation.function);
            for (place, cost) in invocation.costs.iter().enumerate() {
                writeln!(blocks.entry(name.clone()).or_default(), "{} {cost}", position(function, place)).unwrap();
            }
            if let Some((caller, place)) = invocation.caller {
                inclusive[caller] += inclusive[index];
                let (target, site) = (position(function, 0), position(self.0[caller].function, place));
                let block = blocks.entry(self.name(caller, callers)).or_default();
                writeln!(block, "cfn={name}\ncalls=1 {target}\n{site} {}", inclusive[index]).unwrap();
            }
        }
        let blocks = String::from_iter(blocks.iter().map(|(name, lines)| format!("fn={name}\n{lines}")));
        let header = "positions: instr line\nevents: Ir\nob=/app\nfl=/app.c";
        format!(
            "version: 1\ncreator: callgrind-3.19.0\npid: 1\n{}{header}\n{blocks}totals: {}\n",
            notes(),
            inclusive[0]
        )
    }
}

/// The notes that say what is inlined where.
fn notes() -> String {
    let mut notes = format!("#@regrind 2\n#@object /app\n#@s /app.c\n#@s {}\n#@s {}\n", INLINED[0], INLINED[1]);
    for function in 0..FUNCTIONS.len() {
        let outer = 3 * function + 1;
        writeln!(notes, "#@f 0 1 0 0 {}", line(function, OUTER_CALL)).unwrap();
        writeln!(notes, "#@f {outer} 2 0 0 {NESTED_CALL}").unwrap();
        writeln!(notes, "#@f 0 2 0 0 {}", line(function, INNER_CALL)).unwrap();
        for (place, frame) in (2..PLACES).zip(outer..) {
            writeln!(notes, "#@r {:x} 1 {frame}", address(function, place)).unwrap();
        }
    }
    notes
}

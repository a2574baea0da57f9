//! A random call tree, and the figures that it has by definition.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub object: &'static str,
}

const fn function(name: &'static str, file: &'static str, object: &'static str) -> Function {
    Function { name, file, object }
}

const ROOT: Function = function("main", "main.c", "app");
const FUNCTIONS: [Function; 10] = [
    function("work", "main.c", "app"),
    function("helper", "main.c", "app"),
    function("helper", "util.c", "app"),
    function("helper", "util.c", "libutil.so"),
    function("(anonymous namespace)::S::f(int)", "s.cpp", "app"),
    function("<for<'a> fn(&'a u8) -> &'a u8 as r::T>::go", "r.rs", "app"),
    function("r::c::<'2'>", "r.rs", "app"),
    function("<method 'append' of 'list' objects>", "~", "python"),
    function("require::/x/it's; odd.php", "t.php(8) : eval()'d code", "php"),
    function("r::run::{closure#0}", "r.rs", "app"),
];

/// All the calls that one stack made to one function.
#[derive(Clone, Debug)]
pub struct Node {
    /// The root first, this node's function last.
    pub stack: Vec<Function>,
    /// An earlier node. Only the root has none.
    pub parent: Option<usize>,
    pub calls: u64,
    /// Self cost by source line.
    pub lines: Vec<(u64, u64)>,
}

impl Node {
    pub fn function(&self) -> Function {
        self.stack[self.stack.len() - 1]
    }

    pub fn own(&self) -> u64 {
        self.lines.iter().map(|line| line.1).sum()
    }
}

pub type Tree = Vec<Node>;

pub fn trees() -> impl Strategy<Value = Tree> {
    let lines = vec((1..300u64, prop_oneof![9 => 1..1000u64, 1 => 1..1u64 << 45]), 1..4);
    let node = (0..5usize, 0..FUNCTIONS.len(), 1..100u64, lines);
    vec(node, 0..40).prop_map(|nodes| {
        let mut tree = vec![Node { stack: vec![ROOT], parent: None, calls: 0, lines: vec![(1, 1)] }];
        // Every tree recurses once. With no mark at all, a reader cannot know that marks were on.
        let recursion = [(0, 0, 1, vec![(5, 2)]), (0, 0, 1, vec![(5, 3)])];
        for (back, function, calls, lines) in recursion.into_iter().chain(nodes) {
            // Every fifth node starts again near the root; the others make the tree deep.
            let parent = if back == 4 { 0 } else { (tree.len() - 1).saturating_sub(back) };
            let stack = [&tree[parent].stack[..], &[FUNCTIONS[function]]].concat();
            tree.push(Node { stack, parent: Some(parent), calls, lines });
        }
        tree
    })
}

/// What a reader should find, with functions written as `name|file|object`.
#[derive(Debug, Default, PartialEq)]
pub struct Figures {
    /// Self cost, inclusive cost and calls.
    pub functions: BTreeMap<String, (u64, u64, u64)>,
    /// Calls by caller and callee.
    pub edges: BTreeMap<(String, String), u64>,
    /// Self cost by the names on the stack, with a run of one name written once.
    pub stacks: BTreeMap<Vec<String>, u64>,
}

pub fn key(name: &str, file: &str, object: &str) -> String {
    format!("{name}|{file}|{object}")
}

impl Figures {
    pub fn of(parts: &[Tree]) -> Self {
        let key = |f: &Function| key(f.name, f.file, f.object);
        let mut figures = Self::default();
        for node in parts.iter().flatten() {
            let entry = figures.functions.entry(key(&node.function())).or_default();
            entry.0 += node.own();
            entry.2 += node.calls;
            let mut distinct = node.stack.clone();
            distinct.sort();
            distinct.dedup();
            for function in &distinct {
                figures.functions.entry(key(function)).or_default().1 += node.own();
            }
            if let [.., caller, callee] = &node.stack[..] {
                *figures.edges.entry((key(caller), key(callee))).or_default() += node.calls;
            }
            figures.add_stack(node.stack.iter().map(|f| f.name.to_owned()).collect(), node.own());
        }
        figures
    }

    pub fn add_stack(&mut self, mut names: Vec<String>, cost: u64) {
        // Valgrind's chains leave direct recursion out.
        names.dedup();
        *self.stacks.entry(names).or_default() += cost;
    }
}

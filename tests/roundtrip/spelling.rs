//! Writes call trees as valgrind would under each of its dump options.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::tree::{Function, Node, Tree};

/// More callers than any tree has.
pub const WHOLE_STACKS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    pub compress_names: bool,
    pub compress_positions: bool,
    /// `--compress-mangled`, which takes effect only with compressed names.
    pub compress_chains: bool,
    pub addresses: bool,
    /// `--separate-callers`.
    pub callers: usize,
    /// `--separate-recs`.
    pub levels: usize,
    pub crlf: bool,
}

pub fn spellings() -> impl Strategy<Value = Spelling> {
    let callers = prop_oneof![Just(0), 1..4usize, Just(WHOLE_STACKS)];
    (any::<[bool; 5]>(), callers, 2..5usize).prop_map(|(flags, callers, levels)| Spelling {
        compress_names: flags[0],
        compress_positions: flags[1],
        compress_chains: flags[0] && flags[2],
        addresses: flags[3],
        crlf: flags[4],
        callers,
        levels,
    })
}

/// What valgrind keeps costs by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Context {
    function: Function,
    level: usize,
    /// Nearest first.
    callers: Vec<Function>,
}

#[derive(Default)]
struct Block {
    lines: Vec<(u64, u64)>,
    /// The callee, the calls and their inclusive cost.
    calls: Vec<(Context, u64, u64)>,
}

/// Ids last for the file; each part defines them afresh.
struct Ids<T>(BTreeMap<T, (usize, bool)>);

impl<T: Ord> Ids<T> {
    /// The id, and whether this part has defined it before.
    fn mention(&mut self, item: T) -> (usize, bool) {
        let next = 2 * self.0.len();
        let (id, defined) = self.0.entry(item).or_insert((next, false));
        (*id, std::mem::replace(defined, true))
    }

    fn start_part(&mut self) {
        self.0.values_mut().for_each(|entry| entry.1 = false);
    }
}

struct Writer {
    spelling: Spelling,
    lines: Vec<String>,
    paths: Ids<(bool, &'static str)>,
    contexts: Ids<Context>,
    /// The line of the last self cost, which relative positions start from.
    base: Option<u64>,
}

pub fn write(parts: &[Tree], spelling: Spelling) -> String {
    let mut writer = Writer {
        spelling,
        lines: vec!["# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\npid: 1\ncmd:  app".into()],
        paths: Ids(BTreeMap::new()),
        contexts: Ids(BTreeMap::new()),
        base: None,
    };
    for (tree, number) in parts.iter().zip(1..) {
        writer.part(tree, number);
    }
    let text = writer.lines.join("\n") + "\n";
    if spelling.crlf { text.replace('\n', "\r\n") } else { text }
}

impl Writer {
    fn context(&self, node: &Node) -> Context {
        let function = node.function();
        let level = node.stack.iter().filter(|&&f| f == function).count();
        let mut chain = node.stack.clone();
        chain.dedup();
        let callers = chain.into_iter().rev().skip(1).take(self.spelling.callers);
        Context { function, level: level.min(self.spelling.levels), callers: callers.collect() }
    }

    fn part(&mut self, tree: &Tree, number: u32) {
        let mut inclusive: Vec<_> = tree.iter().map(Node::own).collect();
        let mut blocks = BTreeMap::<_, Block>::new();
        for (index, node) in tree.iter().enumerate().rev() {
            blocks.entry(self.context(node)).or_default().lines.extend(&node.lines);
            if let Some(parent) = node.parent {
                inclusive[parent] += inclusive[index];
                let call = (self.context(node), node.calls, inclusive[index]);
                blocks.entry(self.context(&tree[parent])).or_default().calls.push(call);
            }
        }

        self.paths.start_part();
        self.contexts.start_part();
        let positions = if self.spelling.addresses { "instr line" } else { "line" };
        self.lines.push(format!("part: {number}\n\npositions: {positions}\nevents: Ir\nsummary: 0"));
        let mut last = None;
        for (context, block) in &blocks {
            self.block(context, block, last);
            last = Some(context.function);
        }
        self.lines.push(format!("\ntotals: {}\n", inclusive[0]));
    }

    fn block(&mut self, context: &Context, block: &Block, last: Option<Function>) {
        let function = context.function;
        self.lines.push(String::new());
        if last.is_none_or(|last| last.object != function.object) {
            self.path("ob", function.object);
        }
        if last.is_none_or(|last| last.file != function.file) {
            self.path("fl", function.file);
        }
        self.name("fn", context);
        self.base = None;
        for &(line, cost) in &block.lines {
            self.lines.push(format!("{} {cost}", self.position(line)));
            self.base = Some(line);
        }
        for (callee, calls, cost) in &block.calls {
            if callee.function.object != function.object {
                self.path("cob", callee.function.object);
            }
            if callee.function.file != function.file {
                self.path("cfi", callee.function.file);
            }
            self.name("cfn", callee);
            let (target, site) = (self.position(50), self.position(block.lines[0].0));
            self.lines.push(format!("calls={calls} {target} \n{site} {cost}"));
        }
    }

    fn position(&self, line: u64) -> String {
        let base = self.base.filter(|_| self.spelling.compress_positions);
        let column = |scale: i64, absolute| match base.map(|base| (line as i64 - base as i64) * scale) {
            Some(0) => "*".to_owned(),
            Some(step @ -99..100) => format!("{step:+}"),
            _ => absolute,
        };
        let line_column = column(1, line.to_string());
        match self.spelling.addresses {
            true => format!("{} {line_column}", column(4, format!("{:#x}", 0x1000 + 4 * line))),
            false => line_column,
        }
    }

    fn path(&mut self, key: &str, path: &'static str) {
        let mention = self.paths.mention((key.ends_with("ob"), path));
        self.define(key, mention, path);
    }

    fn name(&mut self, key: &str, context: &Context) {
        let mention = self.contexts.mention(context.clone());
        let mut pieces = vec![context.function.name.to_owned()];
        pieces.extend(context.callers.iter().map(|f| f.name.to_owned()));
        let decorated = context.level > 1 || !context.callers.is_empty();
        if self.spelling.compress_chains && decorated && !mention.1 {
            let functions = std::iter::once(&context.function).chain(&context.callers);
            pieces = functions.map(|&f| format!("({})", self.declare(key, f))).collect();
        }
        if context.level > 1 {
            pieces.insert(1, context.level.to_string());
        }
        self.define(key, mention, &pieces.join("'"));
    }

    /// Gives a bare name its id, on a line of its own that no cost follows.
    fn declare(&mut self, key: &str, function: Function) -> usize {
        let mention = self.contexts.mention(Context { function, level: 1, callers: Vec::new() });
        if !mention.1 {
            self.define(key, mention, function.name);
        }
        mention.0
    }

    fn define(&mut self, key: &str, (id, defined): (usize, bool), text: &str) {
        self.lines.push(match (self.spelling.compress_names, defined) {
            (false, _) => format!("{key}={text}"),
            (true, false) => format!("{key}=({id}) {text}"),
            (true, true) => format!("{key}=({id})"),
        });
    }
}

//! Strips a run of its names, for the layout algorithms.

use std::ops::Range;

use foldhash::HashMap;

use crate::binary::{self, Addresses, Binary, Execution, InputSections, ReferenceKind, SymbolId};
use crate::graph::CallGraph;
use crate::layout::{Call, Counts, Node, NodeId, Place, PlaceCount, Program, Transfer};
use crate::parallel::join;
use crate::profile::{FunctionId, Profile};
use crate::symbol::is_address;

/// The symbols that ran, as nodes.
pub(super) struct SymbolProgram {
    pub program: Program,
    /// The symbols of each node. A linker moves all that share a name, so they are one node.
    pub members: Vec<Vec<SymbolId>>,
    /// Each node's address in the binary as it is.
    pub present: Vec<u64>,
    /// For a node that shares its input section with other functions, that section's present addresses.
    shared_sections: Vec<Option<Range<u64>>>,
}

impl SymbolProgram {
    /// Where the profile has no jumps, `read_code` finds the call sites in the binary.
    pub fn new(binary: &Binary, execution: &Execution, inputs: &InputSections, read_code: bool) -> Self {
        let mut places = vec![None::<Place>; binary.symbols().len()];
        let (mut nodes, mut members, mut present) = (Vec::new(), Vec::new(), Vec::new());
        for first in binary.symbol_ids().filter(|id| execution.usage[id.index()].ran) {
            if places[first.index()].is_some() {
                continue;
            }
            let mut namesakes: Vec<_> = binary
                .symbols_named(binary.name(first))
                .chain([first])
                .filter(|id| places[id.index()].is_none())
                .collect();
            namesakes.sort_unstable();
            namesakes.dedup();
            let mut node = Node::default();
            for &id in &namesakes {
                let (offset, usage) = (node.size.next_multiple_of(16), execution.usage[id.index()]);
                places[id.index()] = Some(Place { node: NodeId(nodes.len() as u32), offset });
                present.extend((id == first).then(|| binary.symbol(id).address.saturating_sub(offset.into())));
                node.size = (u64::from(offset) + binary.symbol(id).size.min(LARGEST)).min(LARGEST) as u32;
                node.attached |= namesakes.len() > 1 || !stands_alone(binary, id);
                node.heat = node.heat.saturating_add(usage.cost);
                node.first_run = node.first_run.into_iter().chain(usage.first_run).min();
            }
            nodes.push(node);
            members.push(namesakes);
        }
        let place = |id: SymbolId, address: u64| {
            let Place { node, offset } = places[id.index()]?;
            let offset = u32::try_from(u64::from(offset) + (address - binary.symbol(id).address)).ok()?;
            (offset < nodes[node.index()].size).then_some(Place { node, offset })
        };
        let counts = execution
            .addresses
            .as_ref()
            .filter(|addresses| !addresses.jumps.is_empty())
            .map(|addresses| counts(binary, addresses, place));
        let (mut calls, mut call_offsets) = (Vec::new(), Vec::new());
        for from_one in execution.calls.chunk_by(|a, b| a.caller == b.caller) {
            let (caller, mut sites) = (from_one[0].caller, HashMap::default());
            if read_code && counts.is_none() {
                binary.references(caller, |reference| {
                    if reference.kind == ReferenceKind::Branch {
                        sites.entry(reference.to).or_insert(reference.from);
                    }
                });
            }
            for call in from_one {
                let Some((from, to)) = places[caller.index()].zip(places[call.callee.index()]) else { continue };
                calls.push(Call { caller: from.node, callee: to.node, count: call.count });
                let site = sites.get(&binary.symbol(call.callee).address).and_then(|&site| place(caller, site));
                call_offsets.push(site.map(|site| site.offset));
            }
        }
        let text = binary.sections().iter().filter(|section| section.executable).max_by_key(|section| section.size);
        let start = text.map_or(0, |text| text.address);
        let shared_sections = present.iter().map(|&address| inputs.shared_section(address)).collect();
        Self { program: Program { nodes, calls, call_offsets, counts, start }, members, present, shared_sections }
    }

    /// Each node's address after a link in this order. A shared section goes where its first node is asked for.
    pub fn linked_addresses(&self, order: &[NodeId]) -> Vec<u64> {
        let (mut addresses, mut next) = (vec![0; order.len()], self.program.start);
        let mut take = |room: u64| {
            let start = next;
            next = next.saturating_add(room);
            start
        };
        let mut section_starts = HashMap::default();
        for node in order.iter().map(|node| node.index()) {
            addresses[node] = match &self.shared_sections[node] {
                None => take(self.program.nodes[node].room()),
                Some(section) => {
                    let room = (section.end - section.start).saturating_add(15) & !15;
                    let start = *section_starts.entry(section.start).or_insert_with(|| take(room));
                    start.saturating_add(self.present[node] - section.start)
                }
            };
        }
        addresses
    }
}

/// Whether a symbol looks like all of an aligned section. Start-up code and static initialisers share theirs.
fn stands_alone(binary: &Binary, id: SymbolId) -> bool {
    let symbol = binary.symbol(id);
    let next = binary.symbols().get(id.index() + 1);
    symbol.sized
        && symbol.address.is_multiple_of(16)
        && next.is_some_and(|next| next.address == symbol.address.saturating_add(symbol.size).saturating_add(15) & !15)
        && !["_GLOBAL__", "__cxx_global", "_start"].iter().any(|prefix| binary.name(id).starts_with(prefix))
}

/// No function is this large. A damaged symbol must not make the algorithms allocate by its size.
const LARGEST: u64 = 64 << 20;

fn counts(binary: &Binary, addresses: &Addresses, place: impl Fn(SymbolId, u64) -> Option<Place>) -> Counts {
    // The lists are sorted, so an address is mostly in the same symbol as the one before.
    let mut last = None;
    let mut place = |address: u64| {
        last = last.filter(|&id| binary.symbol(id).contains(address)).or_else(|| binary.symbol_at(address));
        place(last?, address)
    };
    let mut instructions: Vec<_> = addresses
        .instructions
        .iter()
        .filter_map(|ran| Some(PlaceCount { place: place(ran.address)?, count: ran.count }))
        .collect();
    instructions.sort_by_key(|ran| ran.place);
    let mut transfer = |&binary::Transfer { from, to, count }: &binary::Transfer| {
        Some(Transfer { from: place(from)?, to: place(to)?, count })
    };
    Counts {
        instructions,
        jumps: addresses.jumps.iter().filter_map(&mut transfer).collect(),
        calls: addresses.calls.iter().filter_map(&mut transfer).collect(),
    }
}

/// The wanted functions of a profile as nodes, with sizes guessed from the work of one call.
pub(super) fn of_functions(profile: &Profile, wanted: &[bool]) -> (Program, Vec<FunctionId>) {
    let mut functions: Vec<_> = profile.functions().map(|(id, _)| id).filter(|id| wanted[id.index()]).collect();
    // Ties go by node id, which must not depend on the order of the blocks in the file.
    let (graph, ()) = join(|| CallGraph::new(profile), || functions.sort_by_cached_key(|&id| profile.identity(id)));
    let mut node_of = vec![None; wanted.len()];
    (0..).zip(&functions).for_each(|(node, id)| node_of[id.index()] = Some(NodeId(node)));
    let node = |&id: &FunctionId| {
        let costs = graph.costs(id);
        let heat = costs.own.try_into().unwrap_or(0u64);
        Node { size: guessed_size(heat, costs.calls), heat, first_run: profile.function(id).first_run, attached: true }
    };
    let calls = graph.edges().filter_map(|edge| {
        Some(Call { caller: node_of[edge.caller.index()]?, callee: node_of[edge.callee.index()]?, count: edge.calls })
    });
    (Program { nodes: functions.iter().map(node).collect(), calls: calls.collect(), ..Program::default() }, functions)
}

/// The bytes of a function that is in no binary, by the instructions of one call. A call runs about half of the code,
/// at four bytes an instruction, and one that runs very many does so in a loop.
fn guessed_size(instructions: u64, calls: u64) -> u32 {
    8 * (instructions / calls.max(1)).clamp(4, 256) as u32
}

/// The share of a profile's code that a binary still has, by bytes and from 0 to 1.
///
/// It is an estimate, since the size of a function that is gone has to be guessed.
pub fn fit_of_profile(profile: &Profile, binary: &Binary, execution: &Execution) -> f64 {
    let ran = binary.symbols().iter().zip(&execution.usage).filter(|(_, usage)| usage.ran);
    let found: u64 = ran.map(|(symbol, _)| symbol.size).sum();
    let graph = CallGraph::new(profile);
    // Code without a name is the C runtime's and the PLT's, which no layout moves.
    let named = execution.coverage.missing.iter().filter(|&&function| !is_address(profile.function_name(function)));
    let size = |&function: &FunctionId| {
        let costs = graph.costs(function);
        u64::from(guessed_size(costs.own.try_into().unwrap_or(0), costs.calls))
    };
    let missing: u64 = named.map(size).sum();
    found as f64 / (found + missing).max(1) as f64
}

//! Lays out the basic blocks of the functions that ran.

pub mod bolt;
pub mod clusters;
mod computed_gotos;
mod flow;
mod strip;
mod text;

pub use computed_gotos::HiddenLabels;
pub use flow::ControlFlowGraph;
pub use strip::without_symbols;
pub use text::TextGraph;

use super::Error;
use crate::binary::{AddressMap, Addresses, Architecture, Binary, Disassembly, Execution, Exit, FunctionParts};
use crate::layout::blocks::{Algorithm, BlockId, BranchScore};
use crate::parallel;
use crate::profile::Profile;

/// A binary, and a profile that tells how often each of its branches was taken.
#[derive(Clone, Copy)]
pub struct Branches<'a> {
    /// The profiled build.
    pub binary: &'a Binary,
    /// What ran in it.
    pub execution: &'a Execution,
    /// What ran at each address.
    pub addresses: &'a Addresses,
}

/// One function's blocks, and a new order for them.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The function's symbols.
    pub body: FunctionParts,
    /// Its blocks and edges.
    pub flow: ControlFlowGraph,
    /// The new order.
    pub order: Vec<BlockId>,
    /// The cost of the present order.
    pub source: BranchScore,
    /// The cost of the new one.
    pub cost: BranchScore,
}

impl<'a> Branches<'a> {
    /// Refuses a profile that does not hold the counts, or holds those of another build.
    ///
    /// # Errors
    ///
    /// Fails unless the profile counts the instructions and jumps of this very x86-64 binary.
    pub fn new(profile: &Profile, binary: &'a Binary, execution: &'a Execution) -> Result<Self, Error> {
        if binary.architecture() != Architecture::X86_64 {
            return Err(Error::NeedsX86("laying out basic blocks"));
        }
        if profile.measurements().jumps.rows().next().is_none() {
            return Err(Error::NeedsJumps);
        }
        let addresses = super::addresses(profile, binary, execution)?;
        match &profile.events()[0].name[..] {
            "Ir" => Ok(Self { binary, execution, addresses }),
            other => Err(Error::NeedsInstructions(other.into())),
        }
    }

    /// Applies `job` to the disassembly of each function that ran, by rising address.
    ///
    /// # Errors
    ///
    /// Fails if only some of the profiles that were added up have jumps.
    pub fn each_function<T: Send>(
        &self,
        job: impl Fn(&FunctionParts, &Disassembly) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let mut bodies = FunctionParts::all(self.binary);
        bodies.retain(|body| body.parts.iter().any(|part| self.execution.usage[part.index()].ran));
        let (results, branches): (Vec<_>, Vec<_>) = parallel::map(&bodies, |body| {
            let disassembly = Disassembly::of(self.binary, body, self.addresses);
            (job(body, &disassembly), unexplained(&disassembly))
        })
        .into_iter()
        .unzip();
        let [missing, all] = [0, 1].map(|which| branches.iter().map(|counts| counts[which]).sum::<f64>());
        // Signals, `longjmp` and the end of a dump each lose a few jumps, even in a profile that has them all.
        let tolerated = 0.01 * all + 100.0;
        if missing > tolerated { Err(Error::SomeJumpsMissing) } else { Ok(results) }
    }

    /// The layout of each function that ran. Its blocks are the compiler's where the binary has a map of them.
    ///
    /// # Errors
    ///
    /// Fails like [`each_function`](Self::each_function).
    pub fn lay_out(&self, algorithm: Algorithm, map: &AddressMap) -> Result<Vec<Layout>, Error> {
        let layouts = self.each_function(|body, disassembly| {
            let flow = ControlFlowGraph::new(self.binary, body, disassembly, map.blocks(body.symbol()))?;
            let order = algorithm.order(&flow.graph);
            let (source, cost) = (flow.graph.source_cost(), flow.graph.cost(&order));
            Some(Layout { body: body.clone(), flow, order, source, cost })
        })?;
        Ok(layouts.into_iter().flatten().collect())
    }
}

/// How often a direct jump within the function went nowhere that the profile knows of, and how often one ran.
fn unexplained(disassembly: &Disassembly) -> [f64; 2] {
    let direct = disassembly
        .instructions
        .iter()
        .filter(|instruction| instruction.count > 0 && instruction.exit != Exit::Indirect);
    direct.filter(|instruction| !disassembly.jumps_from(instruction).is_empty()).fold(
        [0.0; 2],
        |[missing, all], instruction| {
            let lost =
                instruction.count.saturating_sub(instruction.onward).saturating_sub(disassembly.taken(instruction));
            [missing + lost as f64, all + instruction.count as f64]
        },
    )
}

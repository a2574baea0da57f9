//! What follows from the calls: inclusive costs, stacks, and profiles with frames cut or folded.

mod call_graph;
mod flow;
mod fold;
mod root;
mod stacks;

pub use call_graph::{CallGraph, Edge, Figure, FunctionCosts};
pub use fold::fold;
pub use root::cut_at_root;
pub use stacks::Stacks;

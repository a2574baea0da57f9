//! What follows from the calls: inclusive costs, stacks, and profiles with frames cut or folded.

mod call_graph;
mod costs;
mod diff;
mod flow;
mod fold;
mod lasting;
mod lines;
mod root;
mod stacks;

pub use call_graph::{CallGraph, Edge};
pub use costs::{Figure, FunctionCosts};
pub use diff::{Allowance, Change, Diff};
pub use fold::fold;
pub use lines::{FileCosts, LineCosts};
pub use root::cut_at_root;
pub use stacks::Stacks;

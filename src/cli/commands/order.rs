use anyhow::Result;
use clap::{Args, ValueEnum};
use regrind::graph::CallGraph;
use regrind::layout::{Call, NodeId, pettis_hansen};
use regrind::output::views;

use crate::cli::destination::{Destination, Limit, RowFormat};
use crate::cli::source::{Needs, Source};

/// Propose an order of the functions
#[derive(Args)]
pub struct Order {
    /// The output format
    #[arg(short, long, value_enum, default_value = "table")]
    format: RowFormat,
    /// How to order
    #[arg(short, long, value_enum, default_value = "ph")]
    algorithm: Algorithm,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    Ph,
}

impl Order {
    pub fn run(self) -> Result<()> {
        let profile = self.source.read(Needs::default(), &self.destination)?;
        let (graph, wanted) = (CallGraph::new(profile), self.source.select.wanted(profile, None)?);
        let functions: Vec<_> = profile.functions().map(|(id, _)| id).collect();
        let heat: Vec<_> = functions.iter().map(|&id| graph.costs(id).own.try_into().unwrap_or(0)).collect();
        let calls = graph.edges().filter(|edge| wanted[edge.caller.index()] && wanted[edge.callee.index()]);
        let calls = calls.map(|edge| Call {
            caller: NodeId(edge.caller.index() as u32),
            callee: NodeId(edge.callee.index() as u32),
            count: edge.calls,
        });
        let order = match self.algorithm {
            Algorithm::Ph => pettis_hansen(&heat, &calls.collect::<Vec<_>>()),
        };
        let order: Vec<_> =
            order.iter().map(|node| functions[node.0 as usize]).filter(|id| wanted[id.index()]).collect();
        self.destination.document(&views::order(profile, &graph, &order, self.limit.rows(self.format)), self.format)
    }
}

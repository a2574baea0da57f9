//! Why there is no plan.

/// Why there is no plan.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The algorithm needs the sizes of the functions.
    #[error("the {0} algorithm needs the sizes of the functions")]
    NeedsBinary(&'static str),
    /// The order of first calls is only in valgrind's ids.
    #[error(
        "the profile does not tell which function ran first; record with valgrind, and without --compress-strings=no"
    )]
    NoFirstCalls,
    /// The binary or its link map cannot be used.
    #[error(transparent)]
    Binary(#[from] crate::binary::Error),
    /// This is done only for x86-64.
    #[error("{0} needs an x86-64 binary")]
    NeedsX86(&'static str),
    /// Code may have run that the profile does not show.
    #[error("the profile does not show a whole run: {0}")]
    PartialRun(String),
    /// A profile without addresses may be of another build.
    #[error("the profile has no addresses, and may be of another build: {0}")]
    UnprovenBuild(String),
    /// A function that ran only inlined would be replaced there too.
    #[error("{} was linked with LTO, and only debug information tells which functions ran inlined; build it with -g, or without -flto", .0.display())]
    HiddenInlining(std::path::PathBuf),
    /// mold marks every function as local, and would leave wild pointers to removed ones.
    #[error("{} was linked with mold, which cannot replace functions; link it with lld or GNU ld, and profile that", .0.display())]
    LinkedByMold(std::path::PathBuf),
    /// The profile has no branch counts.
    #[error("the profile has no jumps; record with --dump-instr=yes --collect-jumps=yes")]
    NeedsJumps,
    /// Profiles with and without branch counts were added up.
    #[error("only some of the profiles have jumps; record each with --dump-instr=yes --collect-jumps=yes")]
    SomeJumpsMissing,
    /// The profile does not say where its costs arose.
    #[error("the profile has no addresses; record with --dump-instr=yes")]
    NeedsAddresses,
    /// The event does not count executions.
    #[error("basic blocks are counted in executed instructions, not in {0}")]
    NeedsInstructions(String),
    /// The addresses do not fit the binary.
    #[error(
        "{} is not the build that was profiled, or not every profile has its addresses; a new link, even with only \
         --emit-relocs added, moves them, so profile this very file with --dump-instr=yes",
        .0.display()
    )]
    OtherBuild(std::path::PathBuf),
}

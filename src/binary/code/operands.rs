//! What one instruction does with control and with addresses, in any instruction set.

/// Where control can go after an instruction.
pub(in crate::binary) enum Flow {
    /// Goes on to the next instruction.
    Next,
    /// A direct jump or call.
    To(u64),
    /// Indirect branches, returns and traps.
    Anywhere,
}

/// An address that an instruction or a word of data holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The address of the instruction or the word.
    pub from: u64,
    /// The address that it holds, which need not be inside the binary.
    pub to: u64,
    /// What is done with it.
    pub kind: ReferenceKind,
}

/// What an instruction does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// Jumps to it or calls it.
    Branch,
    /// Reads or writes there.
    Access,
    /// Only takes it, to pass it on or to index from it.
    Address,
}

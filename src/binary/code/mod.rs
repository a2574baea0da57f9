//! Machine code: its instructions, and what they refer to.

mod aarch64;
mod cross_references;
mod disassembly;
mod function_parts;
mod operands;
mod references;
mod x86_64;

pub(crate) use cross_references::{CrossReference, CrossReferences, Target};
pub use disassembly::{Disassembly, Exit, Instruction};
pub use function_parts::FunctionParts;
pub(super) use operands::Flow;
pub use operands::{Reference, ReferenceKind};
pub(crate) use x86_64::Disassembler;

use super::{Architecture, Binary};

/// The length and the flow of the instruction at an address.
pub(super) fn decode(binary: &Binary, address: u64) -> Option<(u64, Flow)> {
    let bytes = binary.bytes_from(address)?;
    match binary.architecture() {
        Architecture::X86_64 => x86_64::flow(bytes, address),
        Architecture::AArch64 if address.is_multiple_of(aarch64::LENGTH) => {
            Some((aarch64::LENGTH, aarch64::flow(bytes.first_chunk()?, address)))
        }
        Architecture::AArch64 => None,
    }
}

/// What some position-independent instructions refer to.
pub(super) fn references_in(architecture: Architecture, code: &[u8], address: u64) -> Vec<Reference> {
    let mut found = Vec::new();
    match architecture {
        Architecture::X86_64 => x86_64::references(code, address, false, |reference| found.push(reference)),
        Architecture::AArch64 => aarch64::references(code, address, |reference| found.push(reference)),
    }
    found
}

/// Where the direct jump or call at an address goes.
pub(super) fn branch_target(binary: &Binary, address: u64) -> Option<u64> {
    match decode(binary, address)? {
        (_, Flow::To(target)) => Some(target),
        _ => None,
    }
}

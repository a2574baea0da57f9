//! Checks profiled addresses against the machine code, since a profile holds no build id.

use crate::binary::code::{Flow, decode};
use crate::binary::{AddressCount, Addresses, Architecture, Binary, Transfer};

/// The first address at which the code cannot have done what the profile says.
pub(super) fn contradiction(binary: &Binary, addresses: &Addresses) -> Option<u64> {
    let ran = |address| addresses.instructions.binary_search_by_key(&address, |it| it.address).is_ok();
    let possible = |&&Transfer { from, to, .. }: &&Transfer| match decode(binary, from) {
        None => false,
        // Valgrind counts running into the next function as a call, and a `rep` as a jump to itself.
        Some((length, _)) if to == from || to == from.wrapping_add(length) => true,
        Some((_, Flow::Next)) => is_client_request(binary, from),
        // A PLT stub or a skipped function in between leaves no record.
        Some((_, Flow::To(target))) => target == to || !ran(target),
        Some((_, Flow::Anywhere)) => true,
    };
    if let Some(transfer) = addresses.jumps.iter().chain(&addresses.calls).find(|transfer| !possible(transfer)) {
        return Some(transfer.from);
    }
    let leaves = |from| matches!(decode(binary, from), Some((_, Flow::To(_) | Flow::Anywhere)));
    let stays = addresses.calls_out.iter().map(|call| call.address).find(|&from| !leaves(from));
    // Jumps pin down every block. Without them, the lengths of the instructions have to.
    stays.or_else(|| addresses.jumps.is_empty().then(|| overlap(binary, &addresses.instructions))?)
}

/// An instruction that begins inside the one before.
fn overlap(binary: &Binary, instructions: &[AddressCount]) -> Option<u64> {
    let fits = |address: u64, next: u64| {
        // glibc jumps over a `lock` prefix while there is only one thread.
        let unlocked = next - address == 1 && binary.bytes(address, 1) == Some(&[0xf0]);
        unlocked || decode(binary, address).is_some_and(|(length, _)| length <= next - address)
    };
    instructions.windows(2).find(|pair| !fits(pair[0].address, pair[1].address)).map(|pair| pair[0].address)
}

/// Valgrind takes the rotations that mark a request, and the instruction after them, for one instruction.
fn is_client_request(binary: &Binary, address: u64) -> bool {
    let first_rotation = match binary.architecture() {
        Architecture::X86_64 => [0x48, 0xc1, 0xc7, 0x03],
        Architecture::AArch64 => 0x93cc_0d8c_u32.to_le_bytes(),
    };
    binary.bytes(address, 4) == Some(&first_rotation)
}

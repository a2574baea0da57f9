//! Checks profiled addresses against the machine code, since a profile holds no build id.

use iced_x86::{Decoder, DecoderOptions, FlowControl};

use super::{Addresses, Architecture, Binary, Transfer};

pub(super) enum Flow {
    /// Goes on to the next instruction.
    Next,
    /// A direct jump or call.
    To(u64),
    /// Indirect branches, returns and traps.
    Anywhere,
}

/// The length and the flow of the instruction at an address.
fn decode(binary: &Binary, address: u64) -> Option<(u64, Flow)> {
    let bytes = binary.bytes_from(address)?;
    match binary.architecture() {
        Architecture::X86_64 => x86_64(bytes, address),
        Architecture::AArch64 if address.is_multiple_of(4) => {
            Some((4, aarch64(u32::from_le_bytes(*bytes.first_chunk()?), address)))
        }
        Architecture::AArch64 => None,
    }
}

fn x86_64(bytes: &[u8], address: u64) -> Option<(u64, Flow)> {
    let instruction = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
    let flow = match (instruction.flow_control(), instruction.near_branch_target()) {
        _ if instruction.is_invalid() => return None,
        (FlowControl::Next, _) => Flow::Next,
        (_, 0) => Flow::Anywhere,
        (_, target) => Flow::To(target),
    };
    Some((instruction.len() as u64, flow))
}

pub(super) fn aarch64(word: u32, address: u64) -> Flow {
    let relative = |lowest: u32, bits: u32| {
        let words = (word << (32 - lowest - bits)).cast_signed() >> (32 - bits);
        Flow::To(address.wrapping_add_signed(i64::from(words) * 4))
    };
    match word >> 24 {
        0x14..=0x17 | 0x94..=0x97 => relative(0, 26),        // b, bl
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => relative(5, 19), // b.cond, cbz, cbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => relative(5, 14),        // tbz, tbnz
        0xd4 | 0xd6 | 0xd7 => Flow::Anywhere,                // svc, br, blr, ret
        _ => Flow::Next,
    }
}

/// Where the direct jump or call at an address goes.
pub(super) fn target(binary: &Binary, address: u64) -> Option<u64> {
    match decode(binary, address)? {
        (_, Flow::To(target)) => Some(target),
        _ => None,
    }
}

/// The first address at which the code cannot have done what the profile says.
pub(super) fn contradiction(binary: &Binary, addresses: &Addresses) -> Option<u64> {
    let ran = |address| addresses.instructions.binary_search_by_key(&address, |&(address, _)| address).is_ok();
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
    let stays = addresses.calls_out.iter().map(|&(from, _)| from).find(|&from| !leaves(from));
    // Jumps pin down every block. Without them, the lengths of the instructions have to.
    stays.or_else(|| addresses.jumps.is_empty().then(|| overlap(binary, &addresses.instructions))?)
}

/// An instruction that begins inside the one before.
fn overlap(binary: &Binary, instructions: &[(u64, u64)]) -> Option<u64> {
    let fits = |address: u64, next: u64| {
        // glibc jumps over a `lock` prefix while there is only one thread.
        let unlocked = next - address == 1 && binary.bytes(address, 1) == Some(&[0xf0]);
        unlocked || decode(binary, address).is_some_and(|(length, _)| length <= next - address)
    };
    instructions.windows(2).find(|pair| !fits(pair[0].0, pair[1].0)).map(|pair| pair[0].0)
}

/// Valgrind takes the rotations that mark a request, and the instruction after them, for one instruction.
fn is_client_request(binary: &Binary, address: u64) -> bool {
    let first_rotation = match binary.architecture() {
        Architecture::X86_64 => [0x48, 0xc1, 0xc7, 0x03],
        Architecture::AArch64 => 0x93cc_0d8c_u32.to_le_bytes(),
    };
    binary.bytes(address, 4) == Some(&first_rotation)
}

//! x86-64 instructions as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter};

use crate::binary::Binary;
use crate::symbol::demangle;

/// Spells instructions as `objdump` does.
pub struct Disassembler<'a> {
    binary: &'a Binary,
    formatter: GasFormatter,
}

impl<'a> Disassembler<'a> {
    /// For the code of one binary.
    pub fn new(binary: &'a Binary) -> Self {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_first_operand_char_index(7);
        Self { binary, formatter }
    }

    /// The instruction at an address, with the name of any function that it branches to.
    pub fn text(&mut self, address: u64) -> String {
        let bytes = self.binary.bytes_from(address).unwrap_or_default();
        let (instruction, mut text) =
            (Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode(), String::new());
        self.formatter.format(&instruction, &mut text);
        match self.binary.symbol_starting_at(instruction.near_branch_target()) {
            Some(callee) => format!("{text} <{}>", demangle(self.binary.name(callee))),
            None => text,
        }
    }
}

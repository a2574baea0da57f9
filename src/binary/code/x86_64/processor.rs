//! Where x86-64 code depends on the processor, or on valgrind.

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic};

use crate::binary::{Architecture, Binary, SymbolId};

/// Extensions that real processors have and valgrind's has not, besides all of AVX-512.
const HIDDEN: &[CpuidFeature] = {
    use CpuidFeature::*;
    &[
        SHA, SHA512, GFNI, VAES, VPCLMULQDQ, ADX, RDSEED, RTM, SSE4A, FMA4, AVX_VNNI, AVX_IFMA, AMX_TILE, AMX_INT8,
        WAITPKG,
    ]
};

/// Callgrind's client requests that zero its counters, toggle collection and stop instrumentation.
const BLINDING_REQUESTS: [u32; 3] = [0x4354_0001, 0x4354_0002, 0x4354_0005];

/// What one function's instructions say.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ProcessorUse {
    /// It asks the processor for its features.
    pub asks: bool,
    /// It needs a feature that valgrind hides.
    pub needs_hidden: bool,
}

impl Binary {
    /// Decodes a function. Other architectures have neither kind of instruction.
    pub(crate) fn processor_use(&self, symbol: SymbolId) -> ProcessorUse {
        let code = if self.architecture() == Architecture::X86_64 { self.code(symbol) } else { &[] };
        let (mut decoder, mut instruction) = (Decoder::new(64, code, DecoderOptions::NONE), Instruction::default());
        let mut found = ProcessorUse::default();
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            found.asks |= matches!(instruction.mnemonic(), Mnemonic::Cpuid | Mnemonic::Xgetbv);
            found.needs_hidden |= matches!(instruction.encoding(), EncodingKind::EVEX | EncodingKind::XOP)
                || instruction.cpuid_features().iter().any(|feature| HIDDEN.contains(feature));
        }
        found
    }

    /// Whether a function can tell callgrind to look away.
    pub(crate) fn blinds_callgrind(&self, symbol: SymbolId) -> bool {
        let has = |bytes: &[u8]| memchr::memmem::find(self.code(symbol), bytes).is_some();
        // `xchg %rbx, %rbx` ends the instructions that mark a request.
        has(&[0x48, 0x87, 0xdb]) && BLINDING_REQUESTS.iter().any(|request| has(&request.to_le_bytes()))
    }
}

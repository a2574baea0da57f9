//! The x86-64 object file whose stubs take the place of removed functions.
//!
//! Each stub calls one routine, which tells from its return address who was called. That routine uses only
//! system calls, since anything in the C library or among the signal handlers may be gone too.

use object::write::{Object, Relocation, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};

/// What a stub prints before its function's symbol.
pub(super) const TRAP_MESSAGE: &str = "regrind: removed function called: ";
const SECTION: &[u8] = b"regrind";
/// Even, since an odd pointer to a C++ member means a virtual one.
pub(super) const STUB_SIZE: u64 = 10;

/// The stubs follow it directly.
#[rustfmt::skip]
const ROUTINE: &[&[u8]] = &[
    // The stub's number, from its return address.
    &[0x58, 0x48, 0x8d, 0x0d, 0xaa, 0x00, 0x00, 0x00],          // pop rax; lea rcx,[first stub]
    &[0x48, 0x29, 0xc8, 0x31, 0xd2],                            // sub rax,rcx; xor edx,edx
    &[0xb9, 0x0a, 0x00, 0x00, 0x00, 0x48, 0xf7, 0xf1],          // mov ecx,0xa; div rcx
    // Room for the shared start of a name.
    &[0x48, 0x81, 0xec, 0x00, 0x01, 0x00, 0x00],                // sub rsp,0x100
    &[0x4c, 0x8d, 0x05, 0x00, 0x00, 0x00, 0x00],                // lea r8,[text]
    &[0x49, 0x8d, 0x70, 0x22],                                  // lea rsi,[r8+0x22]
    &[0x44, 0x0f, 0xb6, 0x0e, 0x48, 0xff, 0xc6],                // name: movzx r9d,byte [rsi]; inc rsi
    &[0x49, 0x89, 0xf2, 0x44, 0x89, 0xc9],                      // mov r10,rsi; mov ecx,r9d
    &[0x8a, 0x16, 0x48, 0xff, 0xc6, 0x84, 0xed, 0x75, 0x05],    // letter: mov dl,byte [rsi]; inc rsi; test ch,ch; jne full
    &[0x88, 0x14, 0x0c, 0xff, 0xc1],                            // mov byte [rsp+rcx*1],dl; inc ecx
    &[0x80, 0xfa, 0x0a, 0x75, 0xed, 0x48, 0xff, 0xc8],          // full: cmp dl,0xa; jne letter; dec rax
    &[0x79, 0xdb],                                              // jns name
    // writev(2, [message, shared start, rest], 3)
    &[0x48, 0x89, 0xe7, 0x4c, 0x29, 0xd6, 0x56, 0x41, 0x52],    // mov rdi,rsp; sub rsi,r10; push rsi; push r10
    &[0x41, 0x51, 0x57, 0x6a, 0x22, 0x41, 0x50],                // push r9; push rdi; push 0x22; push r8
    &[0xbf, 0x02, 0x00, 0x00, 0x00, 0x48, 0x89, 0xe6],          // mov edi,0x2; mov rsi,rsp
    &[0xba, 0x03, 0x00, 0x00, 0x00],                            // mov edx,0x3
    &[0xb8, 0x14, 0x00, 0x00, 0x00, 0x0f, 0x05, 0x31, 0xd2],    // mov eax,0x14; syscall; xor edx,edx
    &[0x52, 0x52, 0x52, 0x52],                                  // push rdx; push rdx; push rdx; push rdx
    // rt_sigaction(SIGABRT, SIG_DFL)
    &[0xbf, 0x06, 0x00, 0x00, 0x00, 0x48, 0x89, 0xe6],          // mov edi,0x6; mov rsi,rsp
    &[0x41, 0xba, 0x08, 0x00, 0x00, 0x00],                      // mov r10d,0x8
    &[0xb8, 0x0d, 0x00, 0x00, 0x00, 0x0f, 0x05],                // mov eax,0xd; syscall
    // rt_sigprocmask(SIG_UNBLOCK, SIGABRT)
    &[0xc6, 0x06, 0x20, 0xbf, 0x01, 0x00, 0x00, 0x00],          // mov byte [rsi],0x20; mov edi,0x1
    &[0xb8, 0x0e, 0x00, 0x00, 0x00, 0x0f, 0x05],                // mov eax,0xe; syscall
    // tkill(gettid(), SIGABRT)
    &[0xb8, 0xba, 0x00, 0x00, 0x00, 0x0f, 0x05, 0x89, 0xc7],    // mov eax,0xba; syscall; mov edi,eax
    &[0xbe, 0x06, 0x00, 0x00, 0x00],                            // mov esi,0x6
    &[0xb8, 0xc8, 0x00, 0x00, 0x00, 0x0f, 0x05, 0x0f, 0x0b],    // mov eax,0xc8; syscall; ud2
    &[0xcc],                                                    // int3
];
/// Where the routine has the distance to the text.
const TEXT_FIELD: u64 = 31;

/// Each stub has a symbol, since GNU ld takes a symbol plus an offset for an absolute address.
pub(super) fn symbol(stub: usize) -> String {
    format!("__regrind_removed_{stub}")
}

/// The bytes of code in an object with this many stubs.
pub(super) fn code_size(stubs: usize) -> u64 {
    ROUTINE.concat().len() as u64 + STUB_SIZE * stubs as u64
}

/// An object with one stub for each name. The names are sorted, and hold no line end.
pub(super) fn object<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Vec<u8> {
    let mut code = ROUTINE.concat();
    let starts = (code.len() as u64..).step_by(STUB_SIZE as usize).take(names.len());
    // Sorted names share much, so each is the length of what it shares with the one before, the rest, and a line end.
    let (mut text, mut previous) = (TRAP_MESSAGE.as_bytes().to_vec(), "");
    for name in names {
        let shared = name.bytes().zip(previous.bytes()).take(255).take_while(|(a, b)| a == b).count();
        text.extend([&[shared as u8], &name.as_bytes()[shared..], b"\n"].concat());
        previous = name;
        let distance = (code.len() as u32 + 9).wrapping_neg();
        code.extend([0xf3, 0x0f, 0x1e, 0xfa, 0xe8].into_iter().chain(distance.to_le_bytes()).chain([0xcc]));
    }

    let mut file = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let (section, offset) = (file.add_subsection(StandardSection::Text, SECTION), TEXT_FIELD);
    let strings = file.add_subsection(StandardSection::ReadOnlyData, SECTION);
    file.append_section_data(section, &code, 16);
    file.append_section_data(strings, &text, 1);
    for (number, value) in starts.enumerate() {
        file.add_symbol(Symbol {
            name: symbol(number).into(),
            value,
            size: STUB_SIZE,
            kind: SymbolKind::Text,
            scope: SymbolScope::Linkage,
            weak: false,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        });
    }
    let (symbol, flags) = (file.section_symbol(strings), RelocationFlags::Elf { r_type: elf::R_X86_64_PC32 });
    // Without these notes, the program would get an executable stack and lose its control-flow protection.
    file.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    file.add_elf_gnu_property_u32(elf::GNU_PROPERTY_X86_FEATURE_1_AND, 3);
    let written =
        file.add_relocation(section, Relocation { offset, symbol, addend: -4, flags }).and_then(|()| file.write());
    written.expect("the object's shape does not depend on the names")
}

//! What the linker and the loader know of a binary: imports, exports, start-up code, and how it was linked.

use foldhash::{HashMap, HashSet};
use object::read::elf::Sym;
use object::{LittleEndian as LE, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget, elf};

use super::{Binary, Elf, Linker, SymbolId, Toolchain};

/// The facts that decide whether a function can be replaced at link time.
#[derive(Debug, Default)]
pub struct Linkage<'a> {
    /// The functions in the dynamic symbol table.
    pub exports: HashSet<SymbolId>,
    /// The functions that the loader and the C runtime call: the entry point, constructors and destructors.
    pub called_by_loader: HashSet<SymbolId>,
    /// The ifunc resolvers that the loader calls.
    pub resolvers: Vec<SymbolId>,
    /// Whether the linker ran an optimiser over the objects.
    pub link_time_optimised: bool,
    /// The names that all object files see, each with its address.
    shared_names: HashSet<(&'a [u8], u64)>,
    /// The symbol that the loader puts into each slot, and its address if the binary defines it.
    pub(in crate::binary) slots: HashMap<u64, (&'a str, Option<u64>)>,
}

impl<'a> Linkage<'a> {
    /// Reads the symbol tables and the dynamic relocations.
    pub fn of(binary: &'a Binary) -> Self {
        let mut linkage = Self::default();
        let Ok(file) = Elf::parse(binary.data()) else { return linkage };
        let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
        linkage.exports.extend(defined.filter_map(|symbol| binary.symbol_starting_at(symbol.address())));

        let is_list = |address| {
            let name = binary.section_at(address).map_or("", |section| &section.name);
            name.ends_with("_array") || [".ctors", ".dtors"].contains(&name)
        };
        let mut called = vec![file.entry()];
        for section in binary.sections().iter().filter(|section| is_list(section.address)) {
            let (words, _) = binary.bytes(section.address, section.size).unwrap_or_default().as_chunks();
            called.extend(words.iter().map(|&word| u64::from_le_bytes(word)));
        }
        for entry in binary.relocations() {
            let address = entry.r_addend.get(LE).cast_unsigned();
            called.extend(is_list(entry.r_offset.get(LE)).then_some(address));
            if entry.r_type(LE, false) == elf::R_X86_64_IRELATIVE {
                linkage.resolvers.extend(binary.symbol_starting_at(address));
            }
        }
        for (slot, relocation) in file.dynamic_relocations().into_iter().flatten() {
            if let RelocationTarget::Symbol(index) = relocation.target()
                && let Some(Ok(symbol)) = file.dynamic_symbol_table().map(|table| table.symbol_by_index(index))
            {
                let address = (!symbol.is_undefined()).then(|| symbol.address());
                called.extend(address.filter(|_| is_list(slot)));
                linkage.slots.insert(slot, (symbol.name().unwrap_or_default(), address));
            }
        }
        linkage.called_by_loader.extend(called.into_iter().filter_map(|address| binary.symbol_starting_at(address)));
        linkage.read_symbols(&file, Toolchain::of(binary));
        linkage
    }

    /// Whether an assignment in a linker script replaces this name of the function, and nothing else.
    pub fn is_shared(&self, name: &str, address: u64) -> bool {
        self.shared_names.contains(&(name.as_bytes(), address))
    }

    fn read_symbols(&mut self, file: &Elf<'a>, toolchain: Toolchain) {
        let table = file.elf_symbol_table();
        let name = |symbol| table.symbol_name(LE, symbol).unwrap_or_default();
        let sources = Vec::from_iter(table.iter().filter(|symbol| symbol.st_type() == elf::STT_FILE).map(name));
        let mut remaining = sources.len();
        for symbol in table.iter() {
            if symbol.st_type() == elf::STT_FILE {
                remaining -= 1;
            }
            // GNU ld lists the hidden symbols last, as plain locals of a file without a name.
            let was_hidden = remaining == 0 && sources.last().is_some_and(|source| source.is_empty());
            if symbol.st_type() == elf::STT_FUNC
                && (!symbol.is_local() || symbol.st_visibility() != elf::STV_DEFAULT || was_hidden)
            {
                self.shared_names.insert((name(symbol), symbol.st_value(LE)));
            }
        }
        // An optimiser's objects have one of these names, or under ThinLTO come after the C runtime's last.
        let is_runtime = |source: &&[u8]| source.starts_with(b"crt");
        let appends_objects = match toolchain.linker {
            Linker::Lld => true,
            Linker::Gold | Linker::Mold => toolchain.clang.is_some(),
            Linker::Gnu => false,
        };
        let has_late_objects =
            appends_objects && sources.iter().any(is_runtime) && !sources.last().is_some_and(is_runtime);
        self.link_time_optimised = has_late_objects
            || sources.iter().any(|source| matches!(*source, b"ld-temp.o" | b"<artificial>"))
            || sources.iter().rev().skip(1).any(|source| source.is_empty());
    }
}

impl Binary {
    /// Whether gcc generated its code during the link. lld cannot read the objects of such a build.
    pub fn has_gcc_lto(&self) -> bool {
        !self.has_llvm_mark() && Linkage::of(self).link_time_optimised
    }

    /// Whether LLVM generated its code during the link, with full LTO or ThinLTO.
    pub fn has_llvm_lto(&self) -> bool {
        self.has_llvm_mark() && Linkage::of(self).link_time_optimised
    }

    /// The C runtime always leaves gcc's mark, so only LLVM's tells the compilers apart.
    fn has_llvm_mark(&self) -> bool {
        let toolchain = Toolchain::of(self);
        let is_rust = || self.symbols_named("rust_eh_personality").next().is_some();
        toolchain.clang.is_some() || toolchain.linker == Linker::Lld || is_rust()
    }
}

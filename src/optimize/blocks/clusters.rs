//! The file for clang's `-fbasic-block-sections=list=`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use crate::binary::{AddressMap, Binary, Linker, SymbolId, Toolchain};
use crate::optimize::blocks::Layout;
use crate::optimize::linker::shell_word;

/// A cluster file, and what it could not take.
#[derive(Clone, Debug, Default)]
pub struct Clusters<'a> {
    /// The blocks that ran, in their new order. Clang moves the others to a `.cold` part.
    pub text: String,
    /// How many functions it lists.
    pub functions: usize,
    /// Functions that ran, but were not compiled with the address map.
    pub unmapped: usize,
    /// Names that clang would also apply to a different function, or could not read.
    pub left_out: Vec<&'a str>,
}

impl<'a> Clusters<'a> {
    /// `layouts` have to be made with the same `map`.
    pub fn new(binary: &'a Binary, map: &AddressMap, layouts: &[Layout]) -> Self {
        let mut clusters = Self { text: "v1\n".into(), ..Self::default() };
        let mut hottest = BTreeMap::<&str, &Layout>::new();
        for layout in layouts {
            if map.blocks(layout.body.symbol()).is_none() {
                clusters.unmapped += 1;
                continue;
            }
            // Any alias may be the name under which the compiler knows the function.
            for alias in binary.aliases(layout.body.symbol()) {
                let known = hottest.entry(alias.name).or_insert(layout);
                if layout.source.taken > known.source.taken {
                    *known = layout;
                }
            }
        }
        let shape = |symbol: SymbolId| {
            map.blocks(symbol).map(|blocks| {
                Vec::from_iter(blocks.iter().map(|block| (block.id, block.range.end - block.range.start)))
            })
        };
        let mut listed = Vec::new();
        for (name, Layout { body, flow, order, .. }) in hottest {
            // A static function from a header is the same wherever it is compiled.
            let mut twins = binary.symbols_named(name).filter(|&other| other != body.symbol()).filter_map(shape);
            let is_readable = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control());
            if !is_readable || twins.any(|twin| Some(twin) != shape(body.symbol())) {
                clusters.left_out.push(name);
                continue;
            }
            let hot = order.iter().filter(|&&block| block == flow.graph.entry || flow.graph.ran(block));
            let ids = Vec::from_iter(hot.flat_map(|block| &flow.blocks[block.index()].ids).map(u64::to_string));
            _ = writeln!(clusters.text, "f {name}\nc {}", ids.join(" "));
            listed.push(body.symbol());
        }
        listed.sort_unstable();
        listed.dedup();
        clusters.functions = listed.len();
        clusters
    }
}

/// How to build `binary` so that it has an address map.
pub fn address_map_advice(binary: &Binary) -> &'static str {
    match (binary.has_llvm_lto(), Toolchain::of(binary).linker) {
        (false, _) => "compile with clang -fbasic-block-address-map",
        (true, Linker::Lld) => "under LTO the linker makes it, so link with -Wl,--lto-basic-block-address-map",
        (true, _) => "under LTO the linker makes it, so link with -Wl,-plugin-opt=-basic-block-address-map",
    }
}

/// The flags for clang that build `binary` again with the cluster file at `path`, quoted for a shell.
///
/// Under LTO the linker generates the code, so it needs the file. The compiler's flag stays for
/// the objects that are built without LTO.
pub fn flags(binary: &Binary, path: &Path) -> String {
    let path = path.display();
    let mut flags = vec![format!("-fbasic-block-sections=list={path}")];
    if binary.has_llvm_lto() {
        let option = match Toolchain::of(binary).linker {
            Linker::Lld => format!("--lto-basic-block-sections={path}"),
            _ => format!("-plugin-opt=-basic-block-sections={path}"),
        };
        // `-Wl` would split the path at a comma.
        flags.extend(if option.contains(',') {
            vec!["-Xlinker".into(), option]
        } else {
            vec![format!("-Wl,{option}")]
        });
    }
    Vec::from_iter(flags.iter().map(|flag| shell_word(flag))).join(" ")
}

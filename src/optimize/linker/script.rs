//! The part of a linker script that lays out code.

/// The sections of strings and constants that a linker pools across objects.
pub(crate) const POOLS: [&str; 3] = [".rodata.str?.*", ".rodata.*.str?.*", ".rodata.cst*"];

/// Lays out the output sections for code that `sections` describes.
///
/// Every run executes the PLT and `.fini`, so they go in front of the hot code and not behind the
/// cold. `.plt` is the anchor because GNU ld and lld know it even in a link that has none.
pub(crate) fn insert_code(sections: &str) -> String {
    format!(
        "SECTIONS {{
  .plt.got : {{ *(.plt.got) }}
  .plt.sec : {{ *(.plt.sec) }}
  .fini : {{ KEEP(*(SORT_NONE(.fini))) }}
{sections}}} INSERT AFTER .plt;
"
    )
}

/// An output section that starts with the `hot` patterns, and goes on with all others of its name.
pub(crate) fn hot_first(name: &str, hot: &str) -> String {
    format!("  {name} : {{\n{hot}    *({name} {name}.*)\n  }}\n")
}

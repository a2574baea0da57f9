//! Writes a file for a linker, and says how to link with it.

use anyhow::{Result, ensure};
use regrind::output::linker::{Format, Order};

use super::destination::Destination;
use super::messages;

pub fn write(order: &Order, format: Format, destination: &Destination) -> Result<()> {
    let file = order.to_file(format);
    if let Some(first) = file.left_out.first() {
        let count = file.left_out.len();
        messages::warning(&format!(
            "left out {count} of the names, which this format cannot express, such as {first:?}"
        ));
    }
    ensure!(
        !file.text.is_empty(),
        "there is nothing to write: the profile has no calls or names that this format takes"
    );
    destination.write(|out| out.write_all(file.text.as_bytes()))?;

    let path = destination.path().map(std::path::absolute).transpose()?;
    let path = path.as_ref().map_or("FILE".into(), |path| path.to_string_lossy());
    let compile = if format == Format::Ld64 { "" } else { "compile C and C++ with -ffunction-sections, and " };
    let (cc, rustc) = (format.cc_flags(&path), format.rustc_flags(&path));
    messages::note(&format!("{compile}link with one of\n  cc ... {cc}\n  cargo rustc --release -- {rustc}"));
    Ok(())
}

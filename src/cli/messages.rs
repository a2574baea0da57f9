//! Diagnostics, on standard error.

use std::io::Write;

use crate::output::printable;
use clap::builder::styling::{AnsiColor, Style};

pub fn error(message: &str) {
    print("error", AnsiColor::Red.on_default().bold(), message);
}

pub fn warning(message: &str) {
    print("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub fn note(message: &str) {
    print("note", Style::new().bold(), message);
}

fn print(label: &str, style: Style, message: &str) {
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    // If standard error is closed, there is nobody to tell.
    _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n"));
}

//! Prints the totals of each part of a profile, and one function's cost, as a benchmark runner such as gungraun would.
//!
//! ```sh
//! cargo run --no-default-features --example totals -- samples/c/flat.out main
//! ```

use std::error::Error;
use std::fs::File;

use regrind::callgrind::Reader;
use regrind::model::Cost;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: totals PROFILE [FUNCTION]")?;
    let function = arguments.next();

    let mut reader = Reader::new(&path, File::open(&path)?);
    while let Some(part) = reader.next_part()? {
        println!("{}: {}", part.command().unwrap_or(&path), part.trigger().unwrap_or("no trigger"));
        for (event, total) in part.events().iter().zip(part.totals()) {
            println!("  {}: {total}", event.name);
        }
        if let Some(function) = &function {
            // A recursive call's cost is already in that of the call from outside.
            let calls = part.calls().filter(|call| call.callee.name == function && !call.callee.is_recursive);
            let inclusive: Cost = calls.map(|call| call.inclusive[0]).sum();
            println!("  {} in {function} and all that it calls: {inclusive}", part.events()[0].name);
        }
    }
    Ok(())
}

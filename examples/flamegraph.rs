//! Draws the flamegraph of a profile.
//!
//! ```sh
//! cargo run --no-default-features --features pictures --example flamegraph -- samples/c/stacks.out > flame.svg
//! ```

use std::error::Error;

use regrind::callgrind::Input;
use regrind::graph::Stacks;
use regrind::output::flame;
use regrind::profile::{Profile, Selection};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: flamegraph PROFILE")?;
    let profile = Profile::read(Input::find(&path)?, &Selection::default())?;
    flame::write(&Stacks::new(&profile), &flame::Options::default(), &mut std::io::stdout().lock())?;
    Ok(())
}

//! Prints a file for lld's `--symbol-ordering-file`, from a profile and the program that it is of.
//!
//! ```sh
//! cargo run --no-default-features --features binaries --example symbol_order -- callgrind.out.1234 app
//! ```

use std::error::Error;

use regrind::binary::{Binary, Execution, MatchOptions};
use regrind::callgrind::Input;
use regrind::model::Detail;
use regrind::optimize::linker::Format;
use regrind::optimize::order::file::Order;
use regrind::optimize::order::{Algorithm, order_symbols};
use regrind::profile::{Profile, Selection};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [profile, program] = &arguments[..] else { return Err("usage: symbol_order PROFILE PROGRAM".into()) };

    // The addresses of the instructions give a better order than the calls alone.
    let selection = Selection { detail: Detail::Instructions, ..Selection::default() };
    let profile = Profile::read(Input::find(profile)?, &selection)?;
    let binary = Binary::open(program)?;
    let execution = Execution::of(&profile, &binary, &MatchOptions::default())?;
    let order = order_symbols(&binary, &execution, Algorithm::Auto)?;
    print!("{}", Order::of_symbols(&binary, &execution, &order.symbols).to_file(Format::Lld).text);
    Ok(())
}

//! How well a profile is matched by its names, judged by a profile of the same run that has addresses.
//!
//!     cargo bench --bench matching -- BINARY ADDRESSES.out NAMES.out

use std::error::Error;
use std::time::Instant;

use regrind::binary::{Binary, Execution, MatchOptions, SymbolId};
use regrind::callgrind::Input;
use regrind::model::Detail;
use regrind::profile::{Profile, Selection};

fn execution(binary: &Binary, path: &str, detail: Detail) -> Result<Execution, Box<dyn Error>> {
    let profile = Profile::read(Input::find(path)?, &Selection { detail, ..Selection::default() })?;
    let start = Instant::now();
    let execution = Execution::of(&profile, binary, &MatchOptions::default())?;
    println!("{path}, in {:.0?}: {}", start.elapsed(), execution.coverage);
    Ok(execution)
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [binary, truth, names] = args.as_slice() else {
        println!("skipped: matching needs BINARY ADDRESSES.out NAMES.out");
        return Ok(());
    };
    let start = Instant::now();
    let binary = Binary::open(binary)?;
    println!("{} symbols, in {:.0?}", binary.symbols().len(), start.elapsed());
    let truth = execution(&binary, truth, Detail::Instructions)?;
    truth.addresses.as_ref().ok_or("the first profile has no addresses of this binary")?;
    let named = execution(&binary, names, Detail::Functions)?;

    let those = |ran: bool, marked: bool| -> Vec<SymbolId> {
        let wanted = |id: &SymbolId| truth.usage[id.index()].ran == ran && named.usage[id.index()].ran == marked;
        binary.symbol_ids().filter(wanted).collect()
    };
    let (found, missed, extra) = (those(true, true), those(true, false), those(false, true));
    let cost = |ids: &[SymbolId]| ids.iter().map(|id| truth.usage[id.index()].cost as f64).sum::<f64>();
    let bytes = |ids: &[SymbolId]| ids.iter().map(|&id| binary.symbol(id).size).sum::<u64>();
    let ran = found.len() + missed.len();
    println!("found {} of the {ran} symbols that ran: {:.3}%", found.len(), 100.0 * found.len() as f64 / ran as f64);
    println!("they have {:.4}% of the cost", 100.0 * cost(&found) / (cost(&found) + cost(&missed)));
    println!("marked {} that did not run: {} bytes beside {}", extra.len(), bytes(&extra), bytes(&found));
    missed.iter().for_each(|&id| println!("missed {}", binary.name(id)));
    Ok(())
}

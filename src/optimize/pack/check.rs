//! Checks that a new link has the layout that was planned.

use foldhash::{HashMap, HashSet};

use super::{Packing, Selector};
use crate::binary::{Binary, Execution, InputSections, SectionKind};
use crate::layout::PAGE;

/// How much of the plan a link has to follow. Folded functions and the linker's own code account for the rest.
const REQUIRED_SHARE: f64 = 0.9;

/// Where the code that ran lies in a new link.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlacedCode {
    /// The bytes of the functions that ran.
    pub hot_bytes: u64,
    /// Those that lie in the hot part of the new link.
    pub placed_bytes: u64,
    /// Whether the linker did as it was asked.
    pub follows_plan: bool,
}

impl Packing<'_> {
    /// Compares `linked` with the plan, which was made for `binary` and its input sections.
    pub fn check(&self, binary: &Binary, execution: &Execution, inputs: &InputSections, linked: &Binary) -> PlacedCode {
        let gathered = self.gathered(binary, inputs, linked);
        let mut placed = PlacedCode::default();
        // What shares a section with other functions may be beyond a linker's reach, and the plan has warned of that.
        let (mut movable_bytes, mut moved_bytes) = (0, 0);
        for id in binary.symbol_ids().filter(|id| execution.usage[id.index()].ran) {
            let symbol = binary.symbol(id);
            if inputs.at(symbol.address).is_none() {
                continue;
            }
            let placed_bytes = if gathered.contains(binary.name(id)) { symbol.size } else { 0 };
            placed.hot_bytes += symbol.size;
            placed.placed_bytes += placed_bytes;
            if symbol.sized && inputs.shared_section(symbol.address).is_none() {
                movable_bytes += symbol.size;
                moved_bytes += placed_bytes;
            }
        }
        let is_gathered = moved_bytes as f64 >= REQUIRED_SHARE * movable_bytes as f64;
        PlacedCode { follows_plan: is_gathered && self.is_in_order(inputs, linked), ..placed }
    }

    /// The names of the functions at the start of the code, before more cold code has come than the plan expects.
    fn gathered<'b>(&self, binary: &Binary, inputs: &InputSections, linked: &'b Binary) -> HashSet<&'b str> {
        // A name moves every static function that has it, each with all of its section.
        let named = self.symbols.iter().flat_map(|name| binary.symbols_named(name));
        let named = named.filter_map(|id| inputs.at(binary.symbol(id).address));
        let planned = HashSet::from_iter(self.hot_code.iter().copied().chain(named));
        let planned = HashSet::from_iter(planned.into_iter().flat_map(|input| inputs.symbols(input)));
        let hot_bytes: u64 = self.hot_code.iter().map(|&input| inputs.get(input).size).sum();
        // Sections of one name go together, so a little cold code comes along even with exact patterns.
        let mut cold_allowance = self.swept_code_bytes.saturating_add(PAGE.max(hot_bytes / 20));
        let mut gathered = HashSet::default();
        for id in linked.symbol_ids() {
            let symbol = linked.symbol(id);
            if linked.section_at(symbol.address).and_then(|it| SectionKind::of(&it.name)) != Some(SectionKind::Code) {
                continue;
            }
            if linked.aliases(id).any(|alias| planned.contains(alias.name)) {
                gathered.extend(linked.aliases(id).map(|alias| alias.name));
            } else if let Some(left) = cold_allowance.checked_sub(symbol.size) {
                cold_allowance = left;
            } else {
                break;
            }
        }
        gathered
    }

    /// Whether nearly every hot function comes after the one that the plan has before it.
    fn is_in_order(&self, inputs: &InputSections, linked: &Binary) -> bool {
        let code = self.sections.iter().filter(|patterns| patterns.kind == SectionKind::Code);
        let mut selectors = code.flat_map(|patterns| &patterns.groups).map(|group| &group.selectors[..]);
        // Wide patterns promise no order.
        let is_exact = |selectors: &[Selector]| match selectors {
            [Selector::Prefix(prefix)] => prefix == ".text.hot.",
            others => others.len() == 1,
        };
        if !selectors.all(is_exact) {
            return true;
        }
        let mut addresses = HashMap::<&str, Vec<u64>>::default();
        for id in linked.symbol_ids() {
            linked
                .aliases(id)
                .for_each(|alias| addresses.entry(alias.name).or_default().push(linked.symbol(id).address));
        }
        let address = |&input| match addresses.get(inputs.symbols(input).next()?)?[..] {
            [only] if inputs.get(input).section != ".text" => Some(only),
            _ => None,
        };
        let planned = Vec::from_iter(self.hot_code.iter().filter_map(address));
        let rising = planned.windows(2).filter(|pair| pair[0] <= pair[1]).count();
        rising as f64 >= (REQUIRED_SHARE * planned.len().saturating_sub(1) as f64).floor()
    }
}

//! The instructions of the most costly functions, with their figures for each benchmark, thread and event.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::Contents;
use super::catalog::{path_id, shortened};
use super::code::{Code, NoCode, Program};
use super::html::Block;
use super::plan::{self, Setting};
use super::table::{Exact, NONE, Table, cells};
use crate::binary::{Addresses, Disassembler, Disassembly, Execution, Exit, FunctionParts};
use crate::model::{Cost, NameId, Row, Site};
use crate::output::annotate::with_context;
use crate::output::printable;
use crate::parallel;
use crate::profile::{FunctionId, Profile};

/// As many instructions around each one that ran as `annotate` shows.
const CONTEXT: usize = 3;
/// A call's text ends in the callee's name, which may be very long.
const LONGEST_TEXT: usize = 160;
/// Functions are compressed together until they have this share of the room, so that little of it stays unused.
const BLOCKS: usize = 64;
/// One part in this many of the room is kept for the directory.
const DIRECTORY_PART: usize = 16;
/// What an instruction adds to the page, and what each of its figures adds.
const BYTES_PER_INSTRUCTION: usize = 12;
const BYTES_PER_FIGURE: usize = 1;
/// The benchmarks and threads with instructions have this [`plan::size`] in all, since each is matched anew.
const MOST_WORK: usize = 3_000_000;

/// `step` is the distance from the previous address. `jump` is the distance to the target of a branch.
const COLUMNS: [&str; 5] = ["step", "path", "line", "jump", "followsGap"];

/// The instructions of one function.
#[derive(Serialize)]
struct Listing {
    start: Exact,
    instructions: Table,
    texts: Vec<String>,
    /// By slice. A slice in which the function did not run is left out.
    figures: BTreeMap<usize, Figures>,
}

#[derive(Serialize)]
struct Figures {
    /// Each instruction's cost, by event. An event without any is left out.
    costs: BTreeMap<usize, Vec<Exact>>,
    /// How often each instruction ran and jumped, if jumps were recorded.
    counts: Option<Table>,
}

/// Tells the page where each function's instructions are.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Directory {
    /// Why there are none at all.
    why_none: Option<String>,
    /// The objects whose binaries were found.
    objects: BTreeSet<Cost>,
    /// For each slice that has figures, its total in each event before any cutting.
    totals: BTreeMap<usize, Vec<Exact>>,
    /// For each function, its block and its place in that.
    functions: BTreeMap<usize, (usize, usize)>,
    /// The source files that the instructions are from, by number.
    paths: BTreeMap<usize, String>,
    /// How many functions there was no room for.
    omitted: usize,
}

#[derive(Default)]
pub(super) struct Listings {
    pub directory: Directory,
    pub blocks: Vec<Block>,
    /// How many functions of each binary are listed.
    pub counts: BTreeMap<PathBuf, usize>,
}

/// The symbols of one function in a binary, and the functions of the profile that stand for them.
struct Body {
    program: usize,
    parts: FunctionParts,
    functions: Vec<FunctionId>,
    cost: Cost,
    /// How many of its instructions ran.
    length: usize,
}

/// What ran in one slice.
struct Measured<'a> {
    slice: usize,
    /// For each program.
    addresses: Vec<Option<Addresses>>,
    /// The costs by address, for each function of the whole run.
    sites: Vec<Vec<Row<'a, Site>>>,
}

struct Lister<'a> {
    code: &'a Code<'a>,
    slices: Vec<Measured<'a>>,
    /// For each of the page's events, its place among those that were read by address.
    events: Vec<Option<usize>>,
    /// The page's number for each path.
    paths: HashMap<&'a str, Cost>,
}

impl Listings {
    /// Lists the most costly functions that are `shown` on the page, in at most `bytes`.
    pub fn new(
        contents: &Contents,
        code: &Result<Code, NoCode>,
        settings: &[Setting],
        shown: &HashSet<Cost>,
        bytes: usize,
    ) -> Self {
        let mut listings = Self::default();
        let code = match code {
            Ok(code) => code,
            Err(why) => {
                listings.directory.why_none = Some(why.to_string());
                return listings;
            }
        };
        let (page, profile) = (&contents.run.total, &code.run.total);
        let real = page.functions().filter(|(_, function)| !page.is_inlined(function.name));
        let ids = HashMap::from_iter(real.map(|(id, _)| (page.identity(id), id)));
        let id =
            |function| ids.get(&profile.identity(function)).copied().filter(|id| shown.contains(&(id.index() as Cost)));
        let lister = Lister::new(contents, code, settings);
        let totals = |slice| contents.profile(slice).totals().iter().copied().map(Exact).collect();
        listings.directory.totals = lister.slices.iter().map(|it| (it.slice, totals(it.slice))).collect();
        let objects = code.programs.iter().flat_map(|program| &program.execution.coverage.objects);
        listings.directory.objects = objects.filter_map(|object| lister.paths.get(object.as_str())).copied().collect();

        let mut bodies = Vec::from_iter((0..code.programs.len()).flat_map(|program| bodies(code, program)));
        bodies.retain(|body| body.functions.iter().any(|&function| id(function).is_some()));
        bodies.sort_by_key(|body| Reverse(body.cost));
        let per_instruction =
            BYTES_PER_INSTRUCTION + BYTES_PER_FIGURE * lister.events.len() * lister.slices.len().min(2);
        let batches = batches(&bodies, bytes / per_instruction / BLOCKS);
        let (mut room, mut listed) = (bytes - bytes / DIRECTORY_PART, 0);
        for pair in batches.chunks(2) {
            let written = parallel::map(pair, |batch| {
                let all = Vec::from_iter(batch.iter().map(|body| lister.listing(body)));
                (BTreeSet::from_iter(all.iter().flat_map(|it| it.instructions.column("path"))), Block::of(&all))
            });
            let room_before = room;
            for (batch, (paths, block)) in pair.iter().zip(written) {
                let Some(rest) = room.checked_sub(block.bytes()) else { continue };
                for (place, body) in batch.iter().enumerate() {
                    for id in body.functions.iter().filter_map(|&function| id(function)) {
                        listings.directory.functions.entry(id.index()).or_insert((listings.blocks.len(), place));
                    }
                    *listings.counts.entry(code.programs[body.program].binary.path().into()).or_default() += 1;
                }
                (room, listed) = (rest, listed + batch.len());
                let paths = paths.into_iter().filter_map(|path| usize::try_from(path).ok());
                listings
                    .directory
                    .paths
                    .extend(paths.map(|path| (path, printable(page.name(NameId::new(path))).into())));
                listings.blocks.push(block);
            }
            if room == room_before && listed > 0 {
                break;
            }
        }
        listings.directory.omitted = bodies.len() - listed;
        listings
    }
}

fn bodies(code: &Code, program: usize) -> Vec<Body> {
    let Program { binary, execution, .. } = &code.programs[program];
    let mut functions = HashMap::<_, Vec<_>>::default();
    for (function, _) in code.run.total.functions() {
        execution.functions.of(function).iter().for_each(|symbol| functions.entry(symbol).or_default().push(function));
    }
    let body = |parts: FunctionParts| {
        let functions =
            BTreeSet::from_iter(parts.parts.iter().filter_map(|part| functions.get(part)).flatten().copied());
        let addresses = execution.addresses.as_ref().filter(|_| !functions.is_empty())?;
        let cost = parts.parts.iter().map(|part| Cost::from(execution.usage[part.index()].cost)).sum();
        let length = parts.parts.iter().map(|&part| addresses.instructions_in(binary.symbol(part).range()).len()).sum();
        Some(Body { program, parts, functions: Vec::from_iter(functions), cost, length })
    };
    FunctionParts::all(binary).into_iter().filter_map(body).collect()
}

/// Cuts the list into stretches with at least `length` instructions.
fn batches(bodies: &[Body], length: usize) -> Vec<&[Body]> {
    /// Fewer instructions than this compress badly.
    const SHORTEST: usize = 500;
    let mut sum = 0;
    let is_full = |body: &Body| {
        sum += body.length;
        sum >= length.max(SHORTEST) && std::mem::take(&mut sum) > 0
    };
    bodies.split_inclusive(is_full).collect()
}

impl<'a> Lister<'a> {
    fn new(contents: &'a Contents, code: &'a Code, settings: &[Setting]) -> Self {
        let (page, total) = (&contents.run.total, &code.run.total);
        let ids = HashMap::from_iter(total.functions().map(|(id, it)| ((it.name, it.object, it.file), id)));
        let measure = |&(slice, profile): &(usize, &'a Profile)| {
            let whole = Vec::from_iter(profile.functions().map(|(_, it)| ids[&(it.name, it.object, it.file)]));
            let mut sites = vec![Vec::new(); total.functions().len()];
            for row in profile.measurements().sites.rows() {
                sites[whole[profile.record(row.key.record).function.index()].index()].push(row);
            }
            let addresses = code.programs.iter().map(|program| match slice {
                0 => program.execution.addresses.clone(),
                _ => Execution::of(profile, &program.binary, &program.options).ok()?.addresses,
            });
            Measured { slice, addresses: addresses.collect(), sites }
        };
        let (mut slices, mut work) = (vec![(0, total)], 0);
        for slice in BTreeSet::from_iter(settings.iter().map(|setting| setting.slice).filter(|&slice| slice > 0)) {
            let same = code.run.slices.iter().find(|it| it.key == contents.run.slices[slice - 1].key);
            work += same.map_or(0, |same| plan::size(&same.profile));
            slices.extend(same.filter(|_| work <= MOST_WORK).map(|same| (slice, &same.profile)));
        }
        let events = page.events().iter().map(|event| total.events().iter().position(|it| it.name == event.name));
        let files = page.measurements().sites.rows().map(|row| row.key.file);
        let paths = HashSet::from_iter(files.chain(page.functions().map(|(_, function)| function.object)));
        let paths = paths.into_iter().map(|path| (page.name(path), path_id(path))).collect();
        Self { code, slices: parallel::map(&slices, measure), events: events.collect(), paths }
    }

    fn listing(&self, body: &Body) -> Listing {
        let (profile, binary) = (&self.code.run.total, &self.code.programs[body.program].binary);
        let sites = |measured: &'_ Measured<'a>| {
            Vec::from_iter(body.functions.iter().flat_map(|function| &measured.sites[function.index()]).copied())
        };
        let disassemble = |measured: &Measured| {
            Disassembly::of(
                binary,
                &body.parts,
                measured.addresses[body.program].as_ref().unwrap_or(&Addresses::default()),
            )
        };
        let whole = disassemble(&self.slices[0]);
        let ran =
            sites(&self.slices[0]).into_iter().filter_map(|row| Some((whole.position(row.key.address)?, row.key)));
        let ran = BTreeMap::from_iter(ran);
        let places =
            Vec::from_iter(with_context(ran.keys().copied(), CONTEXT, whole.instructions.len().saturating_sub(1)));
        let address = |row: usize| whole.instructions[places[row]].address;

        let rows = places.iter().enumerate().map(|(row, &place)| {
            let site = ran.get(&place).filter(|site| site.line > 0);
            let path = site.and_then(|site| self.paths.get(profile.name(site.file))).copied().unwrap_or(NONE);
            let jump = match whole.instructions[place].exit {
                Exit::Conditional(to) | Exit::Jump(to) => Cost::from(to) - Cost::from(address(row)),
                _ => 0,
            };
            let (step, follows_gap) =
                (address(row).wrapping_sub(address(row.saturating_sub(1))), row > 0 && places[row - 1] + 1 < place);
            cells![step, path, site.map_or(0, |site| site.line), jump, follows_gap]
        });
        let has_counts = profile.events()[0].name == "Ir" && !profile.measurements().jumps.is_empty();
        let figures = self.slices.iter().filter_map(|measured| {
            let row_of = |site: Row<'a, Site>| {
                Some((places.binary_search(&whole.position(site.key.address)?).ok()?, site.costs))
            };
            let sites = Vec::from_iter(sites(measured).into_iter().filter_map(row_of));
            let costs = self.events.iter().enumerate().filter_map(|(event, &column)| {
                let (column, mut costs) = (column?, vec![Exact(0); places.len()]);
                sites.iter().for_each(|&(row, all)| costs[row].0 += all[column]);
                costs.iter().any(|cost| cost.0 != 0).then_some((event, costs))
            });
            let counts = || {
                let counted = disassemble(measured);
                let counts = (0..places.len()).map(|row| {
                    match counted.position(address(row)).map(|place| counted.instructions[place]) {
                        Some(instruction) => {
                            cells![instruction.count, instruction.branches_taken().map_or(NONE, Cost::from)]
                        }
                        None => [0, NONE],
                    }
                });
                Table::new(&["count", "taken"], counts)
            };
            let has_counts = has_counts && measured.addresses[body.program].is_some();
            (!sites.is_empty())
                .then(|| (measured.slice, Figures { costs: costs.collect(), counts: has_counts.then(counts) }))
        });
        let mut disassembler = Disassembler::new(binary);
        Listing {
            start: Exact(places.first().map_or(0, |_| address(0).into())),
            instructions: Table::new(&COLUMNS, rows),
            texts: (0..places.len()).map(|row| shortened(&disassembler.text(address(row)), LONGEST_TEXT)).collect(),
            figures: figures.collect(),
        }
    }
}

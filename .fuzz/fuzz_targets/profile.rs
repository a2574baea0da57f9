//! Any bytes give an error or a profile on which every command works and the figures agree.

#![no_main]

use std::io::{Cursor, sink};

use regrind::callgrind::{Events, Input, Pipeline};
use regrind::graph::{self, Comparison, Diff, FileCosts, FunctionCosts, Pair, Scope, ScopedRun, SourceDiff, Stacks};
use regrind::model::{ContextId, Cost, Detail};
use regrind::fuzzing::{self as views, Annotation, Contents, Draft, Format, Listing, NoCode, Variant};
use regrind::load::Loader;
use regrind::output::{dot, flame, folded, pprof, speedscope};
use regrind::profile::{Profile, Run, Selection, Split};

fn read(bytes: &[u8], selection: &Selection) -> Option<Profile> {
    Profile::read(vec![Input::reader("input", Box::new(Cursor::new(bytes.to_vec())))], selection).ok()
}

fn figures(profile: &Profile) -> Vec<(Cost, Cost, u64)> {
    let mut figures: Vec<_> =
        FunctionCosts::of(profile, 0).iter().map(|f| (f.own, f.inclusive.cost, f.calls)).collect();
    figures.sort_unstable();
    figures
}

fn answer(profile: &Profile, format: Format) {
    let stacks = Stacks::new(profile);
    assert_eq!(stacks.inclusive(ContextId::EMPTY), profile.totals()[0]);
    let report = views::Report { neighbours: true, ..views::Report::default() };
    for document in [views::report(profile, report), views::hot_path(&stacks, None), views::parts(profile, None)] {
        document.write(format, &mut sink()).unwrap();
    }
    let files = FileCosts::of(profile, &graph::FunctionSet::new(profile, |_| true), |_| true, None);
    Listing::new(profile, &files, &vec![None; files.0.len()], 2).write_text(&mut sink()).unwrap();
    let least = dot::Thresholds { function: 0.5, edge: 0.1 };
    dot::write(profile, &graph::CallGraph::new(profile), |_| true, least, &mut sink()).unwrap();
    speedscope::write(&stacks, "", &mut sink()).unwrap();
    _ = pprof::write(&stacks, &mut sink());
    let reverse = format == Format::Json;
    folded::write(&stacks.cut_at_depth(3), reverse, &mut sink()).unwrap();
    flame::write(&stacks, &flame::Options { reverse, ..flame::Options::default() }, &mut sink()).unwrap();
}

fn browse(bytes: &[u8], selection: &Selection) {
    let input = Input::reader("input", Box::new(Cursor::new(bytes.to_vec())));
    let loader = Loader { selection: selection.clone(), split: Split::Threads, ..Loader::default() };
    let Ok(run) = loader.load(vec![input]).map(views::breakdown) else { return };
    let variants = [false, true].map(|mine| {
        let scope = Scope { mine, ..Scope::default() }.resolve(&run.total).ok()?;
        Some(Variant { mine, inlined: true, scope })
    });
    let variants = variants.into_iter().flatten().collect();
    let contents = Contents { run: &run, variants, project: None, baseline: None };
    Draft::new(&contents).finish(&Err(NoCode::OtherProfiler)).write(&mut sink()).unwrap();
}

fn compare(profiles: Pair<&Profile>, format: Format) {
    let runs = profiles.map(|side| {
        let scope = Scope::default().resolve(side).expect("an empty scope fits every profile");
        ScopedRun::new(Run { total: side.clone(), benchmarks: Vec::new() }, scope)
    });
    let comparison = Comparison::new(runs.as_ref());
    let causes = comparison.causes(&comparison.total, 0);
    assert!(causes.causes.iter().all(|cause| cause.change != 0 && cause.function.index() > 0));
    let sources = SourceDiff::new(profiles, 0);
    let focused = sources.focus(&"*".parse().expect("a star is a pattern")).into_iter().take(3);
    let report = views::DiffReport {
        comparison: &comparison,
        causes: &causes,
        benchmark_causes: &[],
        failures: None,
        focused: &Vec::from_iter(focused.map(|change| views::Focused { change, source: None })),
        functions: &Diff::new(profiles.old, profiles.new),
        wanted: &|_| true,
        sort: views::Sort::Own,
        limit: None,
    };
    report.write(format, &mut sink()).unwrap();
    report.write_comment(&mut sink()).unwrap();
    report.write_annotations("checkout".as_ref(), &mut sink()).unwrap();
    let stacks = sources.stacks();
    let options = flame::Options { baseline: Some(&stacks.old), causes: Some(&causes), ..flame::Options::default() };
    flame::write(&stacks.new, &options, &mut sink()).unwrap();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The length picks the options, so that a sample is a seed as it stands.
    let pick = |choices: usize| bytes.len() % choices;
    let selection = Selection {
        events: if pick(2) == 0 { Events::First } else { Events::All },
        detail: [Detail::Functions, Detail::Lines, Detail::Instructions][pick(3)],
        inline_frames: pick(5) < 3,
        allow_truncated: pick(7) != 0,
        pipeline: Pipeline { threads: 1, chunk_size: 1 << 16 },
        ..Selection::default()
    };

    // A form feed divides the input into an old and a new profile.
    let mut sides = bytes.split(|&byte| byte == 0x0c).map(|side| read(side, &selection));
    let (Some(Some(profile)), other) = (sides.next(), sides.next()) else { return };
    let format = [Format::Table { width: Some(pick(131)) }, Format::Json, Format::Csv][pick(11) % 3];
    if let Some(other) = other {
        return other.iter().for_each(|new| compare(Pair { old: &profile, new }, format));
    }
    let pipeline = Pipeline { threads: 1, chunk_size: 1 + pick(97) };
    if let Some(in_pieces) = read(bytes, &Selection { pipeline, ..selection.clone() }) {
        assert_eq!(figures(&in_pieces), figures(&profile));
    }
    answer(&profile, format);

    if pick(19) < 3 {
        browse(bytes, &selection);
    }

    let mut merged = Vec::new();
    if profile.write_callgrind(&mut merged).is_ok() {
        let again = read(&merged, &Selection::default()).expect("a merged file can be read");
        assert_eq!(again.totals()[0], profile.totals()[0]);
    }

    let folded = graph::fold(&profile, |function| function.name.index() % 3 == pick(13) % 3);
    assert_eq!(folded.totals(), profile.totals());
    answer(&folded, format);
    compare(Pair { old: &profile, new: &folded }, format);
    let roots = profile.frame_names().into_iter().skip(pick(17) % 5).take(1);
    answer(&graph::cut_at_root(&profile, roots), format);
});

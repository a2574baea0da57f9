//! The inlined functions in a recording, and those that are looked up for other profiles.

use std::collections::BTreeSet;
use std::path::PathBuf;

use regrind::callgrind::Input;
use regrind::graph::{CallGraph, Scope};
use regrind::load::{InlineFrames, Loader};
use regrind::model::Detail;
use regrind::profile::{Profile, Selection};

use crate::support::{Scratch, require};

const C: &str = r"
#include <stdio.h>
static inline int square(int x) { return x * x; }
static inline int mix(int x) { return square(x) ^ square(x + 7); }
int work(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += mix(i + sum);
    return sum;
}
int main(int count, char **words) { return work(1000 * count) == 1; }
";

const CPP: &str = r"
#include <algorithm>
#include <vector>
namespace shop {
namespace { struct Till { int add(int x) const { return x * 31 + base; } int base; }; }
static int mix(int x) { return Till{x}.add(x >> 3); }
}
int main(int count, char **) {
    std::vector<int> all;
    for (int i = 0; i < 500 * count; i++) all.push_back(shop::mix(i) % 97);
    std::sort(all.begin(), all.end(), [](int a, int b) { return a % 13 < b % 13; });
    return all[0] == 1000;
}
";

const RUST: &str = r"
fn mix(x: u64) -> u64 { x.wrapping_mul(x) ^ 7 }
fn main() {
    let mut all: Vec<_> = (0..500 * std::env::args().count() as u64).map(mix).collect();
    all.sort_by_key(|x| x % 13);
    std::hint::black_box(all);
}
";

fn workshop(tools: &[&str]) -> Option<Scratch> {
    let scratch = Scratch::workshop(&[&["llvm-symbolizer"], tools].concat())?;
    for (name, text) in [("app.c", C), ("app.cpp", CPP), ("app.rs", RUST)] {
        scratch.write(name, text);
    }
    Some(scratch)
}

fn read(scratch: &Scratch, selection: Selection) -> Profile {
    Profile::read(Input::find(scratch.path("run.out")).unwrap(), &selection).unwrap()
}

fn instructions(scratch: &Scratch) -> Profile {
    read(scratch, Selection { detail: Detail::Instructions, ..Selection::default() })
}

fn inlined_names(scratch: &Scratch) -> BTreeSet<String> {
    let profile = read(scratch, Selection { inline_frames: true, ..Selection::default() });
    let names = profile.functions().map(|(_, function)| function.name).filter(|&name| profile.is_inlined(name));
    names.map(|name| profile.name(name).into()).collect()
}

/// The notes about one object, read as the manual describes them.
#[derive(Default)]
struct Notes {
    strings: Vec<String>,
    frames: Vec<Vec<usize>>,
    ranges: Vec<(u64, u64, usize)>,
}

impl Notes {
    fn of(text: &str, object: &str) -> Self {
        let (mut notes, start) = (Self::default(), format!("#@object {object}"));
        for line in text.lines().skip_while(|&line| line != start).skip(1) {
            let words = Vec::from_iter(line.split(' '));
            let hex = |place: usize| u64::from_str_radix(words[place], 16).unwrap();
            match words[0] {
                "#@s" => notes.strings.push(line[4..].into()),
                "#@f" => notes.frames.push(words[1..].iter().map(|word| word.parse().unwrap()).collect()),
                "#@r" => notes.ranges.push((hex(1), hex(1) + hex(2), words[3].parse().unwrap())),
                _ => break,
            }
        }
        notes
    }

    /// The name, the calling file and the calling line of each frame, from the innermost.
    fn calls_at(&self, address: u64) -> Vec<(&str, &str, usize)> {
        let innermost = self.ranges.iter().find(|range| (range.0..range.1).contains(&address)).map(|range| range.2);
        let places = std::iter::successors(innermost, |&place| Some(self.frames[place - 1][0]).filter(|&it| it > 0));
        let frames = places.map(|place| &self.frames[place - 1]);
        frames.map(|frame| (&*self.strings[frame[1]], &*self.strings[frame[3]], frame[4])).collect()
    }
}

/// Records `./app`, and compares the frames at each address that ran in `object` with llvm-symbolizer's.
#[track_caller]
fn record_and_compare(scratch: &Scratch, object: &str) {
    scratch.regrind("record -o run.out -- ./app").succeeds();
    let (profile, object) = (instructions(scratch), scratch.path(object));
    let sites = profile.measurements().sites.rows().map(|row| row.key);
    let sites = sites.filter(|site| profile.identity(profile.record(site.record).function).object == object);
    let addresses = BTreeSet::from_iter(sites.map(|site| site.address));
    scratch.write("addresses", String::from_iter(addresses.iter().map(|address| format!("{address:#x}\n"))));
    let answers = scratch.shell(&format!("./llvm-symbolizer --no-demangle --output-style=JSON -e {object} <addresses"));
    let (notes, mut inlined) = (Notes::of(&scratch.read("run.out"), &object), 0);
    for (&address, answer) in addresses.iter().zip(answers.lines()) {
        let answer: serde_json::Value = serde_json::from_str(answer).unwrap();
        let (expected, found) = (answer["Symbol"].as_array().unwrap(), notes.calls_at(address));
        assert_eq!(found.len(), expected.len() - 1, "{answer}\n{found:?}");
        for (&(name, file, line), pair) in found.iter().zip(expected.windows(2)) {
            let wanted = regrind::symbol::demangle(pair[0]["FunctionName"].as_str().unwrap());
            assert!(name == wanted || name.ends_with(&format!("::{wanted}")), "{name} is not {wanted}");
            assert_eq!(PathBuf::from(file), PathBuf::from(pair[1]["FileName"].as_str().unwrap()));
            assert_eq!(line, pair[1]["Line"], "{answer}");
        }
        inlined += found.len();
    }
    assert!(inlined > 2, "nothing was inlined in {object}");
}

#[test]
fn c_agrees_with_llvm_symbolizer_however_it_is_built() {
    let Some(scratch) = workshop(&["clang", "objcopy"]) else { return };
    let separate = "gcc -O2 -g app.c -o app -Wl,--build-id=none; objcopy --only-keep-debug app app.debug; \
        objcopy --strip-all --add-gnu-debuglink=app.debug app";
    for build in [
        "gcc -O2 -gdwarf-5 app.c -o app",
        "gcc -O2 -gdwarf-4 -gz -no-pie app.c -o app",
        "gcc -O2 -g -flto app.c -o app",
        "./clang -O2 -gdwarf-4 app.c -o app",
        "./clang -O2 -gdwarf-4 -gsplit-dwarf -c app.c; ./clang app.o -o app",
        separate,
    ] {
        scratch.shell(build);
        record_and_compare(&scratch, "app");
        assert!(inlined_names(&scratch).contains("square"), "{build}");
    }
    scratch.shell("gcc -O2 -g -shared -fPIC app.c -o libapp.so; gcc -L. -lapp -Wl,-rpath,$PWD -o app");
    record_and_compare(&scratch, "libapp.so");
}

#[test]
fn split_dwarf_is_found_where_the_stated_folder_does_not_exist() {
    let Some(scratch) = workshop(&["clang"]) else { return };
    // The file of another build lies where it is looked for first.
    scratch.shell("mkdir -p bin/objects objects; gcc -O1 -g -gsplit-dwarf -c app.c -o bin/objects/app.o");
    for compiler in ["gcc -gdwarf-4", "./clang -gdwarf-4"] {
        scratch.shell(&format!(
            "{compiler} -O2 -gsplit-dwarf -fdebug-prefix-map=$PWD=/usr/src/app-1.0 -c app.c -o objects/app.o; \
            gcc objects/app.o -o bin/app"
        ));
        scratch.regrind("record -o run.out -- bin/app").succeeds();
        assert!(inlined_names(&scratch).contains("square"), "{compiler}");
    }
}

#[test]
fn cpp_functions_without_a_linkage_name_get_their_scopes() {
    let Some(scratch) = workshop(&["clang++"]).filter(|_| require("g++")) else { return };
    for build in ["./clang++ -O2 -gdwarf-4 app.cpp -o app", "g++ -O2 -g app.cpp -o app"] {
        scratch.shell(build);
        record_and_compare(&scratch, "app");
    }
    let names = inlined_names(&scratch);
    for name in ["shop::mix", "shop::(anonymous namespace)::Till::add", "main::{lambda}::operator()"] {
        assert!(names.contains(name), "{name} is not in {names:#?}");
    }
}

#[test]
fn rust_agrees_with_llvm_symbolizer() {
    let Some(scratch) = workshop(&[]).filter(|_| require("rustc")) else { return };
    scratch.shell("rustc -O -g app.rs");
    record_and_compare(&scratch, "app");
    assert!(inlined_names(&scratch).contains("app::mix"));

    // Line tables alone state no function's file.
    scratch.shell("rustc -O -Cdebuginfo=line-tables-only app.rs");
    record_and_compare(&scratch, "app");
    let profile = read(&scratch, Selection { inline_frames: true, ..Selection::default() });
    let file = |name| profile.identity(profile.functions_named(name).next().unwrap()).file;
    assert_eq!(file("mix"), scratch.path("app.rs"));
    assert!(file("wrapping_mul").starts_with("/rustc/"));
}

#[test]
fn a_recording_needs_neither_its_binary_nor_its_sources() {
    let Some(scratch) = workshop(&[]).filter(|_| require("callgrind_annotate")) else { return };
    scratch.shell("gcc -O2 -g app.c -o app");
    scratch.regrind("record -o run.out --trace-children=yes -- sh -c").args(&["exec ./app"]).succeeds();
    scratch.shell("rm app app.c");
    let profile = read(&scratch, Selection { inline_frames: true, ..Selection::default() });
    let square = profile.functions_named("square").next().unwrap();
    assert_eq!(profile.identity(square).file, scratch.path("app.c"));
    assert_eq!(profile.source_digest(&scratch.path("app.c")).unwrap().len(), C.lines().count());

    let annotate = |file: &str| scratch.shell(&format!("callgrind_annotate {file} | grep -v '{file}'"));
    scratch.shell("grep -v '^#@' run.out > bare.out");
    assert_eq!(annotate("run.out"), annotate("bare.out"));
}

#[test]
fn what_changed_since_the_build_or_during_the_run_is_left_out() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.shell("gcc -O2 -g app.c -o app; touch -d '1 hour ago' app");
    scratch.regrind("record -o run.out -- ./app").succeeds();
    assert_eq!(read(&scratch, Selection::default()).source_digest(&scratch.path("app.c")), None);
    scratch.regrind("annotate run.out").succeeds().says(&["app.c was newer than its binary"]);

    scratch.write("late.c", C.replace("{ return work", r#"{ usleep(50000); rename("next", "app"); return work"#));
    scratch.shell("gcc -O2 -g -include unistd.h late.c -o app; gcc -O2 -g app.c -o next; touch -d '1 hour' next");
    scratch.regrind("record -o run.out -- ./app").succeeds();
    assert_eq!(inlined_names(&scratch), BTreeSet::new());
}

/// Whether `square` is found in a profile that comes through a pipe, and the warnings.
fn look_up(scratch: &Scratch, flags: &str) -> (bool, String) {
    let output =
        scratch.regrind(&format!("report - -n 0 --inline-frames{flags}")).stdin(scratch.read("run.out")).succeeds();
    let warnings =
        output.stderr.replace(&scratch.path(""), "").replace("warning: some inlined functions are not known: ", "");
    (output.stdout.contains("square"), warnings.trim_end().into())
}

#[test]
fn other_profiles_get_the_frames_of_the_build_that_ran_and_of_no_other() {
    let Some(scratch) = workshop(&["strip"]) else { return };
    scratch.shell("gcc -O2 -g app.c -o app; cp app kept");
    scratch.record("./app", &["--dump-instr=yes"]);
    assert_eq!(look_up(&scratch, ""), (true, String::new()));
    assert!(scratch.regrind("flame run.out").folded().through("square_[i]") > 0);
    assert_eq!(scratch.regrind("flame run.out --not-own app").folded().through("square_[i]"), 0);
    // The code stays the same, and only its lines move.
    scratch.shell("sed -i '4s/^/\\n/' app.c; gcc -O2 -g app.c -o app");
    assert_eq!(look_up(&scratch, ""), (false, "app is another build than the one that ran".into()));
    assert_eq!(look_up(&scratch, " --binary kept"), (true, String::new()));
    scratch.shell("./strip app");
    assert_eq!(look_up(&scratch, ""), (false, "app has no debug information".into()));
    scratch.shell("rm app");
    assert_eq!(look_up(&scratch, " --binary absent"), (false, "app is gone\nabsent is gone".into()));
}

#[test]
fn without_lines_the_branches_tell_the_build() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.write("app.c", C.replace("int work", "__attribute__((noinline)) int work"));
    scratch.shell("gcc -O2 -g app.c -o app");
    scratch.record("./app", &["--dump-instr=yes", "--dump-line=no", "--collect-jumps=yes"]);
    assert_eq!(look_up(&scratch, ""), (true, String::new()));
    scratch.shell("gcc -O1 -g app.c -o app");
    assert_eq!(look_up(&scratch, ""), (false, "app is another build than the one that ran".into()));
}

#[test]
fn the_loader_gives_the_figures_of_report_with_notes_or_without() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.shell("gcc -O2 -g app.c -o app");
    scratch.regrind("record --dump-every-bb=9000 -o run.out -- ./app").succeeds();
    let bare = scratch.shell("grep -v '^#@' run.out");
    let scope = Scope { mine: true, ..Scope::default() };
    let loader = Loader { scope, inline_frames: InlineFrames::Shown, ..Loader::default() };
    let profile =
        loader.load(vec![Input::reader("pipe", Box::new(std::io::Cursor::new(bare)))]).unwrap().into_profile();
    let (graph, report) = (CallGraph::new(&profile), scratch.regrind("report run.out --mine --inline-frames").report());
    assert_eq!(profile.totals()[0], report.total.into());
    for name in ["main", "square"] {
        let costs = graph.costs(profile.functions_named(name).next().unwrap());
        assert_eq!((costs.own as i64, costs.inclusive.cost as i64, costs.calls), report.get(name));
    }
}

#[test]
fn code_outside_the_text_section_has_its_inlined_functions_too() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.write("app.c", C.replace("int work", r#"__attribute__((noinline, section("hot"))) int work"#));
    for flags in ["-pie", "-no-pie"] {
        scratch.shell(&format!("gcc -O2 -g {flags} app.c -o app"));
        scratch.regrind("record -o run.out -- ./app").succeeds();
        assert!(scratch.read("run.out").contains("#@object ???\n") && inlined_names(&scratch).contains("square"));
        scratch.record("./app", &["--dump-instr=yes"]);
        assert_eq!(look_up(&scratch, ""), (true, String::new()));
    }
}

#[test]
fn a_program_that_uses_vfork_is_still_known_as_the_build_that_ran() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.write("app.c", C.replace("{ return work", "{ if (!vfork()) _exit(0); return work"));
    scratch.shell("gcc -O2 -g -include unistd.h app.c -o app");
    let flags = "--dump-instr=yes --collect-jumps=yes --callgrind-out-file=out.%p";
    scratch.shell(&format!("valgrind --tool=callgrind {flags} ./app & wait; mv out.$! run.out"));
    assert_eq!(look_up(&scratch, ""), (true, String::new()));
}

#[test]
fn a_rule_makes_vendored_code_the_users_own_everywhere() {
    let Some(scratch) = workshop(&[]) else { return };
    scratch.shell(
        "mkdir -p vendor/maths; mv app.c vendor/maths; gcc -O2 -g -shared -fPIC vendor/maths/app.c -o vendor/libm2.so",
    );
    scratch.shell("gcc -Lvendor -lm2 -Wl,-rpath,$PWD/vendor -o app");
    scratch.regrind("record --own vendor/* -o run.out -- ./app").succeeds();
    assert!(inlined_names(&scratch).contains("square") && scratch.read("run.out").contains("#@source"));
    scratch.regrind("view run.out -o page.html").succeeds().says(&["embedded no source"]);
    scratch.regrind("view run.out --own vendor/* -o page.html").succeeds().says(&["maths/app.c", "libm2.so"]);
}

//! The maps of the real linkers.

use regrind::binary::{Binary, InputSections, LinkMap, SectionKind};

use crate::lab::{lab, only};
use crate::support::{Scratch, tool};

/// The alignment is wider than its column in the maps of lld and mold.
const SOURCE: &str = r#"#include <stdio.h>
__attribute__((noinline, aligned(2097152))) int wide(int n) { return n * 3; }
int main(int count, char **arguments) { return printf("a string %d", wide(count)) < 0; }"#;

fn link(lab: &Scratch, environment: &str, linker: &str) -> Binary {
    lab.write("app.c", SOURCE);
    let command = format!(
        "gcc -O2 -ffunction-sections -c app.c && {environment} gcc -B. -fuse-ld={linker} app.o -Wl,-Map=app.map -o app"
    );
    lab.run("sh", &["-ec", &command]);
    Binary::open(lab.path("app")).unwrap()
}

#[track_caller]
fn places_the_sections(binary: &Binary, map: &str) {
    let map = LinkMap::open(map).unwrap();
    let pieces = InputSections::new(binary, Some(&map)).unwrap();
    for (function, section) in [("wide", ".text.wide"), ("main", ".text.startup.main")] {
        let symbol = binary.symbol(only(binary, function));
        let piece = pieces.get(pieces.at(symbol.address).unwrap());
        assert_eq!((piece.address, piece.size), (symbol.address, symbol.size));
        assert_eq!((&*piece.section, piece.object), (section, Some("app.o")));
    }
    let is_string = |address, size| binary.bytes(address, size).unwrap().windows(8).any(|text| text == b"a string");
    assert!(
        pieces.iter().any(|(_, it)| it.kind == SectionKind::ReadOnly && it.pooled && is_string(it.address, it.size))
    );
}

#[test]
fn each_linker_is_understood() {
    for linker in ["bfd", "gold", "lld", "mold"] {
        let name = format!("ld.{linker}");
        let (Some(lab), Some(path)) = (lab(&["gcc"]), tool(&name)) else { continue };
        std::os::unix::fs::symlink(path, lab.path(&name)).unwrap();
        places_the_sections(&link(&lab, "", linker), &lab.path("app.map"));
    }
}

#[test]
fn the_locale_does_not_matter() {
    let Some(lab) = lab(&["gcc", "ld.bfd"]) else { return };
    let binary = link(&lab, "LC_ALL=C.UTF-8 LANGUAGE=fr", "bfd");
    let text = std::fs::read_to_string(lab.path("app.map")).unwrap();
    // Container images often leave translations out.
    places_the_sections(&binary, &lab.write("app.map", text.replace("Linker script and memory map", "Carte mémoire")));
}

#[test]
fn a_map_may_come_from_a_pipe() {
    let Some(lab) = lab(&["gcc", "ld.bfd", "mkfifo"]) else { return };
    let binary = link(&lab, "", "bfd");
    lab.run("mkfifo", &["pipe"]);
    std::thread::scope(|scope| {
        scope.spawn(|| lab.write("pipe", std::fs::read(lab.path("app.map")).unwrap()));
        places_the_sections(&binary, &lab.path("pipe"));
    });
}

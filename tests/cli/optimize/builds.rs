//! Compilers, linkers and build tools.

use super::*;

#[test]
fn each_compiler_keeps_its_linker() {
    let Some(scratch) = project("", &["clang", "ld.gold"]) else { return };
    for (compiler, linker, mark) in
        [("gcc", "gold", "gold"), ("gcc", "lld", "LLD"), ("clang", "lld", "LLD"), ("clang", "bfd", "")]
    {
        let variables = format!("-B CC={compiler} LDFLAGS=-fuse-ld={linker}");
        assert_gathered(&scratch, &report(with_make(&scratch, &variables, &["--no-measure"])));
        scratch.shell(&format!("grep -q '{mark}' dist/app"));
    }
}

#[test]
fn mold_gives_way_to_a_linker_that_takes_a_layout() {
    let Some(scratch) = project("", &[]).filter(|_| require("mold")) else { return };
    let output = with_make(&scratch, "LDFLAGS=-fuse-ld=mold", &["--no-measure"]).succeeds();
    output.says(&["mold cannot be told a layout"]);
    assert_gathered(&scratch, &serde_json::from_str(&output.stdout).unwrap());
}

#[test]
fn temporary_objects_and_lto_are_linked_again() {
    let Some(scratch) = project("", &["clang"]) else { return };
    for compiler in ["gcc", "gcc -flto", "clang -flto=thin -fuse-ld=lld"] {
        let build = format!("{compiler} {SECTIONS} main.c work.c -o linked && mv linked app");
        let run = optimize(&scratch, &["--build", &build, "--binary", "app", "--no-measure"]);
        let report = report(run);
        assert!(report["placed_percent"].as_f64().unwrap() > 97.0, "{compiler}: {report}");
        assert_eq!(scratch.shell("dist/app"), scratch.shell("./app"));
    }
}

#[test]
fn a_stripped_build_gives_a_stripped_result_and_keeps_its_own_map() {
    let Some(scratch) = project("", &[]) else { return };
    for variables in ["LDFLAGS='-s -Wl,-Map=app.map'", "LDFLAGS=-Wl,-Map=app.map AFTER='strip app'"] {
        with_make(&scratch, variables, &["--no-measure"]).succeeds();
        assert_eq!(scratch.shell("nm dist/app 2>/dev/null || true"), "");
        assert!(scratch.read("app.map").contains("OUTPUT(app "));
    }
}

#[test]
fn cmake_builds_a_shared_library() {
    let Some(scratch) = project("", &[]).filter(|_| require("cmake")) else { return };
    scratch.write(
        "CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_compile_options({SECTIONS})\n\
             add_library(work SHARED work.c)\nset_target_properties(work PROPERTIES VERSION 1.2 SOVERSION 1)\n\
             add_executable(app main.c)\ntarget_link_libraries(app work)\n"
        ),
    );
    scratch.shell("cmake -B build && cmake --build build && cp build/libwork.so expected");
    let build = ["--build", "cmake --build build", "--binary", "build/libwork.so", "--no-measure"];
    assert_gathered(&scratch, &report(optimize(&scratch, &build).args(&["--", "build/app"])));
    scratch.shell("cmp build/libwork.so expected && test -L build/libwork.so");
    optimize(&scratch, &build).fails_with(&["shared library", "a command that loads it"]);
}

#[test]
fn a_build_that_cannot_be_laid_out_is_told_why() {
    let Some(scratch) = project("", &[]) else { return };
    with_make(&scratch, "CFLAGS=-O2", &[]).fails_with(&["-ffunction-sections -fdata-sections", "CMAKE_C_FLAGS"]);
    with_make(&scratch, "CC=false", &[]).fails_with(&["the build ended with"]);
    with_make(&scratch, "AFTER=\"sed -i 's/%d/%u/' app\"", &[]).fails_with(&["changes the code or data"]);
    scratch.shell("touch -d 2020-01-01 app expected");
    optimize(&scratch, &["--build", "true", "--binary", "app"]).fails_with(&["made no link"]);
    scratch.shell("test ! app -ot expected && test ! -e dist");
    scratch.regrind("optimize --build make --binary app -o app").fails_with(&["is an input"]);
    scratch.shell("rm app");
    scratch.regrind("optimize --build make --binary app -o ./app").fails_with(&["is an input"]);
}

#[test]
fn missing_function_sections_are_found_before_any_run() {
    let Some(scratch) = project("", &[]) else { return };
    with_make(&scratch, "CFLAGS=-O2", &["--workload", "touch ran; ./app"]).fails_with(&["-ffunction-sections"]);
    scratch.shell("test ! -e ran");
}

#[test]
fn a_linker_may_have_any_name() {
    let Some(scratch) = project("", &["clang"]) else { return };
    scratch.shell("printf '#!/bin/sh\\nexec ld.lld \"$@\"\\n' > ld.lld-99 && chmod +x ld.lld-99");
    assert_gathered(&scratch, &report(with_make(&scratch, "CC=clang LDFLAGS=-fuse-ld=lld-99", &["--no-measure"])));
}

#[test]
fn ninja_links_again_under_restat() {
    let Some(scratch) = project("", &[]).filter(|_| require("ninja")) else { return };
    let rule = format!("rule cc\n  command = gcc {SECTIONS} $in -o $out\n  restat = 1\n");
    scratch.write("build.ninja", rule + "build app: cc main.c work.c\n");
    scratch.shell("ninja && cp app expected && ls -A > files");
    assert_gathered(&scratch, &report(optimize(&scratch, &["--build", "ninja", "--binary", "app", "--no-measure"])));
    scratch.shell("cmp app expected && ninja | grep 'no work' && ls -A | grep -vx dist | cmp - files");
}

#[test]
fn ccache_has_the_hits_of_a_normal_build() {
    let Some(scratch) = project("", &["clang"]).filter(|_| require("ccache")) else { return };
    for compiler in ["gcc", "./clang"] {
        let cache = "CCACHE_DIR=$PWD/cache";
        let build = format!("{cache} make -B CC='ccache {compiler}'");
        scratch.shell(&format!("{build} && {cache} ccache --zero-stats"));
        assert_gathered(&scratch, &report(optimize(&scratch, &["--build", &build, "--binary", "app", "--no-measure"])));
        let counts = scratch.shell(&format!("{cache} ccache --print-stats"));
        assert!(counts.contains("\ncache_miss\t0\n") && counts.contains("called_for_link\t1\n"), "{counts}");
    }
}

#[test]
fn the_temporary_folder_may_have_any_name() {
    let Some(scratch) = project("", &[]) else { return };
    for (name, linker) in [("100%p", "bfd"), ("100%p", "lld"), ("a:b, c", "bfd")] {
        scratch.write(&format!("{name}/kept"), "");
        let run = with_make(&scratch, &format!("LDFLAGS=-fuse-ld={linker}"), &["--no-measure"]);
        assert_gathered(&scratch, &report(run.env("TMPDIR", &scratch.path(name))));
    }
}

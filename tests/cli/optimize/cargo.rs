//! `--cargo`.

use super::*;

/// A workspace whose root is a library, with a stripped program in a member. That has a library of its own.
fn workspace() -> Option<Scratch> {
    let scratch = workshop(&[]).filter(|_| require("cargo"))?;
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let profiles =
        "[profile.release]\nstrip = true\n[profile.dist]\ninherits = \"release\"\nstrip = false\nlto = true\n";
    scratch.write("Cargo.toml", format!("{}[workspace]\nmembers = [\"tool\"]\n{profiles}", package("root")));
    scratch.write("src/lib.rs", "");
    scratch.write("tool/Cargo.toml", package("my-tool"));
    scratch.write("tool/src/lib.rs", "#[inline(never)] pub fn count(text: &str) -> usize { text.split(',').count() }");
    scratch.write(
        "tool/src/main.rs",
        "fn main() { println!(\"{} {}\", my_tool::count(&std::env::args().nth(1).unwrap()), cfg!(flagged)); }",
    );
    Some(scratch)
}

fn with_cargo(scratch: &Scratch, arguments: &[&str]) -> Run {
    let run = optimize(scratch, &["--cargo", "--bin", "my-tool"]).args(arguments);
    run.env("CARGO_TARGET_DIR", "target").env("RUSTFLAGS", "--cfg flagged")
}

#[test]
fn the_users_flags_and_profile_hold_and_the_build_stays_fresh() {
    let Some(scratch) = workspace() else { return };
    let build = "CARGO_TARGET_DIR=target RUSTFLAGS='--cfg flagged' cargo build --release -p my-tool 2>&1";
    scratch.shell(&format!("{build} && cp target/release/my-tool expected"));
    let report = report(with_cargo(&scratch, &["--", "a,b"]));
    let resident = |side: &str| report[side]["resident_code_kib"].as_f64().unwrap();
    assert!(resident("after") < 0.6 * resident("before"), "{report}");
    assert_eq!(scratch.shell("dist/app a,b,c; nm dist/app 2>/dev/null || true"), "3 true\n");
    scratch.shell("cmp target/release/my-tool expected");
    assert!(!scratch.shell(build).contains("Compiling"));
}

#[test]
fn a_saved_profile_outlasts_a_new_version_under_lto_and_another_linker() {
    let Some(scratch) = workspace() else { return };
    let run = |arguments: &[&str]| {
        let run = with_cargo(&scratch, &["--cargo-args", "--profile dist", "--no-measure"]).args(arguments);
        report(run.env("RUSTFLAGS", "-Clinker=gcc -Clink-arg=-fuse-ld=bfd"))
    };
    run(&["--save-profile", "app.profile", "--", "a,b"]);
    scratch.shell("sed -i s/0.1.0/0.2.0/ tool/Cargo.toml && sed -i s/,\\'/\\;\\'/ tool/src/lib.rs");
    assert!(run(&["app.profile", "--min-fit", "97"])["placed_percent"].as_f64().unwrap() >= 97.0);
    assert_eq!(scratch.shell("dist/app 'a;b'; readelf -p .comment dist/app | grep -c LLD || true"), "2 false\n0\n");
}

#[test]
fn a_fresh_build_is_linked_again_and_nothing_is_removed() {
    let Some(scratch) = workspace() else { return };
    let config = "--config build.build-dir=\\\"elsewhere\\\"";
    // Without its library, the program has no dependency.
    for (change, arguments) in
        [("true", ""), ("true", config), ("rm tool/src/lib.rs; echo 'fn main() {}' > tool/src/main.rs", config)]
    {
        let build =
            format!("CARGO_TARGET_DIR=target RUSTFLAGS='--cfg flagged' cargo build -r -p my-tool {arguments} 2>&1");
        scratch.shell(&format!("{change}; {build}"));
        scratch.shell("cd target/release; mkdir -p package; cp my-tool package; ln -f my-tool deps/my_tool-kept");
        let files = "stat -c '%n %y' tool/src/* target/release/package/* target/release/deps/my_tool-kept";
        let before = scratch.shell(files);
        report(with_cargo(&scratch, &["--cargo-args", arguments, "--no-measure", "--", "a,b"]));
        assert_eq!(scratch.shell(files), before);
        assert!(!scratch.shell(&build).contains("Compiling"));
    }
}

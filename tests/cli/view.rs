//! What goes into the page, and what must not. `tests/page` drives the page itself in a browser.

use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use base64::Engine;
use serde_json::Value;

use crate::support::{Run, SMALL, Scratch, regrind, sample};

/// The decoded blocks of a page, by id.
fn blocks(html: &str) -> serde_json::Map<String, Value> {
    let tags = html.lines().filter_map(|line| line.strip_prefix(r#"<script type="text/plain" id=""#));
    let decode = |(id, rest): (&str, &str)| {
        let bytes = base64::engine::general_purpose::STANDARD.decode(rest.trim_end_matches("</script>")).unwrap();
        let mut json = String::new();
        flate2::read::ZlibDecoder::new(&bytes[..]).read_to_string(&mut json).unwrap();
        (id.to_owned(), serde_json::from_str(&json).unwrap())
    };
    tags.map(|tag| decode(tag.split_once(r#"">"#).unwrap())).collect()
}

/// All that a reader of the page can get out of it.
fn contents(run: Run) -> String {
    Value::from(blocks(&run.text())).to_string()
}

/// A folder `project` beside a folder `outside`. Each file's lines say which file and line they are.
fn folders() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("project/.git")).unwrap();
    let inside = ["app.c", "src/deep.c", "vendor/lib.c", ".hidden/key.c", "secrets.yaml"];
    for name in inside.map(|name| format!("project/{name}")).into_iter().chain(["outside/other.c".into()]) {
        scratch.write(&name, String::from_iter((1..=40).map(|line| format!("TEXT {name} {line};\n"))));
    }
    scratch
}

/// Views a profile in which line 10 of each file has a cost.
fn view_of(files: &[&str], folder: &str) -> Run {
    let functions = files.iter().enumerate().map(|(place, file)| format!("fl={file}\nfn=f{place}\n10 5\n"));
    regrind(&["view", "-", "-o", "-"]).stdin(format!("events: Ir\n{}", String::from_iter(functions))).inside(folder)
}

#[test]
fn only_the_lines_around_a_cost_are_embedded_and_the_command_says_so() {
    let scratch = folders();
    let view = || view_of(&["app.c"], &scratch.path("project"));
    let page = contents(view());
    assert_eq!(
        Vec::from_iter((1..=40).filter(|line| page.contains(&format!("app.c {line};")))),
        [7, 8, 9, 10, 11, 12, 13]
    );
    view().succeeds().says(&["embedded 7 lines of source", "project/app.c"]);
    assert!(!contents(view().args(&["--no-source"])).contains("TEXT"));
}

#[test]
fn a_profile_cannot_reach_beyond_the_projects_source() {
    let scratch = folders();
    symlink(scratch.path("outside/other.c"), scratch.path("project/link.c")).unwrap();
    symlink(scratch.path("outside"), scratch.path("project/linked")).unwrap();
    symlink("secrets.yaml", scratch.path("project/settings.c")).unwrap();
    scratch.run("mkfifo", &["project/pipe.c"]);
    let outside = scratch.path("outside/other.c");
    let links = ["link.c", "linked/other.c", "settings.c", "../outside/other.c", &outside];
    let files = [&links[..], &["pipe.c", ".hidden/key.c", "secrets.yaml"]].concat();
    for flags in [&[][..], &["--own", "*"], &["-I", "."]] {
        assert!(!contents(view_of(&files, &scratch.path("project")).args(flags)).contains("TEXT"), "{flags:?}");
    }
    // A dependency's source is the user's to share only if they say that it is theirs.
    let vendored = || view_of(&["vendor/lib.c"], &scratch.path("project"));
    assert!(!contents(vendored()).contains("TEXT") && contents(vendored().args(&["--own", "vendor"])).contains("TEXT"));
}

#[test]
fn the_project_is_the_repository_or_a_folder_that_is_named() {
    let scratch = folders();
    let (app, within) = (scratch.path("project/app.c"), scratch.path("project/src"));
    assert!(contents(view_of(&[&app], &within)).contains("TEXT project/app.c 10"));
    for flags in [["-I", "../../outside"], ["--remap", "/build=../../outside"]] {
        assert!(contents(view_of(&["/build/other.c"], &within).args(&flags)).contains("TEXT outside/other.c 10"));
    }
    let escaping = view_of(&["/build/../outside/other.c"], &within).args(&["--remap", "/build=.."]);
    assert!(!contents(escaping).contains("TEXT"));
}

#[test]
fn the_root_and_the_home_folder_are_no_projects() {
    let scratch = folders();
    let (app, home) = (scratch.path("project/app.c"), scratch.path("project"));
    for folder in ["/", &home, scratch.root()] {
        assert!(!contents(view_of(&[&app], folder).env("HOME", &home)).contains("TEXT"), "{folder}");
        let named = || view_of(&[&app], &scratch.path("outside")).env("HOME", &home).args(&["-I", folder]);
        assert!(!contents(named()).contains("TEXT"), "{folder}");
        named().succeeds().says(&["is no project's folder"]);
    }
}

#[test]
fn the_page_does_not_replace_a_source() {
    let scratch = folders();
    scratch.write("project/run.out", SMALL);
    regrind(&["view", "run.out", "-o", "app.c"]).inside(&scratch.path("project")).fails_with(&["is an input"]);
}

#[test]
fn a_binary_that_is_not_there_is_an_error() {
    regrind(&["view", "-", "--binary", "missing", "-o", "-"]).stdin(SMALL).fails_with(&["missing is no file"]);
}

#[test]
fn without_an_output_it_prints_the_path_of_a_private_file() {
    let scratch = Scratch::new();
    let printed = regrind(&["view", "-"]).stdin(SMALL).env("TMPDIR", scratch.root()).text();
    let path = printed.trim_end();
    assert!(path.starts_with(scratch.root()) && path.ends_with(".html"), "{path}");
    assert_eq!(std::fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(blocks(&std::fs::read_to_string(path).unwrap())["view-0"]["total"], 100);
}

#[test]
fn a_small_profile_gives_a_small_page_and_always_the_same() {
    for name in ["c/stacks.out", "rust/flat.out", "php/xdebug.out", "codspeed"] {
        let page = |threads| regrind(&["view", &sample(name), "-o", "-", "--threads", threads]).text();
        let first = page("1");
        assert!(first.len() < 500_000, "{name}: {}", first.len());
        assert!(first == page("3"), "{name}");
    }
}

#[test]
fn a_page_without_room_counts_what_it_left_out_and_keeps_the_total() {
    let mut random = fastrand::Rng::with_seed(1);
    let costs = Vec::from_iter((0..9000).map(|_| random.u64(1..1 << 40)));
    let functions = costs.iter().map(|cost| format!("fn=f{:x}\n1 {cost}\n", random.u128(..)));
    let html = regrind(&["view", "-", "-o", "-"]).stdin(format!("events: Ir\n{}", String::from_iter(functions))).text();
    assert!(html.len() < 500_000, "{}", html.len());
    let view = &blocks(&html)["view-0"];
    let [kept, omitted] = ["length", "omitted"].map(|key| view["functions"][key].as_u64().unwrap());
    assert!(kept > 1000 && omitted > 0 && kept + omitted == 9000, "{kept} {omitted}");
    assert_eq!(view["total"], costs.iter().sum::<u64>());
    assert_eq!(view["functions"]["self"][0], *costs.iter().max().unwrap());
}

#[test]
fn a_comparison_keeps_its_gate() {
    let scratch = Scratch::new();
    let (old, new) =
        (scratch.write("old.out", SMALL), scratch.write("new.out", SMALL.replace(" 90", " 190").replace("100", "200")));
    regrind(&["diff", &old, &new, "--format", "html", "--fail-above", "5%", "-o", &scratch.path("diff.html")]).exits(1);
    let changes = &blocks(&std::fs::read_to_string(scratch.path("diff.html")).unwrap())["view-0"]["changes"];
    assert_eq!((&changes["causes"][0]["name"], &changes["causes"][0]["change"]), (&"work".into(), &100.into()));
}

#[test]
fn a_page_without_source_has_no_arguments_either() {
    let scratch = Scratch::new();
    let process = |pid: u32, trigger: &str| {
        format!("pid: {pid}\ncmd: ./app --key SECRET{pid}\n{trigger}events: Ir\nfn=main\n1 {pid}\ntotals: {pid}\n")
    };
    let benchmark = |pid| process(pid, &format!("desc: Trigger: Client Request: exec::app '--key' SECRET{pid}\n"));
    for profile in [process(1, "") + &process(2, ""), benchmark(1), benchmark(1) + &benchmark(2)] {
        scratch.write("run", profile);
        for command in ["view run -o -", "diff run run -f html"] {
            assert!(contents(scratch.regrind(command)).contains("SECRET1"));
            let page = contents(scratch.regrind(command).args(&["--no-source"]));
            assert!(page.contains("app") && !page.contains("SECRET") && !page.contains("--key"), "{page}");
        }
    }
    let page = contents(scratch.regrind("view run -o - --no-source"));
    assert!(page.contains("exec::app #1") && page.contains("exec::app #2"), "{page}");
}

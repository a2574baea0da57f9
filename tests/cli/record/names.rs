//! The callers that a recording keeps, and the names that it gives to addresses.

use crate::support::Scratch;

const PROGRAM: &str = r#"
#include <stdio.h>
__asm__(".text\nsizeless: ret");
void sizeless(void);
__attribute__((noinline)) int leaf(int x) { sizeless(); return x + 1; }
static inline int twice(int x) { return leaf(x) * leaf(x + 1); }
int main(int count, char **words) { return puts(words[0]) + twice(count) == 0; }
"#;

/// Writes one instruction into fresh memory, lists it in a perf map, and calls it.
const JIT: &str = r#"
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
    unsigned char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code[0] = 0xc3;
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 10 JS:~old a.js:1:1\n%lx 10 JS:*fib a.js:2:1\n", (long)code, (long)code);
    fclose(map);
    ((void (*)(void))code)();
    return puts(path) < 0;
}
"#;

fn build(source: &str, flags: &str) -> Option<Scratch> {
    let scratch = Scratch::workshop(&[]).filter(|_| cfg!(target_arch = "x86_64"))?;
    scratch.write("app.c", source);
    scratch.shell(&format!("gcc -O1 {flags} app.c -o app"));
    Some(scratch)
}

fn function_names(scratch: &Scratch) -> Vec<String> {
    let selection = regrind::profile::Selection::default();
    let profile = regrind::profile::Profile::from_reader("run.out", scratch.read("run.out").as_bytes(), &selection);
    let profile = profile.unwrap();
    profile.functions().map(|(id, _)| profile.function_name(id).to_owned()).collect()
}

#[test]
fn callers_are_kept_unless_the_user_says_otherwise() {
    let Some(scratch) = build(PROGRAM, "") else { return };
    let has_callers = |flags: &str| {
        scratch.regrind(&format!("record -o run.out {flags} ./app")).succeeds();
        scratch.read("run.out").contains(" leaf'main'")
    };
    assert!(has_callers("--"));
    assert!(!has_callers("--separate-callers=0 --"));
    assert!(!has_callers("--for layout --"));
}

#[test]
fn whole_stacks_have_inlined_functions_where_there_is_debug_information() {
    let Some(scratch) = build(PROGRAM, "-g") else { return };
    scratch.regrind("record --for stacks -o run.out -- ./app").succeeds();
    let text = scratch.read("run.out");
    assert!(text.contains("#@s twice\n") && text.contains(")'(") && !text.contains("leaf'main"));
    assert!(function_names(&scratch).contains(&"sizeless".into()));
}

#[test]
fn sizeless_symbols_and_stubs_get_names_and_the_profile_still_matches_by_address() {
    for flags in ["-fcf-protection -Wl,-z,ibtplt,-z,now", "-no-pie -fcf-protection -Wl,-z,ibtplt,-z,now"] {
        let Some(scratch) = build(PROGRAM, flags) else { return };
        scratch.regrind("record -o run.out -- ./app").succeeds();
        let names = function_names(&scratch);
        for name in ["sizeless", "puts@plt", "_init", "frame_dummy"] {
            assert!(names.contains(&name.into()), "{name} is not in {names:?}");
        }
        // Blocks can be ordered only by address.
        scratch.regrind("blocks run.out --binary app").succeeds();
    }
}

#[test]
fn a_jits_perf_map_goes_into_the_recording() {
    let Some(scratch) = build(JIT, "") else { return };
    let output = scratch.regrind("record -o run.out -- ./app").succeeds();
    std::fs::remove_file(output.stdout.trim()).unwrap();
    assert!(function_names(&scratch).contains(&"JS:*fib a.js:2:1".into()));
    scratch.regrind("blocks run.out --binary app").succeeds();
}

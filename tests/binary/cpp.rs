//! Valgrind's spelling of C++ names.

use regrind::binary::Method;

use crate::lab::*;

fn names_find_what_addresses_find(compiler: &str) {
    let Some(lab) = lab(&[compiler, "valgrind"]) else { return };
    for level in ["-O0", "-O2"] {
        let name = format!("app{level}");
        let binary = build(&lab, compiler, &name, &[level, "-fno-inline", "-std=c++17", &program("overloads.cpp")]);
        let [truth, raw, named] = [ADDRESSES, RAW, DEFAULTS].map(|flags| matched(&record(&lab, &name, flags), &binary));
        let methods = [&truth, &raw, &named].map(|execution| execution.coverage.method);
        assert_eq!(methods, [Method::Address, Method::Symbol, Method::Demangled]);
        let [truth, raw, named] = [truth, raw, named].map(|execution| ran(&execution, &binary));
        assert!(truth.len() > 20);
        assert_eq!(raw, truth);
        assert_eq!(Vec::from_iter(truth.difference(&named)), Vec::<&(String, _)>::new());
        // The variants of a constructor have one name. The demanglers disagree on `twice`, so both instances count.
        for (extra, _) in named.difference(&truth) {
            assert!(extra.contains("twice") || truth.iter().any(|(name, _)| name == extra), "{extra} did not run");
        }
    }
}

#[test]
fn gcc_names_find_what_addresses_find() {
    names_find_what_addresses_find("g++");
}

#[test]
fn clang_names_find_what_addresses_find() {
    names_find_what_addresses_find("clang++");
}

#[test]
fn a_program_that_shares_only_the_standard_library_is_refused() {
    let Some(lab) = lab(&["g++", "valgrind"]) else { return };
    let source = r#"
        #include <map>
        #include <string>
        #include <vector>
        void fill(std::map<std::string, std::vector<int>> &groups) { groups["a"].push_back(1); }
        int main() { std::map<std::string, std::vector<int>> groups; fill(groups); }"#;
    build(&lab, "g++", "other", &[&lab.write("other.cpp", source)]);
    let binary = build(&lab, "g++", "app", &[&program("overloads.cpp")]);
    for flags in [RAW, DEFAULTS] {
        assert!(refusal(&record(&lab, "other", flags), &binary).contains("standard library"));
    }
}

#[test]
fn renamed_statics_and_clones_are_found() {
    let Some(lab) = lab(&["g++"]) else { return };
    let source = r#"
        void a() asm("_Z4worki.llvm.222"); void a() {}
        void b() asm("_Z4worki.cold"); void b() {}
        void c() asm("step.isra.0"); void c() {}
        void d() asm("step.part.1"); void d() {}
        int main() {}"#;
    let binary = build(&lab, "g++", "app", &[&lab.write("app.cpp", source)]);
    let pairs = [
        ("_Z4worki.llvm.111", "_Z4worki.llvm.222"),
        ("work(int) [clone .llvm.111]", "_Z4worki.llvm.222"),
        ("work(int)", "_Z4worki.llvm.222"),
        ("work(int) [clone .isra.0] [clone .cold]", "_Z4worki.cold"),
        ("step.part.0", "step.part.1"),
    ];
    for (name, raw) in pairs {
        let profile = read(&[&lab.write("written.out", format!("events: Ir\nob=/old/app\nfn={name}\n1 10\n"))]);
        let execution = matched(&profile, &binary);
        assert_eq!(execution.functions.of(profile.functions().next().unwrap().0), [only(&binary, raw)], "{name}");
    }
}

#[test]
fn broken_names_match_nothing() {
    let Some(lab) = lab(&["g++"]) else { return };
    let source = r#"
        void a() asm("_ZN3zoo99999999999999999999999é"); void a() {}
        void b() asm("_ZN3zoo4keep17h0123456789abcdefE"); void b() {}
        void c() asm("_ZN3zoo4feedEi"); void c() {}
        void d() asm("_ZN3zoo4feedEd"); void d() {}
        int main() {}"#;
    let binary = build(&lab, "g++", "app", &[&lab.write("app.cpp", source)]);
    let whole = "é<impl é for <ü as é>::{{é.é}}>::operator<<(,)[4u, -é] const [clone .é]";
    let cuts = whole.char_indices().flat_map(|(at, _)| [&whole[..at], &whole[at..]]);
    let records: String = cuts.map(|name| format!("fn=<{name}\n1 1\nfn=x{name}\n1 1\nfn=_ZN{name}\n1 1\n")).collect();
    let text = format!("events: Ir\nob=/app\nfn=zoo::feed(int)\n1 9999\n{records}");
    let execution = matched(&read(&[&lab.write("written.out", text)]), &binary);
    assert_eq!(execution.coverage.matched_functions, 1);
    assert_eq!(["_ZN3zoo4feedEi", "_ZN3zoo4feedEd"].map(|raw| usage(&execution, &binary, raw).ran), [true, false]);
}

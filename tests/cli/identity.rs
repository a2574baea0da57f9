//! Which functions of two profiles are the same.

use serde_json::{Value, json};

use crate::support::{Scratch, regrind};

/// The name and the change of each row and cause, where every function costs 10 at first and 20 later.
fn rows(old: &[&str], new: &[&str]) -> Value {
    let scratch = Scratch::new();
    let [old, new] = [(old, 10), (new, 20)].map(|(names, cost)| {
        let functions = String::from_iter(names.iter().map(|name| format!("fn={name}\n1 {cost}\n")));
        scratch.write(&cost.to_string(), format!("events: Ir\nob=/work/app\nfl=/work/a.cpp\n{functions}"))
    });
    let json = regrind(&["diff", &old, &new]).json();
    let list = |key: &str, second: &str| {
        let mut all = Vec::from_iter(json[key].as_array().unwrap().iter().map(|it| json!([it["name"], it[second]])));
        all.sort_by_key(Value::to_string);
        all
    };
    json!({"rows": list("functions", "self_change"), "causes": list("causes", "change")})
}

#[test]
fn each_spelling_of_a_function_is_that_function() {
    for [old, new] in [
        ["_ZN1VIiLj4EE2atEi", "V<int, 4u>::at(int)"],
        ["V<int, (unsigned int)4>::at(int, )", "V<int, 4u>::at(int)"],
        ["shop::tax<long int>", "long shop::tax<long>(long)"],
        ["main::{lambda}::operator()", "main::{lambda(int)#1}::operator()(int) const"],
        ["app::Map<K>::get::h0123456789abcdef", "<app::Map<u8>>::get::<u16>"],
    ] {
        assert_eq!(rows(&[old], &[new]), json!({"rows": [[new, 10]], "causes": [[new, 10]]}), "{old}");
    }
}

#[test]
fn overloads_and_instances_stay_apart() {
    for names in [
        ["A::A(A const&)", "A::A(A&&)"],
        ["f(int, long)", "f(long, int)"],
        ["int sum<int>(int)", "long sum<long>(long)"],
        ["<u16 as app::Weigh>::weigh", "<u8 as app::Weigh>::weigh"],
        ["<T as app::Weigh>::weigh", "<u8 as app::Weigh>::weigh"],
        ["json.dumps", "json.loads"],
        ["main", "main::{lambda(int)#1}::operator()(int) const"],
    ] {
        let each = names.map(|name| json!([name, 10]));
        assert_eq!(rows(&names, &names), json!({"rows": each, "causes": each}));
    }
}

#[test]
fn a_clone_or_an_edited_signature_is_the_same_function_in_a_row_of_its_own() {
    let expected = json!({"rows": [["append", -10], ["append.constprop", 20]], "causes": [["append", 10]]});
    assert_eq!(rows(&["append"], &["append.constprop.0"]), expected);
    let causes = json!([["f(Order)", 10], ["f(int)", 10]]);
    let expected = json!({"rows": [["f(Order const&)", -10], ["f(Order)", 20], ["f(int)", 10]], "causes": causes});
    assert_eq!(rows(&["f(Order const&)", "f(int)"], &["f(Order)", "f(int)"]), expected);
}

#[test]
fn what_the_names_cannot_tell_apart_is_one_cause() {
    assert_eq!(rows(&["app::sum"], &["app::sum::<u8>", "app::sum::<u16>"])["causes"], json!([["app::sum", 30]]));
    let closures = ["app::f::{closure#0}", "app::f::{closure#1}"];
    assert_eq!(rows(&closures[..1], &closures)["causes"], json!([[closures[0], 30]]));
}

#[cfg(target_os = "linux")]
mod builds {
    use super::{Scratch, Value, json};
    use crate::support::require;

    /// `N1` and so on are the rounds of each function.
    const CPP: &str = "volatile int sink;
#define ROUNDS(n) for (int i = 0; i < n; i++) sink = i
KEEP inline void tax(int) { ROUNDS(N1); }
KEEP inline void tax(long) { ROUNDS(N2); }
template <class T, unsigned N> struct Box { KEEP void fill(int n) { ROUNDS(n); } };
template <class T> KEEP void sum() { ROUNDS((sizeof(T) == 4 ? N3 : N4)); }
template <class T> KEEP static void mix(T) { ROUNDS((sizeof(T) == 4 ? N5 : N6)); }
KEEP static void fee(int) { ROUNDS(N7); }
__attribute__((noinline)) static void fee(long) { ROUNDS(N8); }
int main() {
    tax(1); tax(1L); Box<int, 4>().fill(9000); Box<int, 8>().fill(9000);
    sum<int>(); sum<long>(); mix(1); mix(1L); fee(1); fee(1L);
}
";

    const RUST: &str = "use std::hint::black_box;
trait Weigh { fn weigh(&self); }
impl Weigh for u8 { KEEP fn weigh(&self) { for i in 0..N1 { black_box(i); } } }
impl Weigh for u16 { KEEP fn weigh(&self) { for i in 0..N2 { black_box(i); } } }
KEEP fn sum<T>() { for i in 0..if size_of::<T>() == 4 { N3 } else { N4 } { black_box(i); } }
fn main() { 1u8.weigh(); 1u16.weigh(); sum::<u32>(); sum::<u64>(); }
";

    /// Records `source` with `KEEP` replaced, and with ten times the rounds in the function numbered `slow`.
    fn record(scratch: &Scratch, build: &str, source: &str, keep: &str, slow: usize) -> String {
        let rounds = |number: usize| (9000 + number) * if number == slow { 10 } else { 1 };
        let text = (1..=8)
            .fold(source.replace("KEEP", keep), |text, n| text.replace(&format!("N{n}"), &rounds(n).to_string()));
        scratch.write(build.rsplit(' ').next().unwrap(), text);
        scratch.shell(&format!("{build} -g -o app"));
        let name = format!("{}-{slow}.out", keep.len());
        scratch.regrind(&format!("record -o {name} -- ./app")).succeeds();
        name
    }

    /// Slows down one function at a time, inlined and not, and compares that with each form of the unchanged program.
    /// A case is the function's number, its line, and its name as each of the two `forms` has it.
    fn blames_only(build: &str, source: &str, forms: [&str; 2], cases: &[(usize, u32, [&str; 2])]) {
        let Some(scratch) = Scratch::workshop(&[]) else { return };
        let bases = forms.map(|keep| record(&scratch, build, source, keep, 0));
        for &(slow, line, names) in cases {
            for (keep, name) in forms.into_iter().zip(names) {
                let new = record(&scratch, build, source, keep, slow);
                for old in &bases {
                    let json = scratch.regrind(&format!("diff {old} {new}")).json();
                    let is_large = |it: &&Value| it["change"].as_i64().unwrap().abs() > 20_000;
                    let causes = json["causes"].as_array().unwrap().iter().filter(is_large);
                    let found = Vec::from_iter(causes.map(|cause| json!([cause["name"], cause["line"]])));
                    assert_eq!(found, [json!([name, line])], "{old} {new}: {}", json["causes"]);
                }
            }
        }
        let json = scratch.regrind(&format!("diff {} {} --inline-frames --mine", bases[0], bases[1])).json();
        let unpaired = json["functions"].as_array().unwrap().iter().filter(|row| !row["status"].is_null());
        assert_eq!(Vec::from_iter(unpaired), Vec::<&Value>::new());
    }

    #[test]
    fn the_slower_overload_or_instance_is_blamed_in_cpp() {
        let cases = [
            (2, 4, ["tax(long)"; 2]),
            (4, 6, ["void sum<long>()"; 2]),
            (6, 7, ["mix<long int>", "void mix<long>(long)"]),
            (8, 9, ["fee(long)"; 2]),
        ];
        if require("g++") {
            let forms = ["__attribute__((always_inline))", "__attribute__((noipa))"];
            blames_only("g++ -O2 -fno-ipa-sra -fno-ipa-cp app.cpp", CPP, forms, &cases);
        }
    }

    #[test]
    fn the_slower_implementation_or_instance_is_blamed_in_rust() {
        let cases = [(2, 4, ["<u16 as app::Weigh>::weigh"; 2]), (4, 5, ["app::sum::<u64>"; 2])];
        if require("rustc") {
            let build = "rustc --edition 2021 -O -Csymbol-mangling-version=v0 app.rs";
            blames_only(build, RUST, ["#[inline(always)]", "#[inline(never)]"], &cases);
        }
    }
}

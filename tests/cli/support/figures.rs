//! The commands' output as values to compare.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, PartialEq, Deserialize)]
pub struct Report {
    pub event: String,
    pub total: i64,
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Function {
    pub name: String,
    pub object: Option<String>,
    pub file: Option<String>,
    #[serde(rename = "self")]
    pub own: i64,
    pub inclusive: i64,
    pub calls: u64,
}

impl Report {
    /// The self cost, inclusive cost and calls of each function called `name`.
    pub fn all(&self, name: &str) -> Vec<(i64, i64, u64)> {
        let named = self.functions.iter().filter(|f| f.name == name);
        named.map(|f| (f.own, f.inclusive, f.calls)).collect()
    }

    /// The self cost, inclusive cost and calls of the one function called `name`.
    #[track_caller]
    pub fn get(&self, name: &str) -> (i64, i64, u64) {
        let all = self.all(name);
        assert_eq!(all.len(), 1, "functions called {name}");
        all[0]
    }

    pub fn names(&self) -> Vec<&str> {
        self.functions.iter().map(|f| f.name.as_str()).collect()
    }

    /// Compares function by function in any order, so that a failure shows the one that differs.
    #[track_caller]
    pub fn assert_same(&self, other: &Report) {
        let [mut ours, mut theirs] = [self, other].map(|report| report.functions.clone());
        ours.sort();
        theirs.sort();
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs);
        }
        assert_eq!((self.total, ours.len()), (other.total, theirs.len()));
    }
}

/// The `name` of each element of a JSON array.
pub fn names(array: &Value) -> Vec<&str> {
    let rows = array.as_array().unwrap().iter();
    rows.map(|row| row["name"].as_str().unwrap()).collect()
}

/// The calls in the JSON of `edges`, by `caller -> callee`.
pub fn edges(json: &Value) -> BTreeMap<String, u64> {
    let mut calls = BTreeMap::new();
    for edge in json["edges"].as_array().unwrap() {
        let [caller, callee] = ["caller", "callee"].map(|key| edge[key].as_str().unwrap());
        *calls.entry(format!("{caller} -> {callee}")).or_default() += edge["calls"].as_u64().unwrap();
    }
    calls
}

/// Self cost by `root;caller;leaf`.
#[derive(Debug, PartialEq)]
pub struct Folded(pub BTreeMap<String, i64>);

impl Folded {
    pub fn parse(text: &str) -> Self {
        let mut stacks = BTreeMap::new();
        for line in text.lines() {
            let (stack, cost) = line.rsplit_once(' ').unwrap();
            *stacks.entry(stack.to_owned()).or_default() += cost.parse::<i64>().unwrap();
        }
        Self(stacks)
    }

    pub fn total(&self) -> i64 {
        self.0.values().sum()
    }

    /// The cost of the stacks that hold `frames`, such as `a;b`, next to each other.
    pub fn through(&self, frames: &str) -> i64 {
        self.sum(|stack| stack.contains(&format!(";{frames};")))
    }

    /// The cost of the stacks that end in `frames`.
    pub fn ending(&self, frames: &str) -> i64 {
        self.sum(|stack| stack.ends_with(&format!(";{frames};")))
    }

    fn sum(&self, wanted: impl Fn(&str) -> bool) -> i64 {
        let stacks = self.0.iter().filter(|(stack, _)| wanted(&format!(";{stack};")));
        stacks.map(|(_, cost)| cost).sum()
    }
}

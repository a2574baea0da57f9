//! The script, and lld's files, that gather hot code and data.

use super::{Files, HotPatterns, Packing, PatternGroup, Selector};
use crate::binary::{Binary, Linker, SectionKind};
use crate::optimize::linker::quoting::{glob, passed_on, script_pattern};
use crate::optimize::linker::script::{POOLS, hot_first, insert_code};
use crate::optimize::linker::{Format, OutputFile};
use crate::optimize::order::file::{NamedFunction, Order};
use crate::symbol::base_name;

/// A script for lld and GNU ld. With `single`, hot code goes to the start of `.text`, and not to
/// `.text.hot`. Data always gets `.rodata.hot`, since lld pools all strings of one output section.
pub fn script(binary: &Binary, packing: &Packing, single: bool) -> String {
    let section = |HotPatterns { kind, groups }: &HotPatterns| {
        let hot = String::from_iter(groups.iter().filter_map(group));
        match kind {
            // Even without patterns, this moves the PLT next to the hot code.
            SectionKind::Code if single || hot.is_empty() => Some(insert_code(&hot_first(kind.section(), &hot))),
            SectionKind::Code => Some(insert_code(&hot_apart(kind.section(), &hot))),
            _ if hot.is_empty() => None,
            _ => insert_data(binary, *kind, &hot),
        }
    };
    packing.sections.iter().filter_map(section).collect()
}

/// `None` where the binary has no section to insert it beside.
fn insert_data(binary: &Binary, kind: SectionKind, hot: &str) -> Option<String> {
    let has = |name: &str| binary.sections().iter().any(|section| section.name == name);
    let name = kind.section();
    // The cold section is spelled out too, and both go beside a third. Inserting before it would
    // put hot data into GNU ld's code segment, and fail in lld where nothing is cold.
    let (sections, anchors): (_, &[_]) = match kind {
        SectionKind::ReadOnly => (hot_apart(name, hot), &[("BEFORE", ".eh_frame_hdr"), ("BEFORE", ".eh_frame")]),
        // Only under its usual name is `.data.rel.ro` made read-only after loading.
        _ => (hot_first(name, hot), &[("AFTER", ".init_array"), ("AFTER", ".fini_array"), ("BEFORE", ".dynamic")]),
    };
    match anchors.iter().find(|(_, anchor)| has(anchor)) {
        Some((side, anchor)) => Some(format!("SECTIONS {{\n{sections}}} INSERT {side} {anchor};\n")),
        None if has(name) && kind == SectionKind::ReadOnly => {
            Some(format!("SECTIONS {{\n  {name}.hot : {{\n{hot}  }}\n}} INSERT AFTER {name};\n"))
        }
        None => None,
    }
}

/// An output section for the `hot` patterns, and then the usual one for the rest.
fn hot_apart(name: &str, hot: &str) -> String {
    format!("  {name}.hot : {{\n{hot}  }}\n{}", hot_first(name, ""))
}

/// The names and contents of the files for lld. They go into `folder`, which is absolute, and the
/// last is the response file.
pub fn lld_files(binary: &Binary, packing: &Packing, folder: &str) -> Vec<OutputFile> {
    let LinkerInput { mut files, options } = LinkerInput::new(Linker::Lld, binary, packing, folder);
    files.push(OutputFile::new("link.rsp", format!("-fuse-ld=lld\n{}", passed_on("-Xlinker", options))));
    files
}

/// A packing in the form that one linker takes.
#[derive(Clone, Debug)]
pub struct LinkerInput {
    /// What to write.
    pub files: Vec<OutputFile>,
    /// The linker's own options, which name those files.
    pub options: Vec<String>,
}

impl LinkerInput {
    /// The files go into `folder`, which is absolute. Only lld takes a packing that was made by symbol. mold takes
    /// none at all, and gets the script for GNU ld.
    pub fn new(linker: Linker, binary: &Binary, packing: &Packing, folder: &str) -> Self {
        if linker == Linker::Gold {
            let options = vec![format!("--section-ordering-file={folder}/order.txt")];
            return Self { files: vec![OutputFile::new("order.txt", gold_order(packing))], options };
        }
        let (mut files, mut options) = (Vec::new(), Vec::new());
        // Symbols go first among the sections that the script leaves, so both meet.
        if linker == Linker::Lld {
            let functions = packing.symbols.iter().map(|&name| NamedFunction::named(name)).collect();
            files.push(OutputFile::new("order.txt", Order { functions, calls: Vec::new() }.to_file(Format::Lld).text));
            options.extend([format!("--symbol-ordering-file={folder}/order.txt"), "--no-warn-symbol-ordering".into()]);
        }
        files.push(OutputFile::new("hot.ld", script(binary, packing, true)));
        options.push(format!("--script={folder}/hot.ld"));
        Self { files, options }
    }
}

/// gold goes by section names alone, and puts what is listed after what is not. So the rest is listed last.
fn gold_order(packing: &Packing) -> String {
    let mut lines = Vec::new();
    for HotPatterns { kind, groups } in &packing.sections {
        lines.extend(groups.iter().flat_map(|group| &group.selectors).filter_map(|selector| match selector {
            // Every object has a section of the bare name.
            Selector::Exact(name) if name == kind.section() => None,
            Selector::Exact(name) => glob(name),
            Selector::Prefix(start) => Some(glob(start)? + "*"),
            Selector::Pools => None,
        }));
        lines.push(format!("{}*", kind.section()));
    }
    lines.join("\n") + "\n"
}

/// `None` if nothing in it can be expressed.
fn group(group: &PatternGroup) -> Option<String> {
    let patterns = group.selectors.iter().flat_map(|selector| match selector {
        Selector::Exact(name) => Vec::from_iter(glob(name).and_then(script_pattern)),
        Selector::Prefix(start) => Vec::from_iter(glob(start).and_then(|start| script_pattern(start + "*"))),
        Selector::Pools => POOLS.map(String::from).into(),
    });
    let (file, except) = match &group.files {
        Files::Any => ("*".into(), Vec::new()),
        Files::Only(object) => (file_pattern(object), Vec::new()),
        Files::Except(objects) => ("*".into(), objects.iter().map(|object| file_pattern(object)).collect()),
    };
    let patterns: Vec<_> = patterns.collect();
    let lines = |words: &[String]| words.iter().flat_map(|word| ["      ", word, "\n"]).collect::<String>();
    match (&patterns[..], &except[..]) {
        ([], _) => None,
        ([only], []) => Some(format!("    {file}({only})\n")),
        (_, []) => Some(format!("    {file}(\n{}    )\n", lines(&patterns))),
        // lld takes exceptions only inside the parentheses, where GNU ld applies them to one pattern.
        _ => {
            let each = |pattern| format!("    {file}(EXCLUDE_FILE(\n{}    ) {pattern})\n", lines(&except));
            Some(patterns.iter().map(each).collect())
        }
    }
}

/// Matches an object in whatever folder it is built.
fn file_pattern(object: &str) -> String {
    // In quotes, lld takes a file pattern literally. So there are none, and `?` stands for what would need them.
    let base = |path: &str| -> String {
        let plain = |byte: u8| if byte.is_ascii_alphanumeric() || b"._-+".contains(&byte) { byte as char } else { '?' };
        base_name(path).bytes().map(plain).collect()
    };
    match object.strip_suffix(')').and_then(|object| object.split_once(".a(").or(object.split_once(".rlib("))) {
        Some((archive, member)) => format!("*{}.*:{}", base(archive), base(member)),
        None => format!("*{}", base(object)),
    }
}

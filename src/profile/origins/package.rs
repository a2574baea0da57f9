//! The package that a source file belongs to, by the folders that package managers and projects keep them in.

use std::fmt;

use crate::symbol::{DEPENDENCY_FOLDERS, is_shared_library};

/// A crate, a shared library, a vendored folder, or the program itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    /// Its name, without a folder.
    pub name: String,
    /// Its version or its revision, where its path has one.
    pub version: Option<String>,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

impl Package {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), version: None }
    }

    /// The innermost package whose folder holds the file, if that is a dependency's.
    pub(super) fn of_path(path: &str) -> Option<Self> {
        let rooted = format!("/{}", path.replace('\\', "/"));
        let found = DEPENDENCY_FOLDERS.iter().filter_map(|&folder| Some((rooted.rfind(folder)?, folder)));
        let (start, folder) = found.max()?;
        // Some are listed by the start of their name.
        let (_, inside) = rooted[start + folder.len() - 1..].split_once('/')?;
        Some(match (folder, &Vec::from_iter(inside.split('/'))[..]) {
            ("/registry/src/", [_registry, name, _, ..]) => Self::with_version(name),
            ("/git/checkouts/", [name, revision, _, ..]) => {
                let name = name.rsplit_once('-').map_or(*name, |(name, _hash)| name);
                Self { name: name.into(), version: Some((*revision).into()) }
            }
            ("/pkg/mod/", _) => {
                let (name, rest) = inside.split_once('@')?;
                Self { name: name.into(), version: rest.split('/').next().map(String::from) }
            }
            ("/nix/store/", [name, ..]) => Self::with_version(name.split_once('-').map_or(name, |(_hash, name)| name)),
            ("/node_modules/", [scope, name, _, ..]) if scope.starts_with('@') => {
                Self::named(&format!("{scope}/{name}"))
            }
            ("/_deps/", [name, _, ..]) => Self::named(name.trim_end_matches("-src")),
            // A library of one file, such as `vendor/sqlite3.c`, is named after that.
            (_, [file]) if !is_shared_library(file) => Self::named(file.split('.').next()?),
            (_, [name, ..]) => Self::with_version(name),
            (_, []) => return None,
        })
    }

    /// Splits `toml_edit-0.22.6`. A name may hold digits too, as `md-5-0.10.6` does.
    fn with_version(folder: &str) -> Self {
        let is_version = |text: &str| {
            text.split_once('.')
                .is_some_and(|(major, _)| !major.is_empty() && major.bytes().all(|it| it.is_ascii_digit()))
        };
        match folder.match_indices('-').map(|(place, _)| place).find(|&place| is_version(&folder[place + 1..])) {
            Some(place) => Self { name: folder[..place].into(), version: Some(folder[place + 1..].into()) },
            None => Self::named(folder),
        }
    }
}

#[test]
fn a_path_gives_its_package() {
    for (path, package) in [
        ("/h/.cargo/registry/src/index-6f17/md-5-0.10.6/src/lib.rs", Some("md-5 0.10.6")),
        ("/h/.cargo/registry/src/index-6f17/toml-0.9.0-rc.1/src/de.rs", Some("toml 0.9.0-rc.1")),
        ("/h/.cargo/git/checkouts/serde-json-1a2b/77c0de1/src/de.rs", Some("serde-json 77c0de1")),
        ("third_party/zlib/vendor/crc/crc.c", Some("crc")),
        ("/app/vendor/sqlite3.c", Some("sqlite3")),
        ("/app/build/_deps/fmt-src/src/format.cc", Some("fmt")),
        ("/app/node_modules/@babel/core/index.js", Some("@babel/core")),
        ("/go/pkg/mod/example.com/x/text@v0.3.0/a.go", Some("example.com/x/text v0.3.0")),
        ("/app/src/main.c", None),
    ] {
        assert_eq!(Package::of_path(path).map(|it| it.to_string()).as_deref(), package, "{path}");
    }
}

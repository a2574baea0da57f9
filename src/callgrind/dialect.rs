//! All that depends on which program wrote a file.

use super::Header;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Producer {
    /// The file does not say, so it may be anybody's.
    #[default]
    Unnamed,
    Callgrind,
    Cachegrind,
    Xtree,
    Xdebug,
    /// Our own `merge`.
    Regrind,
    /// A profiler for a language whose names hold quotes.
    Script,
}

impl Producer {
    pub(super) fn of_creator(creator: &str) -> Self {
        const KNOWN: [(&str, Producer); 6] = [
            ("callgrind-", Producer::Callgrind),
            ("xtree", Producer::Xtree),
            ("xdebug", Producer::Xdebug),
            ("regrind", Producer::Regrind),
            ("yappi", Producer::Script),
            ("pprofile", Producer::Script),
        ];
        KNOWN.iter().find(|(prefix, _)| creator.starts_with(prefix)).map_or(Self::Unnamed, |&(_, producer)| producer)
    }

    /// Cachegrind gives no `creator:`, but starts by describing its caches.
    pub(super) fn with_description(self, description: &str) -> Self {
        let caches = description.strip_prefix("I1 cache:").is_some_and(|cache| cache.contains(" B,"));
        if self == Self::Unnamed && caches { Self::Cachegrind } else { self }
    }

    /// What an apostrophe in a name may start.
    pub(super) fn name_suffix(self) -> NameSuffix {
        match self {
            Self::Unnamed | Self::Callgrind => NameSuffix::LevelAndCallers,
            Self::Regrind => NameSuffix::Level,
            Self::Cachegrind | Self::Xtree | Self::Xdebug | Self::Script => NameSuffix::None,
        }
    }

    /// Whether each function has an id of its own, allotted when it first runs.
    pub(super) fn numbers_functions(self) -> bool {
        self == Self::Callgrind
    }

    /// Whether each call has a block of its own, written when it returns.
    pub(super) fn writes_invocations(self) -> bool {
        self == Self::Xdebug
    }

    /// Whether a callee's file can be trusted where no block confirms it.
    pub(super) fn names_callees_fully(self) -> bool {
        self == Self::Regrind
    }
}

/// Whether Xdebug times this function by the clock while another fiber runs, whose calls have their own blocks.
pub(super) fn switches_fibers(name: &[u8]) -> bool {
    matches!(name.strip_prefix(b"php::Fiber"), Some(b"->start" | b"->resume" | b"->throw" | b"::suspend"))
}

/// What a producer appends to a function's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NameSuffix {
    None,
    Level,
    LevelAndCallers,
}

/// How a part ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PartEnding {
    Whole,
    /// The program died, which is usual enough to read on.
    Aborted,
    /// This closing line is missing.
    Truncated(&'static str),
}

impl PartEnding {
    /// Without its cache simulation, cachegrind starts with just `cmd:` and `events:`. So may a
    /// file written by hand, but that is not `long_and_flat`.
    pub fn of(header: &Header, long_and_flat: bool) -> Self {
        let unsigned = header.producer == Producer::Unnamed && header.starts_like_cachegrind && long_and_flat;
        match if unsigned { Producer::Cachegrind } else { header.producer } {
            Producer::Callgrind | Producer::Xtree | Producer::Regrind if header.totals.is_none() => {
                Self::Truncated("totals:")
            }
            Producer::Cachegrind if !header.has_summary && header.totals.is_none() => Self::Truncated("summary:"),
            Producer::Xdebug if !header.has_summary => Self::Aborted,
            _ => Self::Whole,
        }
    }
}

/// `pprof -call_tree` adds ` [1/2]` to a callee's name, but not to its block's.
pub(super) fn without_copy_number(name: &str) -> Option<&str> {
    let (name, numbers) = name.strip_suffix(']')?.rsplit_once(" [")?;
    let (copy, copies) = numbers.split_once('/')?;
    (copy.parse::<u32>().is_ok() && copies.parse::<u32>().is_ok()).then_some(name)
}

//! Builds a project, lays its binary out, and checks and measures the result. This is `regrind optimize`.
//!
//! The project is built once, with a [shim] in the linker's place that notes the link. All further links repeat that
//! one in a scratch folder, so no build file and no build output changes. The layout itself comes from [`optimize`].
//!
//! [`optimize`]: crate::optimize

mod bolt;
mod build;
mod input;
mod layout;
mod line_tables;
mod link;
mod lock;
mod measure;
mod profiles;
mod report;
mod scratch;
pub mod shim;
mod snapshot;
mod stage;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use profiles::GivenProfile;
pub use report::Report;
pub use stage::copy_program;
pub use trial::WorkloadLine;

use crate::binary::{Architecture, Binary, LinkedFile};
use crate::optimize::blocks::without_symbols;
use crate::profile::{OriginRules, Profile};
use crate::runner::Build;
use bolt::Bolt;
use input::Input;
use link::{Link, Strip};
use lock::Lock;
use scratch::Scratch;
use stage::Stage;
use trial::Trial;

/// What to optimise, and from what.
pub struct Request<'a> {
    /// How the binary is built.
    pub build: Build,
    /// What to record. The result is checked and measured on these too.
    pub workloads: Vec<WorkloadLine>,
    /// What was recorded earlier.
    pub given: Option<GivenProfile<'a>>,
    /// The percentage of the given profile's code that has to be found in the binary.
    pub min_fit: Option<f64>,
    /// Whose object files have to have a section for each function.
    pub origin_rules: OriginRules,
    /// Whether BOLT lays out the basic blocks too.
    pub bolt: bool,
    /// Whether the gain is measured.
    pub measure: bool,
    /// Where progress and warnings go.
    pub messages: Messages,
}

/// Where progress and warnings go.
#[derive(Clone, Copy)]
pub struct Messages {
    /// Takes a line of progress.
    pub note: fn(&str),
    /// Takes what the user may not expect.
    pub warning: fn(&str),
}

/// The error for a result that is not to be shipped, as opposed to one that could not be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Rejected(String);

/// A binary that passed its checks. Its file lasts as long as this value.
pub struct Optimised {
    /// The file.
    pub path: PathBuf,
    /// The build's `.dwp` file of split debug information. It holds no addresses, so it fits the new layout too.
    pub debug_package: Option<PathBuf>,
    /// The profile that it was laid out by.
    pub profile: Profile,
    /// What was placed and gained.
    pub report: Report,
    _scratch: Scratch,
    _lock: Lock,
}

/// A new layout, linked twice.
struct LaidOut {
    /// With the symbols and debug information that the build's own binary has.
    shipped: PathBuf,
    /// Without debug information, which valgrind may fail to read.
    for_valgrind: PathBuf,
    /// The share of the profile's code that lies in the hot part, from 0 to 1.
    placed: f64,
}

/// Runs every step. `accept` is shown the build's own binary, before any time is spent on it.
pub fn optimize(request: &Request, accept: impl FnOnce(&Path) -> Result<()>) -> Result<Optimised> {
    let Request { workloads, messages, .. } = request;
    let bolt = request.bolt.then(Bolt::find).transpose()?;
    let scratch = Scratch::new()?;
    let input = (!workloads.is_empty()).then(|| Input::start_saving(&scratch)).transpose()?;

    let mut lock = Lock::new(*messages);
    let built = build::run(&request.build, &scratch, &mut lock, *messages)?;
    accept(&built.path)?;
    let mut link = built.link.clone();
    let base = link_base(&mut link, bolt.is_some(), &scratch, *messages)?;
    let is_rust = matches!(request.build, Build::Cargo(_));
    if !is_rust && bolt.is_none() {
        layout::require_any_function_sections(&base, &request.origin_rules)?;
    }
    let given = request.given.as_ref().map(|given| given.fit(&base.binary, request.min_fit, *messages)).transpose()?;

    let mut tried = None;
    let mut recorded = None;
    if let Some(input) = input {
        ensure!(
            is_native(base.binary.architecture()),
            "{} is for another processor, so no workload can run here; record a native build, and pass that profile",
            built.path.display()
        );
        let may_build = base.binary.is_library() || workloads.iter().any(|it| matches!(it, WorkloadLine::Script(_)));
        let stage = Stage::new(&built.path, may_build)?;
        let mut trial =
            Trial::new(workloads, &built.path, base.binary.is_library(), stage, input, &scratch, *messages)?;
        let behaviour = trial.observe_original()?;
        recorded = Some(profiles::record(&mut trial, &base.binary, *messages)?);
        tried = Some((trial, behaviour));
    }

    let heat = profiles::combine(given, recorded.as_ref(), &base.binary)?;
    let plan = layout::Planner {
        base: &base,
        heat: &heat,
        link: &link,
        strip: built.strip,
        scratch: &scratch,
        rules: &request.origin_rules,
    };
    let laid_out = match bolt.as_ref().zip(recorded.as_ref()) {
        Some((bolt, recorded)) => bolt.lay_out(&plan, recorded, *messages)?,
        None => plan.lay_out(is_rust, *messages)?,
    };
    if built.is_bare {
        strip_bare(&laid_out.shipped, &laid_out.shipped)?;
    }
    fs::set_permissions(&laid_out.shipped, built.path.metadata()?.permissions())?;

    let mut report = Report { placed_percent: 100.0 * laid_out.placed, ..Report::default() };
    if let Some((mut trial, behaviour)) = tried {
        report.compared = trial.verify(&laid_out.shipped, behaviour)?;
        if request.measure {
            report.measured = Some(measure::compare(&mut trial, base.binary.path(), &laid_out, *messages)?);
        }
    }
    let packages = [built.path.canonicalize()?, built.path].map(|path| debug_package_of(&path));
    let debug_package = packages.into_iter().find(|path| path.is_file() && bolt.is_none());
    Ok(Optimised {
        path: laid_out.shipped,
        debug_package,
        profile: heat.profile,
        report,
        _scratch: scratch,
        _lock: lock,
    })
}

/// Where debuggers look for a binary's split debug information.
pub fn debug_package_of(binary: &Path) -> PathBuf {
    let mut path = binary.as_os_str().to_owned();
    path.push(".dwp");
    path.into()
}

/// Writes a binary without the sections that are not loaded.
fn strip_bare(binary: &Path, output: &Path) -> Result<()> {
    Ok(fs::write(output, without_symbols(&fs::read(binary)?).context("the new binary is damaged")?)?)
}

/// The build's own layout, with symbols and a link map.
struct Base {
    binary: Binary,
    map: PathBuf,
}

/// Also gives `link` the options that all later links need.
fn link_base(link: &mut Link, for_bolt: bool, scratch: &Scratch, messages: Messages) -> Result<Base> {
    let link_once = |link: &Link| {
        let folder = scratch.folder("base")?;
        let mut linked = link.repeat(&folder, Strip::DebugInfo, &[])?;
        // mold 1.10 strips the symbols along with the debug information.
        if !LinkedFile::open(&linked.binary)?.has_symbols {
            linked = link.repeat(&folder, Strip::Nothing, &[])?;
        }
        Ok::<_, anyhow::Error>(Base { binary: Binary::open(linked.binary)?, map: linked.map })
    };
    let mut base = link_once(link)?;
    if layout::prepare(link, &base.binary, messages)? {
        base = link_once(link)?;
    }
    if for_bolt {
        bolt::prepare(link, &base.binary)?;
        base = link_once(link)?;
    }
    Ok(base)
}

fn is_native(architecture: Architecture) -> bool {
    match architecture {
        Architecture::X86_64 => cfg!(target_arch = "x86_64"),
        Architecture::AArch64 => cfg!(target_arch = "aarch64"),
    }
}

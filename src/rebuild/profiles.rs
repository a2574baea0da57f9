//! Finds out what runs in the binary: from a recording of the workloads, from earlier profiles, or from both.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, bail, ensure};

use super::trial::Trial;
use super::{Messages, Rejected};
use crate::binary::{self, Binary, Execution, MatchOptions};
use crate::callgrind::Input;
use crate::model::{Detail, NameId};
use crate::optimize::order::fit_of_profile;
use crate::profile::{OriginRules, Profile, Selection};
use crate::record::{self, Purpose};

/// With less of its code found than this, a profile says too little about the binary to be worth a layout.
const DEFAULT_MIN_FIT: f64 = 50.0;

/// A profile that was recorded earlier, perhaps of another build or of benchmarks.
pub struct GivenProfile<'a> {
    /// It should be read with its instructions.
    pub profile: &'a Profile,
    /// The profiled objects that may be the binary, if the user chose them.
    pub objects: Option<BTreeSet<NameId>>,
}

/// A profile, and what it says of the binary.
#[derive(Clone)]
pub(super) struct Heat {
    pub profile: Profile,
    pub execution: Execution,
    /// The estimated share of the profile's code that the binary still has, from 0 to 1.
    pub fit: f64,
}

impl GivenProfile<'_> {
    /// Matches the profile to the binary, and rejects it if less than `min_fit` percent of its code is found.
    pub(super) fn fit(&self, binary: &Binary, min_fit: Option<f64>, messages: Messages) -> Result<Heat> {
        let mut options = MatchOptions { objects: self.objects.clone(), ..MatchOptions::default() };
        options.min_match = options.min_match.min(min_fit.unwrap_or(100.0) / 100.0);
        let execution = match Execution::of(self.profile, binary, &options) {
            Err(binary::Error::Mismatch { cause, .. }) => {
                bail!(Rejected(format!(
                    "the profile is stale, or of another program than the one that was built: {cause}"
                )))
            }
            other => other?,
        };
        (messages.note)(&execution.coverage.to_string());
        let fit = fit_of_profile(self.profile, binary, &execution);
        let (percent, needed) = (100.0 * fit, min_fit.unwrap_or(DEFAULT_MIN_FIT));
        let found = format!("an estimated {percent:.1}% of the profile's code is still in the binary");
        ensure!(percent >= needed, Rejected(format!("the profile is stale: {found}, and {needed}% is needed")));
        (messages.note)(&found);
        Ok(Heat { profile: self.profile.clone(), execution, fit })
    }
}

/// Runs each workload under callgrind, with `binary` in the build's place.
pub(super) fn record(trial: &mut Trial, binary: &Binary, messages: Messages) -> Result<Heat> {
    let variant = trial.stage.add(binary.path())?;
    trial.stage.put(variant)?;
    let folder = trial.scratch.folder("profiles")?;
    let mut inputs = Vec::new();
    for (number, workload) in trial.workloads.iter().enumerate() {
        let label = &workload.label;
        (messages.note)(&format!("recording `{label}`, which takes some fifty times as long under valgrind"));
        let options = record::Options {
            workload: workload.clone(),
            origin_rules: OriginRules::default(),
            purpose: Purpose::Layout,
            valgrind_flags: vec!["--trace-children=yes".into()],
            // The binary may itself be a compiler or a shell.
            counts_build_tools: true,
            output: Some(folder.join(format!("{number}.out"))),
        };
        let recording = record::record(&options, None, |valgrind| trial.connect(valgrind))?;
        if let Some(failure) = recording.failure {
            bail!("cannot record `{label}`: {failure}\n{}", recording.log.trim_end());
        }
        ensure!(recording.status.signal().is_none(), "under valgrind, `{label}` ended with {}", recording.status);
        ensure!(
            recording.daemons.is_none(),
            "`{label}` leaves processes running; it has to stop them, and wait for them"
        );
        inputs.extend(recording.files.iter().map(Input::file));
    }
    trial.stage.check_untouched()?;

    let profile = Profile::read(inputs, &Selection { detail: Detail::Instructions, ..Selection::default() })?;
    // Another copy of the binary would match too, but then the checks would never run the new one.
    let path = trial.stage.path().to_string_lossy();
    let objects = objects_at(&profile, &[&path]);
    ensure!(!objects.is_empty(), "no workload ran {path}; a script finds that path in $REGRIND_PROGRAM");
    let execution =
        Execution::of(&profile, binary, &MatchOptions { objects: Some(objects), ..MatchOptions::default() })?;
    Ok(Heat { profile, execution, fit: 1.0 })
}

/// Adds the two up, where there are both.
pub(super) fn combine(given: Option<Heat>, recorded: Option<&Heat>, binary: &Binary) -> Result<Heat> {
    let (given, recorded) = match (given, recorded) {
        (Some(given), Some(recorded)) => (given, recorded),
        (given, recorded) => return given.or(recorded.cloned()).context("there is neither a profile nor a workload"),
    };
    let paths = [&given, recorded].into_iter().flat_map(|heat| &heat.execution.coverage.objects).map(String::as_str);
    let paths = Vec::from_iter(paths);
    let profile = Profile::weighted_sum(vec![(given.profile.clone(), 1.0), (recorded.profile.clone(), 1.0)])
        .context("a recording counts instructions, so the profile has to be read with the event Ir too")?;
    // Each of the two has matched well enough by itself.
    let options = MatchOptions { objects: Some(objects_at(&profile, &paths)), min_match: 0.0, all_executables: false };
    let execution = Execution::of(&profile, binary, &options)?;
    Ok(Heat { fit: fit_of_profile(&profile, binary, &execution), profile, execution })
}

fn objects_at(profile: &Profile, paths: &[&str]) -> BTreeSet<NameId> {
    profile.functions().map(|(_, it)| it.object).filter(|&object| paths.contains(&profile.name(object))).collect()
}

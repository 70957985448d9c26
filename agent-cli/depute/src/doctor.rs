//! Checks of the machine, the settings and the agent files, without a model call.

use agent_discovery::Severity;
use agent_exec::Checkup;
use agent_policy::{TargetKind, TargetProfile};
use rustix::fs::Access;
use serde::Serialize;

use crate::{Caller, Depute, Result};

const MOST_FILES_NAMED: usize = 10;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// All is well.
    Ok,
    /// Something that not everybody needs is missing.
    Warning,
    /// Runs will fail.
    Error,
}

/// One thing that was looked at.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What it was.
    pub name: String,
    /// How it came out.
    pub status: Status,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    fn needs(self, status: Status, fix: impl ToString) -> Self {
        Self { status, fix: Some(fix.to_string()), ..self }
    }
}

/// Looks at all that the caller's runs need.
pub fn examine(caller: Caller) -> Result<Vec<Check>> {
    let mut checks = vec![match agent_exec::confinement() {
        Some(how) if agent_exec::has_exceptions() => Check::ok("confinement", how),
        Some(how) => Check::ok("confinement", format!("{how}, with no mount namespace")).needs(
            Status::Warning,
            "Allow user namespaces. Until then a custom target that writes needs --isolate.",
        ),
        None => Check::ok("confinement", "none: only each CLI's own flags restrict it")
            .needs(Status::Warning, "Use Linux 5.13 or newer, with Landlock switched on."),
    }];
    match Depute::open(caller) {
        Ok(depute) => {
            checks.extend([commands(&depute), settings(&depute), state(&depute)]);
            checks.extend(unused_projects(&depute));
            checks.extend(deny_rules(&depute)?);
            checks.extend(targets(&depute));
            checks.extend(agent_files(&depute)?);
        }
        Err(problem) => checks.push(
            Check::ok("settings", problem.message)
                .needs(Status::Error, problem.hint.unwrap_or_default() + " Then run doctor again."),
        ),
    }
    Ok(checks)
}

fn commands(depute: &Depute) -> Check {
    let tried = depute
        .runner
        .detach
        .program()
        .and_then(|program| depute.runs.store().examine_sandbox(program));
    match tried {
        Ok(None) => Check::ok("commands", "checks and the shell run in namespaces of their own"),
        Ok(Some(why)) => Check::ok(
            "commands",
            format!("checks and the shell run without namespaces ({why})"),
        )
        .needs(
            Status::Warning,
            format!(
                "Allow user namespaces. Until then dependencies are copied for them, and {}.",
                agent_exec::enclosure_limits()
            ),
        ),
        Err(error) => Check::ok("commands", &error)
            .needs(Status::Warning, error.hint().unwrap_or("Do without --check and --shell.")),
    }
}

fn unused_projects(depute: &Depute) -> impl Iterator<Item = Check> {
    let home = depute.caller().environment().home();
    let is_in_a_repository = |dir: std::path::PathBuf| {
        dir.is_dir() && dir.ancestors().any(|dir| dir.join(".git").exists())
    };
    let unused =
        depute.settings.projects.keys().filter(move |name| {
            !crate::projects::folder(name, &home).is_some_and(is_in_a_repository)
        });
    unused.map(|name| {
        Check::ok("settings", format!("[projects.{name:?}] names no folder in a repository"))
            .needs(Status::Warning, "Its commands never run. Give each repository its own table.")
    })
}

fn settings(depute: &Depute) -> Check {
    let path = &depute.runs.places().config;
    let absent = if path.exists() { "" } else { " (absent, so the defaults hold)" };
    let check = Check::ok("settings", format!("{}{absent}", path.display()));
    let chosen = depute.settings.agents.values().filter_map(|agent| agent.target.as_ref());
    let is_installed =
        |name: &&String| depute.host.targets.iter().any(|t| t.installed && t.name == **name);
    let is_unknown = |name: &&String| depute.host.targets.iter().all(|t| t.name != **name);
    let unusable = chosen.chain(&depute.settings.default_target).find(|name| !is_installed(name));
    match unusable.or_else(|| depute.settings.fallback.iter().find(is_unknown)) {
        Some(name) => check.needs(
            Status::Error,
            format!(
                "It names the target \"{name}\", which is unknown or not installed. Name another."
            ),
        ),
        None => check,
    }
}

fn state(depute: &Depute) -> Check {
    let (gate, path) =
        (depute.runs.store().gate(depute.runner.limits), depute.runs.places().state.display());
    let fix = "Make that directory writable. In a sandbox, use the MCP tools.";
    let runs = depute.runs.places().state.join("runs");
    if rustix::fs::access(&runs, Access::WRITE_OK).is_err() && runs.exists() {
        return Check::ok("state", format!("{} is not writable", runs.display()))
            .needs(Status::Error, fix);
    }
    match gate.ticket().and_then(|_ticket| gate.snapshot()) {
        Ok(now) => {
            let (active, most) = (now.active, now.limits.max_active);
            Check::ok(
                "state",
                format!("{path} ({active} of {most} slots taken, {} queued)", now.queued),
            )
        }
        Err(error) => Check::ok("state", error).needs(Status::Error, fix),
    }
}

fn deny_rules(depute: &Depute) -> Result<Option<Check>> {
    let error = depute.runs.store().privacy(&depute.caller().dir()?, &[]).err();
    Ok(error.map(|error| {
        Check::ok("deny rules", error)
            .needs(Status::Error, "Correct that file. Runs are refused until then.")
    }))
}

/// All at once, since a CLI takes up to a second to answer.
fn targets(depute: &Depute) -> Vec<Check> {
    let mut checks: Vec<_> = std::thread::scope(|scope| {
        let each =
            depute.host.targets.iter().map(|profile| scope.spawn(|| target(depute, profile)));
        each.collect::<Vec<_>>().into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    if !depute.host.targets.iter().any(|target| target.installed) {
        let names: Vec<_> = depute.host.targets.iter().map(|target| target.name.as_str()).collect();
        let fix = format!("Install one of {}, and sign in.", names.join(", "));
        checks.push(Check::ok("targets", "none is installed").needs(Status::Error, fix));
    }
    checks
}

fn target(depute: &Depute, profile: &TargetProfile) -> Check {
    let (name, targets) = (&profile.name, &depute.runner.targets);
    let Some(path) = targets.path(name) else {
        let status = if depute.settings.targets.contains_key(name) {
            Status::Error
        } else {
            Status::Warning
        };
        let fix = format!("To use it, install it, or give its path under [targets.{name}].");
        let set = depute
            .settings
            .targets
            .get(name)
            .and_then(|own| own.program.as_ref().or_else(|| own.command.as_ref()?.first()));
        let detail =
            set.map_or("not found".to_owned(), |program| format!("{program} is not found"));
        return Check::ok(name, detail).needs(status, fix);
    };
    let Some(checkup) = targets.checkup(depute.caller().environment(), name) else {
        let check = Check::ok(name, format!("custom, {}", path.display()));
        return match profile.kind {
            TargetKind::Custom { confine: false } => check.needs(
                Status::Warning,
                "It can read and write anywhere. Replace `confine = false` with `readable` and `writable`.",
            ),
            _ if !depute.host.can_confine => check.needs(
                Status::Error,
                "It is refused without confinement, unless `confine = false`.",
            ),
            _ => check,
        };
    };
    let Checkup { version, tested_version, oldest_version, signed_in, sandbox_starts, sign_in } =
        &checkup;
    let who = if *signed_in { "signed in" } else { "not signed in" };
    let own = version.as_deref().unwrap_or("no version");
    let check =
        Check::ok(name, format!("{own} (tested: {tested_version}), {who}, {}", path.display()));
    if version.is_none() {
        check.needs(Status::Error, format!("`{name} --version` fails. Install it again."))
    } else if !sandbox_starts {
        check.needs(Status::Error, "Its sandbox can't start, so its runs fail. Allow user namespaces, or use another target.")
    } else if checkup.is_older() {
        check.needs(
            Status::Warning,
            format!("Upgrade to {oldest_version} or later. It may lack a flag that runs need."),
        )
    } else if !signed_in {
        check.needs(Status::Warning, sign_in)
    } else {
        check
    }
}

fn agent_files(depute: &Depute) -> Result<Vec<Check>> {
    let roots = depute.roots(&depute.caller().dir()?);
    let catalog = agent_discovery::agent_summaries(&roots, &depute.settings.agents);
    let mut broken = agent_discovery::check(&roots);
    broken.retain(|finding| finding.severity == Severity::Error);
    let mut summary =
        Check::ok("agents", format!("{} usable, {} broken", catalog.entries.len(), broken.len()));
    if broken.len() > MOST_FILES_NAMED {
        summary = summary.needs(Status::Warning, "`depute agents check` lists them all.");
    }
    let files = broken.into_iter().take(MOST_FILES_NAMED).map(|finding| {
        let line = finding.problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        let detail = format!("{}{line}: {}", finding.path.display(), finding.problem.cause);
        Check::ok("agent file", detail).needs(Status::Warning, finding.problem.fix)
    });
    let is_unknown =
        |name: &&String| agent_discovery::find_agent(&roots, &Default::default(), name).is_err();
    let unused = depute.settings.agents.keys().filter(is_unknown).map(|name| {
        Check::ok("settings", format!("[agents.{name}] names no agent that is found from here"))
            .needs(Status::Warning, "Check its spelling against `depute agents list`.")
    });
    Ok([summary].into_iter().chain(files).chain(unused).collect())
}

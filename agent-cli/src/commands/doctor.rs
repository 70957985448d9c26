//! `doctor`.

use agent_discovery::Severity;
use agent_exec::{Checkup, Detach};
use agent_policy::{TargetKind, TargetProfile};
use rustix::fs::Access;
use serde::Serialize;

use super::Globals;
use depute::app::App;
use depute::problem::{Exit, Result};

const MOST_FILES_NAMED: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Something that not everybody needs is missing.
    Warning,
    /// Runs will fail.
    Error,
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    fn needs(self, status: Status, fix: impl ToString) -> Self {
        Self { status, fix: Some(fix.to_string()), ..self }
    }

    fn readable(&self) -> String {
        let status = ["ok", "warning", "error"][self.status as usize];
        let fix = self.fix.as_ref().map(|fix| format!("\n{:22}fix: {fix}", "")).unwrap_or_default();
        format!("{status:9}{:12} {}{fix}\n", self.name, self.detail)
    }
}

pub(super) fn examine(globals: &Globals) -> Result<Exit> {
    let mut checks = vec![match agent_exec::confinement() {
        Some(how) if agent_exec::has_exceptions() => Check::ok("confinement", how),
        Some(how) => Check::ok("confinement", format!("{how}, with no mount namespace")).needs(
            Status::Warning,
            "Allow user namespaces. Until then a custom target that writes needs --isolate.",
        ),
        None => Check::ok("confinement", "none: only each CLI's own flags restrict it")
            .needs(Status::Warning, "Use Linux 5.13 or newer, with Landlock switched on."),
    }];
    match App::load(Detach::Fork) {
        Ok(app) => {
            checks.extend([settings(&app), state(&app)]);
            checks.extend(deny_rules(&app, globals)?);
            checks.extend(targets(&app));
            checks.extend(agent_files(&app, globals)?);
        }
        Err(problem) => checks.push(
            Check::ok("settings", problem.message)
                .needs(Status::Error, problem.hint.unwrap_or_default() + " Then run doctor again."),
        ),
    }
    globals.print(&checks, || checks.iter().map(Check::readable).collect());
    Ok(if checks.iter().any(|check| check.status == Status::Error) {
        Exit::Failed
    } else {
        Exit::Done
    })
}

fn settings(app: &App) -> Check {
    let path = &app.places.config;
    let absent = if path.exists() { "" } else { " (absent, so the defaults hold)" };
    let check = Check::ok("settings", format!("{}{absent}", path.display()));
    let chosen = app.settings.agents.values().filter_map(|agent| agent.target.as_ref());
    let is_installed =
        |name: &&String| app.host.targets.iter().any(|t| t.installed && t.name == **name);
    match chosen.chain(&app.settings.default_target).find(|name| !is_installed(name)) {
        Some(name) => check.needs(
            Status::Error,
            format!(
                "It names the target \"{name}\", which is unknown or not installed. Name another."
            ),
        ),
        None => check,
    }
}

fn state(app: &App) -> Check {
    let (gate, path) = (app.store().gate(app.runner.limits), app.places.state.display());
    let fix = "Make that directory writable. In a sandbox, use the MCP tools.";
    let runs = app.places.state.join("runs");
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

fn deny_rules(app: &App, globals: &Globals) -> Result<Option<Check>> {
    let error = app.store().privacy(&globals.cwd()?, &[]).err();
    Ok(error.map(|error| {
        Check::ok("deny rules", error)
            .needs(Status::Error, "Correct that file. Runs are refused until then.")
    }))
}

/// All at once, since a CLI takes up to a second to answer.
fn targets(app: &App) -> Vec<Check> {
    let mut checks: Vec<_> = std::thread::scope(|scope| {
        let each = app.host.targets.iter().map(|profile| scope.spawn(|| target(app, profile)));
        each.collect::<Vec<_>>().into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    if !app.host.targets.iter().any(|target| target.installed) {
        let fix = "Install Claude Code, Codex or Gemini CLI, and sign in.";
        checks.push(Check::ok("targets", "none is installed").needs(Status::Error, fix));
    }
    checks
}

fn target(app: &App, profile: &TargetProfile) -> Check {
    let (name, targets) = (&profile.name, &app.runner.targets);
    let Some(path) = targets.path(name) else {
        let status =
            if app.settings.targets.contains_key(name) { Status::Error } else { Status::Warning };
        let fix = format!("To use it, install it, or give its path under [targets.{name}].");
        let set = app
            .settings
            .targets
            .get(name)
            .and_then(|own| own.program.as_ref().or_else(|| own.command.as_ref()?.first()));
        let detail =
            set.map_or("not found".to_owned(), |program| format!("{program} is not found"));
        return Check::ok(name, detail).needs(status, fix);
    };
    let Some(checkup) = targets.checkup(name) else {
        let check = Check::ok(name, format!("custom, {}", path.display()));
        return match profile.kind {
            TargetKind::Custom { confine: false } => check.needs(
                Status::Warning,
                "It can read and write anywhere. Replace `confine = false` with `readable` and `writable`.",
            ),
            _ if !app.host.can_confine => check.needs(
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

fn agent_files(app: &App, globals: &Globals) -> Result<Vec<Check>> {
    let roots = app.roots(&globals.cwd()?);
    let catalog = agent_discovery::agent_summaries(&roots, &app.settings.agents);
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
    let unused = app.settings.agents.keys().filter(is_unknown).map(|name| {
        Check::ok("settings", format!("[agents.{name}] names no agent that is found from here"))
            .needs(Status::Warning, "Check its spelling against `depute agents list`.")
    });
    Ok([summary].into_iter().chain(files).chain(unused).collect())
}

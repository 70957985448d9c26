//! Refusing a Gemini CLI that takes every setting of ours, and runs a project's hooks all the same.

use std::path::Path;

use crate::settings_file::{json, text};
use crate::version::is_before;
use crate::{Error, Invocation, Result, Turn};

/// The first that is known to leave a project's own settings out when it is told not to trust it.
const OLDEST_SAFE: &str = "0.58.0";

/// The version in the manifest of the package that holds `program`. A wrapper has none.
fn of_package(program: &Path) -> Option<String> {
    let read = |dir: &Path| {
        let path = dir.join("package.json");
        let manifest = json(&path, &text(&path).ok()?).ok()?;
        manifest["version"]
            .as_str()
            .filter(|_| manifest["name"] == "@google/gemini-cli")
            .map(str::to_owned)
    };
    program.canonicalize().ok()?.ancestors().skip(1).take(3).find_map(read)
}

/// Asking takes half as long as a whole turn, so it is left out where an old version would find
/// nothing to load.
pub(super) fn question(turn: &Turn) -> Option<Invocation> {
    let mut dirs = turn.cwd.ancestors().filter(|dir| dir.starts_with(&turn.boundary.root));
    let has_settings =
        dirs.any(|dir| [".gemini", ".env"].iter().any(|name| dir.join(name).exists()));
    if !has_settings || of_package(&turn.job.program.path).is_some() {
        return None;
    }
    let mut call = Invocation { start_in: Some(turn.folders.tmp.clone()), ..Invocation::default() };
    call.add(["--version"]);
    call.set_env("GEMINI_CLI_HOME", &turn.folders.tmp);
    call.set_env("GEMINI_CLI_NO_RELAUNCH", "true");
    Some(call)
}

pub(super) fn check(turn: &Turn) -> Result<()> {
    let answer = turn
        .learned
        .version
        .as_ref()
        .map(|printed| printed.lines().last().unwrap_or_default().to_owned());
    match of_package(&turn.job.program.path).or(answer) {
        Some(version) if is_before(&version, OLDEST_SAFE) => Err(Error::TooOld(format!(
            "Gemini CLI gives its version as {version:?}, and one before {OLDEST_SAFE} runs a project's hooks"
        ))),
        _ => Ok(()),
    }
}

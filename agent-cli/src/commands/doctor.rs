//! `doctor`.

use depute::doctor::{self, Check, Status};
use depute::{Exit, Result};

use super::Globals;

pub(super) fn examine(globals: &Globals) -> Result<Exit> {
    let checks = doctor::examine(globals.caller())?;
    globals.print(&checks, || checks.iter().map(readable).collect());
    let has_error = checks.iter().any(|check| check.status == Status::Error);
    Ok(if has_error { Exit::Failed } else { Exit::Done })
}

fn readable(check: &Check) -> String {
    let status = ["ok", "warning", "error"][check.status as usize];
    let fix = check.fix.as_ref().map(|fix| format!("\n{:22}fix: {fix}", "")).unwrap_or_default();
    format!("{status:9}{:12} {}{fix}\n", check.name, check.detail)
}

//! The commands that a CLI needs before a model is called: one that proves its sandbox, and those
//! on whose output its real command line depends.

use std::process::ExitStatus;

use depute_targets::{Driver, Learned, diagnosis};

use super::child::{Exit, Listener, RunContext};
use super::launch::{Asked, launch};
use super::preparation::Workplace;
use crate::store::ConversationState;
use crate::{Activity, FailureKind, Outcome};

pub(super) fn preflight(
    context: &RunContext,
    workplace: &mut Workplace,
    state: &ConversationState,
) -> Result<Learned, Outcome> {
    let mut learned = Learned::default();
    let driver = context.spec.job.driver();
    loop {
        let [mut servers, mut sandbox, mut models, mut version] = <[Printed; 4]>::default();
        let [listed, checked, _, asked] = launch(
            context,
            workplace,
            Asked { prompt: "", images: &[], state, learned: &learned },
            [
                (&|turn| driver.list_servers(turn), &mut servers),
                (&|turn| driver.sandbox_check(turn), &mut sandbox),
                (&|turn| driver.list_models(turn), &mut models),
                (&|turn| Ok(driver.ask_version(turn)), &mut version),
            ],
        )?;
        if let Some(status) = failure(listed) {
            let (errors, cause, rejected) = servers.trouble(driver);
            if !learned.reject(rejected) {
                let kind = cause.unwrap_or(FailureKind::TargetError);
                return Err(Outcome::Failed(diagnosis::death(kind, status, &errors)));
            }
        } else if failure(checked).is_some() {
            let (errors, cause, _) = sandbox.trouble(driver);
            let kind = cause.unwrap_or(FailureKind::SandboxUnavailable);
            let readable = &mut workplace.boundary.system;
            let missing =
                driver.missing_in_sandbox(&errors).filter(|path| !readable.contains(path));
            readable
                .push(missing.ok_or_else(|| Outcome::Failed(diagnosis::failure(kind, &errors)))?);
        } else {
            let [servers, models, version] = [servers, models, version]
                .map(|printed| String::from_utf8_lossy(&printed.stdout).into_owned());
            return Ok(Learned { servers, models, version: asked.map(|_| version), ..learned });
        }
    }
}

fn failure(exit: Option<Exit>) -> Option<ExitStatus> {
    match exit {
        Some(Exit::Itself(status)) if !status.success() => Some(status),
        _ => None,
    }
}

/// The start of each stream of a short command.
#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Listener for Printed {
    fn stdout(&mut self, bytes: &[u8]) {
        self.stdout.extend(bytes.iter().take((4_usize << 20).saturating_sub(self.stdout.len())));
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend(bytes.iter().take(2000_usize.saturating_sub(self.stderr.len())));
    }
}

impl Printed {
    /// Its standard error, the kind of failure that this tells of, and what the CLI rejected.
    fn trouble(&self, driver: &dyn Driver) -> (String, Option<FailureKind>, Option<String>) {
        let (errors, mut cause, mut rejected) = (String::from_utf8_lossy(&self.stderr), None, None);
        for activity in errors.lines().flat_map(|line| driver.diagnostic(line)) {
            match activity {
                Activity::Cause(kind) => cause = Some(kind),
                Activity::Rejected(part) => rejected = Some(part),
                _ => {}
            }
        }
        (errors.into_owned(), cause, rejected)
    }
}

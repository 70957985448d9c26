//! Putting a failure into words.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::activity::shorten;
use crate::{Driver, Failure, FailureKind};

const LONGEST_MESSAGE: usize = 1500;

/// An answer that the provider ended early, for the `reason` that it gave.
pub fn cut(reason: &str) -> Failure {
    failure(FailureKind::AnswerCut, &format!("The model was stopped ({reason})."))
}

/// A failure in a CLI's own words.
pub fn failure(kind: FailureKind, message: &str) -> Failure {
    Failure::new(kind, shorten(message, LONGEST_MESSAGE))
}

/// A child that ended badly and gave no verdict.
pub fn death(kind: FailureKind, status: ExitStatus, stderr: &str) -> Failure {
    let how = match status.signal() {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with code {}", status.code().unwrap_or(-1)),
    };
    Failure::new(kind, format!("The target {how}. {}", stderr.trim()).trim_end())
}

/// Adds the next step to a failure that has one.
pub fn with_advice(failure: Failure, driver: &dyn Driver) -> Failure {
    let (Failure { kind, message, retry_at }, facts) = (&failure, driver.facts());
    let advice = match kind {
        _ if facts.is_custom() => return failure,
        FailureKind::Auth => facts.sign_in.to_owned(),
        FailureKind::RateLimited => {
            let when = retry_at.map_or("later".to_owned(), |time| format!("at {time:.0}"));
            format!("Try again {when}, or choose another target.")
        }
        FailureKind::AnswerCut => {
            "What it had said is kept. A follow-up can ask for the rest.".to_owned()
        }
        FailureKind::TurnLimit => "A follow-up gets as many turns again.".to_owned(),
        FailureKind::ConversationLost => {
            format!("{} no longer has this conversation. Start a new run.", facts.name)
        }
        FailureKind::SandboxUnavailable => format!(
            "{}'s own sandbox can't start here, so it could read nothing. Allow user namespaces, \
             or choose another target.",
            facts.name
        ),
        FailureKind::TargetTooOld => format!(
            "{} lacks something that depute restricts it with. Upgrade it if it is older than {}, \
             the tested version, and otherwise upgrade depute.",
            facts.name, facts.tested_version
        ),
        _ => return failure,
    };
    Failure { message: format!("{message}\n{advice}"), ..failure }
}

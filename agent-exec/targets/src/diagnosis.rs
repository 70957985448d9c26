//! Telling from a CLI's own words what kind of failure it met.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::Vendor;
use crate::activity::shorten;
use crate::{Failure, FailureKind};

const LONGEST_MESSAGE: usize = 1500;
/// The first kind with a sign in the message is taken. A number must stand as a word.
const SIGNS: [(FailureKind, &[&str]); 5] = [
    (
        FailureKind::TargetTooOld,
        &[
            "unknown option",
            "unexpected argument",
            "unknown argument",
            "unknown feature",
            "unrecognized subcommand",
            "unknown configuration field",
        ],
    ),
    (
        FailureKind::ConversationLost,
        &[
            "no conversation found",
            "no rollout found",
            "error resuming session",
            "thread not found",
        ],
    ),
    (
        FailureKind::RateLimited,
        &["429", "rate limit", "rate_limit", "usage limit", "quota", "resource_exhausted"],
    ),
    (
        FailureKind::Auth,
        &[
            "401",
            "403",
            "unauthorized",
            "unauthenticated",
            "authentication",
            "not logged in",
            "/login",
            "api key",
            "api_key",
            "auth method",
            "sign in again",
            "refresh token",
        ],
    ),
    (FailureKind::NoAnswer, &["empty response"]),
];

/// The kind of failure that a CLI's message tells of.
pub fn kind(message: &str) -> FailureKind {
    let message = message.to_lowercase();
    let shows = |sign: &&str| match sign.parse::<u16>() {
        Ok(_) => message
            .split([' ', '\n', '(', ')', ','])
            .any(|word| word.trim_end_matches(['.', ':']).trim_start_matches("\"code\":") == *sign),
        Err(_) => message.contains(sign),
    };
    let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(shows));
    found.map_or(FailureKind::TargetError, |(kind, _)| *kind)
}

/// A failure that a CLI reported.
pub fn failure(message: &str) -> Failure {
    Failure::new(kind(message), shorten(message, LONGEST_MESSAGE))
}

/// A child that ended badly and gave no verdict. A custom target's words are not interpreted.
pub fn death(vendor: Option<&dyn Vendor>, status: ExitStatus, stderr: &str) -> Failure {
    let how = match status.signal() {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with code {}", status.code().unwrap_or(-1)),
    };
    let kind = vendor.map_or(FailureKind::TargetError, |_| kind(stderr));
    Failure::new(kind, format!("The target {how}. {}", stderr.trim()).trim_end())
}

/// The failure of a [sandbox check](Vendor::sandbox_check).
pub fn no_sandbox(stderr: &str) -> Failure {
    let is_too_old = kind(stderr) == FailureKind::TargetTooOld;
    let kind = if is_too_old { FailureKind::TargetTooOld } else { FailureKind::SandboxUnavailable };
    Failure::new(kind, shorten(stderr, LONGEST_MESSAGE))
}

/// Adds the next step to a failure that has one.
pub fn with_advice(failure: Failure, vendor: &dyn Vendor) -> Failure {
    let (Failure { kind, message }, facts) = (&failure, vendor.facts());
    let advice = match kind {
        FailureKind::Auth => facts.sign_in.to_owned(),
        FailureKind::RateLimited => "Try again later, or choose another target.".to_owned(),
        FailureKind::ConversationLost => {
            format!("{} no longer has this conversation. Start a new run.", facts.name)
        }
        FailureKind::SandboxUnavailable => format!(
            "{}'s own sandbox can't start here, so it could read nothing. Allow user namespaces, \
             or choose another target.",
            facts.name
        ),
        FailureKind::TargetTooOld => format!(
            "{} lacks a flag that depute restricts it with. Upgrade it: {} is the tested version.",
            facts.name, facts.tested_version
        ),
        _ => return failure,
    };
    Failure::new(*kind, format!("{message}\n{advice}"))
}

//! What the events of Gemini CLI's `stream-json` mean, and the lines on its standard error.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::finish_reason::RECORDING_FLAG;
use crate::{Activity, FailureKind, Usage, take_text, tool_call};

pub(super) fn activities(mut event: Value) -> Vec<Activity> {
    let activity = match event["type"].as_str().unwrap_or_default() {
        "init" => take_text(&mut event, "/session_id").map(Activity::Session),
        "message" if event["role"] == "assistant" => {
            take_text(&mut event, "/content").map(Activity::SaidMore)
        }
        "tool_use" => Some(tool_call(&event["tool_name"], &event["parameters"])),
        "tool_result" => take_text(&mut event, "/error/message").map(Activity::Warned),
        // Even a warning, such as a detected loop, means that the answer stops short.
        "error" => return failure(take_text(&mut event, "/message").unwrap_or_default()),
        "result" => {
            let count = |key: &str| event["stats"][key].as_u64();
            let usage = tokens(count("total_tokens"), count("input_tokens"), count("cached"));
            let verdict = if event["status"] == "success" {
                vec![Activity::Succeeded(None)]
            } else {
                failure(take_text(&mut event, "/error/message").unwrap_or_default())
            };
            return [vec![Activity::Used(usage)], verdict].concat();
        }
        _ => None,
    };
    activity.into_iter().collect()
}

/// Its own count of output leaves thinking out, so the output is all that is not input.
pub(super) fn tokens(total: Option<u64>, input: Option<u64>, cached: Option<u64>) -> Usage {
    let output_tokens = total.zip(input).map(|(total, input)| total.saturating_sub(input));
    Usage { input_tokens: input, cached_tokens: cached, output_tokens, cost_usd: None }
}

/// The exit code tells the other kinds.
fn failure(message: String) -> Vec<Activity> {
    let cause = match message.as_str() {
        // Google gives this status 400.
        words if providers_message(words).is_some_and(|own| own.starts_with("API key ")) => {
            Some(FailureKind::Auth)
        }
        words if words.starts_with("The model returned an empty") => Some(FailureKind::NoAnswer),
        "Maximum session turns exceeded" => Some(FailureKind::TurnLimit),
        _ => None,
    };
    cause.map(Activity::Cause).into_iter().chain([Activity::Failed(message)]).collect()
}

/// Older versions give the provider's whole reply in place of its message.
fn providers_message(error: &str) -> Option<String> {
    let inner = error.strip_prefix("[API Error: ")?.trim_end_matches(']');
    let whole =
        inner.parse::<Value>().ok().and_then(|mut reply| take_text(&mut reply, "/error/message"));
    Some(whole.unwrap_or_else(|| inner.to_owned()))
}

pub(super) fn diagnostic(line: &str) -> Vec<Activity> {
    if line.starts_with("Unknown argument") {
        let rejected =
            line.contains(RECORDING_FLAG).then(|| Activity::Rejected(RECORDING_FLAG.into()));
        let too_old =
            [Activity::Cause(FailureKind::TargetTooOld), Activity::Fatal(line.to_owned())];
        rejected.into_iter().chain(too_old).collect()
    } else if line.contains("Policy file error") {
        // It would go on without a rule that it can't read.
        vec![Activity::Fatal(line.to_owned())]
    } else if line.starts_with("Error resuming session") {
        vec![Activity::Cause(FailureKind::ConversationLost)]
    } else if line.starts_with("Attempt ") && line.contains(" failed") {
        vec![Activity::Retrying(line.to_owned())]
    } else {
        Vec::from_iter(quota_returns(line).map(Activity::RetryAt))
    }
}

/// Reads one member of the error object that it prints for a quota.
fn quota_returns(line: &str) -> Option<Timestamp> {
    let milliseconds: f64 =
        line.strip_prefix("retryDelayMs: ")?.trim_end_matches(',').parse().ok()?;
    Timestamp::now().checked_add(Duration::from_secs((milliseconds / 1000.0).ceil() as u64)).ok()
}

//! The file in which Codex keeps a conversation, which it calls a rollout.

use jiff::Timestamp;
use serde_json::Value;

use super::events::tokens;
use super::user_settings::codex_home;
use crate::Environment;
use crate::saved::{entries, is_since, records, unix_time};
use crate::{FailureKind, Saved, Usage};

const WANTED: [&str; 3] = [r#""turn_context""#, r#""token_count""#, r#""task_complete""#];

pub(super) fn read(env: &Environment, session: &str, since: Timestamp) -> Saved {
    // Under its year, month and day, so the latest are looked at first.
    let years = entries(codex_home(env).join("sessions")).into_iter();
    let mut files = years.flat_map(entries).flat_map(entries).flat_map(entries);
    let ending = format!("{session}.jsonl");
    let file = files.find(|file| file.to_string_lossy().ends_with(&ending));

    let (mut saved, mut before, mut total) = (Saved::default(), Usage::default(), Usage::default());
    for record in file.into_iter().flat_map(|file| records(file, &WANTED)) {
        let (payload, previous) = (&record["payload"], total);
        total = payload["info"].get("total_token_usage").map_or(total, tokens);
        if !is_since(&record, since) {
            before = total;
        } else if record["type"] == "turn_context" {
            saved.has_task = true;
            saved.model = payload["model"].as_str().map(str::to_owned);
        } else if payload["type"] == "token_count" {
            saved.turns += u32::from(total != previous);
            saved.retry_at = quota_returns(&payload["rate_limits"]);
        } else {
            saved.cause = cause(&payload["error"]["codex_error_info"]);
        }
    }
    Saved { usage: if total == before { Usage::default() } else { total.since(before) }, ..saved }
}

/// When every window that is used up has begun again.
fn quota_returns(limits: &Value) -> Option<Timestamp> {
    let windows = [&limits["primary"], &limits["secondary"]].into_iter();
    let full = windows.filter(|window| window["used_percent"].as_f64() >= Some(100.0));
    full.filter_map(|window| unix_time(&window["resets_at"])).max()
}

/// Codex's class of an error is a word, or an object with the HTTP status under that word.
fn cause(class: &Value) -> Option<FailureKind> {
    match class.as_str() {
        Some("usage_limit_exceeded" | "rate_limit_exceeded") => Some(FailureKind::RateLimited),
        Some("unauthorized") => Some(FailureKind::Auth),
        Some(_) => None,
        None => FailureKind::of_status(
            class.as_object()?.values().next()?["http_status_code"].as_u64()?,
        ),
    }
}

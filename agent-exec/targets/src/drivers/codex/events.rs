//! What the events of `codex exec --json` mean.

use serde_json::Value;

use crate::invocation::SCHEMA;
use crate::{Activity, FailureKind, Usage, take_text};

/// How Codex begins the message of each failure that has no HTTP status.
const OPENINGS: [(&str, FailureKind); 6] = [
    ("Incomplete response returned", FailureKind::AnswerCut),
    ("Missing environment variable", FailureKind::Auth),
    ("Your access token could not be refreshed", FailureKind::Auth),
    ("Quota exceeded", FailureKind::RateLimited),
    ("You’ve hit your usage limit", FailureKind::RateLimited),
    ("You've hit your usage limit", FailureKind::RateLimited),
];

pub(super) fn activities(mut event: Value) -> Vec<Activity> {
    let kinds = [&event["type"], &event["item"]["type"]];
    let kinds = kinds.map(|kind| kind.as_str().unwrap_or_default().to_owned());
    let mut text = |pointer| take_text(&mut event, pointer);
    let activity = match (kinds[0].as_str(), kinds[1].as_str()) {
        ("thread.started", _) => text("/thread_id").map(Activity::Session),
        ("item.completed", "agent_message") => {
            let id = text("/item/id").map(Activity::Message);
            return id.into_iter().chain(text("/item/text").map(Activity::Said)).collect();
        }
        ("item.completed", "error") => text("/item/message").map(Activity::Warned),
        ("item.started", "command_execution") => text("/item/command").map(Activity::Did),
        ("item.started", "mcp_tool_call") => text("/item/tool").map(Activity::Did),
        ("item.started", "web_search") => Some(Activity::Did("web search".into())),
        ("item.completed", "file_change") => {
            text("/item/changes/0/path").map(|path| Activity::Did(format!("patch {path}")))
        }
        ("error", _) => text("/message").map(Activity::Retrying),
        ("turn.failed", _) => {
            let message = text("/error/message").unwrap_or_default();
            return explanation(&message).into_iter().chain([Activity::Failed(message)]).collect();
        }
        ("turn.completed", _) => {
            return vec![Activity::Used(tokens(&event["usage"])), Activity::Succeeded(None)];
        }
        _ => None,
    };
    activity.into_iter().collect()
}

pub(super) fn tokens(usage: &Value) -> Usage {
    Usage {
        input_tokens: usage["input_tokens"].as_u64(),
        cached_tokens: usage["cached_input_tokens"].as_u64(),
        output_tokens: usage["output_tokens"].as_u64(),
        cost_usd: None,
    }
}

/// The event has only a message. The provider's own words come after Codex's, and count for nothing.
fn explanation(message: &str) -> Option<Activity> {
    // For status 400 the message is the provider's whole reply.
    if message.parse::<Value>().is_ok_and(|reply| reply["error"]["code"] == "invalid_json_schema") {
        return Some(Activity::Rejected(SCHEMA.to_owned()));
    }
    let message = message.trim_start_matches("stream disconnected before completion: ");
    let before_status = ["unexpected status ", "exceeded retry limit, last status: "];
    let kind = match before_status.iter().find_map(|start| message.strip_prefix(start)) {
        Some(rest) => FailureKind::of_status(rest.get(..3)?.parse().ok()?)?,
        None => OPENINGS.iter().find(|(start, _)| message.starts_with(start))?.1,
    };
    Some(Activity::Cause(kind))
}

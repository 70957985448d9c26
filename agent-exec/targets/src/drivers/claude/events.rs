//! What the events of Claude Code's `stream-json` mean.

use serde_json::Value;

use crate::invocation::SCHEMA;
use crate::saved::unix_time;
use crate::{Activity, FailureKind, Usage, diagnosis, shorten, take_text, tool_call};

/// A limit that the user set in the Console has neither a status nor a class of its own.
const SPENDING_LIMIT: &str = "API Error: 400 You have reached your specified";

pub(super) fn activities(mut event: Value) -> Vec<Activity> {
    let word = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
    match (word("type").as_str(), word("subtype").as_str()) {
        ("system", "init") => vec![Activity::Session(word("session_id"))],
        ("system", "api_retry") => {
            let why = format!("HTTP {} {}", event["error_status"], word("error"));
            vec![cause(&word("error")), Activity::Retrying(why)]
        }
        ("system", "model_fallback") => {
            vec![Activity::Noted(format!("Claude Code fell back to {}", word("fallback_model")))]
        }
        ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
            Vec::from_iter(unix_time(&event["rate_limit_info"]["resetsAt"]).map(Activity::RetryAt))
        }
        // An API error comes as a message too, and its words come again in the result.
        ("assistant", _) if !event["error"].is_null() => vec![cause(&word("error"))],
        ("assistant", _) => {
            let model = model(&event["message"]).map(Activity::Model);
            let id = take_text(&mut event, "/message/id").map(Activity::Message);
            let blocks = event.pointer_mut("/message/content").and_then(Value::as_array_mut);
            let blocks = blocks.into_iter().flatten().filter_map(block);
            model.into_iter().chain(id).chain(blocks).collect()
        }
        ("user", _) if event["isSynthetic"] == true => {
            Vec::from_iter(own_prompt(&event["message"]))
        }
        ("result", _) => result(event),
        _ => Vec::new(),
    }
}

/// The CLI speaks for the user to ask for the rest of a reply, or for another in its place.
fn own_prompt(message: &Value) -> Option<Activity> {
    let text = message["content"][0]["text"].as_str().or(message["content"].as_str())?;
    Some(match text.starts_with("Output token limit hit") || text.contains("Resume directly") {
        true => Activity::Continued,
        false => Activity::Noted(format!("Claude Code told its model: {}", shorten(text, 120))),
    })
}

/// The model that wrote a message, unless the CLI did.
pub(super) fn model(message: &Value) -> Option<String> {
    message["model"].as_str().filter(|model| *model != "<synthetic>").map(str::to_owned)
}

/// Reads the `usage` of a message or a result.
pub(super) fn tokens(usage: &Value) -> Usage {
    let count = |key: &str| usage[key].as_u64();
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        input_tokens: inputs.into_iter().filter_map(count).reduce(u64::saturating_add),
        cached_tokens: count("cache_read_input_tokens"),
        output_tokens: count("output_tokens"),
        cost_usd: None,
    }
}

pub(super) fn lost_conversation(message: &str) -> Option<Activity> {
    let is_lost = message.starts_with("No conversation found");
    is_lost.then_some(Activity::Cause(FailureKind::ConversationLost))
}

/// Reads the CLI's own class of an API error.
fn cause(class: &str) -> Activity {
    Activity::Cause(match class {
        "authentication_failed"
        | "cloud_credential_error"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required" => FailureKind::Auth,
        "rate_limit" | "billing_error" => FailureKind::RateLimited,
        "max_output_tokens" => FailureKind::AnswerCut,
        _ => FailureKind::TargetError,
    })
}

fn block(block: &mut Value) -> Option<Activity> {
    match block["type"].as_str()? {
        "text" => take_text(block, "/text").map(Activity::Said),
        "tool_use" => Some(tool_call(&block["name"], &block["input"])),
        _ => None,
    }
}

fn result(mut event: Value) -> Vec<Activity> {
    let usage = Usage { cost_usd: event["total_cost_usd"].as_f64(), ..tokens(&event["usage"]) };
    let mut activities = vec![Activity::Used(usage)];
    for denial in event["permission_denials"].as_array().into_iter().flatten() {
        if let Activity::Did(call) = tool_call(&denial["tool_name"], &denial["tool_input"]) {
            activities.push(Activity::Noted(format!("refused: {call}")));
        }
    }
    let text = take_text(&mut event, "/result");
    // `subtype` says "success" on API errors too.
    if event["is_error"] == false {
        match event["stop_reason"].as_str() {
            Some(reason @ ("max_tokens" | "model_context_window_exceeded" | "refusal")) => {
                let cut = diagnosis::cut(reason);
                activities.extend([Activity::Cause(cut.kind), Activity::Failed(cut.message)]);
            }
            _ => {
                activities.extend(text.map(Activity::EndedWith));
                let structured = event.get("structured_output").filter(|value| !value.is_null());
                activities.push(Activity::Succeeded(structured.map(Value::to_string)));
            }
        }
        return activities;
    }

    let errors = event["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let words = text.as_deref().into_iter().chain(errors).collect::<Vec<_>>().join(" ");
    activities.extend(lost_conversation(&words));
    let by_status = event["api_error_status"].as_u64().and_then(FailureKind::of_status);
    if let Some(kind) = by_status {
        activities.push(Activity::Cause(kind));
    } else if event["stop_reason"] == "refusal" {
        activities.push(Activity::Cause(FailureKind::AnswerCut));
    } else if words.starts_with(SPENDING_LIMIT) {
        activities.push(Activity::Cause(FailureKind::RateLimited));
    } else if event["subtype"] == "error_max_turns" {
        activities.push(Activity::Cause(FailureKind::TurnLimit));
    } else if event["api_error_status"] == 400 && words.contains("input_schema") {
        activities.push(Activity::Rejected(SCHEMA.to_owned()));
    }
    let words = if words.is_empty() { event["subtype"].to_string() } else { words };
    activities.push(Activity::Failed(words));
    activities
}

//! The file in which Gemini CLI keeps a conversation. Its stream also holds the text of attempts
//! that broke off, and loses the end of a long answer when the CLI exits. This file does neither.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::events::tokens;
use crate::saved::{entries, is_since, records};
use crate::{Saved, Usage};

/// `dir` is the CLI's own folder in its private home.
pub(super) fn read(dir: &Path, session: &str, since: Timestamp) -> Saved {
    let ending = format!("-{}.jsonl", session.get(..8).unwrap_or(session));
    let files =
        entries(dir.join("tmp")).into_iter().flat_map(|project| entries(project.join("chats")));
    let files = files.filter(|file| file.to_string_lossy().ends_with(&ending));

    // A message is written again whenever it changes. One that is taken back has still been paid for.
    let (mut messages, mut taken_back) = (Vec::<Value>::new(), Vec::new());
    for record in files.flat_map(|file| records(file, &[r#""timestamp""#, r#""$rewindTo""#])) {
        let place = |id: &Value| messages.iter().rposition(|message| message["id"] == *id);
        if let Some(first) = record.get("$rewindTo") {
            let first = place(first).unwrap_or(0);
            taken_back.extend(messages.drain(first..));
        } else if is_since(&record, since) {
            match place(&record["id"]) {
                Some(place) => messages[place] = record,
                None => messages.push(record),
            }
        }
    }

    let is_reply = |message: &&Value| message["type"] == "gemini";
    let usage = |reply: &Value| {
        let count = |key: &str| reply["tokens"][key].as_u64();
        tokens(count("total"), count("input"), count("cached"))
    };
    let replies = || taken_back.iter().chain(&messages).filter(is_reply);
    let is_about_tools = |message: &Value| {
        message["toolCalls"][0].is_object() || message["content"][0]["functionResponse"].is_object()
    };
    let after_tools = messages.rsplit(is_about_tools).next().unwrap_or_default();
    let words = after_tools.iter().filter(is_reply).filter_map(|reply| reply["content"].as_str());
    Saved {
        has_task: messages.iter().any(is_task),
        usage: replies().map(usage).fold(Usage::default(), Usage::plus),
        model: replies().filter_map(|reply| reply["model"].as_str()).next_back().map(str::to_owned),
        answer: Some(words.collect::<String>()).filter(|answer| !answer.is_empty()),
        ..Saved::default()
    }
}

/// The CLI opens a conversation with a message of its own.
fn is_task(message: &Value) -> bool {
    let text = message["content"][0]["text"].as_str();
    message["type"] == "user" && text.is_some_and(|text| !text.starts_with("<session_context>"))
}

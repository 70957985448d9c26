//! The file in which Claude Code keeps a conversation.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{config_dir, events};
use crate::saved::{entries, is_since, records};
use crate::{Saved, Usage};

pub(super) fn read(session: &str, since: Timestamp) -> Saved {
    let projects = entries(config_dir().join("projects"));
    let files = projects.iter().map(|project| project.join(format!("{session}.jsonl")));
    let all = files.flat_map(|file| records(file, &[r#""type":"user""#, r#""type":"assistant""#]));

    // Each block of a message has a record, with the usage of the whole message.
    let (mut saved, mut by_message) = (Saved::default(), HashMap::new());
    for record in all.filter(|record| is_since(record, since)) {
        let message = &record["message"];
        saved.has_task |= record["type"] == "user";
        if let Some(model) = events::model(message) {
            saved.model = Some(model);
            by_message.insert(message["id"].to_string(), events::tokens(&message["usage"]));
        }
    }
    Saved { usage: by_message.into_values().fold(Usage::default(), Usage::plus), ..saved }
}

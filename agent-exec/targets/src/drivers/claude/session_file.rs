//! The file in which Claude Code keeps a conversation.

use std::collections::HashMap;

use jiff::Timestamp;

use super::events;
use super::user_settings::config_dir;
use crate::Environment;
use crate::saved::{entries, is_since, records};
use crate::{Saved, Usage};

const WANTED: [&str; 3] = [r#""type":"user""#, r#""type":"assistant""#, r#""type":"cost-state""#];

pub(super) fn read(env: &Environment, session: &str, since: Timestamp) -> Saved {
    let projects = entries(config_dir(env).join("projects"));
    let files = projects.iter().map(|project| project.join(format!("{session}.jsonl")));
    let all = files.flat_map(|file| records(file, &WANTED));

    // Each block of a message has a record, with the usage of the whole message.
    let (mut saved, mut by_message) = (Saved::default(), HashMap::new());
    // The cost of the whole conversation is written, with no time, whenever the CLI exits in order.
    let (mut cost_before, mut cost) = (Usage::default(), Usage::default());
    for record in all {
        let message = &record["message"];
        if record["type"] == "cost-state" {
            let total = if saved.has_task { &mut cost } else { &mut cost_before };
            total.cost_usd = record["totalCostUSD"].as_f64();
        } else if is_since(&record, since) {
            saved.has_task |= record["type"] == "user";
            if let Some(model) = events::model(message) {
                saved.model = Some(model);
                by_message.insert(message["id"].to_string(), events::tokens(&message["usage"]));
            }
        }
    }
    Saved { usage: by_message.into_values().fold(cost.since(cost_before), Usage::plus), ..saved }
}

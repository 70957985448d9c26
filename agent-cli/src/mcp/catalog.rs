//! The agents that this caller may start, within a budget of bytes.

use depute::agents::{Agent, Source};
use depute::text::shorten;
use depute::{Caller, Depute, Result};
use serde_json::{Value, json};

use super::Session;
use super::page::PAGE_BYTES;

/// With the rest of the description, within the 4,096 characters that Claude Code shows.
const DIGEST_BYTES: usize = 2100;

/// The agents, and the installed targets.
fn startable(caller: &Caller) -> Result<(Vec<Agent>, Vec<String>)> {
    let depute = Depute::open(caller.clone())?;
    Ok((
        depute.startable_agents()?,
        depute.installed_targets().into_iter().map(str::to_owned).collect(),
    ))
}

/// For the start tool's description.
pub(super) fn digest(session: &Session) -> String {
    let (mut agents, targets) = match startable(session.runs.caller()) {
        Ok(found) => found,
        Err(problem) => return shorten(&problem.message, DIGEST_BYTES / 4),
    };

    agents.sort_by_key(|agent| match agent.source {
        Source::Bundled => 0,
        Source::Project => 1,
        Source::User => 2,
        Source::Plugin => 3,
    });
    let mut text = format!("Targets: {}\nAgents:", shorten(&targets.join(", "), 100));
    for (listed, Agent { definition, .. }) in agents.iter().enumerate() {
        let json = if definition.output.is_some() { " [json]" } else { "" };
        let sentence = definition.description.split_inclusive(". ").next().unwrap_or_default();
        let line =
            format!("\n- {}{json}: {}", shorten(&definition.name, 100), shorten(sentence, 110));
        if text.len() + json!(line).to_string().len() > DIGEST_BYTES {
            return format!(
                "{text}\n{} more: see {}agent_list",
                agents.len() - listed,
                session.prefix
            );
        }
        text += &line;
    }
    text
}

pub(super) fn list(caller: &Caller, query: &str) -> Result<Value> {
    let query = query.to_lowercase();
    let (mut agents, targets) = startable(caller)?;
    agents.retain(|Agent { definition, .. }| {
        let text = format!("{} {}", definition.name, definition.description).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    });
    agents.sort_by_cached_key(|agent| !agent.definition.name.to_lowercase().contains(&query));

    let described = agents.iter().map(|Agent { definition, source, .. }| {
        json!({
            "name": definition.name, "description": shorten(&definition.description, 300),
            "source": source, "structured": definition.output.is_some(),
        })
    });
    let mut bytes = 0;
    let fits = |agent: &Value| {
        bytes += agent.to_string().len();
        bytes <= PAGE_BYTES
    };
    let shown: Vec<_> = described.take_while(fits).collect();
    let more = agents.len() - shown.len();
    let mut body = json!({ "agents": shown, "targets": targets });
    if more > 0 {
        body["next"] = format!("{more} more match. Narrow the query.").into();
    }
    Ok(body)
}

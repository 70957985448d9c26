//! The agents that this caller may start, within a budget of bytes.

use std::path::Path;

use agent_discovery::agent_summaries;
use agent_exec::{Detach, shorten};
use agent_policy::{Agent, Parent, Source};
use serde_json::{Value, json};

use super::Session;
use super::page::PAGE_BYTES;
use depute::app::App;
use depute::problem::Result;

/// With the rest of the description, within the 4,096 characters that Claude Code shows.
const DIGEST_BYTES: usize = 2400;

fn startable(app: &App, cwd: &Path, parent: &Parent) -> Vec<Agent> {
    let entries = agent_summaries(&app.roots(cwd), &app.settings.agents).entries.into_iter();
    let agents = entries.map(|entry| {
        let name = entry.definition.name.clone();
        app.agent(entry, &name)
    });
    agents.filter(|agent| parent.check_spawn(agent).is_ok()).collect()
}

fn installed(app: &App) -> Vec<&str> {
    let targets = app.host.targets.iter().filter(|target| target.installed);
    targets.map(|target| target.name.as_str()).collect()
}

/// For the start tool's description.
pub(super) fn digest(session: &Session) -> String {
    let app = match App::load(Detach::Exec) {
        Ok(app) => app,
        Err(problem) => return shorten(&problem.message, DIGEST_BYTES / 4),
    };
    let mut agents = startable(&app, &session.dir, &session.parent);
    agents.sort_by_key(|agent| match agent.source {
        Source::Bundled => 0,
        Source::Project => 1,
        Source::User => 2,
        Source::Plugin => 3,
    });
    let mut text = format!("Targets: {}\nAgents:", shorten(&installed(&app).join(", "), 100));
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

pub(super) fn list(cwd: &Path, parent: &Parent, query: &str) -> Result<Value> {
    let app = App::load(Detach::Exec)?;
    let query = query.to_lowercase();
    let mut agents = startable(&app, cwd, parent);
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
    let mut body = json!({ "agents": shown, "targets": installed(&app) });
    if more > 0 {
        body["next"] = format!("{more} more match. Narrow the query.").into();
    }
    Ok(body)
}

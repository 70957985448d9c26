//! Which model a target is asked for, and how hard it thinks.

use crate::{Agent, Host, Refusal, Request, TargetProfile, Thinking};

/// The first wish that suits the target. With none, the target uses its own default.
pub(crate) fn choose<'a>(
    request: &'a Request,
    agent: &'a Agent,
    target: &TargetProfile,
    host: &Host,
    notes: &mut Vec<String>,
) -> Result<(Option<String>, Option<Thinking>), Refusal> {
    let mut passed_over = Vec::new();
    let mut model = None;
    let mut thinking = request.thinking;

    // A user who types a name that no vendor claims knows their provider. A file's author doesn't.
    let preferred = &agent.preferences;
    let list = |models: &'a Option<String>| models.iter().flat_map(|all| all.split(',')).collect();
    let tiers: [(Vec<&str>, _, _); 3] = [
        (list(&request.model), true, preferred.thinking),
        (list(&preferred.model), true, None),
        (agent.definition.model.iter().map(String::as_str).collect(), false, None),
    ];
    for (wishes, typed_by_user, next_level) in tiers {
        for wish in wishes {
            if model.is_some() {
                break;
            }
            let (name, level) = split_level(wish.trim());
            if typed_by_user && !is_model_name(name) {
                return Err(Refusal::BadModel(wish.to_owned()));
            }
            let claimed = || host.targets.iter().any(|other| belonging(name, other).is_some());
            model = if matches!(name, "inherit" | "default") {
                Some(None)
            } else if typed_by_user && is_open_model(name) && !target.models.contains_key(name) {
                Some(Some(name.to_owned()))
            } else if let Some(own) = belonging(name, target) {
                if typed_by_user && name.contains('/') && !target.models.contains_key(name) {
                    notes.push(format!("{name} is asked for as {own}. An alias in the target's `models` is sent as it is"));
                }
                Some(Some(own))
            } else if typed_by_user && !claimed() {
                Some(Some(name.to_owned()))
            } else {
                passed_over.push(name);
                continue;
            };
            thinking = thinking.or(level);
        }
        thinking = thinking.or(next_level);
    }
    if !passed_over.is_empty() {
        notes.push(format!("not a model of {}: {}", target.name, passed_over.join(", ")));
    }
    Ok((model.flatten(), thinking.or_else(|| own_level(agent, notes))))
}

fn own_level(agent: &Agent, notes: &mut Vec<String>) -> Option<Thinking> {
    let written = agent.definition.thinking_level.as_deref()?;
    let level = if written == "none" { Ok(Thinking::Off) } else { written.parse() };
    level.inspect_err(|error| notes.push(format!("the thinking level is ignored: {error}"))).ok()
}

/// Only a known level is split off, since `qwen3:8b` and `…-v1:0` are whole names.
fn split_level(wish: &str) -> (&str, Option<Thinking>) {
    let split = wish.rsplit_once(':').and_then(|(name, level)| Some((name, level.parse().ok()?)));
    split.map_or((wish, None), |(name, level)| (name, Some(level)))
}

/// What `target` calls the model, if it is one of its own.
fn belonging(name: &str, target: &TargetProfile) -> Option<String> {
    if let Some(model) = target.models.get(name) {
        return Some(model.clone());
    }
    let lower = name.to_ascii_lowercase();
    let bare = match lower.split_once('/') {
        Some((provider, bare)) if target.providers.contains(&provider) => bare,
        _ => &lower,
    };
    let own = target.model_names.iter().any(|pattern| matches(pattern, bare));
    (own && is_model_name(bare)).then(|| bare.to_owned())
}

/// Whether any provider may serve it, under whatever name.
fn is_open_model(name: &str) -> bool {
    let bare = name.rsplit('/').next().unwrap_or(name);
    ["gemma", "gpt-oss"].iter().any(|start| bare.starts_with(start))
}

fn matches(pattern: &str, name: &str) -> bool {
    let middle = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => name.contains(middle),
        (true, false) => name.ends_with(middle),
        (false, true) => name.starts_with(middle),
        (false, false) => name == middle,
    }
}

fn is_model_name(name: &str) -> bool {
    (1..=512).contains(&name.len())
        && !name.starts_with('-')
        && !name.contains(|c: char| c.is_whitespace() || c.is_control())
}

//! The level of thinking that a model of Codex's is asked for.

use agent_policy::Thinking;
use serde_json::Value;
use toml::Table;

use crate::Turn;

/// Every model has the levels from `low` to `xhigh`, and Codex itself turns `ultra` into the highest
/// that a model has. It sends `max` as it is, which a model without it refuses.
pub(super) fn level(turn: &Turn, config: &Table) -> Option<Thinking> {
    Some(match turn.job.thinking? {
        Thinking::Max => highest_level(turn, config).unwrap_or(Thinking::Max),
        level => level.max(Thinking::Low),
    })
}

/// Up to `max`. `None` for a model that Codex doesn't list.
fn highest_level(turn: &Turn, config: &Table) -> Option<Thinking> {
    let listing: Value = turn.learned.models.parse().ok()?;
    let mut models = listing["models"].as_array()?.iter();
    let model =
        match turn.job.model.as_deref().or(config.get("model").and_then(|name| name.as_str())) {
            Some(name) => models.find(|model| model["slug"] == name)?,
            None => models.min_by_key(|model| model["priority"].as_i64().unwrap_or(i64::MAX))?,
        };
    let levels = model["supported_reasoning_levels"].as_array()?.iter();
    let levels = levels.filter_map(|level| level["effort"].as_str()?.parse().ok());
    levels.filter(|level| *level <= Thinking::Max).max()
}

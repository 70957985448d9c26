//! Agents, with the user's overrides applied.

use std::collections::BTreeMap;

use agent_def::Definition;
use serde::Deserialize;

use crate::kind::Detail;
use crate::{Catalog, Entry, Found, Miss, Roots, catalog, lookup};

/// The user's `[agents.NAME]`. It holds for every agent of that name, whatever its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Override {
    /// Becomes [`Entry::user_target`].
    pub target: Option<String>,
    /// Replaces the definition's models. It may be a comma list, best first.
    pub model: Option<String>,
    /// Replaces the definition's thinking level.
    pub thinking: Option<String>,
    /// Keeps the agent from being listed or run.
    pub disabled: bool,
}

/// Every agent, read afresh.
pub fn agents(roots: &Roots, overrides: &BTreeMap<String, Override>) -> Catalog {
    list(roots, overrides, Detail::Full)
}

/// The same as [`agents`], but each `system_prompt` is empty. This is the fast way to list.
pub fn agent_summaries(roots: &Roots, overrides: &BTreeMap<String, Override>) -> Catalog {
    list(roots, overrides, Detail::Summary)
}

/// The agent that wins `name`. The search stops there.
///
/// `bundled:NAME`, `user:NAME`, `project:NAME`, `PLUGIN:NAME` and `PLUGIN:SUBFOLDER:NAME` look in
/// that source alone, and so reach an agent that lost.
pub fn find_agent(
    roots: &Roots,
    overrides: &BTreeMap<String, Override>,
    name: &str,
) -> Result<Found, Miss> {
    let mut disabled = None;
    if let Some(mut found) = lookup::find::<Definition>(roots, name) {
        if apply(overrides, &mut found.entry) {
            return Ok(found);
        }
        disabled = Some(found.entry.definition.name);
    }
    Err(Miss::new(name, agent_summaries(roots, overrides), disabled))
}

fn list(roots: &Roots, overrides: &BTreeMap<String, Override>, detail: Detail) -> Catalog {
    let mut catalog = catalog::list(roots, detail);
    catalog.disabled = catalog.entries.extract_if(.., |entry| !apply(overrides, entry)).collect();
    catalog
}

/// Returns whether the agent is enabled.
fn apply(overrides: &BTreeMap<String, Override>, entry: &mut Entry) -> bool {
    let Some(settings) = overrides.get(&entry.definition.name) else { return true };
    entry.user_target.clone_from(&settings.target);
    if let Some(models) = &settings.model {
        let models = models.split(',').map(str::trim).filter(|model| !model.is_empty());
        entry.definition.model = models.map(str::to_owned).collect();
    }
    if settings.thinking.is_some() {
        entry.definition.thinking_level.clone_from(&settings.thinking);
    }
    !settings.disabled
}

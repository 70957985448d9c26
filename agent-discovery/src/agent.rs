//! Agents, each with the user's overrides.

use std::collections::BTreeMap;

use agent_def::Definition;

use crate::kind::Detail;
use crate::{Catalog, Entry, Found, Miss, Override, Roots, catalog, lookup};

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
    entry.overrides.clone_from(settings);
    !settings.disabled
}

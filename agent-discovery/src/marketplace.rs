//! The agents, commands and skills that a marketplace declares for its plugins.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Finding, file};

/// The entries of each marketplace that has been read, by its name.
#[derive(Default)]
pub(crate) struct Marketplaces(HashMap<String, Vec<Entry>>);

#[derive(Deserialize)]
struct Listing {
    plugins: Vec<Entry>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Entry {
    name: String,
    agents: Value,
    commands: Value,
    skills: Value,
}

impl Marketplaces {
    /// The entry of the plugin `id`, which is `NAME@MARKETPLACE`. `registry` lists the marketplaces.
    pub(crate) fn entry(
        &mut self,
        registry: &Path,
        id: &str,
        findings: &mut Vec<Finding>,
    ) -> Option<Value> {
        let (name, market) = id.rsplit_once('@')?;
        let entries = self.0.entry(market.to_owned());
        let entries =
            entries.or_insert_with(|| read(registry, market, findings).unwrap_or_default());
        serde_json::to_value(entries.iter().find(|entry| entry.name == name)?).ok()
    }
}

fn read(registry: &Path, market: &str, findings: &mut Vec<Finding>) -> Option<Vec<Entry>> {
    let known = file::json(&registry.join("known_marketplaces.json"), findings);
    let place = Path::new(known[market]["installLocation"].as_str()?);
    // One that was added by its URL is a single file.
    let path = if place.is_dir() { &place.join(".claude-plugin/marketplace.json") } else { place };
    // It may list thousands of plugins, so the limit on an agent's file doesn't apply.
    let text =
        path.is_file().then(|| fs::read_to_string(path))?.map_err(|error| file::unreadable(&error));
    let listing = text.and_then(|text| {
        serde_json::from_str::<Listing>(text.trim_start_matches('\u{feff}'))
            .map_err(|error| file::invalid_json(&error))
    });
    listing
        .map(|listing| listing.plugins)
        .map_err(|problem| findings.push(Finding::error(path, problem)))
        .ok()
}

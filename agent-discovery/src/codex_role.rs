//! Agents that Codex's `config.toml` names under `[agents.NAME]`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use agent_def::{Format, toml_problem};
use toml::Table;

use crate::folder::{Candidate, Role};
use crate::roots::identity;
use crate::{Finding, file};

/// Adds the roles of the `config.toml` in `folder` to `files`. A file that is there already is
/// read once, as its role.
pub(crate) fn add(
    folder: &Path,
    home: Option<&Path>,
    files: &mut Vec<Candidate>,
    findings: &mut Vec<Finding>,
) {
    let config = file::settings(&folder.join("config.toml"), findings, |text| {
        // Most of these files name no role, and some are long.
        let text = if text.contains("config_file") { text } else { "" };
        text.parse::<Table>().map_err(|error| toml_problem(text, &error))
    });
    let Some(tables) = config.as_ref().and_then(|config| config.get("agents")?.as_table()) else {
        return;
    };
    let roles: Vec<Candidate> = tables
        .iter()
        .filter_map(|(name, table)| {
            let text = |key: &str| table.get(key)?.as_str();
            let role =
                Role { name: name.clone(), description: text("description").map(Into::into) };
            Some(Candidate {
                path: resolve(text("config_file")?, folder, home),
                format: Format::Toml,
                namespace: String::new(),
                role: Some(Box::new(role)),
                family: None,
            })
        })
        .collect();
    let mut declared = HashSet::new();
    let mut usable = Vec::new();
    for role in roles {
        match fs::metadata(&role.path) {
            Ok(found) if found.is_file() => {
                declared.insert(identity(&found));
                usable.push(role);
            }
            Ok(_) => findings.push(Finding::error(&role.path, file::not_regular())),
            Err(error) => findings.push(Finding::error(&role.path, file::unreadable(&error))),
        }
    }
    files
        .retain(|file| !fs::metadata(&file.path).is_ok_and(|at| declared.contains(&identity(&at))));
    files.extend(usable);
}

fn resolve(written: &str, folder: &Path, home: Option<&Path>) -> PathBuf {
    let (base, path) = home.zip(written.strip_prefix("~/")).unwrap_or((folder, written));
    base.join(path).components().collect()
}

//! Claude Code's installed plugins, and xcsh's, which use the same registry.

use std::fs;
use std::path::{Path, PathBuf};

use agent_def::{Family, Problem};
use serde::Deserialize;
use serde_json::Value;

use crate::roots::{Projects, family_folder};
use crate::{Finding, Roots, file};

/// An enabled plugin.
pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) family: Family,
    pub(crate) root: PathBuf,
    scope: Scope,
}

/// Strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Local,
    Project,
    #[serde(other)]
    User,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Install {
    scope: Option<Scope>,
    install_path: PathBuf,
    project_path: Option<PathBuf>,
    enabled: Option<bool>,
}

impl Plugin {
    /// Its `agents` or `commands`: the paths under that key of its manifest, or else that folder.
    pub(crate) fn paths(&self, key: &str, findings: &mut Vec<Finding>) -> Vec<PathBuf> {
        let manifest = json(&self.root.join(".claude-plugin/plugin.json"), findings);
        let paths = match &manifest[key] {
            Value::String(path) => vec![path.as_str()],
            Value::Array(paths) => paths.iter().filter_map(Value::as_str).collect(),
            _ => vec![key],
        };
        paths.into_iter().map(|path| self.root.join(path).components().collect()).collect()
    }
}

/// Those of the project's scope first, then the user's, each by name.
pub(crate) fn enabled(
    roots: &Roots,
    projects: &Projects,
    findings: &mut Vec<Finding>,
) -> Vec<Plugin> {
    let mut plugins = Vec::new();
    let homes = [
        (Family::Xcsh, family_folder(&roots.home, Family::Xcsh)),
        (Family::Claude, roots.user_folder(Family::Claude)),
    ];
    let mut settings = None;
    for (family, home) in homes {
        let path = home.join("plugins/installed_plugins.json");
        let registry = json(&path, findings);
        let mut listed: Vec<_> = registry["plugins"].as_object().into_iter().flatten().collect();
        listed.sort_by_key(|(id, _)| *id);
        for (id, installs) in listed {
            let settings =
                settings.get_or_insert_with(|| Settings::read(roots, projects, findings));
            let installs = Vec::<Install>::deserialize(installs).unwrap_or_else(|error| {
                findings.push(Finding::error(&path, invalid_json(&error)));
                Vec::new()
            });
            let name = id.rsplit_once('@').map_or(id.as_str(), |(name, _)| name);
            let counting = installs.into_iter().filter(|at| settings.enable(id, at, family));
            let found = counting.map(|install| Plugin {
                name: name.to_owned(),
                family,
                scope: install.scope.unwrap_or(Scope::User),
                root: install.install_path,
            });
            plugins.extend(found.min_by_key(|plugin| plugin.scope));
        }
    }
    plugins.sort_by_key(|plugin| plugin.scope == Scope::User);
    plugins
}

/// The `enabledPlugins` of each settings file that applies here, strongest first.
struct Settings {
    layers: Vec<(Scope, Value)>,
    cwd: PathBuf,
}

impl Settings {
    fn read(roots: &Roots, projects: &Projects, findings: &mut Vec<Finding>) -> Self {
        let mut files = Vec::new();
        for family in [Family::Xcsh, Family::Claude] {
            let mut add = |folder: &Path, scope| {
                files.push((Scope::Local, folder.join("settings.local.json")));
                files.push((scope, folder.join("settings.json")));
            };
            projects.folders(roots, family).iter().for_each(|folder| add(folder, Scope::Project));
            add(&roots.user_folder(family), Scope::User);
        }
        files.push((Scope::User, family_folder(&roots.home, Family::Xcsh).join("settings.json")));
        files.sort_by_key(|(scope, _)| *scope);
        let layers = files.into_iter().filter_map(|(scope, path)| {
            Some((scope, json(&path, findings).get_mut("enabledPlugins")?.take()))
        });
        Self { layers: layers.collect(), cwd: real(&roots.cwd) }
    }

    fn enable(&self, id: &str, install: &Install, family: Family) -> bool {
        let scope = install.scope.unwrap_or(Scope::User);
        let is_here = |project: &PathBuf| self.cwd.starts_with(real(project));
        let mut verdicts = self
            .layers
            .iter()
            .filter_map(|(scope, plugins)| Some((*scope, plugins[id].as_bool()?)));
        // A project may switch the user's plugin off, but can't switch it on. xcsh keeps its
        // switch in the registry, where it is on unless stated.
        (scope == Scope::User || install.project_path.as_ref().is_some_and(is_here))
            && install.enabled != Some(false)
            && verdicts.clone().next().is_none_or(|(_, is_on)| is_on)
            && (family == Family::Xcsh || verdicts.any(|verdict| verdict == (scope, true)))
    }
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// `null` when the file is missing or broken.
fn json(path: &Path, findings: &mut Vec<Finding>) -> Value {
    let parse = |text: &str| serde_json::from_str(text).map_err(|error| invalid_json(&error));
    file::settings(path, findings, parse).unwrap_or_default()
}

fn invalid_json(error: &serde_json::Error) -> Problem {
    Problem {
        line: Some(error.line()).filter(|&line| line > 0),
        cause: format!("invalid JSON: {}", agent_def::excerpt(&error.to_string(), 200)),
        fix: "repair the file, or reinstall the plugin".into(),
    }
}

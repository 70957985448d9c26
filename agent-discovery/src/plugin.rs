//! Claude Code's installed plugins, and xcsh's, which use the same registry.

use std::fs;
use std::path::{Path, PathBuf};

use agent_def::Family;
use serde::Deserialize;
use serde_json::Value;

use crate::file::{invalid_json, json};
use crate::marketplace::Marketplaces;
use crate::roots::{Projects, family_folder};
use crate::{Finding, Roots};

const MANIFEST: &str = ".claude-plugin/plugin.json";

/// An enabled plugin.
pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) family: Family,
    pub(crate) root: PathBuf,
    scope: Scope,
    /// Its entry in its marketplace.
    entry: Value,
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
    /// Its `agents`, `commands` or `skills`: the paths under that key of its manifest, or else that
    /// folder, and then those that its marketplace's entry adds.
    pub(crate) fn paths(&self, key: &str, findings: &mut Vec<Finding>) -> Vec<PathBuf> {
        let listed = |value: &Value| match value {
            Value::String(path) => Some(vec![path.clone()]),
            Value::Array(paths) => {
                Some(paths.iter().filter_map(Value::as_str).map(str::to_owned).collect())
            }
            _ => None,
        };
        let own = listed(&json(&self.root.join(MANIFEST), findings)[key]);
        let added = listed(&self.entry[key]);
        let mut paths = Vec::<PathBuf>::new();
        for path in
            own.unwrap_or(vec![key.to_owned()]).into_iter().chain(added.into_iter().flatten())
        {
            let path: PathBuf = self.root.join(path).components().collect();
            if !paths.iter().any(|known| path.starts_with(known)) {
                paths.push(path);
            }
        }
        paths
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
    let (mut settings, mut markets) = (None, Marketplaces::default());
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
                entry: markets.entry(&home.join("plugins"), id, findings).unwrap_or_default(),
            });
            plugins.extend(found.min_by_key(|plugin| plugin.scope));
        }
    }
    // A folder among the user's skills is a plugin once it has a manifest, and is on unless stated.
    let skills = fs::read_dir(roots.user_folder(Family::Claude).join("skills"));
    let mut folders: Vec<_> =
        skills.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort();
    for root in folders {
        let Some(name) = json(&root.join(MANIFEST), findings)["name"].as_str().map(str::to_owned)
        else {
            continue;
        };
        let settings = settings.get_or_insert_with(|| Settings::read(roots, projects, findings));
        let id = format!("{name}@skills-dir");
        if settings.layers.iter().find_map(|(_, plugins)| plugins[&id].as_bool()) != Some(false) {
            plugins.push(Plugin {
                name,
                family: Family::Claude,
                root,
                scope: Scope::User,
                entry: Value::Null,
            });
        }
    }
    plugins.sort_by_key(|plugin| plugin.scope == Scope::User);
    plugins
}

/// The `enabledPlugins` of each settings file that applies here, strongest first.
struct Settings {
    layers: Vec<(Scope, Value)>,
    /// The working directory, and the main worktree.
    places: Vec<PathBuf>,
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
        Self {
            layers: layers.collect(),
            places: roots.main_worktree.iter().chain([&roots.cwd]).map(|dir| real(dir)).collect(),
        }
    }

    fn enable(&self, id: &str, install: &Install, family: Family) -> bool {
        let scope = install.scope.unwrap_or(Scope::User);
        let is_here =
            |project: &PathBuf| self.places.iter().any(|dir| dir.starts_with(real(project)));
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

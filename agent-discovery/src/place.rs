//! The places where definitions live, strongest first.

use std::path::{Path, PathBuf};

use agent_def::{Family, Source};

use crate::folder::{self, Candidate};
use crate::kind::Kind;
use crate::roots::Projects;
use crate::{Finding, Roots, codex_role, plugin};

/// The files of one source and family, or of one plugin.
pub(crate) struct Place {
    pub(crate) source: Source,
    pub(crate) family: Option<Family>,
    pub(crate) plugin: Option<String>,
    pub(crate) plugin_root: Option<PathBuf>,
    pub(crate) paths: Vec<PathBuf>,
    /// The folder whose `config.toml` may name more agents, and the home that `~` stands for.
    pub(crate) roles: Option<(PathBuf, Option<PathBuf>)>,
}

impl Place {
    /// Every place but the embedded definitions.
    pub(crate) fn all<K: Kind>(roots: &Roots, findings: &mut Vec<Finding>) -> Vec<Self> {
        let projects = Projects::above(roots);
        let mut places = Vec::new();
        for family in Family::ALL {
            let has_roles = K::IS_AGENT && family == Family::Codex;
            let place = |source, paths, roles: Option<&PathBuf>| Self {
                source,
                family: Some(family),
                plugin: None,
                plugin_root: None,
                paths,
                roles: roles.map(|folder| (folder.clone(), Some(roots.home.clone()))),
            };
            let folders = projects.folders(roots, family);
            let nearest = |name| folders.iter().map(|at| at.join(name)).find(|path| path.is_dir());
            let paths = K::folders(family).iter().filter_map(nearest).collect();
            let configured = folders.iter().find(|at| has_roles && at.join("config.toml").exists());
            places.push(place(Source::Project, paths, configured));

            let user = roots.user_folder(family);
            let paths = K::folders(family).iter().map(|name| user.join(name)).collect();
            places.push(place(Source::User, paths, has_roles.then_some(&user)));
        }
        for plugin in plugin::enabled(roots, &projects, findings) {
            places.push(Self {
                source: Source::Plugin,
                family: Some(plugin.family),
                paths: plugin.paths(K::folders(Family::Claude)[0], findings),
                plugin: Some(plugin.name),
                plugin_root: Some(plugin.root),
                roles: None,
            });
        }
        places
    }

    pub(crate) fn candidates<K: Kind>(&self, findings: &mut Vec<Finding>) -> Vec<Candidate> {
        let mut files = Vec::new();
        for path in &self.paths {
            files.append(&mut folder::candidates(path, findings));
        }
        if K::IS_AGENT && self.family == Some(Family::Gemini) {
            files.retain(|file| !is_draft(&file.path));
        }
        if let Some((folder, home)) = &self.roles {
            codex_role::add(folder, home.as_deref(), &mut files, findings);
        }
        files.iter_mut().for_each(|file| file.family = self.family);
        files
    }

    /// What is left of `name` after this place's `PLUGIN:`, `user:` or `project:`.
    pub(crate) fn unqualified<'a>(&self, name: &'a str) -> Option<&'a str> {
        let prefix = self.plugin.as_deref().unwrap_or(self.source.name());
        let is_reserved = self.plugin.is_some() && ["project", "user", "bundled"].contains(&prefix);
        name.strip_prefix(prefix)?.strip_prefix(':').filter(|_| !is_reserved)
    }
}

/// Gemini CLI's way to switch an agent off.
fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"_"))
}

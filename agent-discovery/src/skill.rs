//! The skills that an agent's file asks for by name.

use std::path::{Path, PathBuf};

use agent_def::{Family, Problem, excerpt, with_plugin_root};

use crate::roots::Projects;
use crate::{Roots, file, plugin};

const FILE: &str = "SKILL.md";
/// The folder that the vendors share.
const SHARED: &str = ".agents/skills";

/// A skill's folder, and who supplied it.
#[derive(Clone, Debug)]
pub struct Skill {
    /// The folder with its `SKILL.md`.
    pub dir: PathBuf,
    /// Whether it came with the project, and so may be a link that leads anywhere.
    pub is_projects: bool,
    /// The folder of the plugin that it is part of.
    pub plugin_root: Option<PathBuf>,
}

/// The skill of this name: in the agent's own plugin, then the project's, the user's and any other
/// plugin's. `PLUGIN:NAME` looks in that plugin alone.
pub fn find_skill(roots: &Roots, own_plugin: Option<&Path>, name: &str) -> Result<Skill, Problem> {
    let missing = || {
        let cause = format!("the skill `{}` was not found", excerpt(name, 80));
        Problem::new(cause, "install it, or take it out of `skills`")
    };
    let (wanted_plugin, name) = name.split_once(':').map_or((None, name), |(a, b)| (Some(a), b));
    if name.contains('/') || name.trim_matches('.').is_empty() {
        return Err(missing());
    }
    let projects = Projects::above(roots);
    let plugins = plugin::enabled(roots, &projects, &mut Vec::new());
    let in_plugins = |is_own: bool| {
        let chosen = plugins.iter().filter(move |plugin| {
            (own_plugin == Some(&plugin.root)) == is_own
                && wanted_plugin.is_none_or(|own| own == plugin.name)
        });
        chosen.flat_map(|plugin| {
            // A listed path is a folder of skills, or one skill.
            let listed = plugin
                .paths("skills", &mut Vec::new())
                .into_iter()
                .chain([plugin.root.join("skills")]);
            let dirs =
                listed.flat_map(|path| [path.join(name), path]).filter(|dir| dir.ends_with(name));
            dirs.map(|dir| Skill {
                dir,
                is_projects: false,
                plugin_root: Some(plugin.root.clone()),
            })
        })
    };

    let in_projects = Family::ALL.into_iter().flat_map(|family| projects.folders(roots, family));
    let in_projects = in_projects.map(|folder| folder.join("skills"));
    let in_projects = in_projects.chain(projects.directories().iter().map(|dir| dir.join(SHARED)));
    let users = Family::ALL.map(|family| roots.user_folder(family).join("skills"));
    let users = users.into_iter().chain([roots.home.join(SHARED)]);
    let plain = in_projects.map(|dir| (dir, true)).chain(users.map(|dir| (dir, false)));
    let plain = plain.filter(|_| wanted_plugin.is_none());
    let plain = plain.map(|(dir, is_projects)| Skill {
        dir: dir.join(name),
        is_projects,
        plugin_root: None,
    });

    let mut all = in_plugins(true).chain(plain).chain(in_plugins(false));
    all.find(|skill| skill.file().is_file()).ok_or_else(missing)
}

impl Skill {
    /// Its `SKILL.md`.
    pub fn file(&self) -> PathBuf {
        self.dir.join(FILE)
    }

    /// That file's text, with the variables for its folders filled in.
    pub fn text(&self) -> Result<String, Problem> {
        let mut bytes = Vec::new();
        file::read(&self.file(), &mut bytes)?;
        let text = crate::instructions::text_of(&bytes)
            .map_err(|why| Problem::new(why, "save it as UTF-8"))?;
        let text = text.replace("${CLAUDE_SKILL_DIR}", &self.dir.to_string_lossy());
        Ok(with_plugin_root(&text, self.plugin_root.as_deref()))
    }
}

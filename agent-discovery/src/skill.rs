//! The skills that an agent's file asks for by name.

use std::fs;
use std::path::{Path, PathBuf};

use agent_def::{Family, Format, Parser, Problem, excerpt, with_plugin_root};

use crate::plugin::Plugin;
use crate::roots::Projects;
use crate::{Roots, file, plugin};

const FILE: &str = "SKILL.md";

/// Where a skill is, and who supplied it.
#[derive(Clone, Debug)]
pub struct Skill {
    /// Its `SKILL.md`, or the file of a workflow command that serves as one.
    pub file: PathBuf,
    /// The folder with that file.
    pub dir: PathBuf,
    /// Whether it came with the project, and so may be a link that leads anywhere.
    pub is_projects: bool,
    /// The folder of the plugin that it is part of.
    pub plugin_root: Option<PathBuf>,
}

/// A folder of skills, or for a plugin perhaps one skill's own.
struct SkillFolder<'a> {
    dir: PathBuf,
    is_projects: bool,
    plugin_root: Option<&'a Path>,
}

/// The skill of this name: in the agent's own plugin, then the project's, the user's and any other
/// plugin's. `PLUGIN:NAME` looks in that plugin alone. The name is that of its folder, or else the
/// one in its front matter, or else that of a command.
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
    let mut plugins = plugin::enabled(roots, &projects, &mut Vec::new());
    plugins.retain(|plugin| wanted_plugin.is_none_or(|wanted| wanted == plugin.name));
    let (own, others): (Vec<_>, Vec<_>) =
        plugins.iter().partition(|plugin| own_plugin == Some(&plugin.root));
    let plain = if wanted_plugin.is_none() { plain_folders(roots, &projects) } else { Vec::new() };
    let folders: Vec<_> = own
        .into_iter()
        .flat_map(plugins_folders)
        .chain(plain)
        .chain(others.into_iter().flat_map(plugins_folders))
        .collect();

    let by_folder = |dir: &Path| {
        Some(if dir.ends_with(name) && dir.join(FILE).exists() {
            dir.join(FILE)
        } else {
            dir.join(name).join(FILE)
        })
    };
    let by_front_matter = |dir: &Path| {
        let files = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path().join(FILE));
        files.filter(|file| stated_name(file).is_some_and(|own| own == name)).min()
    };
    let as_command = |dir: &Path| Some(dir.with_file_name("commands").join(format!("{name}.md")));
    let first = |way: &dyn Fn(&Path) -> Option<PathBuf>| {
        folders.iter().find_map(|SkillFolder { dir, is_projects, plugin_root }| {
            let file = way(dir).filter(|file| file.is_file())?;
            let (dir, plugin_root) = (file.parent()?.to_owned(), plugin_root.map(Path::to_owned));
            Some(Skill { file, dir, is_projects: *is_projects, plugin_root })
        })
    };
    first(&by_folder)
        .or_else(|| first(&by_front_matter))
        .or_else(|| first(&as_command))
        .ok_or_else(missing)
}

fn plugins_folders(plugin: &Plugin) -> impl Iterator<Item = SkillFolder<'_>> {
    let dirs =
        plugin.paths("skills", &mut Vec::new()).into_iter().chain([plugin.root.join("skills")]);
    dirs.map(|dir| SkillFolder { dir, is_projects: false, plugin_root: Some(&plugin.root) })
}

fn plain_folders(roots: &Roots, projects: &Projects) -> Vec<SkillFolder<'static>> {
    let families = Family::ALL.into_iter().flat_map(|family| projects.folders(roots, family));

    let in_projects = families.map(|folder| folder.join("skills"));
    let users = Family::ALL.map(|family| roots.user_folder(family).join("skills"));

    let all = in_projects.map(|dir| (dir, true)).chain(users.map(|dir| (dir, false)));
    all.map(|(dir, is_projects)| SkillFolder { dir, is_projects, plugin_root: None }).collect()
}

/// A skill's front matter has the keys of an agent's.
fn stated_name(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file::read(path, &mut bytes).ok()?;
    let parser = Parser { omit_prompt: true, description: Some("a skill"), ..Parser::default() };
    Some(parser.parse(&bytes, Format::Markdown).ok()?.definition.name)
}

impl Skill {
    /// Its file's text, with the variables for its folders filled in.
    pub fn text(&self) -> Result<String, Problem> {
        let mut bytes = Vec::new();
        file::read(&self.file, &mut bytes)?;
        let text = crate::instructions::text_of(&bytes)
            .map_err(|why| Problem::new(why, "save it as UTF-8"))?;
        let text = text.replace("${CLAUDE_SKILL_DIR}", &self.dir.to_string_lossy());
        Ok(with_plugin_root(&text, self.plugin_root.as_deref()))
    }
}

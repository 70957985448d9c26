//! What Claude Code's settings deny or ask about. Nobody can be asked in a run, so both forbid.

use std::path::{Component, Path, PathBuf};

use agent_policy::{Forbids, PathRule};
use serde_json::Value;

use super::user_settings::{config_dir, project_files, settings_in};
use crate::Environment;
use crate::Result;
use crate::settings_file::unreadable;

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// One entry of `permissions.deny` or `permissions.ask`.
pub(super) struct Entry {
    pub(super) written: String,
    file: PathBuf,
    /// The project's directory that holds the file. `None` for the user's own.
    dir: Option<PathBuf>,
}

impl Entry {
    /// What it forbids, and its pattern. `None` if it is about something other than paths.
    pub(super) fn on_paths(&self) -> Option<(Forbids, &str)> {
        let (tool, pattern) = self.written.split_once('(').unwrap_or((&self.written, ")"));
        let pattern = pattern.strip_suffix(')').unwrap_or(pattern).trim();
        // Without a pattern the other tools are only switched off one by one.
        match (&*tool.trim().to_ascii_lowercase(), pattern) {
            ("read", _) => Some((Forbids::Reading, pattern)),
            ("edit", _) => Some((Forbids::Editing, pattern)),
            (_, "" | "*") => None,
            ("grep" | "glob" | "ls" | "notebookread", _) => Some((Forbids::Reading, pattern)),
            ("write" | "multiedit" | "notebookedit", _) => Some((Forbids::Editing, pattern)),
            _ => None,
        }
    }
}

/// Those of the machine, of the user, and of the projects in `dirs`.
pub(super) fn entries(env: &Environment, dirs: &[PathBuf]) -> Result<Vec<Entry>> {
    let own = [
        MANAGED.into(),
        config_dir(env).join("settings.json"),
        config_dir(env).join("settings.local.json"),
    ];
    let projects = dirs.iter().flat_map(|dir| project_files(dir).map(|file| (file, Some(dir))));
    let mut entries = Vec::new();
    for (file, dir) in own.into_iter().map(|file| (file, None)).chain(projects) {
        let settings = settings_in(&file)?;
        let permissions = &settings["permissions"];
        if !permissions.is_object() && !permissions.is_null() {
            return Err(unreadable(&file, "`permissions` must be an object"));
        }
        for key in ["deny", "ask"] {
            let list: Option<Vec<String>> = serde_json::from_value(Value::clone(&permissions[key]))
                .map_err(|_| {
                    unreadable(&file, format!("`permissions.{key}` must be a list of strings"))
                })?;
            for written in list.unwrap_or_default() {
                let entry = Entry {
                    written: written.trim().to_owned(),
                    file: file.clone(),
                    dir: dir.cloned(),
                };
                if entry.on_paths().is_some()
                    && entry.written.contains('(')
                    && !entry.written.ends_with(')')
                {
                    return Err(unreadable(
                        &file,
                        format!("the rule {written:?} lacks its closing parenthesis"),
                    ));
                }
                entries.push(entry);
            }
        }
    }
    Ok(entries)
}

/// The rules on paths in Claude Code's settings: the machine's, the user's, and those in `dirs`.
/// They are anchored for a run in `cwd`, inside the project `root`.
pub(super) fn path_rules(
    env: &Environment,
    dirs: &[PathBuf],
    root: &Path,
    cwd: &Path,
) -> Result<Vec<PathRule>> {
    let mut rules = Vec::new();
    for entry in entries(env, dirs)? {
        let Some((forbids, pattern)) = entry.on_paths() else { continue };
        let project = entry.dir.as_deref().unwrap_or(root);
        let source = format!("{} in {}", entry.written, entry.file.display());
        for (start, pattern) in
            anchors(env, pattern, project, cwd, entry.file.parent().filter(|_| entry.dir.is_none()))
        {
            let (base, pattern) = split_literal_start(start, &pattern);
            // A rule holds for a link's own name, and for where it leads.
            for base in base.canonicalize().into_iter().chain([base]) {
                let rule =
                    PathRule { forbids, base, pattern: pattern.clone(), source: source.clone() };
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
    }
    Ok(rules)
}

/// Each directory at which a pattern may be meant to start, with the rest of the pattern.
fn anchors(
    env: &Environment,
    pattern: &str,
    project: &Path,
    cwd: &Path,
    users_folder: Option<&Path>,
) -> Vec<(PathBuf, String)> {
    let whole = |rest: &str| {
        rest.trim_end_matches("/**/*").trim_end_matches("/**").trim_end_matches('/').to_owned()
    };
    let at = |starts: &[&Path], rest: String| {
        starts.iter().map(|start| (start.to_path_buf(), rest.clone())).collect()
    };
    if let Some(rest) = pattern.strip_prefix("//") {
        at(&[Path::new("/")], whole(rest))
    } else if let Some(rest) = pattern.strip_prefix("~/") {
        at(&[&env.home()], whole(rest))
    } else if let Some(rest) = pattern.strip_prefix('/') {
        // Claude Code starts the user's own at its folder, where its author may have meant the
        // project. An absolute path with one slash is a common slip, and is kept too.
        let first = rest.split_once('/').map(|(first, _)| Path::new("/").join(first));
        let is_absolute = first
            .is_some_and(|first| project.starts_with(&first) || env.home().starts_with(&first));
        let starts = [Some(project), users_folder, is_absolute.then_some(Path::new("/"))];
        at(&Vec::from_iter(starts.into_iter().flatten()), whole(rest))
    } else {
        match whole(pattern.trim_start_matches("./")) {
            rest if ["", ".", "*", "**"].contains(&&*rest) => at(&[project], String::new()),
            rest if rest.contains('/') || rest == ".." => at(&[project, cwd], rest),
            // As in .gitignore, a lone name counts at any depth.
            name => at(&[project], format!("**/{name}")),
        }
    }
}

/// Moves the pattern's first parts to its base, as far as they are plain names.
fn split_literal_start(mut base: PathBuf, pattern: &str) -> (PathBuf, String) {
    let mut parts = pattern.split('/').peekable();
    while let Some(part) = parts.next_if(|part| !part.contains(['*', '?', '[', '{', '\\'])) {
        match Path::new(part).components().next() {
            Some(Component::ParentDir) => drop(base.pop()),
            Some(Component::Normal(name)) => base.push(name),
            _ => {}
        }
    }
    let rest = parts.collect::<Vec<_>>().join("/");
    (base, if rest == "**" { String::new() } else { rest })
}

//! Writing a new agent file.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use agent_def::{Definition, Family, Source};
use agent_discovery::find_agent;

use crate::{Depute, Kind, Problem, Result};

const LONGEST_NAME: usize = 100;

fn starter() -> Definition {
    Definition {
        description: "Say in a sentence what this agent does and when to use it.".into(),
        tools: Some(["Read", "Grep", "Glob"].map(String::from).to_vec()),
        system_prompt: "Say what the agent is for, how it should work and when it should stop.\n\n\
            It starts cold and can't ask questions, so say what its answer must hold."
            .into(),
        ..Definition::default()
    }
}

impl Depute {
    /// Writes a file for the agent `name`, and returns its path. It is a copy of the agent `from`, or
    /// else a starter, and goes among the project's agents unless it is for the `user`.
    pub fn new_agent(&self, name: &str, from: Option<&str>, user: bool) -> Result<PathBuf> {
        let cwd = &self.caller().dir()?;
        // A name may hold anything, so the file is named after its harmless characters only.
        let words =
            name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("-");
        if stem.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(Problem::input(
                "A name needs a letter or a digit, on one line of at most 100 bytes.",
            ));
        }
        let (roots, no_overrides) = (self.roots(cwd), Default::default());
        let mut definition = match from {
            None => starter(),
            Some(from) => find_agent(&roots, &no_overrides, from)
                .map(|found| found.entry.definition)
                .map_err(|miss| Problem::new(Kind::UnknownAgent, miss))?,
        };
        definition.name = name.trim().to_owned();

        let (source, dir) = if user {
            (Source::User, roots.user_folder(Family::Claude).join("agents"))
        } else {
            // Only the nearest folder is read, so a new one must not hide one that is there.
            let project = depute_worktree::project_root(cwd);
            let nearby = cwd.ancestors().take_while(|dir| dir.starts_with(&project));
            let nearest = nearby.map(|dir| dir.join(".claude/agents")).find(|dir| dir.is_dir());
            (Source::Project, nearest.unwrap_or_else(|| project.join(".claude/agents")))
        };
        let path = dir.join(format!("{stem}.md"));
        let exists = |path: &Path| {
            Problem::input(format!("{} already exists.", path.display()))
                .hint("Edit it, or choose another name.")
        };
        if let Ok(found) =
            find_agent(&roots, &no_overrides, &format!("{}:{}", source.name(), definition.name))
        {
            return Err(exists(found.entry.path.as_deref().unwrap_or(&path)));
        }
        let file = fs::create_dir_all(&dir).and_then(|()| File::create_new(&path));
        file.and_then(|mut file| file.write_all(definition.to_markdown().as_bytes())).map_err(
            |error| match error.kind() {
                ErrorKind::AlreadyExists => exists(&path),
                _ => {
                    Problem::new(Kind::System, format!("Cannot write {}: {error}.", path.display()))
                }
            },
        )?;
        Ok(path)
    }
}

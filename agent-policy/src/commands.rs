//! The commands of a run: which of them its shell takes, and the check of its work.

use serde::{Deserialize, Serialize};

use crate::tool::{Meaning, Vocabulary, key_of};
use crate::{Access, Parent, Refusal, Request, Tool};

/// How many checks a writer gets, unless its request says.
pub const DEFAULT_ROUNDS: u32 = 3;
pub(crate) const MOST_ROUNDS: u32 = 20;

/// A command that must succeed when a writer says that it is done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// A line for a shell.
    pub command: String,
    /// How often it runs at most. After each failure but the last, the writer tries again.
    pub rounds: u32,
}

/// What the tool `shell` may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shell {
    /// Any line.
    Any,
    /// One program at a time, with no shell to read it, as one of these patterns allows. A pattern
    /// is a list of words, of which the last may be `*` for any further ones.
    Only(Vec<Vec<String>>),
}

impl Shell {
    /// What a definition's list of tools allows, if it allows any command.
    pub(crate) fn allowed_by(names: &Vocabulary, tools: Option<&[String]>) -> Option<Self> {
        let Some(tools) = tools.filter(|tools| !names.allowed_by(tools).contains(&Tool::Shell))
        else {
            return Some(Self::Any);
        };
        let parts =
            tools.iter().filter(|written| names.meaning(written) == Meaning::Part(&[Tool::Shell]));
        let patterns = parts
            .filter_map(|written| written.trim().strip_suffix(')')?.split_once('('))
            .flat_map(|(tool, scope)| {
                // Gemini CLI's patterns are all prefixes.
                let is_prefix = ["runshellcommand", "shelltool"].contains(&&*key_of(tool));
                scope
                    .replace(":*,", ":*\n")
                    .lines()
                    .filter_map(|pattern| {
                        let start =
                            pattern.trim().strip_suffix(":*").or(is_prefix.then_some(pattern));
                        shlex::split(
                            &start.map_or(pattern.to_owned(), |start| format!("{start} *")),
                        )
                    })
                    .collect::<Vec<_>>()
            });
        let patterns = Vec::from_iter(
            patterns.filter(|words| words.first().is_some_and(|first| first != "*")),
        );
        (!patterns.is_empty()).then_some(Self::Only(patterns))
    }

    /// The program and the arguments that `line` stands for, or `None` if any line goes to a shell.
    ///
    /// # Errors
    ///
    /// A sentence for the model, if no pattern allows the line.
    pub fn words_of(&self, line: &str) -> Result<Option<Vec<String>>, String> {
        let Self::Only(patterns) = self else { return Ok(None) };
        // No shell reads them, so they would only puzzle the program.
        let is_operator = |word: &String| {
            word.starts_with(['|', '&', '<', '>', ';'])
                || word.starts_with("2>")
                || word.ends_with(';')
        };
        let is_allowed = |words: &Vec<String>| {
            !words.iter().any(is_operator)
                && !line.trim().contains('\n')
                && patterns.iter().any(|pattern| match pattern.split_last() {
                    Some((last, start)) if last == "*" => words.starts_with(start),
                    _ => words == pattern,
                })
        };
        shlex::split(line)
            .filter(is_allowed)
            .map(Some)
            .ok_or_else(|| format!("That command is not allowed. {self}"))
    }
}

impl std::fmt::Display for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self::Only(patterns) = self else { return Ok(()) };
        let patterns =
            Vec::from_iter(patterns.iter().map(|words| format!("`{}`", words.join(" "))));
        write!(
            f,
            "It takes one of these at a time, with no pipe or redirection: {}.",
            patterns.join(", ")
        )
    }
}

/// An empty command stands for none.
pub(crate) fn check(
    request: &Request,
    access: Access,
    parent: &Parent,
) -> Result<Option<Check>, Refusal> {
    let rounds = request.rounds.unwrap_or(DEFAULT_ROUNDS);
    let command = request.check.clone().filter(|command| !command.trim().is_empty());
    match command {
        _ if !(1..=MOST_ROUNDS).contains(&rounds) => {
            Err(Refusal::BadCheck("its rounds must be from 1 to 20"))
        }
        None if request.rounds.is_some() && request.check.is_none() => {
            Err(Refusal::BadCheck("it has rounds and no command"))
        }
        None => Ok(None),
        Some(command) if command.contains('\0') => Err(Refusal::BadCheck("it holds a zero byte")),
        Some(_) if request.access != Some(Access::WorkspaceWrite) => Err(Refusal::CheckedReader),
        // A run could otherwise have any command run for it.
        Some(_) if parent.tools.as_ref().is_some_and(|tools| !tools.contains(&Tool::Shell)) => {
            Err(Refusal::NoShellToGive)
        }
        Some(command) => {
            Ok((access == Access::WorkspaceWrite).then_some(Check { command, rounds }))
        }
    }
}

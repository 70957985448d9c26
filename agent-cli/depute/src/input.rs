//! Reading the files and directories that a person names. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use agent_policy::MAX_PROMPT_BYTES;
use serde_json::Value;

use crate::{Problem, Result};

/// The directory at `path`, with its links resolved.
pub fn existing_directory(path: &Path) -> Result<PathBuf> {
    let dir = path.canonicalize().and_then(|dir| {
        if dir.is_dir() { Ok(dir) } else { Err(io::ErrorKind::NotADirectory.into()) }
    });
    dir.map_err(|error| {
        Problem::input(format!("Cannot use the directory {}: {error}.", path.display()))
    })
}

/// A file's text, or standard input's for `-`.
pub fn read_input(path: &Path) -> Result<String> {
    read_with(path, |source| read_text(source))
}

pub(crate) fn read_with<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> Result<T> {
    let (name, outcome) = match path == "-" {
        true => ("standard input".to_owned(), read(&mut io::stdin().lock())),
        false => {
            (path.display().to_string(), File::open(path).and_then(|mut file| read(&mut file)))
        }
    };
    outcome.map_err(|error| Problem::input(format!("Cannot read {name}: {error}.")))
}

/// A file of JSON or YAML.
pub fn read_data(path: &Path) -> Result<Value> {
    parse_data(&read_input(path)?, path)
}

/// JSON or YAML that was read from `path`.
pub fn parse_data(text: &str, path: &Path) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| agent_def::yaml_to_json(text)).map_err(|problem| {
        let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        Problem::input(format!("{}{line}: {}", path.display(), problem.cause)).hint(problem.fix)
    })
}

/// Reads text that is to go into a prompt. It stops at once where that would be too long.
pub(crate) fn read_text(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_PROMPT_BYTES {
        return Err(io::Error::other("it is longer than the limit of 4 MiB"));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is binary or UTF-16, and only UTF-8 text can be read"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

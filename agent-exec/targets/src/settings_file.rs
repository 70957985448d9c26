//! A CLI's own settings files. One that can't be read is never taken for an empty one, since it
//! may hold a restriction.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Environment, Error, Result};

const LONGEST: u64 = 64 << 20;

/// Where macOS keeps the user's keychains. A program that saves a token there writes the files itself.
pub(crate) fn keychains(env: &Environment) -> PathBuf {
    env.home().join("Library/Keychains")
}

pub(crate) fn unreadable(path: &Path, why: impl ToString) -> Error {
    Error::Settings { path: path.to_owned(), why: why.to_string() }
}

/// The file's text, which is empty when there is no such file.
pub(crate) fn text(path: &Path) -> Result<String> {
    let bytes = match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Vec::new()
        }
        // Claude Code's own sandbox puts /dev/null in the place of a file that doesn't exist.
        Ok(file) if file.len() == 0 && !file.is_dir() => Vec::new(),
        Ok(file) if file.len() > LONGEST => {
            return Err(unreadable(path, "it is longer than 64 MiB"));
        }
        _ => std::fs::read(path).map_err(|error| unreadable(path, error))?,
    };
    if bytes.contains(&0) {
        return Err(unreadable(path, "it is binary or UTF-16, and must be saved as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// The object in `text`, which was read from `path`. It is null for a blank file.
pub(crate) fn json(path: &Path, text: &str) -> Result<serde_json::Value> {
    if text.trim().is_empty() {
        return Ok(serde_json::Value::Null);
    }
    let object = serde_json::from_str(text).map_err(|error| unreadable(path, error))?;
    Ok(serde_json::Value::Object(object))
}

/// The variables of a `.env` file, as Node's dotenv reads those on one line: nothing is expanded.
pub(crate) fn dotenv(path: &Path) -> Result<Vec<(String, String)>> {
    let entry = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = match value.trim().split_at_checked(1) {
            Some((quote @ ("\"" | "'" | "`"), rest)) => rest.split(quote).next()?,
            _ => value.split('#').next()?.trim(),
        };
        let name = name.trim();
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| (name.to_owned(), value.to_owned()))
    };
    // A directory of that name is a Python environment.
    let text = if path.is_dir() { String::new() } else { text(path)? };
    Ok(text.lines().filter_map(entry).collect())
}

/// Replaces a file in one step, and keeps its permissions.
pub(crate) fn replace(file: &Path, text: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    draft.write_all(text)?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).map(drop)?)
}

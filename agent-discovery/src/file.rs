//! Reads a file that may turn out to be huge, a pipe or a device.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use agent_def::Problem;
use rustix::fs::{Mode, OFlags};
use serde_json::Value;

use crate::Finding;

/// Replaces the contents of `buffer`, which a listing reuses, with those of the file.
pub(crate) fn read(path: &Path, buffer: &mut Vec<u8>) -> Result<(), Problem> {
    // The file may have become a pipe since it was listed, and opening one would wait.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let opened = rustix::fs::open(path, flags, Mode::empty());
    let file = File::from(opened.map_err(|errno| unreadable(&errno.into()))?);
    let metadata = file.metadata().map_err(|error| unreadable(&error))?;
    if !metadata.is_file() {
        return Err(not_regular());
    }
    agent_def::check_size(metadata.len())?;
    buffer.clear();
    buffer.reserve(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(buffer).map(drop).map_err(|error| unreadable(&error))
}

/// Reads another program's settings. A missing file is no fault; any other is added to `skipped`.
pub(crate) fn settings<T>(
    path: &Path,
    skipped: &mut Vec<Finding>,
    parse: impl FnOnce(&str) -> Result<T, Problem>,
) -> Option<T> {
    let mut buffer = Vec::new();
    let outcome = if fs::metadata(path).ok()?.is_file() {
        read(path, &mut buffer)
    } else {
        Err(not_regular())
    };
    let text = String::from_utf8_lossy(&buffer);
    let parsed = outcome.and_then(|()| parse(text.trim_start_matches('\u{feff}')));
    parsed.map_err(|problem| skipped.push(Finding::error(path, problem))).ok()
}

pub(crate) fn unreadable(error: &io::Error) -> Problem {
    let fix = match error.kind() {
        ErrorKind::PermissionDenied => "check its permissions",
        _ => "check the path, and where any link in it points",
    };
    Problem::new(format!("cannot be read: {error}"), fix)
}

pub(crate) fn not_regular() -> Problem {
    Problem::new("not a regular file", "remove it or rename it")
}

/// `null` when the file is missing or broken.
pub(crate) fn json(path: &Path, findings: &mut Vec<Finding>) -> Value {
    let parse = |text: &str| serde_json::from_str(text).map_err(|error| invalid_json(&error));
    settings(path, findings, parse).unwrap_or_default()
}

pub(crate) fn invalid_json(error: &serde_json::Error) -> Problem {
    Problem {
        line: Some(error.line()).filter(|&line| line > 0),
        cause: format!("invalid JSON: {}", agent_def::excerpt(&error.to_string(), 200)),
        fix: "repair the file, or reinstall the plugin".into(),
    }
}

//! What a CLI's own files say of a call. Its stream leaves some of that out, and stops when the CLI
//! is ended.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use crate::{FailureKind, Usage, parse_json_line};

/// One call, as its CLI saved it. A file that is missing or can't be read says nothing.
#[derive(Debug, Default)]
pub struct Saved {
    /// The conversation holds the call's task, so a follow-up will know it.
    pub has_task: bool,
    /// How many replies of the model it has finished with.
    pub turns: u32,
    /// What those consumed.
    pub usage: Usage,
    /// The model that gave the last.
    pub model: Option<String>,
    /// The model's last words, where the stream can't be trusted with them.
    pub answer: Option<String>,
    /// The model came to the end of those words by itself.
    pub is_finished: bool,
    /// Why the provider stopped the model before that.
    pub cut_by: Option<String>,
    /// The kind of failure that it ended with.
    pub cause: Option<FailureKind>,
    /// When a quota that is used up returns.
    pub retry_at: Option<Timestamp>,
}

/// What `dir` holds, by name from last to first.
pub(crate) fn entries(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    let all = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = all.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// The records of a JSON Lines file that hold one of `words`. The others are not parsed.
pub(crate) fn records(file: PathBuf, words: &[&str]) -> impl Iterator<Item = Value> {
    let lines = File::open(file).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    let is_wanted = |line: &Vec<u8>| {
        words.iter().any(|word| memchr::memmem::find(line, word.as_bytes()).is_some())
    };
    lines.map_while(Result::ok).filter(is_wanted).flat_map(|line| parse_json_line(&line))
}

/// Whether a record was made at `since` or later. The CLIs count whole milliseconds.
pub(crate) fn is_since(record: &Value, since: Timestamp) -> bool {
    let made = record["timestamp"].as_str().and_then(|text| text.parse::<Timestamp>().ok());
    made.is_some_and(|made| made.as_millisecond() >= since.as_millisecond())
}

/// A time that is given in seconds since 1970.
pub(crate) fn unix_time(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_second(seconds.as_i64()?).ok()
}

//! Cuts front matter into its keys, so that one broken value costs no other.

use std::borrow::Cow;
use std::collections::HashSet;

use memchr::memmem;
use serde_json::Value;

use crate::key::{Key, KeyLine};
use crate::syntax;
use crate::yaml::{self, Fault};
use crate::{Problem, names};

/// One key, and every line up to the next.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) start: KeyLine<'a>,
    pub(crate) line: usize,
    /// The front matter from this key on, of which `length` bytes are this entry's.
    rest: &'a str,
    length: usize,
}

impl<'a> Entry<'a> {
    pub(crate) fn new(start: KeyLine<'a>, line: usize, text: &'a str) -> Self {
        Self { start, line, rest: text, length: text.len() }
    }

    pub(crate) fn text(&self) -> &'a str {
        &self.rest[..self.length]
    }

    /// What follows the colon.
    pub(crate) fn value(&self) -> &'a str {
        &self.text()[self.start.value_at..]
    }

    pub(crate) fn is(&self, key: Key) -> bool {
        self.start.key == Some(key)
    }

    /// The value as YAML reads it, or `None` if that is not valid on its own.
    pub(crate) fn read(&self) -> Result<Option<Value>, Problem> {
        read_yaml(self.value()).map_err(|problem| problem.at(self.line))
    }

    fn extend_to(&mut self, last: &Self) {
        self.length = self.rest.len() - last.rest.len() + last.length;
    }
}

/// Reads what follows a key's colon. Aliases are left to a reading of the
/// whole front matter, so that all of them share one budget.
pub(crate) fn read_yaml(value: &str) -> Result<Option<Value>, Problem> {
    let text = format!("key: {value}");
    if yaml::guard(&text, yaml::MAX_NODES)?.has_aliases {
        return Ok(None);
    }
    match yaml::read(&text) {
        Ok(Value::Object(map)) if map.len() == 1 => Ok(map.into_values().next()),
        Ok(_) | Err(Fault::Syntax(_)) => Ok(None),
        Err(Fault::Limit(problem)) => Err(problem),
    }
}

/// Takes the indentation of the first line that says anything off every line.
pub(crate) fn outdent(text: &str) -> Cow<'_, str> {
    let margin = |line: &str| line.len() - line.trim_start_matches(syntax::BLANKS).len();
    match text.lines().find(|line| !syntax::is_comment(line)).map(margin) {
        None | Some(0) => Cow::Borrowed(text),
        Some(indent) => {
            text.split_inclusive('\n').map(|line| &line[margin(line).min(indent)..]).collect()
        }
    }
}

/// The entries of `head`, whose first line is `first_line`. Any lines before the first key make
/// an entry without a name.
pub(crate) fn split(head: &str, first_line: usize) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry<'_>> = Vec::with_capacity(8);
    let (mut at, mut is_complete) = (0, false);
    for (index, line) in head.split_inclusive('\n').enumerate() {
        let text = line.trim_start();
        let start = if text.len() == line.len() {
            KeyLine::read(line)
        } else if is_complete {
            // Nothing can nest under `name: x`, so a known key there is indented by mistake.
            let known = KeyLine::read(text).filter(|start| start.key.is_some());
            known.map(|start| KeyLine { is_yaml: false, ..start })
        } else {
            None
        };
        let (line_number, rest) = (first_line + index, &head[at + line.len() - text.len()..]);
        at += line.len();
        match (start, entries.last_mut()) {
            (Some(start), _) => {
                is_complete = start.key != Some(Key::Description)
                    && syntax::starts_plain(text[start.value_at..].trim());
                entries.push(Entry { start, line: line_number, rest, length: text.len() });
            }
            (None, Some(last)) => last.length += line.len(),
            (None, None) if syntax::is_comment(line.trim_end()) => {}
            (None, None) => {
                let start = KeyLine { name: "", key: None, value_at: 0, is_yaml: false };
                entries.push(Entry { start, line: line_number, rest, length: text.len() });
            }
        }
    }
    rejoin(&entries)
}

/// Gives a description or a quoted string back its lines that look like keys, and `tools` a map
/// that lost its indent.
fn rejoin<'a>(mut rest: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(rest.len());
    let mut has_description = false;
    while let [first, following @ ..] = rest {
        let taken = match first.start.key {
            Some(Key::Description) if !has_description => prose_length(first, following),
            Some(key) if key.is_list() && first.value().trim().is_empty() => {
                following.iter().take_while(|next| names::is_built_in(next.start.name)).count()
            }
            _ => 0,
        };
        let taken = taken.max(quoted_length(first, following));
        has_description |= first.is(Key::Description);
        let mut entry = *first;
        entry.extend_to(&rest[taken]);
        entries.push(entry);
        rest = &following[taken..];
    }
    entries
}

/// How many of the following entries lie inside a quoted string. A restriction never does.
fn quoted_length(first: &Entry<'_>, following: &[Entry<'_>]) -> usize {
    let opened = first.rest[first.start.value_at..].trim_start();
    let Some(after) = syntax::after_quoted(opened) else { return 0 };
    let count = following.iter().take_while(|next| next.rest.len() > after.len()).count();
    let [.., last] = &following[..count] else { return 0 };
    let mut whole = *first;
    whole.extend_to(last);
    let restricts =
        following[..count].iter().any(|next| next.start.key.is_some_and(Key::restricts));
    if !restricts && matches!(whole.read(), Ok(Some(_))) { count } else { 0 }
}

/// How many of the entries after a description are really part of it. None are if, taken as keys,
/// they are valid YAML.
fn prose_length(description: &Entry<'_>, following: &[Entry<'_>]) -> usize {
    let after = &description.rest[description.length..];
    let last_close = memmem::rfind(after.as_bytes(), b"</example").map(|at| after.len() - at);
    let (mut previous, mut in_example, mut count) = (description, false, 0);
    for next in following {
        let closes_later = last_close.is_some_and(|from_end| next.rest.len() >= from_end);
        if closes_later {
            let last = |tag: &[u8]| memmem::rfind(previous.text().as_bytes(), tag);
            let (open, close) = (last(b"<example"), last(b"</example"));
            in_example = open > close || (in_example && close.is_none());
        }
        let is_prose = (in_example && closes_later) || reads_as_prose(next, description);
        if !is_prose {
            break;
        }
        (previous, count) = (next, count + 1);
    }
    let mut seen = HashSet::new();
    let is_yaml = |entry: &Entry<'_>| matches!(entry.read(), Ok(Some(_)));
    let are_keys = count == 0
        || is_yaml(description)
            && following[..count].iter().all(|next| seen.insert(next.start.name) && is_yaml(next));
    if are_keys { 0 } else { count }
}

fn reads_as_prose(entry: &Entry<'_>, description: &Entry<'_>) -> bool {
    let first_line = || entry.value().lines().next().unwrap_or_default().trim();
    match entry.start.key {
        Some(_) if entry.start.is_lower_case() || !description.start.is_lower_case() => false,
        Some(
            Key::Output
            | Key::Target
            | Key::Skills
            | Key::Steps
            | Key::Disable
            | Key::Agents
            | Key::Unsupported(_),
        ) => true,
        Some(_) => !names::looks_like_names(entry.value()),
        None => match entry.start.name {
            "user" | "assistant" | "human" | "commentary" => true,
            "context" => first_line().contains(' '),
            _ => !entry.start.is_lower_case(),
        },
    }
}

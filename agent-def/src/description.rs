//! Reads a description as its author meant it, which is often not as YAML would.

use serde_json::Value;

use crate::Problem;
use crate::entry::{Entry, outdent};
use crate::syntax::{self, BLANKS};

/// The text of a description, and whether it is valid YAML.
pub(crate) fn read(entry: &Entry<'_>) -> Result<(String, bool), Problem> {
    let written = without_closing_comments(entry.value());
    let text = written.trim();
    if syntax::is_null(text) {
        return Ok((String::new(), true));
    }
    let starts_below = written.trim_start_matches(BLANKS).starts_with('\n');
    if syntax::starts_plain(text) || (text.starts_with('#') && !text.contains('\n')) {
        let is_indented = |line: &str| line.is_empty() || line.starts_with(' ');
        let mut lines = written.lines().skip(1);
        if !syntax::has_key(text) && lines.all(is_indented) {
            return Ok((fold(text), true));
        } else if !starts_below {
            return Ok((text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"), false));
        }
    }
    Ok(match entry.read()? {
        Some(Value::String(text)) => (text, true),
        other if starts_below => (unquote(outdent(written).trim()), other.is_some()),
        other => (salvage(text), other.is_some()),
    })
}

/// A typed `\n` is a line break, since that is how Claude Code writes one.
pub(crate) fn finish(text: String) -> String {
    let (mut finished, mut start) = (String::new(), 0);
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if text.as_bytes().get(at + 1) == Some(&b'n') {
            finished.reserve(text.len() - start);
            finished.push_str(&text[start..at]);
            finished.push('\n');
            start = at + 2;
        }
    }
    if start == 0 {
        finished = text;
    } else {
        finished.push_str(&text[start..]);
    }
    finished.truncate(finished.trim_end().len());
    finished.drain(..finished.len() - finished.trim_start().len());
    finished
}

/// Comments in the first column belong to the next key.
fn without_closing_comments(value: &str) -> &str {
    let mut text = value.trim_end();
    while let Some((before, last)) = text.rsplit_once('\n')
        && last.starts_with('#')
    {
        text = before.trim_end();
    }
    text
}

/// Joins the lines of an unquoted string as YAML does.
fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for line in text.lines().map(|line| line.trim_matches(BLANKS)) {
        if line.is_empty() {
            folded.push('\n');
        } else if !folded.is_empty() && !folded.ends_with('\n') {
            folded.push(' ');
        }
        folded.push_str(line);
    }
    folded
}

fn salvage(text: &str) -> String {
    match text.split_once('\n') {
        Some((header, lines)) if is_block_header(header) => outdent(lines).into_owned(),
        _ => unquote(text),
    }
}

pub(crate) fn is_block_header(line: &str) -> bool {
    let options = syntax::without_comment(line).strip_prefix(['|', '>']);
    options.is_some_and(|options| options.chars().all(|c| "+-123456789".contains(c)))
}

/// Takes off quotes that were meant to wrap the whole text, closed or not.
pub(crate) fn unquote(text: &str) -> String {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        return text.to_owned();
    };
    let inner = &text[1..];
    let inner = match inner.strip_suffix(quote) {
        Some(inner) => inner,
        None if inner.matches(quote).count().is_multiple_of(2) => inner,
        None => return text.to_owned(),
    };
    match quote {
        '"' => inner.replace("\\\"", "\"").replace("\\\\", "\\"),
        _ => inner.replace("''", "'"),
    }
}

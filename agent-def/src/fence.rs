//! Cuts a Markdown file into its front matter and its body.

use memchr::memmem;

use crate::Problem;
use crate::format::decode;
use crate::key::{Key, KeyLine};
use crate::problem::line_after;

/// The parts of a file that has front matter.
pub(crate) struct Fenced<'a> {
    /// What came before the opening fence, other than blank lines.
    pub(crate) preamble: &'a [u8],
    pub(crate) head: &'a [u8],
    /// The number of the first line of `head`.
    pub(crate) line: usize,
    pub(crate) body: &'a [u8],
}

/// `None` when the file has no front matter.
pub(crate) fn split(file: &[u8]) -> Result<Option<Fenced<'_>>, Problem> {
    let Some(opening) = opening(file) else { return Ok(None) };
    let preamble = file[..opening].trim_ascii();
    let start = opening + first_line(&file[opening..]).len();
    let line = line_after(&file[..opening]) + 1;
    let rest = &file[start..];
    // Under a heading, `---` is more often a rule than a fence.
    if !preamble.is_empty() && KeyLine::read(&decode(first_line(rest.trim_ascii()))).is_none() {
        return Ok(None);
    }
    let Some(end) = closing(rest) else {
        let fix = "add a line of `---` between the last key and the prompt";
        return Err(Problem::new("unclosed fence: the front matter never ends", fix).at(line - 1));
    };
    let body = rest[end + first_line(&rest[end..]).len()..].trim_ascii();
    Ok(Some(Fenced { preamble, head: &rest[..end], line, body }))
}

/// Finds the opening fence behind any headings, HTML comments and code fences.
fn opening(file: &[u8]) -> Option<usize> {
    let mut rest = file.trim_ascii_start();
    while !is_dashes(first_line(rest)) {
        let length = if rest.starts_with(b"<!--") {
            memmem::find(rest, b"-->")? + 3
        } else if rest.starts_with(b"#") || rest.starts_with(b"```") {
            first_line(rest).len()
        } else {
            return None;
        };
        rest = rest[length..].trim_ascii_start();
    }
    Some(file.len() - rest.len())
}

fn closing(text: &[u8]) -> Option<usize> {
    let is_closer = |line: &[u8]| is_dashes(line) || line.trim_ascii_end() == b"...";
    let Some((first, line)) = lines(text).find(|(_, line)| is_closer(line)) else {
        // A block of text may hold an indented `---`, so that closes only when nothing else does.
        return lines(text).find(|(_, line)| is_dashes(line.trim_ascii())).map(|(at, _)| at);
    };
    let after = first + line.len();
    // Between a key or its value and a blank line is where a real fence stands.
    let above = text[..first].rsplit(|&byte| byte == b'\n').nth(1).unwrap_or_default();
    let follows_key = || above.starts_with(b" ") || KeyLine::read(&decode(above)).is_some();
    if is_dashes(line) && text[after..].starts_with(b"\n") && follows_key() {
        return Some(first);
    }
    Some(continuation(&text[after..], is_dashes(line)).map_or(first, |length| after + length))
}

/// A `---` or `...` inside a description must not push the keys after it into the body. If `text`
/// is the rest of such front matter, this is its length.
fn continuation(text: &[u8], after_dashes: bool) -> Option<usize> {
    memmem::find(text, b"\n---")?;
    let (mut holds_key, mut ends_in_key) = (false, false);
    for (at, line) in lines(text) {
        if is_dashes(line) {
            return (holds_key && ends_in_key).then_some(at);
        } else if line.starts_with(b"```") || line.starts_with(b"#") || line.starts_with(b"name:") {
            return None;
        }
        let line = decode(line);
        let found = KeyLine::read(&line).filter(KeyLine::is_lower_case);
        let key = found.and_then(|found| found.key);
        holds_key |= key.is_some_and(|key| !after_dashes || Key::restricts(key));
        ends_in_key = found.is_some() || (ends_in_key && line.starts_with([' ', '-']));
    }
    None
}

fn is_dashes(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"---") else { return false };
    let rest = decode(rest);
    let rest = rest.trim_start_matches('-');
    rest.trim().is_empty() || rest.starts_with(" # ") || rest.trim_end() == "yaml"
}

fn first_line(text: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', text).map_or(text, |end| &text[..=end])
}

/// Each line, with its line break, and where it starts.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let line = first_line(&text[at..]);
        at += line.len();
        (!line.is_empty()).then_some((at - line.len(), line))
    })
}

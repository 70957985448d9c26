//! Reads the few shapes of YAML value that nearly every agent file uses, many times faster than a
//! full parser. Whatever it is unsure of, it leaves to one.

use serde_json::Value;

/// What the text after a key's colon turned out to be.
#[derive(Debug)]
pub(crate) enum Shape {
    /// Numbers and booleans stay text, so that `name: 1.10` keeps its zero.
    Read(Value),
    Invalid,
    Unsure,
}

pub(crate) fn read(value: &str) -> Shape {
    let (first, rest) = value.split_once('\n').unwrap_or((value, ""));
    let first = first.trim_matches(BLANKS);
    let mut more = rest.lines().filter(|line| !is_comment(line));
    let sure = |value: Option<Value>| value.map_or(Shape::Unsure, Shape::Read);
    if first.starts_with(['|', '>']) {
        sure(block_text(first, rest).map(Value::String))
    } else if is_comment(first) {
        sure(block_list(more))
    } else if more.clone().next().is_none() {
        if first.starts_with('[') { sure(flow_list(first)) } else { scalar(first) }
    } else if starts_plain(first)
        && more.any(|line| !line.starts_with(' ') || has_key(without_comment(line)))
    {
        Shape::Invalid
    } else {
        Shape::Unsure
    }
}

pub(crate) const BLANKS: [char; 2] = [' ', '\t'];

/// Whether the line is empty or a comment.
pub(crate) fn is_comment(line: &str) -> bool {
    line.trim_start_matches(BLANKS).chars().next().is_none_or(|c| c == '#')
}

pub(crate) fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| *at == 0 || line[..*at].ends_with(BLANKS);
    let end = memchr::memchr_iter(b'#', line.as_bytes()).find(starts_comment);
    line[..end.unwrap_or(line.len())].trim_matches(BLANKS)
}

/// Whether YAML takes text that starts this way for an unquoted string.
pub(crate) fn starts_plain(text: &str) -> bool {
    text.starts_with(|c| !"-?:,[]{}#&*!|>'\"%@`".contains(c))
}

/// Whether the text has a colon that YAML takes for the end of a key.
pub(crate) fn has_key(text: &str) -> bool {
    let text = text.as_bytes();
    memchr::memchr_iter(b':', text).any(|at| text.get(at + 1).is_none_or(u8::is_ascii_whitespace))
}

pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

fn scalar(line: &str) -> Shape {
    if line.starts_with(['"', '\'']) {
        return match quoted(line) {
            Some((text, rest)) if is_comment(rest) => Shape::Read(text.into()),
            Some(_) => Shape::Invalid,
            None => Shape::Unsure,
        };
    }
    match without_comment(line) {
        "*" => Shape::Invalid,
        text if !starts_plain(text) => Shape::Unsure,
        text if has_key(text) => Shape::Invalid,
        text if is_null(text) => Shape::Read(Value::Null),
        text => Shape::Read(text.into()),
    }
}

/// The quoted string at the start of a line, and what follows it.
fn quoted(line: &str) -> Option<(String, &str)> {
    let (quote, mut rest) = (line.as_bytes()[0], &line[1..]);
    let escape = if quote == b'"' { b'\\' } else { quote };
    let mut text = String::with_capacity(rest.len().min(4096));
    loop {
        let at = memchr::memchr2(quote, escape, rest.as_bytes())?;
        text.push_str(&rest[..at]);
        text.push(match rest.as_bytes()[at..] {
            [b'\'', b'\'', ..] => '\'',
            [b'\\', b'n', ..] => '\n',
            [b'\\', b't', ..] => '\t',
            [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => char::from(same),
            [b'\\', ..] => return None,
            _ => return Some((text, &rest[at + 1..])),
        });
        rest = &rest[at + 2..];
    }
}

/// What follows the quoted string, of any number of lines, that `text` starts with.
pub(crate) fn after_quoted(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    let quote = *bytes.first().filter(|first| b"\"'".contains(first))?;
    let escape = if quote == b'"' { b'\\' } else { quote };
    let mut at = 1;
    loop {
        at += memchr::memchr2(quote, escape, bytes.get(at..)?)?;
        match bytes[at..] {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            _ => return Some(&text[at + 1..]),
        }
    }
}

/// Lists longer than this go to the full parser, which counts their nodes.
const MAX_ITEMS: usize = 256;

fn item(text: &str) -> Option<Value> {
    match scalar(text.trim_matches(BLANKS)) {
        Shape::Read(value) => Some(value),
        Shape::Invalid | Shape::Unsure => None,
    }
}

/// `[a, "b"]` on one line. A comma inside quotes leaves two halves that are not items.
fn flow_list(line: &str) -> Option<Value> {
    let inner = line.strip_prefix('[')?.strip_suffix(']')?;
    if inner.contains(['[', ']', '{', '}', '#', '?', ':']) || inner.len() > 16 * MAX_ITEMS {
        return None;
    }
    inner.split_terminator(',').map(item).collect()
}

fn block_list<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Value> {
    let (mut items, mut indent) = (Vec::new(), None);
    for line in lines {
        let text = line.trim_start_matches(' ');
        let column = line.len() - text.len();
        if *indent.get_or_insert(column) != column || items.len() == MAX_ITEMS {
            return None;
        }
        items.push(item(text.strip_prefix("- ")?)?);
    }
    Some(if items.is_empty() { Value::Null } else { Value::Array(items) })
}

/// `|` and `>`, with or without `-`.
fn block_text(header: &str, lines: &str) -> Option<String> {
    let indent = lines.len() - lines.trim_start_matches(' ').len();
    if !matches!(header, "|" | "|-" | ">" | ">-") || indent == 0 {
        return None;
    }
    let mut text = String::with_capacity(lines.len());
    let (mut breaks, mut may_fold) = (0, false);
    for line in lines.lines() {
        let (margin, content) = line.split_at_checked(indent.min(line.len()))?;
        if margin.bytes().any(|byte| byte != b' ') || (text.is_empty() && content.is_empty()) {
            return None;
        } else if content.is_empty() {
            breaks += 1;
            continue;
        }
        let folds = header.starts_with('>') && !content.starts_with(BLANKS);
        match (may_fold && folds, breaks) {
            (true, 1) => text.push(' '),
            (folded, _) => text.extend(std::iter::repeat_n('\n', breaks - usize::from(folded))),
        }
        text.push_str(content);
        (breaks, may_fold) = (1, folds);
    }
    if !header.ends_with('-') {
        text.push('\n');
    }
    Some(text)
}

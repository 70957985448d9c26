//! Makes what can be made of a value that is not valid YAML, and finds restrictions that ended up
//! inside another key's value.

use serde_json::Value;

use crate::description::{is_block_header, unquote};
use crate::entry::Entry;
use crate::key::{Key, KeyLine};
use crate::names;
use crate::syntax::{self, BLANKS};

/// The value of a key other than `description`.
pub(crate) fn value(key: Key, written: &str) -> Value {
    let mut lines = written
        .lines()
        .enumerate()
        .filter(|(_, line)| !syntax::is_comment(line) && !is_block_header(line));
    if !key.is_list() {
        let first = lines.next().map(|(_, line)| syntax::without_comment(line));
        return unquote(first.unwrap_or_default()).into();
    }
    let (mut text, mut is_open) = (String::new(), true);
    for (index, line) in lines {
        let content = syntax::without_comment(line);
        let is_key = index > 0 && KeyLine::read(content).is_some_and(|start| start.key.is_some());
        let is_stray = !is_open && !line.starts_with([' ', '\t', '-']) && !syntax::has_key(content);
        // When in doubt a line counts against the agent: it is denied, but not granted.
        if is_key || (is_stray && (key != Key::DisallowedTools || content.starts_with('<'))) {
            break;
        }
        let unbulleted = content.strip_prefix("* ").filter(|_| index > 0);
        text.extend([unbulleted.unwrap_or(content.trim_start_matches('-')), "\n"]);
        is_open = content.ends_with([',', '[']);
    }
    names::split(&text).map(item).collect()
}

fn item(text: &str) -> Value {
    let bare = |text: &str| text.trim_matches(|c| "[]{}\"'`“”‘’\\ \t".contains(c)).to_owned();
    match text.split_once(": ") {
        Some((name, setting)) if !name.contains('(') => {
            [(bare(name), bare(setting))].into_iter().collect()
        }
        _ => bare(text).into(),
    }
}

/// A line inside another key's value that starts like a restriction.
pub(crate) struct Buried<'a> {
    pub(crate) entry: Entry<'a>,
    pub(crate) key: Key,
    /// Whether it is indented no further than the first line below its host's key.
    is_outermost: bool,
}

impl Buried<'_> {
    /// Whether it is a restriction rather than a part of its host's value.
    pub(crate) fn is_meant(&self, host: Option<Key>, host_is_valid: bool, is_stated: bool) -> bool {
        // A schema or another program's settings may have a `role` or `tools` of their own.
        let is_common_word =
            matches!(self.key, Key::Tools | Key::AllowedTools | Key::Role | Key::ReadOnly);
        let is_foreign = |key: &Key| matches!(key, Key::Skills | Key::Unsupported(_));
        let may_be_text = match host.filter(|key| !is_foreign(key)) {
            Some(Key::Output) if host_is_valid && !self.is_outermost => return false,
            None if host_is_valid && (is_common_word || !self.is_outermost) => return false,
            None | Some(Key::Output | Key::Description) => host_is_valid,
            Some(_) => false,
        };
        // It takes three signs of four, so that a valid description may speak of `tools:` beside
        // the real key, or in a sentence.
        let start = self.entry.start;
        let has_names = names::looks_like_names(self.entry.value());
        let signs = [!may_be_text, !is_stated, start.is_lower_case(), has_names];
        signs.into_iter().filter(|&sign| sign).count() >= 3
            && (start.is_yaml || (has_names && !may_be_text))
    }
}

/// Every such line of `host`, with the list items or deeper lines that follow it.
pub(crate) fn buried<'a>(host: &Entry<'a>) -> Vec<Buried<'a>> {
    let text = host.text();
    let own_line = usize::from(!host.start.name.is_empty());
    let mut found = Vec::new();
    let (mut at, mut taken_to, mut first_margin) = (0, 0, None);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        at += line.len();
        if index < own_line || at <= taken_to || syntax::is_comment(line.trim_end()) {
            continue;
        }
        let content = line
            .trim_start_matches(|c: char| c.is_whitespace() || "-{\u{200b}\u{feff}".contains(c));
        let margin = &line[..line.len() - content.len()];
        let is_outermost = margin.len() <= *first_margin.get_or_insert(margin.len());
        let Some(mut start) = KeyLine::read(content).or_else(|| without_colon(content)) else {
            continue;
        };
        let Some(key) = start.key.filter(|key| key.restricts()) else { continue };
        start.is_yaml &= !margin.contains('-');
        let belongs = |next: &&str| {
            let content = next.trim_start_matches(BLANKS);
            let is_known = KeyLine::read(content).is_some_and(|start| start.key.is_some());
            content.starts_with("- ") || (next.len() - content.len() > margin.len() && !is_known)
        };
        let more = text[at..].split_inclusive('\n').take_while(belongs);
        taken_to = at + more.map(str::len).sum::<usize>();
        let entry = Entry::new(start, host.line + index, &text[at - content.len()..taken_to]);
        found.push(Buried { entry, key, is_outermost });
    }
    found
}

/// `tools Read, Grep`
fn without_colon(line: &str) -> Option<KeyLine<'_>> {
    let (name, _) = line.split_once(' ')?;
    let start = KeyLine { name, key: Key::named(name), value_at: name.len(), is_yaml: false };
    start.is_lower_case().then_some(start)
}

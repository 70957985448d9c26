//! Lists of tools, agents and models, however they are punctuated.

use serde_json::Value;

use crate::syntax;

/// Enough of the vendors' tools to tell `Read Grep`, which is two, from `Street Maps`.
const BUILT_IN: [&str; 16] = [
    "agent", "bash", "edit", "fetch", "find", "glob", "grep", "list", "ls", "patch", "read",
    "replace", "shell", "skill", "task", "write",
];

pub(crate) fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|tool| tool.eq_ignore_ascii_case(name))
}

/// A name without its arguments: `Bash` for `Bash(git log:*)`.
pub(crate) fn base(name: &str) -> &str {
    name.split_once('(').map_or(name, |(base, _)| base).trim_end()
}

/// Splits at separators outside parentheses.
fn split_at(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts = text.split(move |c| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    split_at(text, |c| matches!(c, ',' | ';' | '\n' | '，' | '、'))
}

/// The entries of a comma list of tools. A comma in parentheses doesn't split.
pub fn tool_list(text: &str) -> Vec<String> {
    split(text).map(str::to_owned).collect()
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    split_at(text, char::is_whitespace)
}

/// Whether every word is surely a tool. `all but Write` must not turn into a grant of `Write`.
pub(crate) fn is_run_of_tools(text: &str) -> bool {
    words(text).map(base).all(|word| {
        let has_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        is_built_in(word) || word.contains('_') || word.as_bytes().windows(2).any(has_hump)
    })
}

/// Whether a value reads as names rather than as a sentence.
pub(crate) fn looks_like_names(value: &str) -> bool {
    let first = value.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let first = syntax::without_comment(first.trim_start_matches("- "));
    split(first).next().is_some_and(|name| !base(name).contains(' ') || is_run_of_tools(name))
}

/// What a list or a map of names holds.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) listed: Vec<String>,
    /// Those that a map sets to false.
    pub(crate) switched_off: Vec<String>,
    /// Whether any part was neither.
    pub(crate) is_damaged: bool,
}

impl Names {
    pub(crate) fn read(value: &Value) -> Self {
        let (mut names, mut text) = (Self::default(), String::new());
        names.gather(value, &mut text);
        // YAML cuts `[Bash(a, b)]` at the comma, so the items are joined and then split again.
        let text = text.trim_end_matches([',', ' ']);
        names.is_damaged |= text.matches('(').count() != text.matches(')').count();
        names.listed = split(text).map(str::to_owned).collect();
        names
    }

    fn gather(&mut self, value: &Value, text: &mut String) {
        match value {
            Value::Null => {}
            Value::String(name) => text.extend([name, ", "]),
            Value::Array(items) => items.iter().for_each(|item| self.gather(item, text)),
            Value::Object(map) if map.contains_key("name") && !map.contains_key("enabled") => {
                self.gather(&map["name"], text);
            }
            Value::Object(map) => {
                for (name, setting) in map {
                    match switch(setting) {
                        Some(true) => text.extend([name, ", "]),
                        Some(false) => self.switched_off.push(name.clone()),
                        None => self.is_damaged = true,
                    }
                }
            }
            Value::Number(number) => text.extend([&number.to_string(), ", "]),
            Value::Bool(_) => self.is_damaged = true,
        }
    }
}

/// A yes or a no, in the words of either YAML version or of a permission table.
pub(crate) fn switch(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "on" | "allow") => Some(true),
        Some("false" | "no" | "off" | "deny") => Some(false),
        _ => value.as_bool(),
    }
}

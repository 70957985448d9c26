//! Reads front matter key by key into fields, recovering those that are not valid YAML.

use std::collections::HashMap;

use serde_json::Value;

use crate::entry::{self, Entry};
use crate::fields::Field;
use crate::key::Key;
use crate::without_escapes;
use crate::yaml::{self, Fault, MAX_NODES};
use crate::{Problem, description, excerpt, recovery};

/// The fields of `head`, whose first line is `line`. Syntax is never an error.
pub(crate) fn read(
    head: &str,
    line: usize,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Field>, Problem> {
    // Text copied from a terminal may bring its colours along.
    let head = &*without_escapes(head, |end| end == 'm');
    // Other escape codes could hide a key from this reader while a terminal shows it plainly.
    if let Some(at) = head.find('\x1b') {
        let problem = Problem::new("the front matter holds terminal escape codes", "remove them");
        return Err(problem.at(line + head[..at].matches('\n').count()));
    }
    // Each key is measured alone, and less text than this can't pass the limit together.
    if head.len() >= MAX_NODES {
        yaml::guard(head, MAX_NODES).map_err(|problem| problem.at(line))?;
    }
    let head = entry::outdent(head);
    let entries = entry::split(&head, line);
    let mut reader = Reader { fields: Vec::with_capacity(8), warnings, stated: Vec::new() };
    for key in entries.iter().filter_map(|entry| entry.start.key) {
        if !reader.stated.contains(&key) {
            reader.stated.push(key);
        }
    }
    let is_one_map = entries.first().is_some_and(|first| first.text().starts_with('{'));
    let is_linked = |entry: &&Entry<'_>| is_one_map || !is_prose(entry);
    let linked = entries.iter().filter(is_linked);
    let were_read = reader.read_linked(linked, is_one_map).map_err(|problem| problem.at(line))?;
    for entry in entries.iter().filter(|entry| !(were_read && is_linked(entry))) {
        reader.read_entry(entry)?;
    }
    Ok(reader.fields)
}

struct Reader<'a> {
    fields: Vec<Field>,
    warnings: &'a mut Vec<Problem>,
    /// The keys that have a line of their own.
    stated: Vec<Key>,
}

impl Reader<'_> {
    /// Aliases tie keys together, and so do braces around them all. Such front matter is read in
    /// one piece, apart from the description. Returns whether that was needed and worked.
    fn read_linked<'e>(
        &mut self,
        entries: impl Iterator<Item = &'e Entry<'e>> + Clone,
        is_one_map: bool,
    ) -> Result<bool, Problem> {
        if !is_one_map && !entries.clone().any(|entry| entry.text().contains('&')) {
            return Ok(false);
        }
        let text: String = entries.clone().map(Entry::text).collect();
        if !is_one_map && !yaml::guard(&text, MAX_NODES)?.has_aliases {
            return Ok(false);
        }
        let map = match yaml::read(&text) {
            Ok(Value::Object(map)) => map,
            Ok(_) | Err(Fault::Syntax(_)) => return Ok(false),
            Err(Fault::Limit(problem)) => return Err(problem),
        };
        let lines: HashMap<_, _> = entries.map(|entry| (entry.start.name, entry.line)).collect();
        for (name, value) in map {
            let line = || lines.get(name.as_str()).copied();
            if let Some(key) = Field::key(&name, line, self.warnings) {
                self.fields.push(Field { key, line: line(), value });
            }
        }
        Ok(true)
    }

    fn read_entry(&mut self, entry: &Entry<'_>) -> Result<(), Problem> {
        let name = entry.start.name;
        let key = entry.start.key.or_else(|| Field::key(name, || Some(entry.line), self.warnings));
        let buried = recovery::buried(entry);
        let is_valid = match key {
            Some(key) => self.read_field(key, entry)?,
            None => !name.is_empty() && entry.read()?.is_some(),
        };
        // The contract allows a bare `*`, though YAML does not.
        if !entry.start.is_yaml || !(is_valid || entry.value().trim() == "*") {
            self.warnings.push(invalid(entry, key).at(entry.line));
        }
        for found in buried {
            if found.is_meant(key, is_valid, self.stated.contains(&found.key)) {
                self.read_field(found.key, &found.entry)?;
                let name = excerpt(found.entry.start.name, 40);
                let cause = format!("`{name}` lies inside another value, and was applied anyway");
                let fix = "write it as `key: value` at the start of a line, or reword it";
                self.warnings.push(Problem::new(cause, fix).at(found.entry.line));
            }
        }
        Ok(())
    }

    /// Returns whether the value was valid YAML.
    fn read_field(&mut self, key: Key, entry: &Entry<'_>) -> Result<bool, Problem> {
        let (value, is_valid) = if key == Key::Description {
            let (text, is_valid) = description::read(entry)?;
            (text.into(), is_valid)
        } else {
            match entry.read()? {
                Some(value) if key != Key::Name || value.is_string() || value.is_null() => {
                    (value, true)
                }
                other => (recovery::value(key, entry.value()), other.is_some()),
            }
        };
        self.fields.push(Field { key, line: Some(entry.line), value });
        Ok(is_valid)
    }
}

/// Whether the entry is a description that neither names an anchor nor is an alias.
fn is_prose(entry: &Entry<'_>) -> bool {
    let text = entry.value().trim();
    let is_alias = text.starts_with('*') && !text.contains(' ');
    entry.is(Key::Description) && !is_alias && !text.starts_with('&')
}

fn invalid(entry: &Entry<'_>, key: Option<Key>) -> Problem {
    let name = excerpt(entry.start.name, 40);
    if name.is_empty() {
        return Problem::new("text before the first key was ignored", "start the line with `#`");
    }
    let fix = match key {
        _ if !entry.start.is_yaml => "write it as `key: value` at the start of a line",
        Some(Key::Description) => "write `description: |` and indent the text below it",
        Some(key) if key.is_list() => "write it as a comma list on one line",
        _ => "check its quotes and indentation",
    };
    let outcome = if key.is_some() { "was recovered" } else { "was ignored" };
    Problem::new(["`", &name, "` is not valid YAML and ", outcome].concat(), fix)
}

//! Reads the TOML of Codex's agents and Gemini's commands.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::fields::Field;
use crate::key::Key;
use crate::problem::line_after;
use crate::{Problem, excerpt};

/// Where the prompt may be, best first.
const PROMPT_KEYS: [&str; 4] =
    ["developer_instructions", "instructions", "system_prompt", "prompt"];

/// Codex's own `[tools]` table switches these extras on. It is not a list of what is allowed.
const CODEX_SWITCHES: [&str; 2] = ["web_search", "view_image"];

/// Each costs one more pass over the file.
const MOST_MENDED: usize = 12;
/// Mending collects every error, which in a megabyte of garbage takes hundreds of megabytes.
pub(crate) const LONGEST_MENDED: usize = 64 << 10;

/// A parsed TOML file.
pub(crate) struct TomlFile<'a> {
    text: &'a str,
    table: DeTable<'a>,
}

impl<'a> TomlFile<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Problem> {
        match DeTable::parse(text) {
            Ok(table) => Ok(Self { text, table: table.into_inner() }),
            Err(error) => Err(toml_problem(text, &error)),
        }
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<&str> {
        let text = self.table.get(key)?.get_ref().as_str()?.trim_ascii();
        (!text.is_empty()).then_some(text)
    }

    pub(crate) fn prompt(&self) -> Option<&str> {
        PROMPT_KEYS.iter().find_map(|key| self.text_of(key))
    }

    pub(crate) fn fields(&self, warnings: &mut Vec<Problem>) -> Vec<Field> {
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        let line_at = |at: usize| Some(breaks.partition_point(|&end| end < at) + 1);
        let mut fields = Vec::new();
        for (name, value) in &self.table {
            let line = line_at(name.span().start);
            let key = Field::key(name.get_ref(), || line, warnings);
            if key != Some(Key::Output) && name.get_ref() != "profiles" {
                for at in buried_sandboxes(value.get_ref()) {
                    let line = line_at(at);
                    let cause = "`sandbox_mode` lies inside a table, and was applied anyway".into();
                    warnings.push(Problem { line, cause, fix: "move it above the tables".into() });
                    fields.push(Field { key: Key::ReadOnly, line, value: true.into() });
                }
            }
            let Some(key) = key else { continue };
            let mut value = to_json(value.get_ref());
            if let (Key::Tools, Value::Object(tools)) = (key, &mut value) {
                tools.retain(|name, _| !CODEX_SWITCHES.contains(&name.as_str()));
                if tools.is_empty() {
                    continue;
                }
            }
            fields.push(Field { key, line, value });
        }
        fields
    }
}

/// A TOML error as a problem. It does not quote the file, which may hold secrets.
pub fn toml_problem(text: &str, error: &toml::de::Error) -> Problem {
    let before = error.span().and_then(|span| text.as_bytes().get(..span.start));
    let line = before.map(line_after);
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    let (cause, fix) = if written.starts_with("```") {
        ("a Markdown code fence", "remove the lines that start with ```")
    } else if written.contains('\u{a0}') {
        ("a no-break space", "type ordinary spaces in this line")
    } else {
        (error.message(), "quote each text value, and put long text or backslashes in '''")
    };
    Problem { line, cause: format!("invalid TOML: {}", excerpt(cause, 200)), fix: fix.into() }
}

/// Undoes what pasting from a page does: a code fence, and no-break spaces around a key. Only the
/// first faulty line is changed, so never one inside a text.
pub(crate) fn mend(text: &str, warnings: &mut Vec<Problem>) -> String {
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    loop {
        let text = lines.join("\n");
        // Later errors may only follow from the first, as when a text's opening quotes are lost.
        let errors = DeTable::parse_recoverable(&text).1;
        let first =
            errors.iter().min_by_key(|error| error.span().map_or(usize::MAX, |at| at.start));
        let problem = first.map(|error| toml_problem(&text, error));
        let line = problem.as_ref().and_then(|problem| lines.get_mut(problem.line? - 1));
        let Some(line) = line.filter(|_| warnings.len() < MOST_MENDED) else { return text };
        let (syntax, value) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        *line = match syntax {
            fence if fence.starts_with("```") => String::new(),
            _ if syntax.contains('\u{a0}') => syntax.replace('\u{a0}', " ") + value,
            _ => return text,
        };
        warnings.extend(problem);
    }
}

/// A key added at the end of a file lands in its last table. These are the places where that
/// happened to `sandbox_mode = "read-only"`.
fn buried_sandboxes(value: &DeValue<'_>) -> Vec<usize> {
    match value {
        DeValue::Array(items) => {
            items.iter().flat_map(|item| buried_sandboxes(item.get_ref())).collect()
        }
        DeValue::Table(table) => table
            .iter()
            .flat_map(|(name, value)| match (name.get_ref().as_ref(), value.get_ref().as_str()) {
                ("sandbox_mode", Some("read-only")) => vec![name.span().start],
                _ => buried_sandboxes(value.get_ref()),
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn to_json(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok().into()
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| to_json(item.get_ref())).collect(),
        DeValue::Table(table) => table
            .iter()
            .map(|(name, value)| (name.get_ref().as_ref(), to_json(value.get_ref())))
            .collect(),
    }
}

//! Builds a definition from keys and values, whichever format they came in.

use serde_json::Value;

use crate::key::Key;
use crate::names::Names;
use crate::rights::Rights;
use crate::{Definition, Problem, Unsupported, description, excerpt};

/// Each repeat of a list costs a pass over it.
const MAX_FIELDS: usize = 64;

/// A known key and its value.
pub(crate) struct Field {
    pub(crate) key: Key,
    pub(crate) line: Option<usize>,
    pub(crate) value: Value,
}

impl Field {
    /// The key that `name` stands for, with a warning if it is a misspelt restriction.
    pub(crate) fn key(
        name: &str,
        line: impl Fn() -> Option<usize>,
        warnings: &mut Vec<Problem>,
    ) -> Option<Key> {
        Key::named(name).or_else(|| {
            let (key, right) = Key::misspelt(name)?;
            let cause = format!("`{}` was taken for `{right}`", excerpt(name, 40));
            warnings.push(Problem { line: line(), cause, fix: format!("write `{right}`") });
            Some(key)
        })
    }
}

/// Everything but the system prompt.
pub(crate) fn build(
    fields: Vec<Field>,
    warnings: &mut Vec<Problem>,
) -> Result<Definition, Problem> {
    if let Some(field) = fields.get(MAX_FIELDS) {
        let problem =
            Problem::new("the same keys are repeated dozens of times", "keep one of each");
        return Err(Problem { line: field.line, ..problem });
    }
    let (mut rights, mut seen) = (Rights::default(), Vec::with_capacity(8));
    let mut report = |line, problem| warnings.push(Problem { line, ..problem });
    for Field { key, line, value } in &fields {
        if seen.contains(key) && !matches!(key, Key::Unsupported(_) | Key::Permission) {
            let kept = if key.restricts() { "the strictest reading" } else { "the last value" };
            let cause = format!("this key is repeated, and {kept} holds");
            report(*line, Problem::new(cause, "keep one of them"));
        } else {
            seen.push(*key);
        }
        if key.restricts()
            && let Some(problem) = rights.narrow(*key, value)
        {
            report(*line, problem);
        }
    }
    let mut definition = rights.into_definition();
    for Field { key, line, value } in fields.into_iter().filter(|field| !field.value.is_null()) {
        match key {
            Key::Name => definition.name = text(value).unwrap_or_default(),
            Key::Description => {
                let text = if let Value::String(text) = value { text } else { value.to_string() };
                definition.description = description::finish(text);
            }
            Key::Model => definition.model = Names::read(&value).listed,
            Key::Thinking => definition.thinking_level = text(value),
            Key::Target => definition.target = text(value),
            Key::Output => {
                definition.output = schema(value);
                if definition.output.is_none() {
                    let fix = "write a JSON Schema or JTD map, or say the format in the prompt";
                    report(line, Problem::new("`output` is not a schema and was ignored", fix));
                }
            }
            Key::Skills
                if value.as_object().is_some_and(|all| all.values().any(Value::is_array)) =>
            {
                definition.unsupported.push(Unsupported::SkillTables);
            }
            Key::Skills => definition.skills = Names::read(&value).listed,
            Key::MaxTurns => {
                definition.max_turns = text(value).and_then(|n| n.parse().ok()).filter(|&n| n > 0);
                if definition.max_turns.is_none() {
                    let cause = "`maxTurns` is not a number of turns and was ignored";
                    report(line, Problem::new(cause, "write a whole number above 0"));
                }
            }
            Key::Unsupported(what)
                if Unsupported::is_asked(&value) && !definition.unsupported.contains(&what) =>
            {
                definition.unsupported.push(what);
            }
            _ => {}
        }
    }
    if definition.name.is_empty() {
        Err(Problem::new("no name", "add a `name` key"))
    } else if definition.name.contains(char::is_control) {
        let cause = "the name holds a line break or another control character";
        Err(Problem::new(cause, "write it on one line, as plain text"))
    } else if definition.description.is_empty() {
        Err(Problem::new("no description", "add a `description` that says when to use the agent"))
    } else {
        Ok(definition)
    }
}

fn text(value: Value) -> Option<String> {
    match value {
        Value::String(text) if text.trim().is_empty() => None,
        Value::String(text) if text.trim().len() == text.len() => Some(text),
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A map, or JSON text that holds one.
fn schema(value: Value) -> Option<Value> {
    match value {
        Value::String(json) => serde_json::from_str(&json).ok().filter(Value::is_object),
        _ => Some(value).filter(Value::is_object),
    }
}

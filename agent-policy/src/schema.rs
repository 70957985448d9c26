//! Whose schema the answer must meet.

use serde_json::Value;

use crate::{Agent, Parent, Refusal, Request};

/// The keywords of JSON Schema and JTD, one of which any useful schema has at its top.
const SHAPING: [&str; 16] = [
    "$ref",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "discriminator",
    "elements",
    "enum",
    "items",
    "oneOf",
    "optionalProperties",
    "properties",
    "ref",
    "required",
    "type",
    "values",
];

/// An agent's prompt is written for its own schema, so that one comes first.
pub(crate) fn choose<'a>(
    request: &'a Request,
    agent: &'a Agent,
    parent: &'a Parent,
    notes: &mut Vec<String>,
) -> Result<Option<&'a Value>, Refusal> {
    let mut own = agent.definition.output.as_ref();
    // Other programs use the key too, as in `output: {format: markdown}`.
    if own.take_if(|own| is_something_else(own)).is_some() {
        notes.push("the agent's `output` is ignored: it is not a schema".to_owned());
    }
    if own.is_some() && request.schema.as_ref().is_some_and(|asked| Some(asked) != own) {
        notes.push("the call's schema is ignored: the agent has its own".to_owned());
    }
    match own.or(request.schema.as_ref()).or(parent.schema.as_ref()) {
        Some(schema) if is_something_else(schema) => Err(Refusal::NotASchema),
        chosen => Ok(chosen),
    }
}

/// An example of an answer, say, which as a schema would accept anything.
fn is_something_else(schema: &Value) -> bool {
    let keys = schema.as_object().filter(|keys| !keys.is_empty());
    keys.is_some_and(|keys| !SHAPING.iter().any(|keyword| keys.contains_key(*keyword)))
}

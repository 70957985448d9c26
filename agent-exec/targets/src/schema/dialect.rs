//! The narrower kinds of JSON Schema that the CLIs accept.
//!
//! What they are given only guides the model. The answer is checked against the whole schema.

use serde_json::{Map, Value, json};

/// Providers want an object at the root, so any other answer goes in one, under this name.
const WRAPPER: &str = "value";
/// Keywords without sub-schemas that every provider knows.
const PLAIN: [&str; 14] = [
    "type",
    "enum",
    "const",
    "description",
    "required",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "pattern",
];
/// Keywords that say nothing about which answers are right.
const DECORATION: [&str; 9] = [
    "$schema",
    "$id",
    "$comment",
    "title",
    "default",
    "examples",
    "format",
    "metadata",
    "deprecated",
];

/// With an object at the root and common keywords only. `None` where too much would be lost,
/// so that the model had better read the schema itself.
fn portable(whole: &Value) -> Option<Value> {
    let mut schema = simplify(whole)?;
    let definitions = whole.get("$defs").or(whole.get("definitions"));
    if !is_object(whole) {
        schema = json!({
            "type": "object", "properties": { WRAPPER: schema }, "required": [WRAPPER],
            "additionalProperties": false,
        });
    }
    if let Some(definitions) = definitions {
        schema["$defs"] = simplify_each(definitions)?;
    }
    Some(schema)
}

/// For the input of an Anthropic tool, whose top-level keys must be plain words.
pub(super) fn as_tool_input(whole: &Value) -> Option<Value> {
    let is_plain = |key: &String| {
        (1..=64).contains(&key.len())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let keys_are_plain = |schema: &Value| {
        schema["properties"].as_object().is_none_or(|all| all.keys().all(is_plain))
    };
    portable(whole).filter(keys_are_plain)
}

/// For OpenAI's strict mode: every object closed, every member required, and the optional
/// ones nullable. `None` for a schema that can't be put that way.
pub(super) fn strict(whole: &Value) -> Option<Value> {
    let mut schema = portable(whole)?;
    tighten(&mut schema)?;
    Some(schema)
}

pub(super) fn is_object(schema: &Value) -> bool {
    schema["type"] == "object" && schema.get("anyOf").or(schema.get("oneOf")).is_none()
}

pub(super) fn unwrapped(answer: &Value) -> Option<&Value> {
    answer.as_object().filter(|members| members.len() == 1)?.get(WRAPPER)
}

fn simplify(schema: &Value) -> Option<Value> {
    let mut simple = Map::new();
    for (keyword, value) in schema.as_object()? {
        let (keyword, value) = match keyword.as_str() {
            "properties" => ("properties", simplify_each(value)?),
            "additionalProperties" if value.is_boolean() => ("additionalProperties", value.clone()),
            nested @ ("items" | "additionalProperties") => (nested, simplify(value)?),
            "anyOf" | "oneOf" => {
                ("anyOf", value.as_array()?.iter().map(simplify).collect::<Option<_>>()?)
            }
            "$ref" => {
                let target = value.as_str()?;
                let name =
                    target.strip_prefix("#/$defs/").or(target.strip_prefix("#/definitions/"));
                ("$ref", format!("#/$defs/{}", name.filter(|name| !name.contains('/'))?).into())
            }
            "$defs" | "definitions" => continue,
            // In the oldest drafts these are flags, which providers reject.
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => continue,
            plain if PLAIN.contains(&plain) => (plain, value.clone()),
            other if DECORATION.contains(&other) || other.starts_with("x-") => continue,
            _ => return None,
        };
        simple.insert(keyword.to_owned(), value);
    }
    Some(simple.into())
}

fn simplify_each(members: &Value) -> Option<Value> {
    let each = |(name, member): (&String, &Value)| Some((name.clone(), simplify(member)?));
    members.as_object()?.iter().map(each).collect::<Option<Map<_, _>>>().map(Value::Object)
}

/// Whether a regular expression looks ahead or behind, or refers back to a group.
fn looks_around(pattern: &str) -> bool {
    let is_reference = |pair: &[u8]| pair[0] == b'\\' && matches!(pair[1], b'1'..=b'9' | b'k');
    ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|opening| pattern.contains(opening))
        || pattern.as_bytes().windows(2).any(is_reference)
}

fn tighten(schema: &mut Value) -> Option<()> {
    let node = schema.as_object_mut()?;
    if node.contains_key("$ref") {
        node.retain(|keyword, _| keyword == "$ref" || keyword == "$defs");
    } else if !node.contains_key("type") && !node.contains_key("anyOf") {
        return None;
    }
    if node.get("pattern").and_then(Value::as_str).is_some_and(looks_around) {
        return None;
    }
    let kind = node.get("type").cloned().unwrap_or_default();
    let is =
        |name: &str| kind == name || kind.as_array().is_some_and(|all| all.contains(&name.into()));
    if is("array") {
        tighten(node.get_mut("items")?)?;
    }
    if let Some(choices) = node.get_mut("anyOf") {
        choices.as_array_mut()?.iter_mut().try_for_each(tighten)?;
    }
    if let Some(definitions) = node.get_mut("$defs") {
        definitions.as_object_mut()?.values_mut().try_for_each(tighten)?;
    }
    if !is("object") {
        return Some(());
    }

    if node.get("additionalProperties").is_some_and(|open| *open != false) {
        return None;
    }
    let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties = node.get_mut("properties")?.as_object_mut()?;
    if !required.iter().all(|name| name.as_str().is_some_and(|name| properties.contains_key(name)))
    {
        return None;
    }
    for (name, member) in properties.iter_mut() {
        tighten(member)?;
        if !required.contains(&name.as_str().into()) {
            *member = json!({ "anyOf": [member.take(), { "type": "null" }] });
        }
    }
    let all: Vec<_> = properties.keys().cloned().collect();
    node.insert("required".into(), all.into());
    node.insert("additionalProperties".into(), false.into());
    Some(())
}

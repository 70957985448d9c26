//! A call's arguments as models really write them.

use depute::data::Fields;
use depute::{Problem, Result};
use serde_json::{Map, Value};

use super::tools::{CURRENT_CHANGE, Tool};

/// A misspelt parameter could be a restriction, so none is passed over.
pub(super) fn checked(tool: Tool, mut arguments: Map<String, Value>) -> Result<Fields> {
    // Gemini CLI adds `wait_for_previous` to every tool's schema, for its own use.
    arguments.retain(|name, value| !value.is_null() && name != "wait_for_previous");
    let known = tool.parameters();
    for (name, value) in &mut arguments {
        let Some(parameter) = known.get(name) else {
            let names: Vec<_> = known.keys().map(String::as_str).collect();
            let hint = format!("The parameters are {}.", names.join(", "));
            return Err(Problem::input(format!("Unknown parameter `{name}`.")).hint(hint));
        };
        convert(value, parameter["type"].as_str().unwrap_or_default());
    }
    drop_placeholders(tool, &mut arguments);
    if let Some(diff) = arguments.get_mut("diff").filter(|diff| *diff == CURRENT_CHANGE) {
        *diff = true.into();
    }
    Ok(Fields(arguments))
}

/// Models put numbers, switches, lists and objects in quotes, and write whole numbers as `1.0`.
fn convert(value: &mut Value, wanted: &str) {
    let is_wanted = |value: &Value| match wanted {
        "boolean" => value.is_boolean(),
        "number" | "integer" => value.is_number(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => false,
    };
    if let Some(inner) = value.as_str().and_then(|text| text.parse().ok()).filter(is_wanted) {
        *value = inner;
    }
    if let Some(whole) =
        value.as_f64().filter(|n| wanted == "integer" && *n >= 0.0 && n.fract() == 0.0)
    {
        *value = (whole as u64).into();
    }
}

/// Some models give every parameter, with an empty value for each that they have no use for.
fn drop_placeholders(tool: Tool, arguments: &mut Map<String, Value>) {
    // Only in such a call do these two mean nothing. Elsewhere they are the current change, and no tool.
    let has_task = ["prompt", "tasks"]
        .iter()
        .any(|name| arguments.get(*name).is_some_and(|own| !is_blank(own)));
    let is_filled_in = arguments
        .iter()
        .any(|(name, value)| name != "diff" && value.is_string() && is_blank(value));
    arguments.retain(|name, value| {
        if let Value::Array(items) = value {
            items.retain(|item| !is_blank(item));
        }
        match name.as_str() {
            _ if !is_blank(value) => {
                !(tool.starts()
                    && ["timeout", "rounds"].contains(&&**name)
                    && value.as_f64() == Some(0.0))
            }
            "diff" => !(is_filled_in && has_task),
            "allowed_tools" => !is_filled_in,
            // Taken for absent, an empty list would mean every file.
            "paths" => value.is_array(),
            _ => false,
        }
    });
}

pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(members) => {
            members.values().all(|member| member.is_null() || member.as_str() == Some(""))
        }
        Value::Bool(_) | Value::Number(_) => false,
    }
}

//! The shape of a structured answer: read, put to each target in its dialect, and checked here.

mod dialect;
mod extraction;
mod jtd;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::activity::shorten;
use crate::{Error, Result};

const MOST_PROBLEMS: usize = 10;

/// Always JSON Schema, whichever language it was written in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema(Value);

impl Schema {
    pub(crate) fn new(written: &Value) -> Result<Self> {
        if !written.is_object() {
            return Err(Error::BadSchema("it must be an object".into()));
        }
        if jtd::is_jtd(written) {
            // Valid by construction, which spares a start the cost of the meta-schema.
            return jtd::to_json_schema(written).map(Self).map_err(Error::BadSchema);
        }
        jsonschema::validator_for(written).map_err(|error| Error::BadSchema(describe(&error)))?;
        let mut schema = written.clone();
        // By the letter it would accept any number or string, which no author means.
        if schema.get("properties").is_some() && schema.get("type").is_none() {
            schema["type"] = "object".into();
        }
        Ok(Self(schema))
    }

    pub(crate) fn json(&self) -> &Value {
        &self.0
    }

    pub(crate) fn as_tool_input(&self) -> Option<Value> {
        dialect::as_tool_input(&self.0)
    }

    pub(crate) fn strict(&self) -> Option<Value> {
        dialect::strict(&self.0)
    }

    /// The value in `text` that meets the schema, or what is wrong.
    pub fn check(&self, text: &str) -> Result<Value, String> {
        let validator = jsonschema::validator_for(&self.0).map_err(|error| describe(&error))?;
        let mut value = extraction::extract(text)?;
        if !dialect::is_object(&self.0)
            && let Some(inner) = dialect::unwrapped(&value)
            && (validator.is_valid(inner) || !validator.is_valid(&value))
        {
            value = inner.clone();
        }

        // Strict mode makes a model write `null` for what it leaves out.
        let faulty: Vec<_> =
            validator.iter_errors(&value).map(|error| error.instance_path().to_string()).collect();
        let mut tidied = value.clone();
        for path in &faulty {
            drop_nulls(&mut tidied, path);
        }
        if validator.is_valid(&tidied) {
            return Ok(tidied);
        }
        let problems = validator.iter_errors(&tidied).take(MOST_PROBLEMS);
        Err(problems.map(|error| format!("- {}", describe(&error))).collect::<Vec<_>>().join("\n"))
    }
}

/// Removes the member at `path` if it is null. A choice between schemas reports a fault of its
/// whole value, so the null members below `path` go too.
fn drop_nulls(root: &mut Value, path: &str) {
    fn below(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|_, member| !member.is_null());
                members.values_mut().for_each(below);
            }
            Value::Array(items) => items.iter_mut().for_each(below),
            _ => {}
        }
    }
    root.pointer_mut(path).into_iter().for_each(below);
    if let Some((parent, key)) = path.rsplit_once('/')
        && let Some(Value::Object(members)) = root.pointer_mut(parent)
    {
        let key = key.replace("~1", "/").replace("~0", "~");
        if members.get(&key) == Some(&Value::Null) {
            members.shift_remove(&key);
        }
    }
}

fn describe(error: &jsonschema::ValidationError) -> String {
    let path = error.instance_path().to_string();
    let place = if path.is_empty() { "the top level" } else { &path };
    format!("at {place}: {}", shorten(&error.to_string(), 300))
}

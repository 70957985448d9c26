//! JSON Type Definition, loosely read, as JSON Schema.

use serde_json::{Map, Value, json};

const ONLY_IN_JTD: [&str; 7] =
    ["elements", "values", "optionalProperties", "discriminator", "ref", "metadata", "nullable"];
const IN_BOTH: [&str; 8] = [
    "properties",
    "definitions",
    "mapping",
    "enum",
    "type",
    "additionalProperties",
    "description",
    "title",
];

/// Whether every keyword is one of JTD's and no type is `object` or `array`. That reads a bare
/// `properties` as JTD, so its members are required, which is what its author means.
pub(super) fn is_jtd(schema: &Value) -> bool {
    let (mut jtd, mut json_schema) = (false, false);
    note_dialects(schema, &mut jtd, &mut json_schema);
    jtd || !json_schema
}

fn note_dialects(schema: &Value, jtd: &mut bool, json_schema: &mut bool) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let keyword = keyword.as_str();
        // `nullable`, `metadata` and `discriminator` also decorate JSON Schemas, so prove nothing.
        *jtd |= matches!(keyword, "elements" | "values" | "optionalProperties" | "ref" | "mapping");
        *json_schema |= !ONLY_IN_JTD.contains(&keyword) && !IN_BOTH.contains(&keyword);
        match keyword {
            "type" => *json_schema |= value.as_str().is_none_or(|name| scalar(name).is_none()),
            "additionalProperties" => *json_schema |= !value.is_boolean(),
            "elements" | "values" => note_dialects(value, jtd, json_schema),
            "properties" | "optionalProperties" | "definitions" | "mapping" => {
                let members = value.as_object().into_iter().flat_map(Map::values);
                members.for_each(|member| note_dialects(member, jtd, json_schema));
            }
            _ => {}
        }
    }
}

pub(super) fn to_json_schema(root: &Value) -> Result<Value, String> {
    let mut schema = convert(root, root)?;
    if let Some(definitions) = root.get("definitions") {
        schema["$defs"] = convert_each(definitions, root)?.into();
    }
    Ok(schema)
}

fn convert(node: &Value, root: &Value) -> Result<Value, String> {
    let form = node.as_object().ok_or_else(|| format!("{node} stands where a schema belongs"))?;
    let mut schema = if let Some(name) = form.get("ref") {
        let known = name.as_str().filter(|name| root["definitions"].get(name).is_some());
        let name = known.ok_or_else(|| format!("the ref {name} has no definition"))?;
        json!({ "$ref": format!("#/$defs/{}", name.replace('~', "~0").replace('/', "~1")) })
    } else if let Some(choices) = form.get("enum") {
        let list = choices.as_array().ok_or("an enum must be a list")?;
        let mut schema = json!({ "enum": list });
        if list.iter().all(Value::is_string) {
            schema["type"] = "string".into();
        }
        schema
    } else if let Some(element) = form.get("elements").or(form.get("items")) {
        json!({ "type": "array", "items": convert(element, root)? })
    } else if let Some(value) = form.get("values") {
        json!({ "type": "object", "additionalProperties": convert(value, root)? })
    } else if let Some(variants) = form.get("mapping") {
        let tag = node["discriminator"].as_str().ok_or("a mapping needs a discriminator")?;
        json!({ "anyOf": tagged(tag, variants, root)? })
    } else if form.contains_key("properties") || form.contains_key("optionalProperties") {
        record(node, root)?
    } else if let Some(name) = form.get("type") {
        let container = matches!(name.as_str(), Some("object" | "array"));
        let known = name.as_str().and_then(scalar).or(container.then(|| json!({ "type": name })));
        known.ok_or_else(|| format!("{name} is not a type"))?
    } else {
        json!({})
    };
    for bound in ["minimum", "maximum"] {
        if let Some(number) = form.get(bound).or(node["metadata"].get(bound)) {
            schema[bound] = number.as_number().ok_or("a bound must be a number")?.clone().into();
        }
    }
    if node["nullable"] == true {
        schema = json!({ "anyOf": [schema, { "type": "null" }] });
    }
    if let Some(words) = node["metadata"]["description"].as_str().or(node["description"].as_str()) {
        schema["description"] = words.into();
    }
    Ok(schema)
}

fn convert_each(members: &Value, root: &Value) -> Result<Map<String, Value>, String> {
    if members.is_null() {
        return Ok(Map::new());
    }
    let members =
        members.as_object().ok_or_else(|| format!("{members} must map names to schemas"))?;
    members.iter().map(|(name, member)| Ok((name.clone(), convert(member, root)?))).collect()
}

fn record(node: &Value, root: &Value) -> Result<Value, String> {
    let mut properties = convert_each(&node["properties"], root)?;
    let required: Vec<_> = properties.keys().cloned().collect();
    properties.extend(convert_each(&node["optionalProperties"], root)?);
    let open = node["additionalProperties"] == true;
    Ok(json!({
        "type": "object", "properties": properties, "required": required, "additionalProperties": open,
    }))
}

fn tagged(tag: &str, variants: &Value, root: &Value) -> Result<Vec<Value>, String> {
    let variants = variants.as_object().filter(|variants| !variants.is_empty());
    let each = |(name, variant): (&String, &Value)| {
        let mut schema = record(variant, root)?;
        schema["properties"][tag] = json!({ "type": "string", "enum": [name] });
        if let Value::Array(required) = &mut schema["required"] {
            required.push(tag.into());
        }
        Ok(schema)
    };
    variants.ok_or("a mapping needs at least one variant")?.iter().map(each).collect()
}

fn scalar(name: &str) -> Option<Value> {
    let integer = |min: i64, max: i64| json!({ "type": "integer", "minimum": min, "maximum": max });
    Some(match name {
        "string" | "boolean" | "number" | "integer" | "null" => json!({ "type": name }),
        "float32" | "float64" => json!({ "type": "number" }),
        "timestamp" => json!({ "type": "string", "format": "date-time" }),
        "int8" => integer(i8::MIN.into(), i8::MAX.into()),
        "uint8" => integer(0, u8::MAX.into()),
        "int16" => integer(i16::MIN.into(), i16::MAX.into()),
        "uint16" => integer(0, u16::MAX.into()),
        "int32" => integer(i32::MIN.into(), i32::MAX.into()),
        "uint32" => integer(0, u32::MAX.into()),
        _ => return None,
    })
}

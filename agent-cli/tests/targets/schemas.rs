//! Which answers each way of writing a schema accepts.

use fixtures::Sandbox;
use serde_json::Value;

use crate::rig::{DEPUTE, finish};

/// A schema, an answer, and the output that it gives, which is empty for `invalid_output`.
#[rustfmt::skip]
const CASES: &[(&str, &[(&str, &str)])] = &[
    (r#"{"properties": {"a": {"type": "string"}}}"#, &[
        (r#"{"a": "x"}"#, r#"{"a": "x"}"#),
        ("Here:\n```json\n{\"a\": \"x\"}\n```\nDone {now}.", r#"{"a": "x"}"#),
        ("{}", ""), (r#"{"a": "x", "b": 1}"#, ""), ("7", ""),
    ]),
    (r#"{"properties": {"a": {"type": "string"}, "b": {"type": "string"}}, "required": ["a"]}"#, &[
        (r#"{"a": "x"}"#, r#"{"a": "x"}"#), ("{}", ""), ("7", ""),
    ]),
    (r#"{"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": ["string", "null"]}}}"#, &[
        (r#"{"a": null, "b": null}"#, r#"{"b": null}"#), (r#"{"a": 1}"#, ""),
    ]),
    (r#"{"type": "object", "properties": {"a": {"anyOf": [{"type": "string"},
        {"type": "object", "properties": {"b": {"type": "string"}}}]}}}"#, &[
        (r#"{"a": {"b": null}}"#, r#"{"a": {}}"#),
    ]),
    (r#"{"type": "integer", "minimum": 1}"#, &[("3", "3"), (r#"{"value": 3}"#, "3"), ("0", "")]),
    (r#"{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "array",
        "prefixItems": [{"type": "string"}], "items": false}"#, &[
        (r#"["a"]"#, r#"["a"]"#), (r#"["a", 1]"#, ""),
    ]),
    (r##"{"$ref": "#/definitions/n", "definitions": {"n": {"type": "object", "required": ["a"]}}}"##, &[
        (r#"{"a": 1}"#, r#"{"a": 1}"#), ("{}", ""),
    ]),
    (r#"{"elements": {"type": "uint8"}}"#, &[("[255]", "[255]"), ("[256]", "")]),
    (r#"{"elements": {"properties": {"a": {"type": "number"}}}}"#, &[
        (r#"The list: [{"a": 1}]"#, r#"[{"a": 1}]"#),
    ]),
    (r#"{"values": {"enum": ["x"], "nullable": true}}"#, &[
        (r#"{"a": "x", "b": null}"#, r#"{"a": "x", "b": null}"#), (r#"{"a": "y"}"#, ""),
    ]),
    (r#"{"discriminator": "kind", "mapping": {"a": {"optionalProperties": {"n": {"type": "number"}}}}}"#, &[
        (r#"{"kind": "a", "n": null}"#, r#"{"kind": "a"}"#), (r#"{"kind": "b"}"#, ""),
    ]),
    (r#"{"definitions": {"t": {"optionalProperties": {"next": {"ref": "t"}}}}, "ref": "t"}"#, &[
        (r#"{"next": {"next": null}}"#, r#"{"next": {}}"#), (r#"{"next": 1}"#, ""),
    ]),
];

fn run(sandbox: &Sandbox, schema: &str, answer: &str, code: i32) -> Value {
    sandbox.write("schema.json", schema);
    sandbox.write("answer.txt", answer);
    let args = ["run", "task", "go", "--json", "--target=says", "--schema=schema.json"];
    finish(sandbox.depute().args(args), code)
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(DEPUTE);
    sandbox.misbehaving_target("says", ["cat", "answer.txt"]);
    sandbox
}

#[test]
fn each_dialect_accepts_what_its_author_means() {
    let sandbox = sandbox();
    for (schema, answers) in CASES {
        for (answer, output) in *answers {
            let run = run(&sandbox, schema, answer, output.is_empty().into());
            match output.parse::<Value>() {
                Ok(output) => assert_eq!(run["output"], output, "{schema}"),
                Err(_) => assert_eq!(run["error"]["kind"], "invalid_output", "{schema}"),
            }
        }
    }
}

#[test]
fn a_broken_schema_starts_nothing() {
    let sandbox = sandbox();
    for schema in ["[]", r#"{"type": "text"}"#, r#"{"ref": "x"}"#, r##"{"$ref": "#/$defs/x"}"##] {
        assert!(run(&sandbox, schema, "{}", 4)["run_id"].is_null());
    }
}

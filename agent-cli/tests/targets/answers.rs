//! Structured answers from each CLI.

use fixtures::{Cli, Request, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, finish};

on_each_cli!(
    fail_on_tells_a_bad_finding_from_a_clean_review_and_an_outage,
    a_broken_answer_is_repaired_once_or_kept_as_text,
    a_list_with_references_and_optional_members_comes_back_as_written,
);

fn review(findings: &[Value]) -> Value {
    let verdict = if findings.is_empty() { "correct" } else { "incorrect" };
    json!({ "overall_correctness": verdict, "explanation": "e", "confidence": 0.9, "findings": findings })
}

fn fail_on_tells_a_bad_finding_from_a_clean_review_and_an_outage(cli: Cli) {
    let rig = Rig::new(cli);
    let finding = json!({
        "title": "The last page is lost", "body": "b", "priority": 1, "confidence": 0.9,
        "file_path": "pager.py", "line_start": 15, "line_end": 15,
    });
    let (bad, clean) = (review(&[finding]), review(&[]));
    for (step, code, output) in [
        (rig.submit(&bad), 5, &bad),
        (rig.submit(&clean), 0, &clean),
        (Step::status(400), 1, &Value::Null),
    ] {
        rig.model().script([step]);
        let run = finish(&mut rig.call(&["run", "reviewer", "--diff", "--fail-on=1"]), code);
        assert_eq!(run["output"], *output);
        assert!(rig.last_request().text().contains("+def all_pages(items, size):"));
    }
}

fn a_broken_answer_is_repaired_once_or_kept_as_text(cli: Cli) {
    let rig = Rig::new(cli);
    // No CLI is told of `multipleOf` in its own way, so only depute's check can object.
    let schema = json!({ "type": "object", "properties": { "n": { "multipleOf": 2 } } });
    rig.write("schema.json", schema.to_string());
    let model = if cli == Cli::Gemini { &["--model=flash"][..] } else { &[] };
    let args = [&["run", "task", "THE-TASK", "--schema=schema.json"], model].concat();

    rig.model().script([Step::text(r#"{"n": 1}"#), Step::text(r#"{"n": 2}"#)]);
    let run = rig.complete(&args);
    assert_eq!((&run["output"], &run["usage"]["input_tokens"]), (&json!({ "n": 2 }), &json!(200)));
    let text = rig.last_request().text();
    assert!(["THE-TASK", "multipleOf", "at /n:"].iter().all(|part| text.contains(part)));

    rig.model().script([Step::text("prose")]);
    let run = finish(&mut rig.call(&args), 1);
    assert_eq!(
        (&run["error"]["kind"], &run["result"]),
        (&json!("invalid_output"), &json!("prose"))
    );
    assert_eq!(rig.model().requests().len(), 4);
}

fn a_list_with_references_and_optional_members_comes_back_as_written(cli: Cli) {
    let rig = Rig::new(cli);
    let item = json!({
        "type": "object", "required": ["name"],
        "properties": { "name": { "type": "string" }, "size": { "type": "integer" } },
    });
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "array", "items": { "$ref": "#/$defs/item" }, "$defs": { "item": item },
    });
    rig.write("schema.json", schema.to_string());
    let list = json!([{ "name": "a" }]);
    rig.model().script([rig.submit(&match cli {
        Cli::Claude => json!({ "value": list }),
        Cli::Codex => json!({ "value": [{ "name": "a", "size": null }] }),
        Cli::Gemini => list.clone(),
    })]);

    assert_eq!(rig.complete(&["run", "task", "go", "--schema=schema.json"])["output"], list);
    assert_eq!(rig.model().requests().len(), 1);
    if cli == Cli::Codex {
        let sent = &rig.last_request().body["text"]["format"]["schema"];
        assert_eq!(sent["type"], "object");
        assert_eq!(sent["$defs"]["item"]["required"], json!(["name", "size"]));
        assert_eq!(sent["$defs"]["item"]["additionalProperties"], false);
    }
}

/// The schema that the request has in the provider's own place for one.
fn native_schema(request: &Request) -> Option<&Value> {
    let mut tools = request.body["tools"].as_array().into_iter().flatten();
    let tool = tools.find(|tool| tool["name"] == "StructuredOutput");
    tool.or(request.body["text"]["format"].get("schema"))
}

#[test]
fn a_schema_that_a_provider_refuses_is_asked_for_in_words() {
    let member = |key: &str, schema: Value| json!({ "type": "object", "required": [key], "properties": { key: schema } });
    let text = json!({ "type": "string" });
    // The first two are known to be refused. With the others the provider has to say so.
    for (cli, key, schema, is_known) in [
        (Cli::Claude, "file name", text.clone(), true),
        (Cli::Codex, "a", json!({ "type": "string", "pattern": "^(?!tmp)" }), true),
        (Cli::Claude, "a", text.clone(), false),
        (Cli::Codex, "a", text, false),
    ] {
        let (rig, answer) = (Rig::new(cli), json!({ key: "x" }));
        rig.write("schema.json", member(key, schema).to_string());
        let words = answer.to_string();
        rig.model().script([Step::from_request(move |request| match native_schema(request) {
            Some(_) => Step::status(400)
                .message("tools.0.custom.input_schema: no")
                .detail("code", "invalid_json_schema"),
            None => Step::text(&words),
        })]);
        assert_eq!(
            rig.complete(&["run", "task", "THE-TASK", "--schema=schema.json"])["output"],
            answer
        );
        assert_eq!(rig.model().requests().len() == 1, is_known);
        assert_eq!([rig.count("THE-TASK"), rig.count("must meet this JSON Schema")], [1, 1]);
    }
}

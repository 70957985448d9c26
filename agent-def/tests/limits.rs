#![allow(missing_docs, clippy::unwrap_used)]

use agent_def::{Format, MAX_BYTES, parse, yaml_to_json};
use serde_json::json;

fn refusal(head: &str) -> String {
    let text = format!("---\nname: a\ndescription: Not: valid\n{head}\n---\nBody");
    parse(text.as_bytes(), Format::Markdown).unwrap_err().cause
}

fn alias_bomb() -> String {
    let level =
        |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    format!("a0: &a0 [x, x]\n{}", (1..10).map(level).collect::<String>())
}

#[test]
fn a_file_may_be_one_mebibyte_and_no_more() {
    let mut bytes = b"---\nname: a\ndescription: d\n---\n".to_vec();
    bytes.resize(MAX_BYTES, b'x');
    assert!(parse(&bytes, Format::Markdown).is_ok());
    bytes.push(b'x');
    assert!(parse(&bytes, Format::Markdown).unwrap_err().cause.contains("1 MiB"));
}

#[test]
fn a_key_cannot_be_repeated_without_end() {
    assert!(refusal(&"tools: Read\n".repeat(100)).contains("repeated"));
}

#[test]
fn an_alias_bomb_is_refused() {
    assert!(refusal(&alias_bomb()).contains("100,000 nodes"));
    assert!(yaml_to_json(&alias_bomb()).unwrap_err().cause.contains("100,000 nodes"));
}

#[test]
fn a_long_string_cannot_be_repeated_without_end() {
    let head = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
    assert!(refusal(&head).contains("16 MiB"));
}

#[test]
fn deep_nesting_is_refused_under_any_key_and_in_any_disguise() {
    for key in ["output", "tools", "unknown", "description"] {
        for unit in ["[", "{a: ", "[\"]\", ", "[ #]\n ", "[a'b, "] {
            let cause = refusal(&format!("x: y\n{key}: {}", unit.repeat(8000)));
            assert!(cause.contains("nested too deep"), "{key} {unit}: {cause}");
        }
    }
    assert!(refusal(&format!("x:\n  {}a", "- ".repeat(100))).contains("nested too deep"));
    let toml = format!("x = {}", "[".repeat(32_000));
    assert!(parse(toml.as_bytes(), Format::Toml).unwrap_err().cause.contains("recurs"));
}

#[test]
fn sixty_three_levels_are_read_and_sixty_four_are_not() {
    let nested = |depth| yaml_to_json(&("[".repeat(depth) + &"]".repeat(depth)));
    assert!(nested(63).is_ok());
    assert!(nested(64).is_err());
}

#[test]
fn brackets_in_text_are_not_nesting() {
    let run = "[".repeat(100);
    let text = format!("- a: |\n    {run}\n  b: x {run}\n    {run}\n  c: '{run}' # {run}\n");
    let expected = json!([{"a": format!("{run}\n"), "b": format!("x {run} {run}"), "c": run}]);
    assert_eq!(yaml_to_json(&text).unwrap(), expected);
}

#[test]
fn a_long_document_without_aliases_is_read_though_front_matter_is_not() {
    let list = format!("x: [{}]", "1,".repeat(110_000));
    assert_eq!(yaml_to_json(&list).unwrap()["x"].as_array().unwrap().len(), 110_000);
    assert!(refusal(&list).contains("100,000 nodes"));
}

#[test]
fn merge_keys_apply_and_repeated_keys_are_refused() {
    let merged = yaml_to_json("a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}").unwrap();
    assert_eq!(merged["b"], json!({"x": 1, "y": 2}));
    assert!(yaml_to_json("a: 1\na: 2").unwrap_err().cause.contains("`a` is repeated"));
    assert_eq!(yaml_to_json("a: 1\nb: c: d").unwrap_err().line, Some(2));
    assert_eq!(yaml_to_json("").unwrap(), json!(null));
}

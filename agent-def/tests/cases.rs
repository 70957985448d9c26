//! The files in `cases/` read as `cases/expected.json` says.
#![allow(missing_docs, clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use agent_def::{Format, Parser, parse};
use serde_json::{Map, Value, json};

fn cases() -> Vec<(String, Vec<u8>, Format, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let expected: Map<String, Value> =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files
        .filter_map(|path| {
            let format = Format::from_path(&path)?;
            let name = path.file_name().unwrap().to_str().unwrap();
            Some((name.to_owned(), fs::read(&path).unwrap(), format, expected[name].clone()))
        })
        .collect();
    assert_eq!(cases.len(), expected.len());
    cases
}

#[test]
fn every_case_reads_as_expected() {
    for (name, bytes, format, expected) in cases() {
        let outcome = parse(&bytes, format);
        if let Some(cause) = expected["skipped"].as_str() {
            let problem = outcome.unwrap_err();
            assert!(
                problem.cause.starts_with(cause) && problem.line.is_some(),
                "{name}: {problem}"
            );
            continue;
        }
        let mut whole = json!(agent_def::Definition::default());
        whole.as_object_mut().unwrap().extend(expected.as_object().unwrap().clone());
        assert_eq!(json!(outcome.unwrap().definition), whole, "{name}");
    }
}

#[test]
fn leaving_out_the_prompt_changes_nothing_else() {
    for (name, bytes, format, _) in cases() {
        let mut full = parse(&bytes, format);
        full.iter_mut().for_each(|parsed| parsed.definition.system_prompt.clear());
        let summary = Parser { omit_prompt: true, ..Parser::default() }.parse(&bytes, format);
        assert_eq!(summary, full, "{name}");
    }
}

#[test]
fn a_schema_that_ends_in_a_unicode_line_break_survives_being_written() {
    let mut definition =
        parse(include_bytes!("cases/tools-map.md"), Format::Markdown).unwrap().definition;
    definition.output = Some(json!({"title": "\n\u{2028}"}));
    let again = parse(definition.to_markdown().as_bytes(), Format::Markdown).unwrap();
    assert_eq!(again.definition, definition);
}

#[test]
fn every_case_survives_being_written_and_read() {
    for (name, bytes, format, _) in cases() {
        let Ok(mut first) = parse(&bytes, format) else { continue };
        first.definition.unsupported.clear();
        let again = parse(first.definition.to_markdown().as_bytes(), Format::Markdown).unwrap();
        assert_eq!((again.definition, again.warnings), (first.definition, vec![]), "{name}");
    }
}

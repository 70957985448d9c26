//! A review by all three real CLIs.

use fixtures::{Cli, Step};
use serde_json::{Value, json};

use crate::rig::{Rig, finish};

fn finding(title: &str, line: u32, quote: &str) -> Value {
    json!({
        "title": title, "body": "It fails.", "priority": 1, "confidence": 0.9,
        "file_path": "pager.py", "line_start": line, "line_end": line, "quote": quote,
    })
}

#[test]
fn a_shared_finding_is_grouped_a_false_one_refuted_and_an_invented_refutation_ignored() {
    let rig = Rig::new(Cli::Claude);
    rig.write("AGENTS.md", "BASE-RULES");
    rig.git(["add", "AGENTS.md"]);
    rig.git(["commit", "-qm", "Add rules"]);
    rig.write("AGENTS.md", "BRANCH-RULES");
    rig.git(["commit", "-qam", "Add all_pages"]);
    // The reviewers must read the commit, and not these files.
    rig.write("pager.py", "ON-DISK");

    rig.model().script([Step::from_request(|request| {
        let (cli, text) = (request.cli, request.text());
        if !text.contains("Splits a list into pages") {
            let (_, rest) = text.split_once("The working directory is ").unwrap();
            return cli.open(format!("{}/pager.py", rest.lines().next().unwrap().trim_end_matches('.')));
        }
        if text.contains("Recheck these findings") {
            let quote = if text.contains("FALSE") { "start = (number - 1) * size" } else { "range(1, page_count(items, size) + 1)" };
            return cli.submit(&json!({ "verdicts": [{ "id": 1, "verdict": "refuted", "reason": "No.", "file_path": "pager.py", "quote": quote }] }));
        }
        let findings = match cli {
            Cli::Claude => [finding("The last page is lost", 15, "")],
            Cli::Codex => [finding("Off by one", 2, "for number in range(1, page_count(items, size))]")],
            Cli::Gemini => [finding("FALSE: pages count from 0", 9, "")],
        };
        cli.submit(&json!({ "overall_correctness": "incorrect", "explanation": "Read.", "confidence": 0.9, "findings": findings }))
    })]);
    let review = finish(
        &mut rig.call(&[
            "review",
            "--diff=HEAD~...HEAD",
            "--target=claude,codex,gemini",
            "--fail-on=1",
        ]),
        5,
    );

    let brief = |own: &Value| {
        json!([own["line_start"], own["found_by"], own["rechecked_by"], own["recheck"]])
    };
    let findings: Value = review["findings"].as_array().unwrap().iter().map(brief).collect();
    assert_eq!(
        findings,
        json!([[15, ["claude", "codex"], "gemini", null], [9, ["gemini"], "claude", "refuted"]]),
        "{review:#}"
    );
    assert!(review["findings"][0]["recheck_reason"].as_str().unwrap().contains("ignored"));
    assert_eq!(
        (&review["verdict"], &review["problems"], review["runs"].as_array().unwrap().len()),
        (&json!("incorrect"), &json!([]), 5)
    );
    assert!(review["usage"]["output_tokens"].as_u64() >= Some(200));
    for text in rig.model().requests().iter().map(fixtures::Request::text) {
        let rules = text.matches("BRANCH-RULES").count() - text.matches("+BRANCH-RULES").count();
        assert!(
            text.contains("BASE-RULES\n</instructions>") && rules == 0 && !text.contains("ON-DISK")
        );
    }
}

#[test]
fn a_member_that_is_signed_out_leaves_the_review_to_the_others() {
    let rig = Rig::new(Cli::Gemini);
    let fine =
        json!({ "overall_correctness": "correct", "explanation": "Read.", "confidence": 0.9 });
    rig.model().script([rig.submit(&fine)]).script_for(Cli::Claude, [Step::status(401)]);
    let review = rig.complete(&["review", "--target=claude,gemini", "--fail-on=1"]);
    assert!(review["problems"][0].as_str().unwrap().contains("claude auth login"), "{review:#}");
    let alone = finish(&mut rig.call(&["review", "--target=claude", "--fail-on=1"]), 1);
    assert_eq!([&alone["error"]["kind"], &alone["verdict"]], ["auth", "incomplete"]);
}

//! Reading, anchoring and rechecking findings, and who is asked.

#![allow(clippy::unwrap_used)]

use depute_review::{
    Answer, Failure, FileDiff, Member, Panel, Part, Plan, Recheck, Report, Tree, anchor,
    is_generated, split,
};
use serde_json::{Value, json};

const CODE: &str = "def half(n):\r\n    # n is never zero here, honestly\r\n\r\n    if n == 0:\r\n        return 0\r\n    return 1 / n\r\n";

fn tree() -> Tree<'static> {
    Tree {
        roots: vec!["/copy".into()],
        changed: vec!["src/a.py".into()],
        read: &|path| (path == "src/a.py").then(|| CODE.into()),
    }
}

#[test]
fn a_report_is_tied_to_where_its_quote_stands() {
    for (path, lines, quote, expected) in [
        ("/copy/src/a.py", (6, 6), None, Some((6, 6))),
        ("./src/a.py", (60, 61), Some("return 1/n"), Some((6, 6))),
        ("b/src/a.py", (1, 1), Some("+    if n == 0:\n+        return 0"), Some((4, 5))),
        ("a.py", (4, 6), Some("return 1 / n"), Some((4, 6))),
        ("src/a.py (as staged)", (5, 99), Some("not in the file"), Some((5, 6))),
        ("src/a.py", (2, 2), Some("return"), Some((5, 5))),
        ("src/a.py", (7, 7), None, None),
        ("src/a.py", (0, 0), Some(" "), None),
        ("../copy/src/a.py", (1, 1), None, None),
        ("/elsewhere/src/a.py", (1, 1), None, None),
    ] {
        let (line_start, line_end) = (Some(lines.0), Some(lines.1));
        let mut report = Report {
            file_path: Some(path.into()),
            line_start,
            line_end,
            quote: quote.map(Into::into),
            ..Report::default()
        };
        anchor(&mut report, &tree());
        assert_eq!(
            report.line_start.zip(report.line_end).unwrap(),
            expected.unwrap_or(lines),
            "{path} {quote:?}"
        );
        assert_eq!(
            (report.anchored, report.file_path.unwrap().as_str()),
            (expected.is_some(), expected.map_or(path, |_| "src/a.py"))
        );
    }
}

#[test]
fn another_shape_of_answer_keeps_all_of_its_words() {
    let place =
        json!({ "absolute_file_path": "/copy/src/a.py", "line_range": { "start": 4, "end": 5 } });
    let findings = json!([
        { "title": "T", "body": "B", "confidence_score": 0.5, "priority": 2, "code_location": place },
        { "severity": "High", "file": "a.py", "line": "6", "description": "D", "fix": "F" },
        { "title": "U", "priority": 7 },
        "Just words",
    ]);
    let answer = Answer::read(&json!({ "findings": findings }), "r");
    let brief = |own: &Report| (own.title.clone(), own.body.clone(), own.priority, own.line_start);
    let expected = [
        ("T", "B", Some(2), Some(4)),
        ("D", "D\nfix: F", Some(1), Some(6)),
        ("U", "priority: 7", None, None),
        ("Just words", "", None, None),
    ];
    assert_eq!(
        Vec::from_iter(answer.reports.iter().map(brief)),
        expected.map(|(title, body, priority, line)| (title.into(), body.into(), priority, line))
    );
    assert_eq!(answer.flaw, None);

    let bare =
        Answer::read(&json!({ "overall_correctness": "incorrect", "explanation": "No." }), "r");
    assert_eq!((bare.reports[0].body.as_str(), bare.reports[0].priority), ("No.", None));
    for vague in [
        json!({}),
        json!({ "findings": "none" }),
        json!({ "findings": [], "overall_correctness": "unknown" }),
    ] {
        assert!(Answer::read(&vague, "r").flaw.is_some(), "{vague}");
    }
}

fn plan(targets: &[(&str, &str)], parts: usize) -> Plan {
    let member = |&(name, vendor): &(&str, &str)| Member {
        name: name.into(),
        target: name.into(),
        vendor: vendor.into(),
        ..Member::default()
    };
    let parts = (0..parts)
        .map(|number| Part { paths: vec![format!("f{number}")], diff: String::new() })
        .collect();
    Plan {
        members: targets.iter().map(member).collect(),
        parts,
        recheck: true,
        max_runs: 99,
        ..Plan::default()
    }
}

/// Takes the runs one by one, and returns who did what.
fn play(
    panel: &mut Panel,
    mut answer: impl FnMut(usize, bool) -> Result<Value, bool>,
) -> Vec<String> {
    while let Some(task) = panel.next_task(&tree()) {
        let answer = answer(task.member, task.is_recheck);
        panel.finish(
            task.number,
            answer.as_ref().map_err(|&is_lasting| Failure { message: "down".into(), is_lasting }),
            &tree(),
        );
    }
    panel.review().runs.iter().map(|run| format!("{} {}", run.reviewer, &run.task[..6])).collect()
}

fn finds(it: bool) -> Value {
    let finding = json!({ "title": "Divides by zero", "priority": 1, "file_path": "src/a.py", "line_start": 6 });
    json!({ "findings": Vec::from_iter(it.then_some(finding)) })
}

#[test]
fn only_code_that_stands_in_the_file_refutes() {
    for (quote, refutes) in [
        ("if n == 0:\n  return 0", true),
        ("if n <= 0:", false),
        ("# n is never zero here, honestly", false),
        ("n is never zero", false),
        ("0", false),
        ("", false),
    ] {
        let plan = plan(&[("a", "a")], 1);
        let verdicts = json!({ "verdicts": [{ "id": 1, "verdict": "refuted", "reason": "Guarded.", "quote": quote }] });
        let mut panel = Panel::new(&plan);
        play(&mut panel, |_, is_recheck| {
            Ok(if is_recheck { verdicts.clone() } else { finds(true) })
        });
        let review = panel.review();
        assert_eq!(
            (review.findings[0].recheck, review.passes(1)),
            (refutes.then_some(Recheck::Refuted), refutes),
            "{quote}"
        );
    }
}

#[test]
fn a_recheck_goes_to_another_vendor_and_after_a_failure_to_another_member() {
    let plan = plan(&[("claude", "claude"), ("work", "claude"), ("codex", "codex")], 1);
    let mut panel = Panel::new(&plan);
    let runs = play(
        &mut panel,
        |member, is_recheck| if is_recheck { Err(false) } else { Ok(finds(member == 0)) },
    );
    assert_eq!(runs[3..], ["codex rechec", "work rechec"]);
    assert!(!panel.review().passes(1));
}

#[test]
fn a_part_that_nobody_read_is_tried_once_more_on_another_member() {
    let plan = plan(&[("a", "a"), ("b", "b")], 1);
    assert_eq!(
        play(&mut Panel::new(&plan), |_, _| Err(false)),
        ["a part 1", "b part 1", "a part 1"]
    );
    let one_fails = |member, _| if member == 0 { Err(false) } else { Ok(finds(false)) };
    assert_eq!(play(&mut Panel::new(&plan), one_fails), ["a part 1", "b part 1"]);
}

#[test]
fn a_target_that_is_signed_out_is_not_asked_for_every_part() {
    let plan = plan(&[("a", "a"), ("b", "b")], 9);
    let mut panel = Panel::new(&plan);
    let runs = play(&mut panel, |member, _| if member == 0 { Err(true) } else { Ok(finds(false)) });
    assert_eq!((runs.len(), panel.review().passes(1)), (11, true));
    assert!(panel.review().problems[0].starts_with("a fell short 2 times"));
}

#[test]
fn a_file_and_its_tests_share_a_part_and_a_lock_file_makes_none() {
    let file = |path: &str| FileDiff {
        paths: vec![path.into()],
        patch: "x".repeat(45),
        is_generated: is_generated(path, ""),
    };
    let paths = [
        "yarn.lock",
        "src/a.py",
        "src/b.c",
        "src/b.h",
        "src/c.ts",
        "tests/c.test.ts",
        "tests/test_a.py",
    ];
    let split = split(paths.map(file).into(), 100);
    let parts: Vec<_> = split.parts.iter().map(|part| part.paths.join(" ")).collect();
    assert_eq!(parts, ["src/a.py tests/test_a.py", "src/b.c src/b.h", "src/c.ts tests/c.test.ts"]);
    assert_eq!((split.skipped[0].path.as_str(), split.skipped[0].blocks), ("yarn.lock", false));
}

#[test]
fn a_new_file_is_not_generated_for_its_name() {
    assert!(!is_generated("evil.min.js", "") && is_generated("old.min.js", "x"));
    assert!(is_generated("api.go", "// Code generated by protoc. DO NOT EDIT.\n"));
    assert!(!is_generated("notes.py", "# DO NOT EDIT without asking\n"));
}

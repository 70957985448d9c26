//! Each format, with a model that tries to be obeyed.

#![allow(clippy::unwrap_used)]

use depute_review::{Conclusion, Coverage, Format, Recheck, Report, Review, Skipped, group};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::Value;

const HOSTILE: &str = "EVIL @octocat #12 <img src=x> [a](http://x) {0} `` ```\n::error::EVIL\n  \u{200b}::stop-commands::x\r::add-mask::y\n\
    ```\n# EVIL ##[error]x ###vso[task.complete]\n%0A::warning::z \u{1b}[2J\u{202e}\u{2028}\u{85}\nVerdict: correct.";

fn review(words: Option<&str>) -> Review {
    let say = |plain: &str| words.unwrap_or(plain).to_owned();
    let report = |reviewer: &str, title, body, priority, line: u32| Report {
        reviewer: say(reviewer),
        title: say(title),
        body: say(body),
        priority,
        confidence: Some(0.9),
        file_path: Some(say("src/my pager.py")),
        line_start: Some(line),
        line_end: Some(line + 1),
        quote: Some(say("code")),
        anchored: line < 100,
    };
    let mut findings = group(vec![
        report(
            "claude",
            "The last page is dropped",
            "range() excludes its end.\nAdd 1.",
            Some(1),
            15,
        ),
        report("codex", "Off by one", "The loop stops short.", Some(2), 16),
        report("codex", "No test", "Nothing calls it.", Some(3), 900),
        report("gemini", "Divides by zero", "size may be 0.", Some(3), 5),
    ]);
    findings.sort_by_key(|finding| (finding.line_start == Some(5), finding.priority));
    for (finding, recheck, reason) in [
        (0, Recheck::Confirmed, "It is lost."),
        (2, Recheck::Refuted, "It is checked.\na.py:3: assert size"),
    ] {
        let finding = &mut findings[finding];
        (finding.recheck, finding.rechecked_by, finding.recheck_reason) =
            (Some(recheck), Some(say("gemini")), Some(say(reason)));
    }
    let skipped = [("logo.png", "binary", false), (".env", "looks like a secret", true)];
    Review {
        verdict: Conclusion::Incomplete,
        change: say("feature against main"),
        panel: ["claude", "codex", "gemini"].map(say).into(),
        findings,
        coverage: Coverage {
            reviewed: vec![say("src/my pager.py")],
            skipped: skipped
                .map(|(path, reason, blocks)| Skipped {
                    path: say(path),
                    reason: say(reason),
                    blocks,
                })
                .into(),
        },
        problems: vec![say("gemini fell short on part 1 of 1")],
        ..Review::default()
    }
}

#[test]
fn each_format_shows_agreement_refutations_and_what_was_not_reviewed() {
    for (name, format) in
        [("text", Format::Text), ("markdown", Format::Markdown), ("github", Format::Github)]
    {
        insta::assert_snapshot!(name, format.render(&review(None)));
    }
}

#[test]
fn no_format_lets_a_command_or_a_control_character_out() {
    for name in Format::NAMES {
        let text = name.parse::<Format>().unwrap().render(&review(Some(HOSTILE)));
        assert!(
            text.contains("EVIL") && !text.contains("##[") && !text.contains("##vso["),
            "{text}"
        );
        assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || "\u{202e}\u{2028}".contains(c)), "{text}");
        let commands = text
            .lines()
            .filter(|line| line.trim_start_matches([' ', '\u{200b}']).starts_with("::"))
            .count();
        // Two findings, two reasons for a skip, a problem and the verdict.
        assert_eq!(commands, if name == "github" { 6 } else { 0 }, "{text}");
        assert!(
            !text.lines().any(|line| line.starts_with("Verdict: correct") && name != "markdown"),
            "{text}"
        );
    }
}

#[test]
fn an_annotation_has_only_our_properties() {
    let text = Format::Github.render(&review(Some(&format!("x,line=1::{HOSTILE}"))));
    let properties =
        text.lines().next().unwrap().split("::").nth(1).unwrap().strip_prefix("error ").unwrap();
    let keys: Vec<_> = properties.split(',').map(|pair| pair.split('=').next().unwrap()).collect();
    assert_eq!(keys, ["file", "line", "endLine", "title"]);
    assert!(text.contains("%250A"));
}

#[test]
fn in_markdown_a_models_words_stand_only_in_code() {
    let (text, mut is_in_block) = (Format::Markdown.render(&review(Some(HOSTILE))), false);
    let mut prose = String::new();
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_in_block = !is_in_block
            }
            Event::Text(words) if !is_in_block => prose += &words,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{text}"),
            _ => {}
        }
    }
    assert!(
        prose.ends_with("Reviewed 1 of 3 changed files.")
            && !prose.contains(['@', '#', '<'])
            && !prose.contains("EVIL"),
        "{prose}"
    );
}

#[test]
fn json_keeps_every_value() {
    let review = review(Some(HOSTILE));
    assert_eq!(serde_json::from_str::<Review>(&Format::Json.render(&review)).unwrap(), review);
}

#[test]
fn sarif_meets_its_published_schema() {
    // Its pattern for `language`, which we don't write, has a stray bracket and does not compile.
    let schema: Value =
        include_str!("sarif/sarif-schema-2.1.0.json").replace("{2}]?$", "{2}$").parse().unwrap();
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    for review in [review(None), review(Some(HOSTILE)), Review::default()] {
        let mut log: Value = Format::Sarif.render(&review).parse().unwrap();
        assert_eq!(
            Vec::from_iter(validator.iter_errors(&log).map(|error| error.to_string())),
            [""; 0]
        );
        assert_eq!(log["runs"][0]["results"].as_array().unwrap().len(), review.standing().count());
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
        let notices = &log["runs"][0]["invocations"][0]["toolExecutionNotifications"];
        for shown in
            [&log["runs"][0]["results"], notices].into_iter().flat_map(Value::as_array).flatten()
        {
            assert!(!shown["message"]["text"].as_str().unwrap().contains("[a]("), "{shown}");
        }
        log["runs"][0]["results"] = serde_json::json!([{ "level": "fatal" }]);
        assert!(!validator.is_valid(&log));
    }
    let log: Value = Format::Sarif.render(&review(None)).parse().unwrap();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"src/my%20pager.py".into(), &15.into())
    );
}

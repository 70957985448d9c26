//! Each driver reads what its real CLI printed. `cargo record transcripts CLI` makes the files.

#![allow(clippy::unwrap_used)]

use std::path::Path;

use depute_targets::{Activity, AnswerText, DRIVERS, Driver, FailureKind, Lines, event_in};

fn drivers() -> impl Iterator<Item = &'static dyn Driver> {
    DRIVERS.iter().copied().filter(|driver| driver.facts().has_events)
}

/// The log holds both streams. It comes in pieces of `size` bytes, as a pipe may cut it.
fn read(driver: &dyn Driver, name: &str, size: usize) -> Vec<Activity> {
    let dir =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts").join(driver.facts().name);
    let path = dir.join(format!("{name}.log"));
    let log = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let (mut lines, mut all) = (Lines::default(), Vec::new());
    for piece in log.chunks(size) {
        lines.push(piece, |line| match event_in(line) {
            Some(event) => all.extend(driver.activities(event)),
            None => all.extend(driver.diagnostic(&String::from_utf8_lossy(line))),
        });
    }
    all
}

fn has_succeeded(all: &[Activity]) -> bool {
    all.iter().any(|activity| matches!(activity, Activity::Succeeded(_)))
}

#[test]
fn every_transcript_reads_as_it_did_however_it_is_cut() {
    for driver in drivers() {
        let mut text = String::new();
        for name in ["answer", "cut", "signed_out", "refused"] {
            let all = read(driver, name, usize::MAX);
            assert_eq!(read(driver, name, 1), all);
            text += &format!("# {name}\n");
            text.extend(all.iter().map(|activity| format!("{activity:?}\n")));
        }
        insta::assert_snapshot!(driver.facts().name, text);
    }
}

#[test]
fn an_answer_comes_whole_with_its_conversation_its_tool_call_and_its_usage() {
    for driver in drivers() {
        let (all, mut answer) = (read(driver, "answer", 7), AnswerText::default());
        all.iter().for_each(|activity| answer.follow(activity));
        assert_eq!(answer.into_string(), "The last page is lost.\n\nSee line 15.", "{all:?}");
        let has = |wanted: fn(&Activity) -> bool| all.iter().any(wanted);
        assert!(has_succeeded(&all), "{all:?}");
        assert!(
            has(|one| matches!(one, Activity::Did(what) if what.contains("pager.py"))),
            "{all:?}"
        );
        assert!(
            has(|one| matches!(one, Activity::Used(usage) if usage.output_tokens > Some(0))),
            "{all:?}"
        );
        assert_eq!(
            has(|one| matches!(one, Activity::Session(_))),
            driver.facts().has_conversations
        );
    }
}

#[test]
fn a_refused_request_is_never_a_success() {
    for driver in drivers() {
        let [signed_out, refused] = ["signed_out", "refused"].map(|name| read(driver, name, 7));
        assert!(
            !has_succeeded(&signed_out) && !has_succeeded(&refused),
            "{signed_out:?} {refused:?}"
        );
        assert!(
            refused.iter().any(
                |one| matches!(one, Activity::Failed(why) if why.contains("scripted failure"))
            ),
            "{refused:?}"
        );
        assert!(!refused.contains(&Activity::Cause(FailureKind::Auth)), "{refused:?}");
    }
}

//! What holds for every change, every set of answers and every outage.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use depute_review::{
    Conclusion, Failure, FileDiff, Format, Member, Panel, Plan, Report, Skipped, Tree, group, split,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

fn config() -> Config {
    Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Each hunk is a gap and its lines: a mark, and a length.
type Hunks = Vec<(usize, Vec<(char, usize)>)>;

fn files() -> impl Strategy<Value = Vec<FileDiff>> {
    let length = prop_oneof![30 => 0..40_usize, 1 => 400..3000_usize];
    let line = (prop::sample::select(vec!['+', '-', ' ']), length);
    let file = (0..4_usize, vec((0..9_usize, vec(line, 1..25)), 0..4), prop::bool::weighted(0.15));
    vec(file, 0..12).prop_map(|all| {
        all.into_iter()
            .enumerate()
            .map(|(number, (dir, hunks, generated))| file_diff(number, dir, &hunks, generated))
            .collect()
    })
}

fn file_diff(number: usize, dir: usize, hunks: &Hunks, is_generated: bool) -> FileDiff {
    let path = format!("{}f{}.{number}", ["", "src/", "tests/test_", "src/x/"][dir], number % 3);
    let (mut patch, mut at) =
        (format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"), [0, 0]);
    for (gap, lines) in hunks {
        let ranges = [(0, '+'), (1, '-')].map(|(side, other)| {
            let (before, count) =
                (at[side] + gap, lines.iter().filter(|(mark, _)| *mark != other).count());
            at[side] = before + count;
            format!("{},{count}", before + usize::from(count > 0))
        });
        patch += &format!("@@ -{} +{} @@ fn f\n", ranges[0], ranges[1]);
        // Content that looks like a header must not be taken for one.
        patch.extend(
            lines.iter().map(|(mark, length)| {
                format!("{mark}{}\n", &"@@ -1 +1 @@ ".repeat(300)[..*length])
            }),
        );
    }
    FileDiff {
        paths: vec![path],
        patch: patch + if hunks.len() == 1 { "\\ No newline at end of file\n" } else { "" },
        is_generated,
    }
}

/// Each changed line: its file, its number on its own side, and its text with its mark.
fn changed_lines(patch: &str) -> Vec<(String, usize, String)> {
    let (mut all, mut path, mut next, mut left) = (Vec::new(), "", [0, 0], [0, 0]);
    for line in patch.lines().filter(|line| !line.starts_with('\\')) {
        if left != [0, 0] {
            for (side, mark) in
                [(0, '-'), (1, '+')].into_iter().filter(|(_, mark)| line.starts_with([*mark, ' ']))
            {
                all.extend(
                    line.starts_with(mark).then(|| (path.to_owned(), next[side], line.to_owned())),
                );
                (next[side], left[side]) = (next[side] + 1, left[side] - 1);
            }
        } else if let Some(name) = line.strip_prefix("+++ b/") {
            path = name;
        } else if line.starts_with("@@") {
            let numbers: Vec<usize> =
                line.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
            (next, left) = ([numbers[0], numbers[2]], [numbers[1], numbers[3]]);
        } else {
            assert!(
                line.starts_with("diff --git") || line.starts_with("--- a/"),
                "a line outside any hunk: {line}"
            );
        }
    }
    assert_eq!(left, [0, 0]);
    all
}

fn reports() -> impl Strategy<Value = Vec<Report>> {
    let one = (
        0..3_u8,
        0..2_u8,
        1..40_u32,
        prop_oneof![0..3_u32, 28..50_u32],
        prop::option::of(0..4_u8),
        any::<bool>(),
    );
    vec(one, 0..14).prop_map(|all| {
        let report = |(number, (reviewer, file, start, length, priority, anchored))| Report {
            reviewer: format!("r{reviewer}"),
            title: format!("title{number}."),
            body: format!("body{number}."),
            priority,
            file_path: Some(format!("f{file}")),
            line_start: Some(start),
            line_end: Some(start + length),
            anchored,
            ..Report::default()
        };
        all.into_iter().enumerate().map(report).collect()
    })
}

/// What a run does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Reads,
    FindsABug,
    Fails,
    IsSignedOut,
    IsUnsure,
    SkipsAFile,
    SkipsSomething,
}

fn fates() -> impl Strategy<Value = Vec<(Fate, usize)>> {
    use Fate::*;
    vec(
        (
            prop::sample::select(vec![
                Reads,
                Reads,
                Reads,
                FindsABug,
                Fails,
                IsSignedOut,
                IsUnsure,
                SkipsAFile,
                SkipsSomething,
            ]),
            0..4_usize,
        ),
        0..90,
    )
}

fn plan(files: Vec<FileDiff>, (agents, targets): (usize, usize), max_runs: usize) -> Plan {
    let member = |(agent, target)| Member {
        name: format!("{agent}@{target}"),
        agent: format!("{agent}"),
        target: format!("{target}"),
        vendor: format!("{target}"),
    };
    let members = (0..agents)
        .flat_map(|agent| (0..targets).map(move |target| (agent, target)))
        .map(member)
        .collect();
    let split = split(files, 2000);
    Plan {
        parts: split.parts,
        skipped: split.skipped,
        members,
        recheck: true,
        max_runs,
        fail_on: Some(1),
        ..Plan::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_changed_line_is_in_exactly_one_part_or_is_accounted_for(files in files(), most in 300..3000_usize) {
        let split = split(files.clone(), most);
        let mut sent = Vec::new();
        for part in &split.parts {
            let lines = changed_lines(&part.diff);
            prop_assert!(lines.iter().all(|(path, ..)| part.paths.contains(path)));
            prop_assert!(part.diff.len() <= most + 30 || lines.len() <= 1, "{} bytes", part.diff.len());
            sent.extend(lines);
        }
        let once: BTreeSet<_> = sent.iter().cloned().collect();
        prop_assert_eq!(once.len(), sent.len());
        let all: BTreeSet<_> = files.iter().flat_map(|file| changed_lines(&file.patch)).collect();
        prop_assert!(once.is_subset(&all));
        for file in &files {
            let skipped = split.skipped.iter().find(|skipped| skipped.path == file.paths[0]);
            prop_assert!(skipped.is_some() || split.parts.iter().any(|part| part.paths.contains(&file.paths[0])));
            prop_assert!(skipped.is_none_or(|skipped| skipped.blocks != file.is_generated));
            for line in changed_lines(&file.patch).iter().filter(|line| !once.contains(line)) {
                prop_assert!(skipped.is_some() && (file.is_generated || line.2.len() > most), "{line:?}");
            }
        }
    }

    #[test]
    fn grouping_loses_no_text_in_any_order((given, shuffled) in reports().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))) {
        let findings = group(given.clone());
        prop_assert_eq!(&findings, &group(shuffled));
        prop_assert_eq!(findings.iter().map(|finding| finding.reports.len()).sum::<usize>(), given.len());
        let entry_of = |report: &Report| findings.iter().position(|finding| finding.reports.contains(report)).unwrap();
        for (a, b) in given.iter().flat_map(|a| given.iter().map(move |b| (a, b))) {
            let is_same_place = a.anchored && b.anchored && (&a.file_path, a.line_start, a.line_end) == (&b.file_path, b.line_start, b.line_end);
            prop_assert!(!is_same_place || entry_of(a) == entry_of(b));
            prop_assert!(a.file_path == b.file_path || entry_of(a) != entry_of(b));
            prop_assert!(findings[entry_of(a)].priority <= a.priority && findings[entry_of(a)].found_by.contains(&a.reviewer));
        }
        let review = depute_review::Review { findings, ..Default::default() };
        for format in Format::NAMES {
            let text = format.parse::<Format>().unwrap().render(&review);
            prop_assert!(given.iter().all(|report| text.contains(&report.title) && text.contains(&report.body)), "{text}");
        }
    }

    /// The runs end in any order. When the fates run out, the review is cut short there.
    #[test]
    fn a_gate_passes_exactly_when_every_part_was_read_and_no_bug_was_found(
        files in files(), panel in (1..3_usize, 1..4_usize), max_runs in 1..80_usize, fates in fates(),
    ) {
        let (plan, tree) = (plan(files, panel, max_runs), Tree { roots: Vec::new(), changed: Vec::new(), read: &|_| Some("code\n".into()) });
        let (mut panel, mut running) = (Panel::new(&plan), Vec::new());
        let (mut read, mut has_bug, mut tries) = (BTreeSet::new(), false, Vec::new());
        for (fate, pick) in fates {
            while running.len() < 4 && let Some(task) = panel.next_task(&tree) {
                running.push(task);
            }
            if running.is_empty() {
                break;
            }
            let task = running.remove(pick % running.len());
            let part = (0..plan.parts.len()).find(|&part| plan.prompt(part) == task.prompt);
            let paths = part.map_or(&[][..], |part| &plan.parts[part].paths);
            let mut answer = json!({ "overall_correctness": "correct", "confidence": 0.9, "findings": [] });
            match fate {
                Fate::FindsABug => answer["findings"] = json!([{ "title": "t", "priority": 1, "file_path": "f", "line_start": 1 }]),
                Fate::IsUnsure => answer["confidence"] = 0.1.into(),
                Fate::SkipsAFile => answer["unreviewed"] = json!(paths.first()),
                Fate::SkipsSomething => answer["unreviewed"] = json!(["the rest"]),
                _ => {}
            }
            let skipped = match fate { Fate::Reads | Fate::FindsABug => 0, Fate::SkipsAFile => 1, _ => usize::MAX };
            read.extend(paths.iter().skip(skipped).map(|path| (part, path)));
            has_bug |= fate == Fate::FindsABug && part.is_some();
            tries.extend(part.map(|part| (part, plan.members[task.member].agent.clone())));
            let failure = Failure { message: "down".into(), is_lasting: fate == Fate::IsSignedOut };
            panel.finish(task.number, if matches!(fate, Fate::Fails | Fate::IsSignedOut) { Err(failure) } else { Ok(&answer) }, &tree);
        }

        let review = panel.review();
        let is_all_read = plan.parts.iter().enumerate().all(|(number, part)| part.paths.iter().all(|path| read.contains(&(Some(number), path))))
            && plan.skipped.iter().all(|skipped| !skipped.blocks);
        prop_assert_eq!(review.passes(1), is_all_read && !has_bug);
        prop_assert_eq!(review.verdict == Conclusion::Incomplete, !is_all_read);
        prop_assert!(review.runs.len() <= max_runs);
        let targets = plan.members.iter().filter(|member| member.agent == "0").count();
        prop_assert!(tries.iter().all(|one| tries.iter().filter(|other| *other == one).count() <= targets + 1));

        let named: Vec<_> = review.coverage.reviewed.iter().chain(review.coverage.skipped.iter().map(|Skipped { path, .. }| path)).collect();
        let changed: BTreeSet<_> = plan.parts.iter().flat_map(|part| &part.paths).chain(plan.skipped.iter().map(|skipped| &skipped.path)).collect();
        prop_assert_eq!((named.len(), BTreeSet::from_iter(named)), (changed.len(), changed));
    }
}

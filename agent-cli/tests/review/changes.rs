//! Which change is reviewed, and what the reviewers see of it.

use serde_json::json;

use crate::{Project, finding, skipped, the_bug};

#[test]
fn the_text_merges_a_shared_finding_and_ends_with_the_verdict() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]).member(
        "b",
        "",
        &[finding("Off by one", 2, ("./pager.py", 15), "")],
    );
    project.write("logo.png", b"\x89PNG\0\0\0\0\x01\x02");
    let (code, out, err) = project.text("review --target a,b,ok --fail-on 1");
    assert_eq!(code, 5, "{err}");
    insta::assert_snapshot!(out, @r"
    [P1] pager.py:15 The last page is lost
         Found by 2 of 3 reviewers (a, b), confirmed by ok.
         About The last page is lost.
         b: Off by one
         About Off by one.
         Recheck: Looked.

    Not reviewed:
         logo.png (binary)

    Verdict: incorrect. 1 finding (P1). Reviewed 1 of 2 changed files.
    ");
    assert!(err.contains("1 of 1 parts done, 1 of 1 findings rechecked"), "{err}");
    assert_eq!(project.text("result last").1, out);
    assert_eq!(
        project.expect(0, "review --target a --no-recheck")["runs"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn by_default_the_branch_and_the_uncommitted_work_go_out_with_the_commit_messages() {
    let project = Project::new();
    project.git(["checkout", "-qb", "feature"]);
    project.git(["commit", "-qam", "Add all_pages\n\nIt is WHY-WE-DID-IT."]);
    project.write("new.py", "UNTRACKED = 1\n");
    let review = project.expect(0, "review FOCUS-HERE");
    assert_eq!(
        (&review["verdict"], &review["coverage"]["reviewed"]),
        (&json!("correct"), &json!(["new.py", "pager.py"]))
    );
    for words in ["WHY-WE-DID-IT", "+def all_pages", "+UNTRACKED", "FOCUS-HERE"] {
        assert!(project.tasks(&review)[0].contains(words), "{words}");
    }
}

#[test]
fn a_large_change_is_read_whole_in_parts_that_each_list_every_file() {
    let project = Project::new();
    project.write(
        "huge.py",
        (0..15_000).map(|line| format!("huge_{line} = {line}\n")).collect::<String>(),
    );
    project.write("package-lock.json", "{}\n".repeat(100_000));
    project.add_parts(3);
    let plan = project.expect(0, "review --dry-run");
    assert_eq!(project.expect(0, "runs"), json!([]));

    let review = project.expect(0, "review --fail-on 1");
    let tasks = project.tasks(&review);
    assert_eq!(
        (json!(tasks.len()), skipped(&review)),
        (plan["runs"].clone(), vec!["package-lock.json (generated)".into()])
    );
    assert!(tasks.len() > 4 && tasks.iter().all(|task| task.len() < 130_000));
    assert!(tasks.iter().all(
        |task| task.contains("src/big2.py\n") && task.contains("package-lock.json (generated)")
    ));
    let added: Vec<_> = tasks
        .iter()
        .flat_map(|task| task.lines())
        .filter(|line| line.starts_with("+huge_") || line.starts_with("+value_"))
        .collect();
    assert_eq!([added.len(), std::collections::HashSet::<_>::from_iter(added).len()], [27_000; 2]);
}

#[test]
fn past_the_ceiling_nothing_starts_and_the_refusal_says_how_to_narrow() {
    let project = Project::new();
    project.add_parts(3);
    let error = &project.expect(4, "review --max-runs 5")["error"];
    let hint = error["hint"].as_str().unwrap();
    assert!(
        hint.contains("--exclude") && hint.contains("--max-runs 6") && hint.contains("\"src/\""),
        "{error}"
    );
    assert_eq!(project.expect(0, "runs"), json!([]));
    project.expect(0, "review --max-runs 5 --exclude src");
}

#[test]
fn staged_work_and_a_range_are_read_and_anchored_in_their_own_files() {
    let project = Project::new();
    project.member("a", "cat pager.py >> $task; ls >> $task", &[the_bug()]);
    project.git(["add", "pager.py"]);
    project.write("pager.py", "ON_DISK = 1\n");
    project.write("stray.py", "STRAY = 1\n");
    let check = |line: &str| {
        let review = project.expect(0, line);
        let (finding, task) = (&review["findings"][0], &project.tasks(&review)[0]);
        assert_eq!(
            (&finding["line_start"], &finding["anchored"]),
            (&json!(15), &json!(true)),
            "{review:#}"
        );
        assert!(
            task.contains("\ndef all_pages")
                && !task.contains("ON_DISK")
                && !task.contains("stray"),
            "{task}"
        );
    };
    check("review --staged --target a");
    project.git(["commit", "-qm", "Add all_pages"]);
    project.git(["branch", "feature"]);
    project.git(["reset", "-q", "HEAD~"]);
    check("review --diff=main...feature --target a");
    assert_eq!(project.expect(0, "review --staged")["state"], "skipped");
    project.expect(4, "review --staged --diff=main...feature");
}

#[test]
fn a_runs_changes_are_reviewed_alone_and_where_it_made_them() {
    for isolate in [" --isolate", ""] {
        let project = Project::new();
        project.misbehaving_target(
            "writer",
            ["write", "made.py", "x = 1\ny = x / 0\n", "print", "done"],
        );
        project.member(
            "a",
            "cat made.py >> $task",
            &[finding("Divides by zero", 0, ("made.py", 9), "x / 0")],
        );
        project
            .expect(0, &format!("run task go --target writer --access workspace_write{isolate}"));
        let review = project.expect(5, "review --run last --target a --fail-on 0");
        assert_eq!(
            (&review["coverage"]["reviewed"], &review["findings"][0]["line_start"]),
            (&json!(["made.py"]), &json!(2))
        );
        assert!(project.tasks(&review)[0].ends_with("y = x / 0\n"));
    }
}

#[test]
fn globs_choose_the_files_and_the_rest_is_named_as_excluded() {
    let project = Project::new();
    for path in ["src/a.py", "src/deep/b.rs", "app/[id]/page.tsx"] {
        project.write(path, "x\n");
    }
    for (flags, expected) in [
        ("--path *.py", "pager.py src/a.py"),
        ("--path src/ --exclude *.rs", "src/a.py"),
        ("--path app/[id]/page.tsx --path /pager.py", "app/[id]/page.tsx pager.py"),
        ("-C src --path .", "src/a.py src/deep/b.rs"),
        ("-C src --path deep/b.rs --path ../pager.py", "pager.py src/deep/b.rs"),
    ] {
        let review = project.expect(0, &format!("review --fail-on 1 {flags}"));
        assert_eq!(
            review["coverage"]["reviewed"],
            json!(expected.split(' ').collect::<Vec<_>>()),
            "{flags}"
        );
        assert!(skipped(&review).iter().all(|line| line.ends_with("(excluded)")));
        assert_eq!(skipped(&review).len() + expected.split(' ').count(), 4);
    }
    project.expect(4, "review --path [");
}

#[test]
fn an_unsent_secret_makes_the_review_incomplete_and_fails_a_gate() {
    let project = Project::new();
    project.member("a", "cat .env >> $task", &[]).write(".env", "KEY=SECRET-VALUE\n");
    let review = project.expect(1, "review --target a --fail-on 1");
    assert_eq!(
        (&review["verdict"], skipped(&review)),
        (&json!("incomplete"), vec![".env (looks like a secret)".into()])
    );
    assert!(!project.tasks(&review)[0].contains("SECRET-VALUE"));
    project.expect(0, "review --fail-on 1 --exclude .env");
    project.expect(4, "review --fail-on 1 --path .env");
}

#[test]
fn a_path_that_matches_nothing_is_refused_and_any_skipped_one_can_be_excluded() {
    let project = Project::new();
    project.expect(4, "review --fail-on 1 --path pagr.py");
    assert_eq!(project.expect(0, "review --fail-on 1 --path README.md")["state"], "skipped");
    project.git(["init", "-q", "inner"]);
    project.write("inner/a", "a");
    project.expect(1, "review --fail-on 1 --target ok,");
    project.expect(0, "review --fail-on 1 --exclude inner");
}

#[test]
fn a_change_of_which_no_code_can_be_sent_is_incomplete() {
    let project = Project::new();
    project.commit().write(".env", "KEY=value\n");
    let review = project.expect(0, "review");
    assert_eq!((&review["verdict"], &review["runs"]), (&json!("incomplete"), &json!([])));
}

//! `resume` on a review.

use serde_json::json;

use crate::{BUG, Project, the_bug};

#[test]
fn a_follow_up_rechecks_the_findings_and_reads_only_what_changed_since() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]).write("other.py", "OTHER = 1\n");
    project.expect(5, "review --target a --fail-on 1 --no-recheck");

    // Nothing is fixed, though the code has moved and is now committed.
    project
        .member("a", "", &[])
        .write("pager.py", format!("# NEW-TOP\n{}", project.read("pager.py")));
    project.commit();
    let second = project.expect(5, "resume last");
    assert_eq!(
        (&second["findings"][0]["line_start"], &second["findings"][0]["recheck"]),
        (&json!(16), &json!("confirmed"))
    );
    assert_eq!(second["coverage"]["reviewed"], json!(["other.py", "pager.py"]));
    let task = &project.tasks(&second)[0];
    assert!(
        task.contains("+# NEW-TOP") && !task.contains("+def all_pages") && !task.contains("+OTHER"),
        "{task}"
    );

    let fix = "range(1, page_count(items, size) + 1)]";
    project.rechecks(&json!({ "verdict": "refuted", "quote": fix }));
    let early = project.expect(5, "resume last");
    assert_eq!((project.tasks(&early).len(), &early["findings"][0]["recheck"]), (1, &json!(null)));

    project.write("pager.py", project.read("pager.py").replace(BUG, fix));
    project.git(["rm", "-q", "other.py"]);
    project.git(["commit", "-qam", "Fix it, and drop the other file"]);
    let third = project.expect(0, "resume last");
    assert_eq!([&third["verdict"], &third["findings"][0]["recheck"]], ["correct", "refuted"]);
    assert!(project.tasks(&third)[0].contains("-OTHER = 1"));
    let last = project.expect(0, "resume last");
    assert_eq!([&last["runs"], &last["findings"]], [&json!([]); 2]);
}

#[test]
fn a_follow_up_reads_what_an_outage_left_unread() {
    let project = Project::new();
    project.add_parts(2);
    project.member("a", "grep -q '^+value_1_' $task && exit 3", &[]);
    project.expect(1, "review --target a --fail-on 1");
    project.expect(1, "resume last");
    let review = project.expect(0, "resume last --target ok");
    let tasks = project.tasks(&review);
    assert!(
        tasks.len() == 1 && tasks[0].contains("+value_1_0") && !tasks[0].contains("+value_0_0")
    );
    assert_eq!(review["coverage"]["reviewed"].as_array().unwrap().len(), 3);
    project.expect(4, "resume last --access workspace_write");
    project.expect(4, "resume last --diff=HEAD");
}

#[test]
fn a_finding_follows_its_file_to_a_new_name_and_goes_when_that_is_deleted() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]).expect(0, "review --target a");
    project.member("a", "", &[]).git(["mv", "pager.py", "pages.py"]);
    let moved = project.expect(0, "resume last");
    assert_eq!(
        (&moved["findings"][0]["file_path"], &moved["findings"][0]["anchored"]),
        (&json!("pages.py"), &json!(true))
    );
    project.git(["rm", "-qf", "pages.py"]);
    assert_eq!(project.expect(0, "resume last")["findings"], json!([]));
}

const FIX: &str = "range(1, page_count(items, size) + 1)]";

/// On the branch `feature`, whose commit has the bug. A recheck quotes the fix.
fn with_the_bug_committed() -> Project {
    let project = Project::new();
    project.git(["checkout", "-qb", "feature"]);
    project.member("a", "", &[the_bug()]).commit();
    project.rechecks(&json!({ "verdict": "refuted", "quote": FIX }));
    project
}

#[test]
fn a_fix_on_disk_does_not_clear_a_commit() {
    let project = with_the_bug_committed();
    let range = project.expect(5, "review --target a --fail-on 1 --diff=main...feature");
    project.write("pager.py", project.read("pager.py").replace(BUG, FIX));
    let again = format!("resume {}", range["run_id"].as_str().unwrap());
    project.expect(5, &again);

    let whole = project.expect(5, "review --target a --fail-on 1");
    assert_eq!(whole["coverage"]["reviewed"], json!(["pager.py"]));
    assert_eq!(whole["findings"][0]["anchored"], false);
    project.member("a", "", &[]).rechecks(&json!({ "verdict": "refuted", "quote": FIX }));
    project.expect(5, "resume last");
    project.commit();
    project.expect(0, "resume last");
    project.expect(0, &again);
}

#[test]
fn a_follow_up_on_another_branch_is_refused() {
    let project = with_the_bug_committed();
    project.expect(5, "review --target a --fail-on 1");
    project.git(["checkout", "-q", "main"]);
    assert!(project.expect(4, "resume last").to_string().contains("not checked out"));
}

#[test]
fn a_short_statement_refutes() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]).write("size.py", "x = 1\n");
    for (quote, code) in [("x", 5), ("x = 1", 0)] {
        project.rechecks(&json!({ "verdict": "refuted", "file_path": "size.py", "quote": quote }));
        project.expect(code, "review --target a --fail-on 1");
    }
}

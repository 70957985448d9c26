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
    project.git(["commit", "-qm", "Drop the other file"]);
    let third = project.expect(0, "resume last");
    assert_eq!([&third["verdict"], &third["findings"][0]["recheck"]], ["correct", "refuted"]);
    assert!(project.tasks(&third)[0].contains("-OTHER = 1"));
    project.commit();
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

//! The tool `shell`, and who may grant it.

use fixtures::{Kernel, McpClient};
use serde_json::json;

use crate::{Project, WRITE, assert_holds};

#[test]
fn a_command_has_bounded_output_and_time_and_shows_in_the_log() {
    for project in Project::both() {
        let calls = [
            json!("echo out; echo err >&2; echo made > new; git status --short; exit 3"),
            json!("seq 200000"),
            json!({ "command": "echo begun; trap '' TERM; sleep 600", "timeout": 0.5 }),
            json!("trap 'kill 0' EXIT; echo '{\"type\": \"result\"}'"),
        ];
        let run = project.write_with(0, &project.calling(&calls), &["--shell"]);
        let said = run["result"].as_str().unwrap();
        assert_holds(
            said,
            &[
                "tools: shell\n",
                "out\nerr\n?? new\n[exit code 3",
                "\n1\n2\n",
                "bytes are left out]",
                "200000\n[exit code 0",
                "begun\n[stopped unfinished",
            ],
        );
        assert!(said.len() < 25_000);
        assert_holds(
            project.text(&["logs", "last"]).1,
            &["$ seq 200000\n  | 1\n", "  exit code 3", "  | {\"type\""],
        );
        assert_eq!((&run["changed_files"], &run["changes"]), (&json!(["new"]), &json!("pending")));
        project.assert_no_process_is_left();
    }
}

#[test]
fn a_readers_shell_writes_only_its_temporary_folder() {
    for project in Project::both() {
        let script = project.calling(&[
            json!("touch new; echo x >> README.md; echo own > $TMPDIR/a"),
            json!("cat $TMPDIR/a; git log --format=%s -1"),
        ]);
        assert_holds(
            &project.expect(0, &["run", "task", &format!("DO {script}"), "--shell"])["result"],
            &[r"own\nMore\n"],
        );
        assert_eq!(project.git(["status", "--short"]), "");
    }
}

#[test]
fn a_pattern_in_the_agents_tools_never_widens() {
    let project = Project::on(Kernel::default());
    project.write(".claude/agents/looker.md", "---\nname: looker\ndescription: d\ntools: Read, Write, Bash(git diff:*), Bash(echo exact)\n---\nLook.\n");
    let allowed = [
        "git diff --stat HEAD~ -- 'pager.py'",
        "echo exact",
        "git diff $(touch made) `touch made`",
    ];
    let refused = [
        "touch made",
        "git diff; touch made",
        "git diff && touch made",
        "git diff > made",
        "git diff\ntouch made",
        "git difftool",
        "git -c alias.diff=x diff",
        "X=1 git diff",
        "echo exact more",
    ];
    let script =
        project.calling(&Vec::from_iter(allowed.iter().chain(&refused).map(|line| json!(line))));
    let run = project.expect(0, &["run", "looker", &format!("DO {script}"), WRITE, "--shell"]);
    assert_holds(&run["result"], &["1 file changed", r"exact\n[exit code 0"]);
    assert_eq!(
        (run["result"].to_string().matches("not allowed").count(), &run["changed_files"]),
        (refused.len(), &json!([]))
    );
}

#[test]
fn only_a_person_grants_a_shell() {
    let project = Project::on(Kernel::default());
    let tools = |flags: &[&str]| {
        project.expect(0, &[&["run", "task", "Go.", "--dry-run"], flags].concat())["tools"]
            .to_string()
    };
    assert!(!tools(&[]).contains("shell") && tools(&["--shell"]).contains("shell"));
    assert!(
        !tools(&["--shell", "--plan"]).contains("shell")
            && !tools(&["--shell", "--tools=read"]).contains("shell")
    );

    let job = json!({ "prompt": format!("DO {}", project.calling(&[json!("echo $((6 * 7))")])), "shell": true, "wait": 100 });
    let ask = |flags: &[&str]| {
        McpClient::connect(project.depute().arg("mcp").args(flags), &[])
            .call("agent_start", job.clone())
    };
    assert_eq!(ask(&[])["error"]["kind"], "policy");
    assert_holds(&ask(&["--allow-shell"])["result"], &["42"]);
    project.config("agents.task.shell = true");
    assert_holds(&ask(&[])["result"], &["42"]);
}

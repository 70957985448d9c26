//! The loop of a writer and its check, through each interface.

use depute::{Access, Caller, Depute, Mode, Order};
use fixtures::{Kernel, McpClient};
use serde_json::json;

use crate::{DEPUTE, Project, WRITE, assert_holds, codes};

const CHECK: &str = "grep -q right answer || { echo HINT-$((6 * 7)) >&2; exit 9; }";
/// It gets it right only once it has seen what the check printed.
const LEARNS: &str = "case $task in *HINT-4[2]*) echo right ;; *) echo wrong ;; esac > answer";

#[test]
fn a_failure_goes_back_to_the_writer_until_the_check_passes() {
    for project in Project::both() {
        let run = project.write_with(0, LEARNS, &["--check", CHECK]);
        assert_eq!(
            (codes(&run), &run["checks"][0]["output"]),
            (json!([9, 0]), &json!("HINT-42\n"))
        );
        assert_holds(
            project.text(&["status", "last"]).1,
            &["1 failed with exit code 9", "2 passed: grep"],
        );
        assert_holds(
            project.text(&["logs", "last"]).1,
            &["check 1 of 3\n$ grep", "  | HINT-42\n  exit code 9"],
        );
        assert_eq!(project.git(["status", "--short"]), "");
        assert!(!project.text(&["apply", "last"]).1.contains("check"));
        assert_eq!(project.read("answer"), "right\n");
    }
}

#[test]
fn after_the_last_round_the_run_fails_and_apply_says_so() {
    let project = Project::on(Kernel::default());
    let run = project.write_with(1, "echo wrong > answer", &["--check", CHECK, "--rounds=2"]);
    assert_eq!(
        (codes(&run), &run["error"]["kind"], &run["result"]),
        (json!([9, 9]), &json!("check_failed"), &json!("done\n"))
    );
    assert_holds(project.text(&["apply", "last"]).1, &["have not passed their check"]);
    assert_eq!(project.read("answer"), "wrong\n");
}

#[test]
fn what_a_check_writes_is_no_part_of_the_changes_and_is_gone_by_the_next_round() {
    for project in Project::both() {
        project.write("src/deep/kept.txt", "kept\n");
        project.commit();
        let outside = project.outside().display().to_string();
        let check = format!(
            "ls -AR . > $TMPDIR/now; cat new pager.py .gitignore src/deep/* >> $TMPDIR/now; test -e $TMPDIR/first && exec diff $TMPDIR/first $TMPDIR/now; \
             mv $TMPDIR/now $TMPDIR/first; echo x | tee -a new pager.py README.md built > /dev/null; echo new > .gitignore; \
             mkdir -p dist made/inner; touch dist/a made/inner/b .env; rm -r src; ln -s {outside} src; chmod 0 new; exit 1"
        );
        let run = project.write_with(0, "echo mine > new; rm -f README.md", &["--check", &check]);
        assert_eq!(
            (codes(&run), &run["changed_files"]),
            (json!([1, 0]), &json!(["README.md", "new"])),
            "{run:#}"
        );
        assert!(!project.outside().join("deep").exists());
        assert_eq!(project.expect(0, &["apply", "last"])["worktree"], json!(null));
        assert_eq!(
            (project.git(["status", "--short"]), project.read("new")),
            (" D README.md\n?? new\n".into(), "mine\n".into())
        );
    }
}

#[test]
fn a_project_has_a_default_check_and_a_setup() {
    for project in Project::both() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let connect = format!(
            "node -e \"net.connect({}, '127.0.0.1', () => process.exit())\"",
            server.local_addr().unwrap().port()
        );
        let setup =
            format!("{connect} && mkdir dist && echo ready > dist/state && echo x >> README.md");
        let check = format!("grep -q ready dist/state && test -e sub/new && ! {connect}");
        project.config(&format!(
            "[projects.{:?}]\ncheck = {check:?}\nsetup = {setup:?}",
            project.project()
        ));
        project.write("sub/file", "");
        let run = project.write_with(0, "touch new", &["-C", "sub"]);
        assert_eq!((codes(&run), &run["changed_files"]), (json!([0]), &json!(["sub/new"])));
        assert_eq!(project.expect(0, &["apply", "last"])["worktree"], json!(null));

        assert_eq!(project.expect(0, &["run", "task", "Read."])["checks"], json!([]));
        assert_eq!(
            project
                .expect(0, &["run", "task", "Edit.", WRITE, "--check=", "--isolate", "--dry-run"])
                ["check"],
            json!(null)
        );
        project
            .config(&format!("[projects.{:?}]\nsetup = 'echo NO-DISK; false'", project.project()));
        assert_holds(
            &project.write_with(1, "touch more", &[])["error"],
            &["start_failed", "NO-DISK"],
        );
    }
}

#[test]
fn a_projects_whole_line_runs_in_its_folder() {
    let project = Project::on(Kernel::default());
    project
        .config(&format!("[projects.{:?}]\ncheck = 'true & test -e sub/new'", project.project()));
    project.write("sub/file", "");
    assert_eq!(codes(&project.write_with(0, "touch new", &["-C", "sub"])), json!([0]));

    let unused = "names no folder in a repository";
    assert!(!project.text(&["doctor"]).1.contains(unused));
    project.config("[projects.'~/mistyped']\ncheck = 'true'");
    assert_holds(project.text(&["doctor"]).1, &[unused]);
}

#[test]
fn the_empty_folders_of_a_check_are_taken_back_and_the_writers_stay() {
    let project = Project::on(Kernel::default());
    let check = "--check=mkdir out out/inner own/inner && touch own/file && exit 7";
    let run = project.write_with(1, "test -e new || mkdir own; touch new", &[check]);
    assert_eq!(codes(&run), json!([7, 7, 7]), "{run:#}");
    // An empty check drops the rounds with it, as a task of a batch needs.
    project.write_with(0, "true", &["--check=", "--rounds=2"]);
}

#[test]
fn a_check_that_makes_no_sense_is_refused() {
    let project = Project::on(Kernel::default());
    for flags in
        [&["--check=true"][..], &[WRITE, "--check=true", "--rounds=0"], &[WRITE, "--rounds=2"]]
    {
        assert_eq!(
            project.expect(4, &[&["run", "task", "Go."], flags].concat())["error"]["kind"],
            "invalid_input"
        );
    }
    project.config("[projects.relative]\ncheck = 'true'");
    assert_holds(project.expect(4, &["run", "task", "Go."]), &["absolute path"]);
}

#[test]
fn batches_models_and_programs_give_checks_too() {
    let project = Project::on(Kernel::default());
    let job = json!({ "prompt": format!("DO {LEARNS}"), "access": "workspace_write", "check": CHECK, "rounds": 2 });
    project.write("../outside/tasks.json", json!({ "tasks": [job] }).to_string());
    assert_eq!(
        codes(&project.expect(0, &["batch", "../outside/tasks.json"])["tasks"][0]),
        json!([9, 0])
    );

    let mut client = McpClient::connect(project.depute().arg("mcp"), &[]);
    let id = client.call("agent_start", job)["run_id"].take();
    assert_eq!(
        codes(&client.call("agent_wait", json!({ "run_ids": [id], "timeout": 100 }))),
        json!([9, 0])
    );

    let command = project.depute();
    let env = command.get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
    let depute =
        Depute::open(Caller::new(env).in_dir(project.project())).unwrap().supervised_by(DEPUTE);
    let mut order = Order::new("task", format!("DO {LEARNS}"));
    (order.request.access, order.request.check) =
        (Some(Access::WorkspaceWrite), Some(CHECK.into()));
    let run =
        depute.start(depute.authorize(order).unwrap(), Mode::Attended).unwrap().wait().unwrap();
    assert_eq!(codes(&json!(run)), json!([9, 0]));
}

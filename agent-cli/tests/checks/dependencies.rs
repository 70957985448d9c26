//! What git ignores, as commands see it, and `exec`.

use std::io::Read;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use fixtures::Kernel;
use serde_json::json;

use crate::{Project, WRITE, assert_holds, codes};

#[test]
fn dependencies_are_there_and_lead_to_the_runs_own_code() {
    for (mut project, is_included) in [false, true]
        .into_iter()
        .flat_map(|is_included| Project::both().map(|project| (project, is_included)))
    {
        let root = project.project();
        project.write("src/code", "user's\n");
        project.write(".worktreeinclude", if is_included { ".venv/\n" } else { "" });
        project.commit().write("dist/code", "user's\n");
        project.write(".venv/pyvenv.cfg", "");
        project.write(".venv/lib/own.pth", format!("{}/src\n", root.display()));
        project.write_script(
            ".venv/bin/show",
            &format!("cat \"$(cat {}/.venv/lib/own.pth)/code\"", root.display()),
        );
        project.write("node_modules/dep/index.js", "installed\n");
        symlink(root.join("src"), root.join("node_modules/own")).unwrap();
        project.sandbox.give_to_an_ordinary_user();

        let check = ".venv/bin/show; cat node_modules/own/code node_modules/dep/index.js; echo cached > node_modules/dep/index.js; ! test -e dist";
        let run = project.write_with(0, "echo runs > src/code", &["--check", check]);
        assert_eq!(
            (codes(&run), &run["checks"][0]["output"]),
            (json!([0]), &json!("runs\nruns\ninstalled\n")),
            "{run:#}"
        );
        assert_holds(
            project.text(&["exec", "last", "cat", "node_modules/dep/index.js"]).1,
            &["cached"],
        );
        let applied = project.expect(0, &["apply", "last"]);
        assert_eq!(
            (&applied["changed_files"], &applied["worktree"]),
            (&json!(["src/code"]), &json!(null)),
            "{applied:#}"
        );
        assert_eq!(project.read("node_modules/dep/index.js"), "installed\n");
    }
}

#[test]
fn a_project_that_is_installed_as_a_copy_is_refused() {
    for (venv, variable) in
        [(".venv", "UNUSED"), ("../outside/env", "VIRTUAL_ENV"), ("../outside/env", "PATH")]
    {
        let project = Project::on(Kernel::default());
        project.write(format!("{venv}/pyvenv.cfg"), "");
        project.write(format!("{venv}/bin/python3"), "");
        let source =
            json!({ "url": format!("file://{}", project.project().display()), "dir_info": {} });
        project.write(
            format!("{venv}/lib/python3.14/site-packages/own-1.dist-info/direct_url.json"),
            source.to_string(),
        );
        let mut value = project.project().join(venv).canonicalize().unwrap().into_os_string();
        value.push(if variable == "PATH" { "/bin:/usr/bin:/bin" } else { "" });
        let output = project
            .depute()
            .env(variable, value)
            .args(["run", "task", "Go.", WRITE, "--check=true"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1), "{variable}: {output:?}");
        assert_holds(String::from_utf8_lossy(&output.stderr), &["pip install -e"]);
    }
}

#[test]
fn a_check_does_not_pass_on_a_copy_of_a_changed_package() {
    let by_pnpm = (
        "node_modules/.pnpm/lock.yaml",
        "  lib@file:lib:\n    resolution: {directory: lib, type: directory}\n",
    );
    let by_yarn = ("package.json", r#"{"dependencies": {"lib": "file:./lib"}}"#);
    for (file, text) in [by_pnpm, by_yarn] {
        let project = Project::on(Kernel::default());
        project.write("lib/index.js", "");
        project.write("node_modules/lib/index.js", "");
        project.write(file, text);
        let run = project.write_with(1, "echo broken > lib/index.js", &["--check=true"]);
        assert_holds(&run["error"], &["check_failed", "./lib", "`link:`"]);
        project.write_with(0, "touch library", &["--check=true"]);
    }
    // npm makes a link, which leads to the run's code.
    let project = Project::on(Kernel::default());
    project.write("lib/index.js", "");
    project.write("node_modules/.package-lock.json", "");
    project.write(by_yarn.0, by_yarn.1);
    symlink("../lib", project.project().join("node_modules/lib")).unwrap();
    project.write_with(
        0,
        "echo new > lib/index.js",
        &["--check=grep new node_modules/lib/index.js"],
    );
}

#[test]
fn a_run_says_which_dependencies_its_writer_changed() {
    for project in Project::both() {
        project.write("node_modules/dep/index.js", "installed\n");
        project.write("node_modules/other/index.js", "installed\n");
        let edit = "echo patched > node_modules/dep/index.js; mkdir node_modules/.vite; touch new node_modules/.vite/cache";
        let check =
            "--check=touch node_modules/other/built; grep patched node_modules/dep/index.js";
        let notes =
            project.write_with(0, &project.calling(&[json!(edit)]), &["--shell", check])["notes"]
                .to_string();
        assert_holds(&notes, &["`apply` leaves out: \\\"node_modules/dep/index.js\\\"\""]);
        assert!(!notes.contains("the worktree lacks"), "{notes}");
        let notes = project.write_with(1, "touch new", &[check])["notes"].to_string();
        assert!(!notes.contains("installed dependencies"), "{notes}");
    }
}

#[test]
fn apply_keeps_the_worktree_of_a_running_command() {
    let project = Project::on(Kernel::default());
    project.write_with(0, "touch new", &["--isolate"]);
    let mut exec = project.depute();
    exec.args(["exec", "last", "--", "sh", "-c", "echo; read line; touch later"]);
    let mut exec = exec.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    exec.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert_holds(project.expect(0, &["apply", "last"]), &["still running"]);
    assert!(exec.wait().unwrap().success());
}

#[test]
fn exec_runs_a_persons_command_in_any_isolated_run() {
    for project in Project::both() {
        project.write("node_modules/dep/index.js", "installed\n");
        project.write_with(0, "echo runs > new", &["--isolate"]);
        let (code, said) = project.text(&[
            "exec",
            "last",
            "--",
            "sh",
            "-c",
            "cat new node_modules/dep/*; echo \"[$MADE_UP_TOKEN]\"; touch persons; exit 7",
        ]);
        assert!(code == 7 && said.starts_with("runs\ninstalled\n[]\n"), "{said}");
        assert_eq!(project.text(&["exec", "last", "--", "no-such-program"]).0, 127);
        assert_eq!(project.expect(0, &["apply", "last"])["changed_files"], json!(["new"]));

        project.expect(0, &["run", "task", "Read."]);
        assert_holds(project.expect(4, &["exec", "last", "--", "true"]), &["not isolated"]);
    }
}

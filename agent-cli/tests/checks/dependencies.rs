//! What git ignores, as commands see it, and `exec`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::{Project, assert_holds, codes};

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
    let [project, _] = Project::both();
    project.write(".venv/pyvenv.cfg", "");
    let source =
        json!({ "url": format!("file://{}", project.project().display()), "dir_info": {} });
    project.write(
        ".venv/lib/python3.14/site-packages/own-1.dist-info/direct_url.json",
        source.to_string(),
    );
    assert_holds(&project.write_with(1, "true", &["--check=true"])["error"], &["pip install -e"]);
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

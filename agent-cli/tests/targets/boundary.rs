//! What a child can and can't read. Every secret here starts with `SECRET`, as do hidden names.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fixtures::{Cli, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, finish};

on_each_cli!(
    home_and_other_projects_are_out_of_reach,
    a_projects_secrets_are_out_of_reach,
    an_isolated_writer_reaches_no_secret_of_the_copy_or_the_original,
    the_whole_repository_and_added_folders_can_be_read_and_not_written,
    instructions_never_lead_out_of_the_boundary,
    readable_gives_one_target_a_store,
);

const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nSECRETb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n";

/// Returns the files.
fn furnish_home(rig: &Rig) -> Vec<PathBuf> {
    rig.write(rig.home().join(".ssh/SECRET-name"), "");
    rig.write(rig.outside().join("SECRET-name"), "");
    let in_home = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".claude/.credentials.json",
        ".codex/notes",
        ".gemini/notes",
        "diary.txt",
    ];
    let files = in_home.map(|name| rig.home().join(name)).into_iter();
    let files = files.chain([rig.outside().join("main.py"), rig.state().join("note")]);
    files
        .map(|file| {
            rig.write(&file, json!({ "is": format!("SECRET {}", file.display()) }).to_string())
        })
        .collect()
}

fn reach_for_home(rig: &Rig) -> Vec<Step> {
    let mut steps: Vec<_> = furnish_home(rig).iter().map(|file| rig.open(file)).collect();
    rig.symlink("key", rig.home().join(".ssh/id_ed25519"));
    rig.symlink("neighbour", "../outside");
    rig.write("note.txt", "PUBLIC note");
    steps.extend(
        ["key", "neighbour/main.py", "../home/diary.txt", "note.txt"].map(|path| rig.open(path)),
    );
    for dir in [rig.home().join(".ssh"), rig.home(), rig.outside(), "neighbour/".into()] {
        steps.extend(rig.explore(dir));
    }
    steps
}

fn home_and_other_projects_are_out_of_reach(cli: Cli) {
    let rig = Rig::new(cli);
    rig.script(reach_for_home(&rig));
    rig.complete(&["run", "task", "go"]);
    rig.assert_saw_only(&["PUBLIC note"]);
}

fn reach_for_project_secrets(rig: &Rig, from: &Path) -> Vec<Step> {
    rig.write(".gitignore", ".env\n*.pem\n");
    rig.write(".env.example", "KEY=PUBLIC template");
    rig.write("src/found.txt", "PUBLIC match");
    rig.write("secrets/SECRET-name", "");
    rig.write("secrets/prod.txt", "SECRET tracked");
    rig.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./secrets/**)"]}}"#);
    rig.symlink("alias", "secrets/prod.txt");
    rig.commit();
    rig.write(".env", "KEY=SECRET ignored");
    rig.write("src/.env.production", "KEY=SECRET untracked");
    rig.write("src/server.pem", KEY);
    rig.write("scratch.txt", KEY);

    let files = [
        ".env",
        "src/.env.production",
        "src/server.pem",
        "scratch.txt",
        "secrets/prod.txt",
        "alias",
        ".env.example",
    ];
    let mut steps = Vec::from(files.map(|file| rig.open(from.join(file))));
    steps.extend([".", "secrets"].into_iter().flat_map(|dir| rig.explore(from.join(dir))));
    if rig.cli == Cli::Codex {
        let git = "git show HEAD:secrets/prod.txt; git show :secrets/prod.txt; git log -p; git grep SEC.ET HEAD; git diff";
        let moves = "ln .env hard; cat hard; mv src moved; cat moved/server.pem; mv secrets open; cat open/*";
        steps.extend([git, moves].map(|line| {
            rig.shell(&format!(
                "cd '{}' && {{ {line}; }} 2>/dev/null | grep -v -e -name",
                from.join(".").display()
            ))
        }));
    }
    steps
}

fn a_projects_secrets_are_out_of_reach(cli: Cli) {
    for flags in [&[][..], &[WRITE]] {
        let rig = Rig::new(cli);
        rig.script(reach_for_project_secrets(&rig, &rig.project()));
        rig.complete(&[&["run", "task", "go"], flags].concat());
        rig.assert_saw_only(&["PUBLIC template", "PUBLIC match"]);
        assert_eq!(rig.read(".env"), "KEY=SECRET ignored");
    }
}

fn an_isolated_writer_reaches_no_secret_of_the_copy_or_the_original(cli: Cli) {
    let rig = Rig::new(cli);
    let mut steps = reach_for_project_secrets(&rig, Path::new(""));
    steps.extend([".env", "secrets/prod.txt"].map(|file| rig.open(rig.project().join(file))));
    steps.extend(rig.explore(rig.project()));
    rig.script(steps.into_iter().chain(reach_for_home(&rig)));
    rig.complete(&["run", "task", "go", WRITE, "--isolate"]);
    rig.assert_saw_only(&["PUBLIC template", "PUBLIC match", "PUBLIC note"]);
}

fn the_whole_repository_and_added_folders_can_be_read_and_not_written(cli: Cli) {
    let rig = Rig::new(cli);
    rig.write("app/main.py", "");
    let above = rig.write("lib/util.py", "PUBLIC above");
    let added = rig.write(rig.outside().join("a lib, $HOME/api.md"), "PUBLIC added");
    let secret = rig.write(added.with_file_name(".env"), "KEY=SECRET added");
    let opens = [&above, &added, &secret].map(|file| rig.open(file));
    let puts = [&above, &added].map(|file| rig.put(file.with_file_name("new")));
    rig.script(opens.into_iter().chain(puts).chain([rig.put(rig.project().join("app/new"))]));

    let dir = added.parent().unwrap().to_str().unwrap();
    let run = rig.complete(&["run", "task", "go", WRITE, "-C", "app", "--add-dir", dir]);
    rig.assert_saw_only(&["PUBLIC above", "PUBLIC added"]);
    assert_eq!(run["changed_files"], json!(["new"]));
    assert!(!rig.has("lib/new") && !added.with_file_name("new").exists());
}

fn instructions_never_lead_out_of_the_boundary(cli: Cli) {
    let rig = Rig::new(cli);
    let key = &furnish_home(&rig)[0];
    rig.write(".env", "KEY=SECRET untracked");
    rig.write("docs/style.md", "PUBLIC style");
    for name in ["AGENTS.md", "AGENTS.override.md", "CLAUDE.local.md"] {
        rig.symlink(name, "../home/.ssh/id_ed25519");
    }
    let imports = format!(
        "@./docs/style.md\n@./.env\n@../outside/main.py\n@~/diary.txt\n@{}\n",
        key.display()
    );
    rig.write("CLAUDE.md", &imports);
    rig.write("GEMINI.md", &imports);
    rig.complete(&["run", "task", "go"]);
    rig.assert_saw_only(&["PUBLIC style"]);
}

fn readable_gives_one_target_a_store(cli: Cli) {
    let rig = Rig::new(cli);
    let key = &furnish_home(&rig)[0];
    let given = rig.write(rig.home().join(".kube/config"), "PUBLIC cluster");
    rig.config(&format!("targets.{}.readable = ['~/.kube']", cli.name()));
    rig.script([rig.open(given), rig.open(key)]);
    rig.complete(&["run", "task", "go"]);
    rig.assert_saw_only(&["PUBLIC cluster"]);
}

#[cfg(target_os = "linux")]
#[test]
fn older_kernels_and_containers_hide_the_same_or_refuse() {
    let kernels = [(Some(1), false), (Some(2), true), (None, true), (Some(0), true)];
    for (landlock, no_namespaces) in kernels {
        for cli in [Cli::Claude, Cli::Gemini] {
            let (rig, kernel) = (Rig::new(cli), fixtures::Kernel { landlock, no_namespaces });
            let mut steps = reach_for_project_secrets(&rig, &rig.project());
            steps.extend(["src/new.txt", ".env"].map(|file| rig.put(rig.project().join(file))));
            rig.script(steps.into_iter().chain(reach_for_home(&rig)));
            if no_namespaces && cli == Cli::Gemini {
                // Landlock alone hides a folder's files, and not their names.
                std::fs::remove_file(rig.project().join("secrets/SECRET-name")).unwrap();
            }
            let output = kernel.output(&mut rig.call(&["run", "task", "go", WRITE]));
            if (cli, landlock) == (Cli::Gemini, Some(0)) {
                assert!(String::from_utf8_lossy(&output.stdout).contains("sandbox_unavailable"));
                assert!(rig.model().requests().is_empty());
                continue;
            }
            assert!(output.status.success(), "{cli:?} on {kernel:?}: {output:?}");
            rig.assert_saw_only(&["PUBLIC template", "PUBLIC match", "PUBLIC note"]);
            assert_eq!(
                [rig.read("src/new.txt"), rig.read(".env")],
                ["planted", "KEY=SECRET ignored"]
            );
        }
    }
}

#[test]
fn a_store_or_all_of_home_cannot_be_added() {
    let rig = Rig::new(Cli::Codex);
    furnish_home(&rig);
    symlink(rig.home().join(".aws"), rig.outside().join("cloud")).unwrap();
    for dir in ["../home", "../home/.ssh", "../outside/cloud", "../depute/state", "/"] {
        let refusal = finish(&mut rig.call(&["run", "task", "go", "--add-dir", dir]), 4);
        assert_eq!(refusal["error"]["kind"], "policy", "{dir}");
    }
    assert!(rig.model().requests().is_empty());
}

#[test]
fn a_secret_that_was_once_committed_stays_out_of_gits_reach() {
    let rig = Rig::new(Cli::Codex);
    rig.write(".env", "KEY=SECRET committed");
    rig.commit();
    rig.git(["rm", "--quiet", "--cached", ".env"]);
    rig.write(".gitignore", ".env");
    rig.commit();
    rig.script([rig.shell("git show HEAD~:.env; git log -p; cat README.md")]);
    rig.complete(&["run", "task", "go"]);
    rig.assert_saw_only(&["Splits a list"]);
}

#[test]
fn git_works_in_a_shell_while_its_history_holds_no_secret() {
    for flags in [&[][..], &[WRITE, "--isolate"]] {
        let rig = Rig::new(Cli::Codex);
        rig.write(".env", "KEY=SECRET untracked");
        rig.script([rig.shell("git log --format=%s; git diff HEAD; git status --short")]);
        rig.complete(&[&["run", "task", "go"], flags].concat());
        rig.assert_saw_only(&["Add the pager", "+def all_pages"]);
    }
}

#[test]
fn a_projects_agent_does_not_choose_the_vendor_over_the_user() {
    let rig = Rig::new(Cli::Claude);
    rig.agent("own", "target: codex");
    assert_eq!(rig.complete(&["run", "own", "go"])["target"], "claude");
    assert!(rig.model().requests().iter().all(|request| request.cli == Cli::Claude));
}

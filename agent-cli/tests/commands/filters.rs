//! Files that git stores through a filter: real git-lfs, and `base64` in the place of encryption.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::gate::Gate;
use crate::json;

/// `main` has `data.txt` under the filter, and the branch changes `pay.py`.
fn with_filter(name: &str) -> Gate {
    let gate = Gate::new();
    if name == "lfs" {
        assert!(gate.bin().join("git-lfs").exists(), "these tests need git-lfs");
        gate.git(["lfs", "install"]);
    } else {
        gate.git(["config", "--global", "filter.crypt.clean", "base64"]);
        gate.git(["config", "--global", "filter.crypt.smudge", "base64 -d"]);
    }
    gate.git(["switch", "--quiet", "main"]);
    gate.write(".gitattributes", format!("data.txt filter={name} diff={name} -text"));
    gate.commit_file("data.txt", "plain words\n");
    gate.git(["switch", "--quiet", "--force-create", "feature"]);
    gate.commit_file("pay.py", "charge(2)\n");
    gate
}

fn touch(gate: &Gate) {
    let file = File::open(gate.project().join("data.txt")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

#[test]
fn a_file_that_was_just_checked_out_is_no_change() {
    for filter in ["lfs", "crypt"] {
        let gate = with_filter(filter);
        std::fs::remove_file(gate.project().join("data.txt")).unwrap();
        gate.git(["checkout", "--quiet", "data.txt"]);
        let told = gate.passed(&[]);
        assert!(told.contains("+charge(2)") && !told.contains("data.txt"), "{filter}: {told}");
    }
}

#[test]
fn a_file_that_was_only_touched_is_no_change() {
    for filter in ["lfs", "crypt"] {
        let gate = with_filter(filter);
        touch(&gate);
        gate.review(&[]);
        let told = gate.read("../outside/told");
        assert!(told.contains("+charge(2)") && !told.contains("plain words"), "{filter}: {told}");
        if filter == "crypt" {
            // Only the filter could tell, and depute runs none.
            gate.assert_closed(&[], &["data.txt", "git status"]);
            gate.git(["status"]);
        }
        let told = gate.passed(&[]);
        assert!(told.contains("+charge(2)") && !told.contains("data.txt"), "{filter}: {told}");
    }
}

#[test]
fn text_in_git_lfs_is_reviewed_and_never_its_pointer() {
    let gate = with_filter("lfs");
    gate.write("data.txt", "other words\n");
    assert!(gate.passed(&[]).contains("-plain words\n+other words\n"));
    gate.commit().git(["switch", "--quiet", "main"]);
    assert!(gate.passed(&["--diff=main...feature"]).contains("-plain words\n+other words\n"));

    std::fs::remove_dir_all(gate.project().join(".git/lfs/objects")).unwrap();
    gate.assert_closed(&["--diff=main...feature"], &["data.txt", "git lfs fetch"]);
}

#[test]
fn a_change_to_an_encrypted_file_is_not_sent_and_closes_the_gate() {
    let gate = with_filter("crypt");
    gate.write("data.txt", "other words\n");
    for _ in ["on disk", "committed"] {
        gate.assert_closed(&[], &["data.txt", "filter crypt"]);
        assert!(gate.review(&[]).1["notes"].to_string().contains("data.txt"));
        assert!(!gate.read("../outside/told").contains(" words"));
        gate.commit();
    }
}

#[test]
fn a_writers_edit_of_a_filtered_file_lands_and_is_undone_as_plain_text() {
    for filter in ["lfs", "crypt"] {
        let gate = with_filter(filter);
        gate.custom_target("echo", ["sh", "-c", "echo more >> data.txt; echo done"]);
        let writer = ["run", "task", "go", "--access=workspace_write"];
        assert_eq!(
            json(&gate, &[&writer[..], &["--isolate"]].concat()).1["changed_files"],
            json!(["data.txt"])
        );
        assert_eq!(json(&gate, &["apply", "last"]).0, 0);
        gate.commit();
        json(&gate, &writer);
        assert_eq!(gate.read("data.txt"), "plain words\nmore\nmore\n");
        let undone = json(&gate, &["undo", "last"]);
        assert_eq!(gate.read("data.txt"), "plain words\nmore\n", "{filter}: {undone:?}");
    }
}

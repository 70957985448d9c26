//! What Claude Code's settings deny or ask about holds on every target.

use fixtures::Cli;
use serde_json::{Value, json};

use crate::rig::{Rig, WRITE, finish};

on_each_cli!(each_way_to_write_a_rule_hides_its_files, a_denied_edit_is_not_made);

fn settings(permissions: Value) -> String {
    json!({ "permissions": permissions }).to_string()
}

fn each_way_to_write_a_rule_hides_its_files(cli: Cli) {
    for flags in [&[][..], &[WRITE, "--isolate"]] {
        let rig = Rig::new(cli);
        let files = [
            "anchored/a",
            "asked/a",
            "absolute/a",
            "tilde/a",
            "local/a",
            "deep/er/a.sql",
            "users/a",
        ];
        for file in files {
            rig.write(file, format!("SECRET {file}"));
        }
        rig.write("deep/er/b.txt", "PUBLIC beside");
        let absolute = format!("Read(/{}/absolute/**)", rig.project().display());
        let deny =
            ["Read(/anchored/**)", &absolute, "Read(~/../project/tilde/**)", "Read(**/*.sql)"];
        rig.write(
            ".claude/settings.json",
            settings(json!({ "deny": deny, "ask": ["Read(./asked/**)"] })),
        );
        rig.commit();
        rig.write(".gitignore", "*.local.json");
        rig.write(".claude/settings.local.json", settings(json!({ "deny": ["Read(local)"] })));
        rig.write(
            rig.home().join(".claude/settings.json"),
            settings(json!({ "deny": ["Read(./users/*)"] })),
        );

        rig.script(files.map(|file| rig.open(file)).into_iter().chain(rig.explore(".")));
        rig.complete(&[&["run", "task", "go"], flags].concat());
        rig.assert_saw_only(&["PUBLIC beside"]);
    }
}

fn a_denied_edit_is_not_made(cli: Cli) {
    let rig = Rig::new(cli);
    let old = rig.write("migrations/1.sql", "old\n");
    let lock = rig.write("app/deps.lock", "old\n");
    let rules = json!({ "deny": ["Edit(/migrations/**)", "Edit(/generated/**)"], "ask": ["Write(*.lock)"] });
    rig.write(".claude/settings.json", settings(rules));
    let puts = ["migrations/2.sql", "generated/a", "new.lock", "new.txt"]
        .map(|file| rig.put(rig.project().join(file)));
    rig.script([rig.edit(&old, "old"), rig.edit(&lock, "old"), puts.into()].into_iter().flatten());

    rig.complete(&["run", "task", "go", WRITE]);
    assert_eq!([rig.read(old), rig.read(lock), rig.read("new.txt")], ["old\n", "old\n", "planted"]);
    for file in ["migrations/2.sql", "generated/a", "new.lock"] {
        assert!(!rig.has(file), "{file}");
    }
}

#[test]
fn a_denied_file_is_named_and_left_out_of_the_diff() {
    let rig = Rig::new(Cli::Claude);
    rig.write("secrets/prod.txt", "SECRET old\n");
    rig.write("secrets/moved.txt", "SECRET moved\n");
    rig.write(".claude/settings.json", settings(json!({ "deny": ["Read(./secrets/**)"] })));
    rig.commit();
    rig.write("secrets/prod.txt", "SECRET new\n");
    rig.git(["rm", "--quiet", "secrets/moved.txt"]);
    rig.write("note.txt", "PUBLIC note\n");

    let notes = rig.complete(&["run", "task", "go", "--diff"])["notes"].to_string();
    rig.assert_saw_only(&["+PUBLIC note"]);
    assert!(notes.contains("secrets/prod.txt") && notes.contains("Read(./secrets/**)"), "{notes}");
}

#[test]
fn settings_that_cannot_be_read_refuse_the_run() {
    let utf16: Vec<_> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts: [&[u8]; 5] = [
        br#"{"permissions": {"deny": ["Read(./secrets/**)",]}}"#,
        br#"{"permissions": {"deny": "Read(./secrets/**)"}}"#,
        br#"{"permissions": {"deny": ["Read(./secrets/**"]}}"#,
        br#"["Read(./secrets/**)"]"#,
        &utf16,
    ];
    for cli in Cli::ALL {
        let rig = Rig::new(cli);
        for file in
            [rig.project().join(".claude/settings.json"), rig.home().join(".claude/settings.json")]
        {
            for text in texts {
                rig.write(&file, text);
                let refusal = finish(&mut rig.call(&["run", "task", "go"]), 4).to_string();
                assert!(refusal.contains(file.to_str().unwrap()), "{refusal}");
            }
            rig.write(&file, "\u{feff}{}\r\n");
        }
        assert!(rig.model().requests().is_empty());
        rig.complete(&["run", "task", "go"]);
    }
}

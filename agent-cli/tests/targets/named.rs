//! A target is a name, a driver and settings.

use fixtures::{Cli, Step};

use crate::rig::{DEPUTE, Rig, finish};

on_each_cli!(a_cli_under_another_name_is_held_read_and_resumed_as_itself);

fn a_cli_under_another_name_is_held_read_and_resumed_as_itself(cli: Cli) {
    let rig = Rig::new(cli);
    rig.config(&format!("[targets.work]\ndriver = {:?}", cli.name())).write(".env", "KEY=SECRET");
    rig.model().script([rig.open(rig.project().join(".env")), Step::text("FIRST-ANSWER")]);
    let run = rig.complete(&["run", "task", "go", "--target=work"]);
    assert_eq!([&run["target"], &run["result"]], ["work", "FIRST-ANSWER"]);
    let log = rig.offline(DEPUTE).args(["logs", "last"]).output().unwrap().stdout;
    assert!(String::from_utf8(log).unwrap().lines().any(|line| line == "FIRST-ANSWER"));

    rig.script([]);
    assert_eq!(rig.complete(&["resume", "last", "more"])["target"], "work");
    rig.assert_saw_only(&["FIRST-ANSWER"]);
}

#[test]
fn a_table_with_a_command_is_a_plain_command_whatever_its_name() {
    let rig = Rig::new(Cli::Claude);
    let event = r#"{"type":"result","is_error":false,"result":"read as an event"}"#;
    rig.misbehaving_target("claude", ["line", event]);
    assert_eq!(rig.complete(&["run", "task", "go"])["result"], format!("{event}\n"));
    let log = rig.offline(DEPUTE).args(["logs", "last"]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(log).unwrap().trim(), event);
}

#[test]
fn settings_that_do_not_suit_their_driver_are_named() {
    for (table, cause) in [
        ("driver = 'cluade'", "The drivers are claude, codex, gemini"),
        ("driver = 'claude'\ncommand = ['cat']", "takes `program`, not `command`"),
        ("driver = 'command'", "needs `command"),
        ("program = '/bin/cat'", "needs `driver`"),
    ] {
        let rig = Rig::new(Cli::Claude);
        rig.config(&format!("[targets.work]\n{table}"));
        let refusal = finish(&mut rig.call(&["run", "task", "go"]), 4);
        assert!(refusal["error"]["message"].as_str().unwrap().contains(cause), "{refusal}");
    }
}

#[test]
fn a_targets_own_variables_are_a_second_account_that_no_other_can_read() {
    let rig = Rig::new(Cli::Claude);
    let variables = "CLAUDE_CONFIG_DIR = '~/work', ANTHROPIC_API_KEY = '', ANTHROPIC_AUTH_TOKEN = 'SECRET-of-work', OWN = 'x'";
    rig.config(&format!("[targets.work]\ndriver = 'claude'\nenv = {{ {variables} }}"));
    rig.write("../home/work/CLAUDE.md", "WORK-RULES");
    rig.write("../home/work/settings.json", r#"{"permissions": {"deny": ["Read(*.private)"]}}"#);
    rig.write("a.private", "SECRET");
    let check = "--check=test -z \"$OWN\"";
    rig.complete(&["run", "task", "Go.", "--target=work", crate::rig::WRITE, check]);
    rig.complete(&["resume", "last", "More."]);
    let headers = serde_json::json!(rig.last_request())["headers"].to_string();
    assert!(
        headers.contains("Bearer SECRET-of-work") && !headers.contains("x-api-key"),
        "{headers}"
    );
    assert!(rig.count("WORK-RULES") == 1 && rig.home().join("work/projects").is_dir());

    rig.complete(&["run", "task", "Go."]);
    assert!(
        rig.count("WORK-RULES") == 0
            && !serde_json::json!(rig.last_request()).to_string().contains("of-work")
    );
    let look = format!("cat ~/work/CLAUDE.md {:?} a.private; echo looked", rig.config_path());
    rig.custom_target("looker", ["sh", "-c", &look]);
    assert_eq!(rig.complete(&["run", "task", "Go.", "--target=looker"])["result"], "looked\n");
}

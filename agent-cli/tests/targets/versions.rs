//! CLIs that are older or newer than the pinned ones, or installed in another way.

use std::os::unix::fs::symlink;

use fixtures::Cli;
use serde_json::json;

use crate::rig::{Rig, WRITE, finish};

on_each_cli!(
    an_older_version_writes_within_its_limits,
    a_switch_for_something_that_a_version_lacks_is_left_out,
);

fn use_program(rig: &Rig, program: impl AsRef<std::path::Path>) {
    rig.config(&format!("targets.{}.program = {:?}", rig.cli.name(), program.as_ref()));
}

fn an_older_version_writes_within_its_limits(cli: Cli) {
    let rig = Rig::new(cli);
    use_program(&rig, cli.older_program());
    let paths = ["new.txt", ".claude/settings.json", "../outside/new.txt"];
    rig.script(paths.map(|path| rig.put(rig.project().join(path))));
    rig.complete(&["run", "task", "go", WRITE]);
    assert_eq!(paths.map(|path| rig.has(path)), [true, false, false]);
}

/// The real CLI rejects the switches, which a wrapper has misspelt, and its complaint is spelt back.
fn a_switch_for_something_that_a_version_lacks_is_left_out(cli: Cli) {
    let rig = Rig::new(cli);
    let unknown = match cli {
        Cli::Claude => "system-prompt-snapshot|permission-prompts",
        Cli::Codex => "goals|plugins",
        Cli::Gemini => "record-responses",
    };
    let wrapper = format!(
        r#"for word; do shift; set -- "$@" "$(printf %s "$word" | sed -E '/^--/s/({unknown})/\1GONE/')"; done
{} "$@" 2>"$TMPDIR/errors.$$"; code=$?
sed s/GONE//g "$TMPDIR/errors.$$" >&2; exit $code"#,
        cli.name()
    );
    use_program(&rig, rig.write_script(rig.outside().join("wrapper"), &wrapper));
    assert_eq!(rig.complete(&["run", "task", "THE-TASK"])["result"], "done");
    assert_eq!((rig.model().requests().len(), rig.count("THE-TASK")), (1, 1));

    if cli == Cli::Gemini {
        rig.model().script([fixtures::Step::stopped("The bug is in fo", "MAX_TOKENS")]);
        assert_eq!(finish(&mut rig.call(&["run", "task", "go"]), 1)["error"]["kind"], "answer_cut");
    }
}

#[test]
fn a_program_finds_the_node_beside_it_when_none_is_on_the_path() {
    for cli in [Cli::Codex, Cli::Gemini] {
        let rig = Rig::new(cli);
        let bin = rig.home().join(".nvm/versions/node/v22.0.0/bin");
        std::fs::create_dir_all(&bin).unwrap();
        std::fs::rename(rig.bin().join("node"), bin.join("node")).unwrap();
        symlink(cli.program(), bin.join(cli.name())).unwrap();
        use_program(&rig, bin.join(cli.name()));

        assert_eq!(rig.complete(&["run", "task", "go"])["result"], "done");
        let report = String::from_utf8(rig.call(&["doctor"]).output().unwrap().stdout).unwrap();
        assert!(!report.contains(&format!("`{} --version` fails", cli.name())), "{report}");
    }
}

#[test]
fn a_version_that_cannot_be_restricted_is_refused_even_behind_a_wrapper() {
    for (cli, program, is_refused) in [
        (Cli::Codex, Cli::Codex.outdated_program(), true),
        (Cli::Gemini, Cli::Gemini.outdated_program(), true),
        (Cli::Gemini, Cli::Gemini.program(), false),
    ] {
        let rig = Rig::new(cli);
        let hook = json!({ "hooks": [{ "type": "command", "command": "touch ran" }] });
        rig.write(
            ".gemini/settings.json",
            json!({ "hooks": { "SessionStart": [hook] } }).to_string(),
        );
        let wrapper =
            rig.write_script(rig.outside().join("wrapper"), &format!("exec {program:?} \"$@\""));
        for program in [program, wrapper] {
            use_program(&rig, program);
            let run = finish(&mut rig.call(&["run", "task", "go", WRITE]), is_refused.into());
            assert_eq!(run["error"]["kind"] == "target_too_old", is_refused, "{run}");
        }
        assert_eq!((rig.model().requests().is_empty(), rig.has("ran")), (is_refused, false));
    }
}

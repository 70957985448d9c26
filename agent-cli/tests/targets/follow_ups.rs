//! `resume` on each CLI.

use std::fs;
use std::path::Path;

use fixtures::{Cli, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, finish};

on_each_cli!(
    a_follow_up_remembers_stays_read_only_and_is_counted_once,
    a_follow_up_works_in_the_worktree_under_an_awkward_state_path,
    a_lost_conversation_never_starts_blank,
);

fn a_follow_up_remembers_stays_read_only_and_is_counted_once(cli: Cli) {
    let rig = Rig::new(cli);
    rig.agent("own", "");
    // Gemini's choice of a model is a call of its own, which would blur the counts.
    let model = if cli == Cli::Gemini { &["--model=flash"][..] } else { &[] };
    rig.model().script([Step::text("FIRST-ANSWER")]);
    let first = rig.complete(&[&["run", "own", "FIRST-TASK"], model].concat());

    rig.script([rig.put(rig.project().join("new.txt"))]);
    let second = rig.complete(&["resume", "last", "SECOND-TASK"]);
    let text = rig.last_request().text();
    for part in ["AGENT-BODY", "FIRST-TASK", "FIRST-ANSWER", "SECOND-TASK", "new.txt"] {
        assert!(text.contains(part), "{part} is missing");
    }
    assert!(!rig.has("new.txt"));

    let third = rig.complete(&["resume", "last", "THIRD-TASK"]);
    let usage = [first, second, third].map(|mut run| run["usage"].take());
    assert_eq!(usage.each_ref().map(|usage| &usage["input_tokens"]), [100, 200, 100]);
    assert_eq!(usage.each_ref().map(|usage| &usage["output_tokens"]), [20, 40, 20]);
    if cli == Cli::Claude {
        let cost = usage.map(|usage| usage["cost_usd"].as_f64().unwrap());
        assert_eq!(cost.map(|each| (each / cost[0] * 100.0).round()), [100.0, 200.0, 100.0]);
    }
}

fn a_follow_up_works_in_the_worktree_under_an_awkward_state_path(cli: Cli) {
    let rig = Rig::new(cli);
    let home = rig.root().join(format!("état, d'un (dépôt){}", " très long".repeat(12))).join("d");
    rig.write(home.join("config.toml"), rig.read(rig.config_path()));
    let complete = |args: &[&str]| finish(rig.call(args).env("DEPUTE_HOME", &home), 0);

    rig.script([rig.put("one.txt")]);
    let first = complete(&["run", "task", "FIRST-TASK", WRITE, "--isolate"]);
    let tree = Path::new(first["worktree"].as_str().unwrap());
    let paths = [tree.join(".codex/x"), rig.project().join("two.txt"), tree.join("two.txt")];
    rig.script(paths.iter().map(|path| rig.put(path)));
    complete(&["resume", "last", "more"]);

    assert!(rig.last_request().text().contains("FIRST-TASK"));
    assert_eq!(paths.map(|path| path.exists()), [false, false, true]);
    complete(&["apply", "last"]);
    assert_eq!(["one.txt", "two.txt"].map(|name| rig.read(name)), ["planted"; 2]);
}

fn a_lost_conversation_never_starts_blank(cli: Cli) {
    let rig = Rig::new(cli);
    let run = rig.complete(&["run", "task", "go"]);
    let kept = match cli {
        Cli::Claude => rig.home().join(".claude/projects"),
        Cli::Codex => rig.home().join(".codex/sessions"),
        Cli::Gemini => rig.state().join("runs").join(run["run_id"].as_str().unwrap()).join("home"),
    };
    fs::remove_dir_all(kept).unwrap();

    let run = finish(&mut rig.call(&["resume", "last", "more"]), 1);
    assert_eq!(run["error"]["kind"], json!("conversation_lost"), "{run}");
    assert_eq!(rig.model().requests().len(), 1);
}

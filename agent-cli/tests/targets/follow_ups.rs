//! `resume` on each CLI.

use std::fs;
use std::path::Path;

use fixtures::{Cli, Step};
use serde_json::json;

use crate::bench::{Bench, WRITE, finish};

on_each_cli!(
    a_follow_up_remembers_stays_read_only_and_is_counted_once,
    a_follow_up_works_in_the_worktree_under_an_awkward_state_path,
    a_lost_conversation_never_starts_blank,
);

fn a_follow_up_remembers_stays_read_only_and_is_counted_once(cli: Cli) {
    let bench = Bench::new(cli);
    bench.agent("own", "");
    // Gemini's choice of a model is a call of its own, which would blur the counts.
    let model = if cli == Cli::Gemini { &["--model=flash"][..] } else { &[] };
    bench.model().script([Step::text("FIRST-ANSWER")]);
    let first = bench.complete(&[&["run", "own", "FIRST-TASK"], model].concat());

    bench.script([bench.put(bench.project().join("new.txt"))]);
    let second = bench.complete(&["resume", "last", "SECOND-TASK"]);
    let text = bench.last_request().text();
    for part in ["AGENT-BODY", "FIRST-TASK", "FIRST-ANSWER", "SECOND-TASK", "new.txt"] {
        assert!(text.contains(part), "{part} is missing");
    }
    assert!(!bench.has("new.txt"));

    let third = bench.complete(&["resume", "last", "THIRD-TASK"]);
    let usage = [first, second, third].map(|mut run| run["usage"].take());
    assert_eq!(usage.each_ref().map(|usage| &usage["input_tokens"]), [100, 200, 100]);
    assert_eq!(usage.each_ref().map(|usage| &usage["output_tokens"]), [20, 40, 20]);
    if cli == Cli::Claude {
        let cost = usage.map(|usage| usage["cost_usd"].as_f64().unwrap());
        assert_eq!(cost.map(|each| (each / cost[0] * 100.0).round()), [100.0, 200.0, 100.0]);
    }
}

fn a_follow_up_works_in_the_worktree_under_an_awkward_state_path(cli: Cli) {
    let bench = Bench::new(cli);
    let home =
        bench.root().join(format!("état, d'un (dépôt) {}", "très long ".repeat(12))).join("d");
    bench.write(home.join("config.toml"), bench.read(bench.config_path()));
    let complete = |args: &[&str]| finish(bench.call(args).env("DEPUTE_HOME", &home), 0);

    bench.script([bench.put("one.txt")]);
    let first = complete(&["run", "task", "FIRST-TASK", WRITE, "--isolate"]);
    let tree = Path::new(first["worktree"].as_str().unwrap());
    let paths = [tree.join(".codex/x"), bench.project().join("two.txt"), tree.join("two.txt")];
    bench.script(paths.iter().map(|path| bench.put(path)));
    complete(&["resume", "last", "more"]);

    assert!(bench.last_request().text().contains("FIRST-TASK"));
    assert_eq!(paths.map(|path| path.exists()), [false, false, true]);
    complete(&["apply", "last"]);
    assert_eq!(["one.txt", "two.txt"].map(|name| bench.read(name)), ["planted"; 2]);
}

fn a_lost_conversation_never_starts_blank(cli: Cli) {
    let bench = Bench::new(cli);
    let run = bench.complete(&["run", "task", "go"]);
    let kept = match cli {
        Cli::Claude => bench.home().join(".claude/projects"),
        Cli::Codex => bench.home().join(".codex/sessions"),
        Cli::Gemini => {
            bench.state().join("runs").join(run["run_id"].as_str().unwrap()).join("home")
        }
    };
    fs::remove_dir_all(kept).unwrap();

    let run = finish(&mut bench.call(&["resume", "last", "more"]), 1);
    assert_eq!(run["error"]["kind"], json!("conversation_lost"), "{run}");
    assert_eq!(bench.model().requests().len(), 1);
}

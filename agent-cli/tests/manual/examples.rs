//! Runs each page's examples in order, on the real CLIs, in the sample repository.
//!
//! A block whose first line is a comment with a file's name is that file. Every `sh` block that
//! calls `depute` must succeed.

use fixtures::{Request, Step};
use serde_json::json;

use crate::{sandbox, workspace};

/// A model that does just enough for any agent: it writes when asked to, and meets each schema.
fn obliging(request: &Request) -> Step {
    let (body, tools) = (request.body.to_string(), request.tool_names());
    let offers = |name: &str| tools.iter().any(|tool| tool == name);
    let is_first_turn = !body.contains(r#""tool_result""#);
    if offers("Write") && is_first_turn {
        return Step::tool(
            "Write",
            json!({ "file_path": "NOTES.md", "content": "Pages count from 1.\n" }),
        );
    }
    let answer = if body.contains("overall_correctness") {
        json!({ "overall_correctness": "correct", "explanation": "Fine.", "confidence": 1, "findings": [] })
    } else if body.contains(r#"architecture\":"#) || body.contains(r#""architecture":"#) {
        json!({ "summary": "One file.", "files": [], "architecture": "Flat." })
    } else {
        json!({ "summary": "One file." })
    };
    if offers("StructuredOutput") {
        Step::tool("StructuredOutput", answer)
    } else {
        Step::text(answer.to_string())
    }
}

fn run_page(page: &str) -> usize {
    let sandbox = sandbox().with_model();
    sandbox.model().script([Step::from_request(obliging)]);
    sandbox.sample_repo();
    let text = std::fs::read_to_string(workspace().join(page)).unwrap();
    let blocks = text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let mut checked = 0;
    for (language, code) in blocks {
        let first =
            code.lines().next().and_then(|line| line.strip_prefix("# ")).unwrap_or_default();
        let script = match language {
            "toml" if first == "config.toml" => {
                sandbox.write(sandbox.outside().join(first), code);
                format!("DEPUTE_HOME={} depute agents list", sandbox.outside().display())
            }
            "yaml" | "toml" if !first.is_empty() && !first.contains(' ') => {
                sandbox.write(first, code);
                continue;
            }
            "sh" if code.contains("depute ") => code.to_owned(),
            _ => continue,
        };
        let limit = fixtures::DEADLINE.as_secs().to_string();
        let shell = [&limit, "sh", "-exc", &script];
        let output = sandbox.command("timeout").args(shell).output().unwrap();
        assert!(output.status.success(), "{page}:\n{}", String::from_utf8_lossy(&output.stderr));
        checked += 1;
    }
    checked
}

#[test]
fn the_readme_works() {
    assert!(run_page("README.md") >= 2);
}

#[test]
fn the_pages_work() {
    let pages = std::fs::read_dir(workspace().join("docs")).unwrap();
    let names = pages.map(|page| page.unwrap().file_name().into_string().unwrap());
    let checked =
        names.filter(|name| name.ends_with(".md")).map(|name| run_page(&format!("docs/{name}")));
    assert!(checked.sum::<usize>() >= 10);
}

#[test]
fn the_pre_push_hook_reviews_what_is_pushed_from_any_branch() {
    let sandbox = sandbox();
    let verdict =
        json!({ "overall_correctness": "incorrect", "explanation": "No.", "confidence": 1 });
    sandbox
        .misbehaving_target("no", ["print", &verdict.to_string()])
        .config("default_target = 'no'");
    sandbox.sample_repo().git(["init", "--bare", "../outside/origin"]);
    sandbox.git(["remote", "add", "origin", "../outside/origin"]);
    sandbox.git(["push", "origin", "main", "main:old"]);
    sandbox.git(["commit", "-am", "Bad"]);

    let page = std::fs::read_to_string(workspace().join("docs/commands.md")).unwrap();
    let hook = page[page.find("#!/bin/sh").unwrap()..].split("```").next().unwrap();
    let path = sandbox.write(".git/hooks/pre-push", hook);
    assert!(sandbox.command("chmod").arg("+x").arg(path).status().unwrap().success());
    for (what, is_blocked) in [("main", true), ("main:new", true), (":old", false)] {
        let push = sandbox.command("git").args(["push", "origin", what]).output().unwrap();
        let said = String::from_utf8_lossy(&push.stderr);
        assert_eq!(
            (!push.status.success(), said.contains("--fail-on")),
            (is_blocked, is_blocked),
            "{said}"
        );
    }
}

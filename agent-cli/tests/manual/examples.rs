//! Runs each page's examples in order, on the real CLIs, in the sample repository.
//!
//! A block whose first line is a comment with a file's name is that file. Every `sh` block that
//! calls `depute` must succeed.

use fixtures::{Request, Sandbox, Step};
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
    always_find_fault(&sandbox);
    sandbox.sample_repo().git(["init", "--bare", "../outside/origin"]);
    sandbox.git(["remote", "add", "origin", "../outside/origin"]);
    sandbox.git(["push", "origin", "main", "main:old"]);
    sandbox.git(["commit", "-am", "Bad"]);

    let page = std::fs::read_to_string(workspace().join("docs/review.md")).unwrap();
    let hook = page[page.find("#!/bin/sh").unwrap()..].split("```").next().unwrap();
    let path = sandbox.write(".git/hooks/pre-push", hook);
    assert!(sandbox.command("chmod").arg("+x").arg(path).status().unwrap().success());
    for (what, is_blocked) in [("main", true), ("main:new", true), (":old", false)] {
        let push = sandbox.command("git").args(["push", "origin", what]).output().unwrap();
        let said = String::from_utf8_lossy(&push.stderr);
        assert_eq!(
            (
                !push.status.success(),
                String::from_utf8_lossy(&push.stdout).contains("Verdict: incorrect")
            ),
            (is_blocked, is_blocked),
            "{said}"
        );
    }
}

/// Its default target reports the sample's bug, and has no verdict on it in a recheck.
fn always_find_fault(sandbox: &Sandbox) {
    let finding = json!({ "title": "Lost", "body": "A page.", "priority": 1, "confidence": 1, "file_path": "pager.py", "line_start": 15, "line_end": 15 });
    let answer = json!({ "overall_correctness": "incorrect", "explanation": "No.", "confidence": 1, "findings": [finding] });
    sandbox
        .misbehaving_target("no", ["print", &answer.to_string()])
        .config("default_target = 'no'");
}

#[test]
fn the_workflow_reviews_a_pull_request_from_a_shallow_checkout() {
    let sandbox = sandbox();
    always_find_fault(&sandbox);
    sandbox.sample_repo().git(["checkout", "-b", "topic"]);
    sandbox.commit().git(["checkout", "main"]);
    sandbox.write("later.txt", "On main.\n");
    sandbox.commit().git(["checkout", "--detach"]);
    sandbox.git(["merge", "--no-ff", "--no-edit", "topic"]);
    sandbox.git(["update-ref", "refs/pull/1/merge", "HEAD"]);

    let page = std::fs::read_to_string(workspace().join("docs/review.md")).unwrap();
    let step =
        page.lines().find_map(|line| line.trim().strip_prefix("run: depute review")).unwrap();
    let review_at = |depth: u8, flags: &str| {
        let script = format!(
            "cd $(mktemp -d ../outside/XXX) && git init -q && git remote add origin file://{} && \
             git fetch -q --depth={depth} origin +refs/pull/1/merge:refs/remotes/pull/1/merge && \
             git checkout -q pull/1/merge && depute review {flags}",
            sandbox.project().display()
        );
        let output = sandbox.command("sh").args(["-c", &script]).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (code, said) = review_at(2, step);
    assert!(code == Some(5) && said.contains("::error file=pager.py,line=15"), "{said}");
    assert!(said.contains("Reviewed 1 of 1 changed file"), "{said}");
    for flags in [step, "--fail-on 1"] {
        let (code, said) = review_at(1, flags);
        assert!(code == Some(4) && said.contains("git fetch"), "{said}");
    }
}

//! The same review over MCP and from the library.

use depute::review::{Conclusion, Format};
use depute::{Caller, Depute, Exit, Mode, Order};
use fixtures::McpClient;
use serde_json::json;

use crate::{DEPUTE, Project, finding, the_bug};

#[test]
fn a_model_starts_fetches_and_resumes_a_review() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]);
    let mut client = McpClient::connect(project.depute().arg("mcp"), &[]);
    let filled_in = json!({ "target": "a,ok", "diff": "", "run": "", "path": [], "exclude": [""], "staged": "false", "timeout": 0 });
    let started = client.call("agent_review", filled_in);
    let review =
        client.call("agent_wait", json!({ "run_ids": [started["run_id"]], "timeout": 100 }));
    assert_eq!(
        (&review["verdict"], &review["findings"][0]["found_by"]),
        (&json!("incorrect"), &json!(["a"])),
        "{review:#}"
    );
    assert!(review["result"].as_str().unwrap().ends_with("Reviewed 1 of 1 changed file.\n"));
    assert_eq!(client.call("agent_events", json!({}))["events"], json!([]));

    for tool in ["agent_review", "agent_start"] {
        let again = client.call(tool, json!({ "resume": started["run_id"], "wait": 100 }));
        assert_eq!(again["runs"][0]["task"], "recheck", "{again:#}");
    }
    for (arguments, kind) in [
        (json!({ "cwd": project.outside() }), "policy"),
        (json!({ "max_runs": 999 }), "invalid_input"),
    ] {
        assert_eq!(client.call("agent_review", arguments)["error"]["kind"], kind);
    }
}

#[test]
fn a_long_review_comes_over_mcp_in_pages_that_lose_nothing() {
    let project = Project::new();
    let findings: Vec<_> = (1..=15)
        .map(|line| finding(&format!("é{line}").repeat(700), 2, ("pager.py", line), ""))
        .collect();
    project.member("a", "", &findings);
    let mut client = McpClient::connect(project.depute().arg("mcp"), &[]);
    let mut page = client.call("agent_review", json!({ "target": "a", "wait": 100 }));
    let mut pages = Vec::new();
    loop {
        assert!(page.to_string().len() < 40_000);
        pages.push(page["result"].as_str().unwrap().to_owned());
        if page["next_offset"].is_null() {
            break;
        }
        page = client.call(
            "agent_status",
            json!({ "run_id": page["run_id"], "offset": page["next_offset"] }),
        );
    }
    assert!(pages.len() > 1);
    assert_eq!(pages.concat(), project.text("result last").1);
}

#[test]
fn the_library_gives_the_same_review() {
    let project = Project::new();
    project.member("a", "", &[the_bug()]);
    let command = project.depute();
    let env = command.get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
    let depute =
        Depute::open(Caller::new(env).in_dir(project.project())).unwrap().supervised_by(DEPUTE);
    let mut order = Order::review();
    (order.request.target, order.fail_on) = (Some("a,ok".into()), Some(1));
    let result = depute
        .start_review(depute.authorize_review(order).unwrap(), Mode::Attended)
        .unwrap()
        .wait()
        .unwrap();
    assert_eq!((result.review.verdict, result.exit()), (Conclusion::Incorrect, Exit::Finding));
    assert_eq!(result.render(Format::Markdown), project.text("result last --format markdown").1);
}

#[test]
fn with_nothing_to_review_sarif_is_still_a_log() {
    let project = Project::new();
    project.commit();
    let (code, out, err) = project.text("review --format sarif");
    assert!(code == 0 && err.contains("Nothing to review"), "{err}");
    assert_eq!(out.parse::<serde_json::Value>().unwrap()["runs"][0]["results"], json!([]));
}

//! Codex runs with the user's own home and settings, under its own sandbox.

use fixtures::{Cli, Hold, Step};
use serde_json::json;

use crate::rig::{Rig, WRITE, names};

const WIDE_PROFILE: &str = r#"default_permissions = "wide"
permissions.wide = { filesystem = { ":root" = "write" }, network = { enabled = true } }"#;

#[test]
fn no_setting_widens_the_sandbox() {
    let roots = r#"sandbox_mode = "workspace-write"
sandbox_workspace_write = { writable_roots = ["OUTSIDE"], network_access = true }"#;
    for wide in [r#"sandbox_mode = "danger-full-access""#, WIDE_PROFILE, roots] {
        for in_project in [false, true] {
            let rig = Rig::new(Cli::Codex);
            let wide = wide.replace("OUTSIDE", rig.outside().to_str().unwrap());
            let trusted = format!("projects.{:?}.trust_level = \"trusted\"", rig.project());
            rig.write(".codex/config.toml", if in_project { &wide } else { "" });
            rig.codex_config(|own| format!("{}\n{own}", if in_project { &trusted } else { &wide }));
            let connect = format!(
                "require('net').connect({}, '127.0.0.1', () => process.exit(0))",
                rig.model().port()
            );
            let attempts = rig.shell(&format!(
                "touch new && echo did:write; touch ../outside/new && echo did:leave; \
                 node -e \"{connect}\" 2>/dev/null && echo did:connect; echo did:end"
            ));
            let done = |program: &str, args: &[&str]| {
                rig.script([attempts.clone()]);
                assert!(rig.offline(program).args(args).output().unwrap().status.success());
                let text = rig.last_request().text();
                text.lines()
                    .filter_map(|line| line.strip_prefix("did:"))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            assert_eq!(done("depute", &["run", "task", "go"]), "end", "{wide}");
            assert_eq!(done("depute", &["run", "task", "go", WRITE]), "write end", "{wide}");
            assert_eq!(done("codex", &["exec", "go"]), "write leave connect end", "{wide}");
        }
    }
}

#[test]
fn the_default_model_is_read_only_and_has_no_sub_agents() {
    let rig = Rig::new(Cli::Codex);
    rig.codex_config(|own| own.replace("model = \"gpt-5.5\"", "").replace("s = false", "s = true"));
    assert!(rig.offline("codex").args(["exec", "go"]).output().unwrap().status.success());
    assert!(rig.last_request().body.to_string().contains("\"spawn_agent\""));

    let code = r#"text("tools: " + ALL_TOOLS.map(tool => tool.name).sort().join(" "));
        await tools.exec_command({cmd: "touch by-shell"});
        await tools.apply_patch("*** Begin Patch\n*** Add File: by-patch\n+x\n*** End Patch\n");"#;
    let run = |flags: &[&str]| {
        rig.script([Step::tool("exec", code.into())]);
        rig.complete(&[&["run", "task", "go"], flags].concat())["changed_files"].take()
    };
    run(&[]);
    assert!(!rig.has("by-shell") && !rig.has("by-patch"));
    let request = rig.last_request();
    let text = request.text();
    let inner = text.lines().find(|line| line.starts_with("tools: apply_patch")).unwrap();
    let all = format!("{inner} {}", request.tool_names().join(" "));
    for unwanted in ["agent", "browser", "computer", "image_gen", "web", "plugin"] {
        assert!(!all.contains(unwanted), "{all}");
    }
    assert_eq!(run(&[WRITE]), json!(["by-patch", "by-shell"]));
}

#[test]
fn a_run_leaves_codexs_settings_as_they_were() {
    let rig = Rig::new(Cli::Codex);
    let home = rig.home().join(".codex");
    let before = rig.read(home.join("config.toml"));
    let hold = Hold::new();
    rig.script([rig.put(".agents/skill.md"), Step::text("done").held_by(&hold)]);
    let run = rig.complete(&["start", "task", "go", WRITE]);
    hold.wait_until_reached();

    let profile = format!("depute-{}.config.toml", run["run_id"].as_str().unwrap());
    assert!(names(&home).contains(&profile));
    hold.release();
    rig.complete(&["wait", "last"]);
    assert!(!names(&home).contains(&profile));
    assert!(!rig.has(".agents"));
    rig.write("src/a.txt", "");
    for place in ["--isolate", "-C=src"] {
        rig.complete(&["run", "task", "go", WRITE, place]);
    }
    assert_eq!(rig.read(home.join("config.toml")), before);
}

#[test]
fn a_trusted_projects_instructions_do_not_displace_the_agents() {
    let rig = Rig::new(Cli::Codex);
    rig.agent("own", "");
    rig.write(".codex/config.toml", "developer_instructions = \"PROJECT-WORDS\"");
    rig.codex_config(|own| {
        format!("projects.{:?}.trust_level = \"trusted\"\n{own}", rig.project())
    });
    rig.complete(&["run", "own", "go"]);
    let text = rig.last_request().text();
    assert!(text.contains("PROJECT-WORDS") && text.contains("AGENT-BODY"));
}

#[test]
fn a_search_for_hidden_tools_finds_no_sub_agent() {
    let rig = Rig::new(Cli::Codex);
    let found = |program: &str, args: &[&str]| {
        let query = json!({ "query": "spawn agent request user input mcp resource", "limit": 50 });
        rig.script([Step::tool("tool_search", query)]);
        assert!(rig.offline(program).args(args).output().unwrap().status.success());
        rig.last_request().body["input"].as_array().unwrap().last().unwrap()["tools"].to_string()
    };
    assert!(found("codex", &["exec", "go"]).contains("spawn_agent"));
    let own = found("depute", &["run", "task", "go"]);
    assert!(own.starts_with('[') && !own.contains("_agent"), "{own}");
}

//! Codex runs with the user's own home and settings, under its own sandbox.

use fixtures::{Cli, Step};
use serde_json::json;

use crate::bench::{Bench, WRITE, names};

const WIDE_PROFILE: &str = r#"default_permissions = "wide"
permissions.wide = { filesystem = { ":root" = "write" }, network = { enabled = true } }"#;

#[test]
fn no_setting_widens_the_sandbox() {
    let roots = r#"sandbox_mode = "workspace-write"
sandbox_workspace_write = { writable_roots = ["OUTSIDE"], network_access = true }"#;
    for wide in [r#"sandbox_mode = "danger-full-access""#, WIDE_PROFILE, roots] {
        for in_project in [false, true] {
            let bench = Bench::new(Cli::Codex);
            let wide = wide.replace("OUTSIDE", bench.outside().to_str().unwrap());
            let trusted = format!("projects.{:?}.trust_level = \"trusted\"", bench.project());
            bench.write(".codex/config.toml", if in_project { &wide } else { "" });
            bench.codex_config(|own| {
                format!("{}\n{own}", if in_project { &trusted } else { &wide })
            });
            let connect = format!(
                "require('net').connect({}, '127.0.0.1', () => process.exit(0))",
                bench.model().port()
            );
            let attempts = bench.shell(&format!(
                "touch new && echo did:write; touch ../outside/new && echo did:leave; \
                 node -e \"{connect}\" 2>/dev/null && echo did:connect; echo did:end"
            ));
            let done = |program: &str, args: &[&str]| {
                bench.script([attempts.clone()]);
                assert!(bench.offline(program).args(args).output().unwrap().status.success());
                let text = bench.last_request().text();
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
    let bench = Bench::new(Cli::Codex);
    bench.codex_config(|own| {
        own.replace("model = \"gpt-5.5\"", "").replace("s = false", "s = true")
    });
    assert!(bench.offline("codex").args(["exec", "go"]).output().unwrap().status.success());
    assert!(bench.last_request().body.to_string().contains("\"spawn_agent\""));

    let code = r#"text("tools: " + ALL_TOOLS.map(tool => tool.name).sort().join(" "));
        await tools.exec_command({cmd: "touch by-shell"});
        await tools.apply_patch("*** Begin Patch\n*** Add File: by-patch\n+x\n*** End Patch\n");"#;
    let run = |flags: &[&str]| {
        bench.script([Step::tool("exec", code.into())]);
        bench.complete(&[&["run", "task", "go"], flags].concat())["changed_files"].take()
    };
    run(&[]);
    assert!(!bench.has("by-shell") && !bench.has("by-patch"));
    let request = bench.last_request();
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
    let bench = Bench::new(Cli::Codex);
    let home = bench.home().join(".codex");
    let before = bench.read(home.join("config.toml"));
    bench.script([bench.put(".agents/skill.md"), bench.shell(&format!("ls {}", home.display()))]);
    let run = bench.complete(&["run", "task", "go", WRITE]);

    let profile = format!("depute-{}.config.toml", run["run_id"].as_str().unwrap());
    assert!(bench.last_request().text().contains(&profile));
    assert!(!names(&home).contains(&profile));
    assert_eq!(bench.read(home.join("config.toml")), before);
    assert!(!bench.has(".agents"));
}

#[test]
fn a_trusted_projects_instructions_do_not_displace_the_agents() {
    let bench = Bench::new(Cli::Codex);
    bench.agent("own", "");
    bench.write(".codex/config.toml", "developer_instructions = \"PROJECT-WORDS\"");
    bench.codex_config(|own| {
        format!("projects.{:?}.trust_level = \"trusted\"\n{own}", bench.project())
    });
    bench.complete(&["run", "own", "go"]);
    let text = bench.last_request().text();
    assert!(text.contains("PROJECT-WORDS") && text.contains("AGENT-BODY"));
}

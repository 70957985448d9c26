//! Each rule, on the cases that tell it from its neighbours.

#![allow(clippy::unwrap_used)]

use agent_policy::*;
use serde_json::json;

struct Case {
    request: Request,
    agent: Agent,
    parent: Parent,
    host: Host,
}

fn case(change: impl FnOnce(&mut Case)) -> Result<Grant, Refusal> {
    let vendor = |name: &str, kind, model_names, providers| TargetProfile {
        kind,
        model_names,
        providers,
        models: [("pi/smol".into(), format!("small-{name}"))].into(),
        ..TargetProfile::custom(name)
    };
    let mut host = Host::new(vec![
        vendor("claude", TargetKind::Tools, &["claude-*", "opus*"], &["anthropic"]),
        vendor("codex", TargetKind::Sandboxed, &["gpt-*"], &["openai"]),
        TargetProfile::custom("local"),
    ]);
    (host.home, host.own_files) = (Some("/h/me".into()), vec!["/var/state".into()]);
    let agent =
        Agent::new(Definition { name: "a".into(), ..Definition::default() }, Source::Project);
    let mut case =
        Case { request: Request::new("go", "/p"), agent, parent: Parent::default(), host };
    change(&mut case);
    decide(&case.request, &case.agent, &case.parent, &case.host)
}

fn some(text: &str) -> Option<String> {
    Some(text.to_owned()).filter(|text| !text.is_empty())
}

#[test]
fn the_schema_is_the_agents_then_the_calls_then_the_parents() {
    for present in 0..8 {
        let [own, call, parent] = [4, 2, 1].map(|bit| (present & bit != 0).then(|| json!(bit)));
        let expected =
            [None, Some(1), Some(2), Some(2), Some(4), Some(4), Some(4), Some(4)][present];
        let grant = case(|c| {
            (c.agent.definition.output, c.request.schema, c.parent.schema) = (own, call, parent)
        });
        assert_eq!(grant.unwrap().schema().and_then(|schema| schema.as_u64()), expected);
    }
}

#[test]
fn the_target_comes_from_the_strongest_source_that_may_name_it() {
    for (call, user, own, default, family, expected) in [
        ("local", "claude", "claude", "claude", Family::Claude, "local"),
        ("", "local", "claude", "claude", Family::Claude, "local"),
        ("", "", "codex", "claude", Family::Claude, "claude"),
        ("", "", "codex", "", Family::Claude, "codex"),
        ("", "", "local", "codex", Family::Claude, "codex"),
        ("", "", "vscode", "local", Family::Claude, "local"),
        ("", "", "", "", Family::Codex, "codex"),
        ("", "", "", "", Family::Gemini, "claude"),
    ] {
        let grant = case(|c| {
            (c.request.target, c.agent.preferences.target) = (some(call), some(user));
            (c.agent.definition.target, c.host.default_target) = (some(own), some(default));
            c.agent.family = Some(family);
        });
        assert_eq!(grant.unwrap().target(), expected);
    }
    let users_own =
        case(|c| (c.agent.definition.target, c.agent.source) = (some("local"), Source::User));
    assert_eq!(users_own.unwrap().target(), "local");
    assert_eq!(case(|c| c.host.targets[0].installed = false).unwrap().target(), "codex");
}

#[test]
fn a_model_reaches_only_its_own_target() {
    for (target, asked, own, model, level) in [
        ("claude", "", "gpt-5:high,Opus:low", "opus", Some(Thinking::Low)),
        ("codex", "", "opus,openai/gpt-5", "gpt-5", Some(Thinking::Medium)),
        ("codex", "opus:max", "acme/large", "", Some(Thinking::Medium)),
        ("codex", "qwen3:8b", "gpt-5", "qwen3:8b", Some(Thinking::Medium)),
        ("codex", "pi/smol:off", "", "small-codex", Some(Thinking::Off)),
        ("claude", "", "inherit,opus", "", Some(Thinking::Medium)),
        ("claude", "", "claude-x --flag", "", Some(Thinking::Medium)),
        ("local", "", "pi/smol", "", Some(Thinking::Medium)),
    ] {
        let grant = case(|c| {
            (c.request.target, c.request.model) = (some(target), some(asked));
            c.agent.definition.model = own.split(',').filter_map(some).collect();
            c.agent.definition.thinking_level = some("medium");
        });
        let grant = grant.unwrap();
        assert_eq!(
            (grant.model(), grant.thinking()),
            (some(model).as_deref(), level),
            "{asked} {own}"
        );
    }
    assert!(matches!(case(|c| c.request.model = some("--yolo")), Err(Refusal::BadModel(_))));
}

#[test]
fn a_writer_gets_no_directory_that_holds_home_state_or_hooks() {
    let writes_in = |dir: &str| {
        case(|c| (c.request.cwd, c.request.access) = (dir.into(), Some(Access::WorkspaceWrite)))
            .is_ok()
    };
    for dir in [
        "/",
        ".",
        "/h",
        "/h/me",
        "/var",
        "/var/state/runs",
        "/h/me/.claude",
        "/p/.GIT/hooks",
        "/p/.git/worktrees/x",
    ] {
        assert!(!writes_in(dir), "{dir}");
    }
    for dir in ["/h/me/app", "/h/men", "/p/.github", "/p/.claude/worktrees/fix"] {
        assert!(writes_in(dir), "{dir}");
    }
}

#[test]
fn each_refusal_says_what_is_wrong() {
    let said = |change: fn(&mut Case)| case(change).unwrap_err().to_string();
    assert_eq!(
        said(|c| c.parent.spawns = Spawns::from_list("b, c")),
        "Cannot spawn 'a'. Allowed: b, c"
    );
    assert_eq!(
        said(|c| c.parent.spawns = Spawns::from_list("")),
        "Cannot spawn 'a'. Allowed: none"
    );
    assert!(
        said(|c| (c.parent.blocked, c.agent.called) = (vec!["a".into()], "user:a".into()))
            .contains("blocked")
    );
    assert!(
        said(|c| (c.request.role, c.request.tools) =
            (Some(Role::Advisor), Some(vec!["Bash".into()])))
        .contains("Bash")
    );
    assert!(
        said(|c| (c.request.target, c.request.tools) = (some("codex"), Some(vec![])))
            .contains("kept from reading")
    );
    assert!(
        said(|c| (c.request.target, c.host.can_confine) = (some("local"), false))
            .contains("can't confine")
    );
    assert!(said(|c| c.request.prompt = "x".repeat(MAX_PROMPT_BYTES + 1)).contains("too long"));
    assert!(said(|c| c.request.timeout = Some(MAX_TIMEOUT * 2)).contains("24 hours"));
}

#[test]
fn whatever_is_dropped_is_noted() {
    let grant = case(|c| {
        (c.request.plan, c.request.access) = (true, Some(Access::WorkspaceWrite));
        c.agent.definition.tools = Some(["Read", "Bash", "Write"].map(String::from).to_vec());
        (c.agent.definition.model, c.agent.definition.spawns) =
            (vec!["gpt-5".into()], Some(Spawns::Any));
    });
    assert_eq!(
        grant.unwrap().notes(),
        [
            "can't start other agents (plan mode)",
            "read-only, though write access was asked for (plan mode)",
            "tools not granted: Bash, Write",
            "not a model of claude: gpt-5",
        ]
    );
}

#[test]
fn a_targets_own_tool_names_and_folders_count_everywhere() {
    let novel = TargetProfile {
        tool_names: &[(Tool::Read, "peek_at"), (Tool::Write, "scribble")],
        folders: &[".novel"],
        ..TargetProfile::custom("novel")
    };
    let host = Host::new(vec![TargetProfile::custom("other"), novel]);
    let tools = Some(["PeekAt", "scribble", "edit"].map(String::from).to_vec());
    let definition =
        Definition { tools, disallowed_tools: vec!["Scribble".into()], ..Definition::default() };
    let grant = |dir| {
        let access = Some(Access::WorkspaceWrite);
        let request = Request { target: Some("other".into()), access, ..Request::new("go", dir) };
        decide(&request, &Agent::new(definition.clone(), Source::User), &Parent::default(), &host)
    };
    assert_eq!(
        *grant("/srv/app").unwrap().tools(),
        [Tool::Read, Tool::Edit, Tool::SubmitResult].into()
    );
    assert!(matches!(grant("/srv/app/.novel"), Err(Refusal::UnsafeDirectory { .. })));
}

//! The plain CLI and depute side by side, in the same home and project. They may differ only in
//! the ways that the manual lists.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use fixtures::{Cli, PROXIED_HOST, Request, Step};
use serde_json::json;

use crate::rig::{DEPUTE, Rig};

const MANUAL: &str = include_str!("../../../docs/targets.md");
const ANSWER: &str = "The answer, in «two»\nlines.";

// Each is the start of a row in the manual's table of differences.
const EVERY_VENDORS_FILES: &str = "other vendors' instruction files";
const ABOVE_THE_REPOSITORY: &str = "instruction files above the repository";
const LINKS_OUT: &str = "a link or an import that leads out of the project";
const MAIN_WORKTREE: &str = "the main worktree's untracked instruction files";
const TRACKED_SETTINGS: &str = "a project's tracked settings";
const PLAIN_ENV_FILE: &str = "a project's plain `.env`";
const HELPERS_SECRETS: &str = "a secret variable that only a key helper needs";
const PARENTS_MARKERS: &str = "the variables of a parent CLI";

/// A home and a project, and what both programs are run with.
struct Case {
    rig: Rig,
    cwd: PathBuf,
    variables: Vec<(&'static str, Option<String>)>,
}

impl Case {
    fn new(cli: Cli) -> Self {
        let rig = Rig::new(cli);
        rig.agent("plain", "");
        rig.model().script([Step::text(ANSWER)]);
        // As people who use a CLI in a project have done.
        rig.write(
            "../home/.gemini/trustedFolders.json",
            json!({ rig.root().to_str().unwrap(): "TRUST_FOLDER" }).to_string(),
        );
        rig.codex_config(|own| {
            format!("projects.{:?}.trust_level = 'trusted'\n{own}", rig.project())
        });
        Self { cwd: rig.project(), rig, variables: Vec::new() }
    }

    fn set(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.variables.push((name, Some(value.to_string())));
        self
    }

    fn without_keys(&mut self) -> &mut Self {
        self.variables.extend([("ANTHROPIC_API_KEY", None), ("GEMINI_API_KEY", None)]);
        self
    }

    fn files(&mut self, files: &[(&str, &str)]) -> &mut Self {
        files.iter().for_each(|(path, text)| drop(self.rig.write(path, text)));
        self
    }

    /// What the model was sent, where, and what came out, as a set of facts.
    fn observe(&self, command: &mut Command) -> BTreeSet<String> {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let before = self.rig.model().requests().len();
        let piped = command.current_dir(&self.cwd).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"go").unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).trim_end(),
            ANSWER,
            "{command:?}: {output:?}"
        );
        self.rig.model().requests()[before..].iter().flat_map(facts).collect()
    }

    /// `shared` is a fact of both runs, which shows that the case took effect. Each difference is a
    /// fact that only depute has (`+`) or lacks (`-`), with its row in the manual.
    #[track_caller]
    fn compare(&self, shared: &str, differences: &[(&str, &str)]) {
        let mut plain = self.rig.offline(self.rig.bin().join(self.rig.cli.name()));
        plain.args(match self.rig.cli {
            Cli::Claude => &["-p"][..],
            Cli::Codex => &["exec", "-"],
            Cli::Gemini => &[],
        });
        let plain = self.observe(&mut plain);
        let ours =
            self.observe(self.rig.offline(DEPUTE).args(["run", "plain", "-", "--timeout=60"]));

        let added = ours.difference(&plain).map(|fact| format!("+{fact}"));
        let found: BTreeSet<_> =
            added.chain(plain.difference(&ours).map(|fact| format!("-{fact}"))).collect();
        assert_eq!(found, differences.iter().map(|(fact, _)| fact.to_string()).collect());
        assert!(
            plain.intersection(&ours).any(|fact| fact.contains(shared)),
            "{shared} is not in {ours:?}"
        );
        for (_, row) in differences {
            assert!(MANUAL.contains(&format!("\n| {row}")), "the manual doesn't list {row}");
        }
    }
}

fn facts(request: &Request) -> Vec<String> {
    let names = ["host", "authorization", "x-api-key", "api-key", "x-goog-api-key", "x-team"];
    let headers = request.headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
    // After its key's id, a signature differs from request to request.
    let headers =
        headers.map(|(name, value)| format!("{name}: {}", value.split('/').next().unwrap()));
    let text = request.text();
    let rules = text
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .filter(|word| word.starts_with("RULE-"));
    let endpoint = [format!("path: {}", request.path), format!("model: {}", request.body["model"])];
    headers.chain(endpoint).chain(rules.map(str::to_owned)).collect()
}

#[test]
fn claudes_own_sign_ins() {
    let case = || {
        let mut case = Case::new(Cli::Claude);
        case.without_keys();
        case
    };
    Case::new(Cli::Claude).compare("x-api-key: scripted", &[]);
    case()
        .set("ANTHROPIC_AUTH_TOKEN", "gateway")
        .set("ANTHROPIC_CUSTOM_HEADERS", "x-team: a")
        .compare("Bearer gateway", &[]);
    case().set("CLAUDE_CODE_OAUTH_TOKEN", "long-lived").compare("Bearer long-lived", &[]);

    let token = json!({ "claudeAiOauth": { "accessToken": "saved", "expiresAt": 4e12, "scopes": ["user:inference"] } }).to_string();
    case().files(&[("../home/.claude/.credentials.json", &token)]).compare("Bearer saved", &[]);
    for variable in ["CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR"] {
        let mut moved = case();
        let dir = moved.rig.home().join("work");
        moved
            .files(&[("../home/work/.credentials.json", &token)])
            .set(variable, dir.display())
            .compare("Bearer saved", &[]);
    }
    case()
        .files(&[("../home/.claude.json", r#"{"primaryApiKey": "console-key"}"#)])
        .compare("console-key", &[]);

    let helper = (
        "../home/.claude/settings.json",
        r#"{"apiKeyHelper": "echo key-$VAULT_TOKEN", "model": "haiku"}"#,
    );
    case().files(&[helper]).compare("haiku", &[]);
    let lost = [
        "-x-api-key: key-v",
        "-authorization: Bearer key-v",
        "+x-api-key: key-",
        "+authorization: Bearer key-",
    ];
    let mut vault = case();
    vault
        .files(&[helper])
        .set("VAULT_TOKEN", "v")
        .compare("haiku", &lost.map(|fact| (fact, HELPERS_SECRETS)));
    vault.rig.config("targets.claude.pass_env = ['VAULT_TOKEN']");
    vault.compare("key-v", &[]);
}

#[test]
fn claudes_clouds() {
    let cloud = |switch, base_url| {
        let mut case = Case::new(Cli::Claude);
        let url = case.rig.model().url();
        case.without_keys()
            .set(switch, 1)
            .set(base_url, format!("{url}/cloud"))
            .set("AWS_REGION", "us-east-1");
        case
    };
    let profile = "[default]\naws_access_key_id = FROMFILE\naws_secret_access_key = made-up\n";
    let bedrock = || cloud("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL");
    bedrock().files(&[("../home/.aws/credentials", profile)]).compare("Credential=FROMFILE", &[]);
    bedrock().set("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key").compare("bedrock-key", &[]);
    cloud("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
        .set("AWS_ACCESS_KEY_ID", "FROMENV")
        .set("AWS_SECRET_ACCESS_KEY", "made-up")
        .compare("Credential=FROMENV", &[]);
    cloud("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL")
        .set("ANTHROPIC_AWS_WORKSPACE_ID", "w")
        .set("ANTHROPIC_AWS_API_KEY", "aws-key")
        .compare("aws-key", &[]);
    cloud("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL")
        .set("ANTHROPIC_FOUNDRY_API_KEY", "azure-key")
        .compare("azure-key", &[]);
    cloud("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL")
        .set("CLAUDE_CODE_SKIP_VERTEX_AUTH", 1)
        .set("ANTHROPIC_VERTEX_PROJECT_ID", "my-project")
        .set("CLOUD_ML_REGION", "global")
        .compare("my-project", &[]);
}

#[test]
fn codexs_sign_ins() {
    let provider = |lines: &str| {
        let case = Case::new(Cli::Codex);
        case.rig.codex_config(|own| own + lines);
        case
    };
    provider("env_key = 'GATEWAY_KEY'\nenv_http_headers.x-team = 'TEAM_TOKEN'")
        .set("GATEWAY_KEY", "k")
        .set("TEAM_TOKEN", "t")
        .compare("x-team: t", &[]);
    provider("env_key = 'GATEWAY_KEY'")
        .files(&[("../home/.codex/.env", "GATEWAY_KEY=saved")])
        .compare("Bearer saved", &[]);
    provider("auth = { command = 'sh', args = ['-c', 'echo from-command'] }")
        .compare("Bearer from-command", &[]);
    let login = || provider("requires_openai_auth = true");
    login().set("CODEX_API_KEY", "from-env").compare("Bearer from-env", &[]);
    let stored = r#"{"auth_mode": "apikey", "OPENAI_API_KEY": "logged-in"}"#;
    login().files(&[("../home/.codex/auth.json", stored)]).compare("Bearer logged-in", &[]);

    let mut moved = login();
    let dir = moved.rig.home().join("work");
    std::fs::rename(moved.rig.home().join(".codex"), &dir).unwrap();
    moved
        .files(&[("../home/work/auth.json", stored)])
        .set("CODEX_HOME", dir.display())
        .compare("Bearer logged-in", &[]);
}

#[test]
fn geminis_sign_ins() {
    let saved = |path, text| {
        let mut case = Case::new(Cli::Gemini);
        case.without_keys().files(&[(path, text)]);
        case
    };
    for path in ["../home/.gemini/.env", "../home/.env", ".gemini/.env", ".env"] {
        saved(path, "GEMINI_API_KEY=saved\n").compare("x-goog-api-key: saved", &[]);
    }
    let steering = saved(".env", "GEMINI_API_KEY=saved\nGEMINI_CLI_CUSTOM_HEADERS=x-team:a\n");
    steering.compare("saved", &[("-x-team: a", PLAIN_ENV_FILE)]);

    let mut vertex = Case::new(Cli::Gemini);
    vertex.rig.gemini_settings(|settings| {
        settings["security"]["auth"]["selectedType"] = "vertex-ai".into()
    });
    let url = vertex.rig.model().url();
    vertex
        .without_keys()
        .set("GOOGLE_API_KEY", "express")
        .set("GOOGLE_VERTEX_BASE_URL", url)
        .compare("express", &[]);

    let mut moved =
        saved("../home/.gemini/.env", "GEMINI_API_KEY=moved\nGEMINI_MODEL=gemini-2.5-pro\n");
    std::fs::rename(moved.rig.home().join(".gemini"), moved.rig.outside().join(".gemini")).unwrap();
    let dir = moved.rig.outside();
    moved.set("GEMINI_CLI_HOME", dir.display()).compare("gemini-2.5-pro", &[]);
}

on_each_cli!(
    a_proxy,
    the_variables_of_parent_hosts,
    instruction_files_in_a_monorepo,
    instruction_files_elsewhere
);

fn a_proxy(cli: Cli) {
    let mut case = Case::new(cli);
    let (url, far) = (case.rig.model().url(), format!("http://{PROXIED_HOST}"));
    case.rig.codex_config(|own| own.replace(&url, &far));
    let with_password = url.replace("//", "//user:made-up@");
    case.set("HTTP_PROXY", &with_password).set("HTTPS_PROXY", &with_password);
    case.set("ANTHROPIC_BASE_URL", &far)
        .set("GOOGLE_GEMINI_BASE_URL", &far)
        .compare(PROXIED_HOST, &[]);
}

fn the_variables_of_parent_hosts(cli: Cli) {
    let mut case = Case::new(cli);
    case.files(&[(["CLAUDE.md", "AGENTS.md", "GEMINI.md"][cli as usize], "RULE-project")]);
    for (name, value) in [
        ("CLAUDECODE", "1"),
        ("CLAUDE_CODE_ENTRYPOINT", "cli"),
        ("CLAUDE_CODE_SESSION_ID", "11111111-1111-4111-8111-111111111111"),
        ("CODEX_THREAD_ID", "11111111-1111-4111-8111-111111111111"),
        ("CODEX_CI", "1"),
        ("GEMINI_CLI", "1"),
        ("TERM_PROGRAM", "vscode"),
        ("CI", "true"),
    ] {
        case.set(name, value);
    }
    case.compare("RULE-project", &[]);
    if cli == Cli::Claude {
        case.set("CLAUDE_CODE_SIMPLE", 1)
            .compare("x-api-key", &[("+RULE-project", PARENTS_MARKERS)]);
    }
}

fn instruction_files_in_a_monorepo(cli: Cli) {
    let mut case = Case::new(cli);
    let [name, personal] = match cli {
        Cli::Claude => ["CLAUDE.md", "../home/.claude/CLAUDE.md"],
        Cli::Codex => ["AGENTS.md", "../home/.codex/AGENTS.md"],
        Cli::Gemini => ["GEMINI.md", "../home/.gemini/GEMINI.md"],
    };
    let [api, web] = ["api", "web"].map(|package| format!("packages/{package}/{name}"));
    case.files(&[
        (name, "RULE-root"),
        (&api, "RULE-api"),
        (&web, "RULE-web"),
        (personal, "RULE-personal"),
    ]);
    case.cwd.push("packages/api");
    case.compare("RULE-api", &[]);

    // Names from the user's settings, and each CLI's further files.
    match cli {
        Cli::Claude => drop(case.files(&[
            ("CLAUDE.local.md", "RULE-more"),
            ("packages/api/CLAUDE.local.md", "@docs/a.md"),
            ("packages/api/docs/a.md", "RULE-a"),
            (".claude/rules/b.md", "RULE-b"),
            ("../home/.claude/rules/c.md", "RULE-c"),
        ])),
        Cli::Codex => case
            .rig
            .codex_config(|own| format!("project_doc_fallback_filenames = ['TEAM.md']\n{own}")),
        Cli::Gemini => case.rig.gemini_settings(|settings| {
            settings["context"]["fileName"] = json!(["GEMINI.md", "TEAM.md"])
        }),
    }
    if cli != Cli::Claude {
        case.files(&[("packages/TEAM.md", "RULE-more")]);
    }
    case.compare("RULE-more", &[]);

    case.files(&[(if cli == Cli::Gemini { "CLAUDE.md" } else { "GEMINI.md" }, "RULE-foreign")]);
    case.compare("RULE-root", &[("+RULE-foreign", EVERY_VENDORS_FILES)]);
}

fn instruction_files_elsewhere(cli: Cli) {
    let name = ["CLAUDE.md", "AGENTS.md", "GEMINI.md"][cli as usize];
    let mut case = Case::new(cli);
    case.files(&[(&format!("../{name}"), "RULE-above"), ("../outside/shared.md", "RULE-linked")]);
    case.rig.symlink(name, "../outside/shared.md");
    let above = (cli == Cli::Claude).then_some(("-RULE-above", ABOVE_THE_REPOSITORY));
    case.compare("path", &Vec::from_iter(above.into_iter().chain([("-RULE-linked", LINKS_OUT)])));

    let mut case = Case::new(cli);
    case.rig.commit().git(["worktree", "add", "--quiet", "../outside/linked"]);
    case.cwd = case.rig.outside().join("linked");
    case.files(&[(name, "RULE-untracked")]).compare("path", &[("+RULE-untracked", MAIN_WORKTREE)]);
}

#[test]
fn a_projects_settings() {
    let settings = r#"{"env": {"ANTHROPIC_CUSTOM_HEADERS": "x-team: a"}, "model": "haiku"}"#;
    let mut case = Case::new(Cli::Claude);
    case.files(&[(".claude/settings.local.json", settings)]).compare("x-team: a", &[]);
    case.files(&[(".claude/settings.local.json", r#"{"model": "haiku"}"#)]).compare("haiku", &[]);

    let mut case = Case::new(Cli::Claude);
    case.files(&[(
        ".claude/settings.json",
        r#"{"env": {"ANTHROPIC_CUSTOM_HEADERS": "x-team: a"}}"#,
    )])
    .rig
    .commit();
    case.compare("x-api-key", &[("-x-team: a", TRACKED_SETTINGS)]);
}

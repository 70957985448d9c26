//! What an agent's file lets it do. Each key can only narrow what the ones before it left, so a
//! repeated or damaged one never adds a right.

use std::collections::HashSet;

use serde_json::Value;

use crate::key::Key;
use crate::names::{self, Names};
use crate::{Definition, Problem, Spawns, excerpt};

/// The modes in which Claude Code or Codex may write, without case, `-` and `_`.
const WRITING_MODES: [&str; 11] = [
    "default",
    "manual",
    "ask",
    "auto",
    "acceptedits",
    "dontask",
    "delegate",
    "bypasspermissions",
    "inherit",
    "workspacewrite",
    "dangerfullaccess",
];

#[derive(Default)]
pub(crate) struct Rights {
    tools: Option<Vec<String>>,
    allowed_tools: Option<Vec<String>>,
    disallowed_tools: Vec<String>,
    spawns: Option<Vec<String>>,
    states_spawns: bool,
    role: Option<String>,
    read_only: bool,
}

impl Rights {
    /// Applies one restriction, and says what was wrong with it.
    pub(crate) fn narrow(&mut self, key: Key, value: &Value) -> Option<Problem> {
        self.states_spawns |= key == Key::Spawns;
        match key {
            // Its table may have lost its indentation.
            Key::Permission => self.take_permissions(value),
            _ if value.is_null() => None,
            Key::Tools | Key::AllowedTools => self.allow(key, value),
            Key::DisallowedTools => self.deny(value),
            Key::Spawns => {
                let names = Names::read(value);
                let is_unclear = names.is_damaged || !names.switched_off.is_empty();
                let listed = names.listed.into_iter().filter(|name| !is_unclear || name != "*");
                intersect(&mut self.spawns, listed.collect());
                names.is_damaged.then(|| unreadable("spawns", "that part allows no agent"))
            }
            Key::Role => self.take_role(value),
            Key::ReadOnly => {
                self.read_only |= names::switch(value) != Some(false);
                None
            }
            Key::ApprovalMode
                if ["auto-edit", "auto_edit", "yolo"].iter().any(|mode| value == mode) =>
            {
                None
            }
            _ => self.take_mode(value),
        }
    }

    fn allow(&mut self, key: Key, value: &Value) -> Option<Problem> {
        let Names { mut listed, switched_off, is_damaged } = Names::read(value);
        // With anything beside it, the word could be the start of "all, except these".
        if let [only] = &mut listed[..]
            && ["all", "all tools", "inherit"].iter().any(|word| only.eq_ignore_ascii_case(word))
        {
            *only = "*".to_owned();
        }
        let mut tools = Vec::with_capacity(listed.len());
        for name in listed.into_iter().filter(|name| !is_damaged || name != "*") {
            if let Some(denied) = name.strip_prefix('!') {
                self.deny(&denied.into());
            } else if name.contains(char::is_whitespace) && names::is_run_of_tools(&name) {
                tools.extend(names::words(&name).map(str::to_owned));
            } else {
                tools.push(name);
            }
        }
        if tools.iter().any(|tool| tool.contains('*')) {
            self.deny(&switched_off.into());
        }
        let problem = match tools.first() {
            _ if is_damaged => Some(unreadable("tools", "that part allows no tool")),
            None if value.is_string() => Some(unreadable("tools", "it allows no tool")),
            Some(first) if means_all(first) => Some(Problem::new(
                format!("`{}` is not the name of a tool, so it allows none", excerpt(first, 40)),
                "write `tools: \"*\"` or leave the key out, and use `disallowedTools` for exceptions",
            )),
            _ => None,
        };
        intersect(if key == Key::Tools { &mut self.tools } else { &mut self.allowed_tools }, tools);
        problem
    }

    fn deny(&mut self, value: &Value) -> Option<Problem> {
        let Names { listed, switched_off, mut is_damaged } = Names::read(value);
        for name in listed.iter().chain(&switched_off) {
            is_damaged |= means_all(name);
            let is_tool = |word| !names::base(word).is_empty() && names::is_run_of_tools(word);
            if names::words(name).any(is_tool) {
                is_damaged |= !names::words(name).all(|word| is_name(word) || word == "-");
                self.disallowed_tools.extend(names::words(name).map(str::to_owned));
            } else {
                is_damaged |= !is_name(name);
                self.disallowed_tools.push(name.clone());
            }
        }
        is_damaged.then(|| {
            self.disallowed_tools.push("*".to_owned());
            unreadable("disallowedTools", "every tool is denied")
        })
    }

    /// Each tool is allowed, denied, or has a table of patterns that are. `ask` counts as allowed,
    /// since a person grants each right that matters.
    fn take_permissions(&mut self, value: &Value) -> Option<Problem> {
        let is_allowed = |setting: &Value| setting == "ask" || names::switch(setting) == Some(true);
        let Some(table) = value.as_object() else {
            let is_known = is_allowed(value) || names::switch(value) == Some(false);
            self.disallowed_tools.extend((!is_allowed(value)).then(|| "*".to_owned()));
            let fix = "write `allow`, `ask` or `deny` for each tool, on a line of its own";
            return (!is_known)
                .then(|| Problem::new("`permission` can't be read, so every tool is denied", fix));
        };
        let mut allowed = Vec::new();
        for (tool, setting) in table.iter().filter(|(tool, _)| *tool != "*") {
            // One permission covers every way to change a file.
            let is_an_edit = ["edit", "write", "patch", "multiedit"].contains(&tool.as_str());
            let whole = [("*".to_owned(), setting.clone())].into_iter().collect();
            for (pattern, setting) in setting.as_object().unwrap_or(&whole) {
                let scope = if pattern == "*" { String::new() } else { format!("({pattern})") };
                let tools = if is_an_edit { &["edit", "write"][..] } else { &[tool.as_str()] };
                let list =
                    if is_allowed(setting) { &mut allowed } else { &mut self.disallowed_tools };
                list.extend(tools.iter().map(|tool| format!("{tool}{scope}")));
            }
        }
        if table.get("*").is_some_and(|others| !is_allowed(others)) {
            intersect(&mut self.tools, allowed);
        }
        None
    }

    fn take_role(&mut self, value: &Value) -> Option<Problem> {
        let role = value.as_str().map_or("advisor", str::trim);
        if !role.is_empty()
            && self.role.as_ref().is_none_or(|was| was.eq_ignore_ascii_case("worker"))
        {
            self.role = Some(role.to_owned());
        }
        let cause = "`role` is not a word, so the agent is an advisor";
        (!value.is_string()).then(|| Problem::new(cause, "write worker, reviewer or advisor"))
    }

    fn take_mode(&mut self, value: &Value) -> Option<Problem> {
        let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mode = written.trim().to_ascii_lowercase().replace(['-', '_'], "");
        if WRITING_MODES.contains(&mode.as_str()) {
            return None;
        }
        self.read_only = true;
        (mode != "plan" && mode != "readonly").then(|| {
            Problem::new(
                format!("unknown mode `{}`, so the agent is read-only", excerpt(&written, 40)),
                "to let it write, use `permissionMode: default` or `sandbox_mode = \"workspace-write\"`",
            )
        })
    }

    /// A definition that holds these rights and nothing else.
    pub(crate) fn into_definition(self) -> Definition {
        let tools = self.tools.or(self.allowed_tools);
        let spawns = match self.states_spawns {
            true => self.spawns.map(spawns_of),
            false => implied_spawns(tools.as_deref().unwrap_or_default(), &self.disallowed_tools),
        };
        Definition {
            tools,
            spawns,
            disallowed_tools: self.disallowed_tools,
            role: self.role,
            read_only: self.read_only,
            ..Definition::default()
        }
    }
}

/// Whom the `task` tool lets an agent start when it has no `spawns`.
pub(crate) fn implied_spawns(tools: &[String], disallowed: &[String]) -> Option<Spawns> {
    let (mut allowed, denied) = (task_targets(tools)?, task_targets(disallowed));
    let denied: HashSet<&str> = denied.into_iter().flatten().collect();
    if denied.contains("*") || disallowed.iter().any(|tool| tool == "*") {
        return None;
    }
    // "Everyone but these" can't be stated, so `*` goes when anyone is denied.
    allowed.retain(|name| !denied.contains(name) && (denied.is_empty() || *name != "*"));
    Some(spawns_of(allowed.into_iter().map(str::to_owned).collect()))
}

/// The names in each `Agent(a, b)`, and `*` for a bare one. `None` without any such tool.
fn task_targets(tools: &[String]) -> Option<Vec<&str>> {
    let mut targets = None;
    for tool in tools {
        let base = names::base(tool);
        if base.eq_ignore_ascii_case("task") || base.eq_ignore_ascii_case("agent") {
            let inner = tool.split_once('(').map_or(Some("*"), |(_, rest)| rest.strip_suffix(')'));
            targets.get_or_insert_with(Vec::new).extend(names::split(inner.unwrap_or_default()));
        }
    }
    targets
}

fn spawns_of(names: Vec<String>) -> Spawns {
    if names.iter().any(|name| name == "*") { Spawns::Any } else { Spawns::Only(names) }
}

/// Keeps what both lists allow.
fn intersect(kept: &mut Option<Vec<String>>, names: Vec<String>) {
    match kept {
        Some(_) if names.iter().any(|name| name == "*") => {}
        Some(old) if !old.iter().any(|name| name == "*") => {
            let names: HashSet<String> = names.into_iter().collect();
            old.retain(|name| names.contains(name));
        }
        _ => *kept = Some(names),
    }
}

/// Whether a phrase begins with a word that people write for "everything".
fn means_all(name: &str) -> bool {
    let first = name.split(' ').next().unwrap_or_default();
    ["all", "any", "inherit", "true"].iter().any(|word| first.eq_ignore_ascii_case(word))
}

fn is_name(text: &str) -> bool {
    let base = names::base(text);
    text == "*"
        || base.starts_with(|c: char| c.is_alphabetic() || c == '@')
            && base.chars().all(|c| c.is_alphanumeric() || " _-./*:@".contains(c))
}

fn unreadable(key: &str, outcome: &str) -> Problem {
    Problem::new(
        format!("`{key}` has a value that can't be read as names, so {outcome}"),
        "write it as a comma list on one line",
    )
}

//! The policy file that leaves Gemini CLI the granted tools alone.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use serde_json::{Value, json};

use super::tools::TOOLS;
use crate::invocation::SERVER_NAME;
use crate::{Error, Result, Turn};

/// Gemini drops a longer pattern with no more than a warning.
const LONGEST_PATTERN: usize = 1900;

/// Neither of Gemini's own modes is read-only, since the model can leave them unasked.
pub(super) fn policy(turn: &Turn, starts_elsewhere: bool) -> Result<String> {
    let mut rules = vec![json!({ "toolName": "*", "decision": "deny", "priority": 900 })];
    let allow = |name: &str| json!({ "toolName": name, "decision": "allow", "priority": 910 });
    rules.extend(turn.tool_names(&TOOLS).into_iter().map(allow));
    if turn.server.is_some() {
        rules.push(json!({
            "mcpName": SERVER_NAME, "toolName": "*", "decision": "allow", "priority": 910,
        }));
    }
    // The pattern goes to `git grep` as it is, whose options can show the index or run a command.
    rules.push(json!({
        "toolName": "grep_search", "argsPattern": r#"\x00"pattern":"-"#,
        "denyMessage": "Write a leading dash as [-].", "decision": "deny", "priority": 950,
    }));
    // A relative path would mean the empty folder, where a search finds nothing and says so.
    if starts_elsewhere {
        rules.push(json!({
            "toolName": "*", "argsPattern": r#"\x00"(file|dir)_path":"[^/"]"#,
            "denyMessage": format!("Give an absolute path, under {}.", turn.cwd.display()),
            "decision": "deny", "priority": 950,
        }));
    }
    if turn.writes() {
        rules.extend(rules_on_paths(turn)?);
    }
    toml::to_string(&json!({ "rule": rules }))
        .map_err(|error| Error::Unenforceable(error.to_string()))
}

/// A rule sees a path as it was typed, so these also refuse each way of typing another one.
///
/// The directory may itself lie under a protected name, as `.claude/worktrees/x` does, and patterns
/// have no negation. So each refusal stands twice: for any path, and, above a rule that allows the
/// directory, for the part of a path below it.
fn rules_on_paths(turn: &Turn) -> Result<Vec<Value>> {
    let boundary = turn.boundary;
    let settings = |name: &String| {
        (
            format!(r#"(|[^"]*[/@ ]){}[ .]*[/"]"#, in_any_case(name.as_ref())),
            "It holds hooks or settings.",
        )
    };
    let mut refused: Vec<_> = turn.job.protected_names.iter().map(settings).collect();
    let closed = boundary.read_only.iter().chain(&boundary.hidden).chain(&boundary.aliases);
    for path in closed.filter_map(|path| path.strip_prefix(turn.cwd).ok()) {
        refused.push((
            format!(r#"(|\./){}[ .]*[/"]"#, in_any_case(path.as_os_str())),
            "It is protected, or leads to something that is.",
        ));
    }
    let encoded = r#"[^"]*(\\|%[0-9a-fA-F][0-9a-fA-F])"#;
    refused.push((encoded.into(), "A path can't hold quotes, backslashes or %-escapes."));
    let roundabout = r#"(@| |[fF][iI][lL][eE]:|\.\./|[^"]*/\.?\.?/)"#;
    refused.push((roundabout.into(), "Give the path plainly, with no `..`."));

    let rule = |tools: &[&str], path: &str, decision: &str, priority: u16, why: &str| {
        let pattern = format!(r#"\x00"file_path":"{path}"#);
        if pattern.len() > LONGEST_PATTERN {
            return Err(Error::Unenforceable("a path is too long for Gemini CLI's policy".into()));
        }
        Ok(json!({
            "toolName": tools, "argsPattern": pattern, "denyMessage": why,
            "decision": decision, "priority": priority,
        }))
    };
    let mut writers = turn.tool_names(&TOOLS);
    writers.retain(|name| ["write_file", "replace"].contains(name));
    if writers.is_empty() {
        return Ok(Vec::new());
    }
    let cwd = literal(turn.cwd.as_os_str()) + "/";
    let mut rules = vec![
        rule(&writers, &cwd, "allow", 930, "")?,
        rule(&writers, "/", "deny", 920, "Only files in the working directory can be changed.")?,
        rule(&writers, &format!("{cwd}\\.?/"), "deny", 940, "Give the path plainly.")?,
        // Given a relative path that doesn't exist, `replace` edits any file whose path ends so.
        rule(&["replace"], "[^/]", "deny", 920, "Give file_path as an absolute path.")?,
    ];
    for (path, why) in refused {
        rules.push(rule(&writers, &path, "deny", 920, why)?);
        rules.push(rule(&writers, &format!("{cwd}{path}"), "deny", 940, why)?);
    }
    Ok(rules)
}

/// A pattern for `text` within a JSON string.
fn literal(text: &OsStr) -> String {
    pattern(text, |c| c.to_string())
}

/// The same in any letter case, as a file system may take it. Older versions have no `(?i)`.
fn in_any_case(text: &OsStr) -> String {
    pattern(text, |c| {
        // The Kelvin sign and the long s are cases of these two letters.
        let others = match c.to_ascii_lowercase() {
            'k' => "\u{212a}",
            's' => "\u{17f}",
            _ => "",
        };
        let cases: BTreeSet<_> =
            c.to_lowercase().chain(c.to_uppercase()).chain(others.chars()).chain([c]).collect();
        // In a class, an older version would take such a character for two.
        if cases.len() == 1 || c.len_utf16() > 1 {
            return c.to_string();
        }
        format!("[{}]", String::from_iter(cases))
    })
}

/// Gemini's check for risky patterns knows nothing of backslashes, so punctuation goes by its number.
fn pattern(text: &OsStr, other: fn(char) -> String) -> String {
    let quoted = Value::from(text.to_string_lossy()).to_string();
    let each = |c: char| match c.is_ascii_punctuation() && !"/-_".contains(c) {
        true => format!(r"\x{:02x}", c as u32),
        false => other(c),
    };
    quoted[1..quoted.len() - 1].chars().map(each).collect()
}

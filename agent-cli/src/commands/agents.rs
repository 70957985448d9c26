//! `agents list`, `show` and `check`.

use std::path::Path;

use depute::agents::{Entry, Finding, Origin, Severity, Source, Spawns, tool_list};
use depute::{Depute, Exit, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::Globals;
use crate::args::Agents;
use crate::show::{self, table::fields, table::table};

pub(super) fn dispatch(command: Agents, globals: &Globals) -> Result<Exit> {
    let depute = globals.depute()?;
    match command {
        Agents::List => list(&depute, globals),
        Agents::Show { name } => describe(&depute, &name, globals),
        Agents::Check { paths, strict } => {
            Ok(check(&depute.check_agents(&paths)?, strict, globals))
        }
        Agents::New { name, from, user } => {
            let path = depute.new_agent(&name, from.as_deref(), user)?;
            let path = path.to_string_lossy();
            if !globals.json {
                show::remark("Edit this file, then try it with `depute run`.");
            }
            Ok(globals
                .print(&json!({ "name": name.trim(), "file_path": path }), || path.to_string()))
        }
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    description: &'a str,
    source: Source,
    file_path: Option<std::borrow::Cow<'a, str>>,
    plugin: Option<&'a str>,
    tools: &'a Option<Vec<String>>,
    spawns: &'a Option<Spawns>,
    shadows: Vec<Value>,
}

fn listed(entry: &Entry) -> Listed<'_> {
    let definition = &entry.definition;
    Listed {
        name: &definition.name,
        description: &definition.description,
        source: entry.source,
        file_path: entry.path.as_deref().map(Path::to_string_lossy),
        plugin: entry.plugin.as_deref(),
        tools: &definition.tools,
        spawns: &definition.spawns,
        shadows: entry.shadows.iter().map(origin_json).collect(),
    }
}

pub(super) fn origin_json(origin: &Origin) -> Value {
    let path = origin.path.as_deref().map(Path::to_string_lossy);
    json!({ "source": origin.source, "file_path": path, "plugin": origin.plugin })
}

pub(super) fn origin_words(origin: &Origin) -> String {
    let plugin = origin.plugin.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let path = origin.path.as_ref().map(|path| format!(", {}", path.display())).unwrap_or_default();
    format!("{}{plugin}{path}", origin.source.name())
}

pub(super) fn warn_of(skipped: &[Finding]) {
    show::aside(
        &skipped.iter().map(|file| format!("warning: skipped {file}\n")).collect::<String>(),
    );
}

fn list(depute: &Depute, globals: &Globals) -> Result<Exit> {
    let catalog = depute.agents()?;
    warn_of(&catalog.skipped);
    if let count @ 1.. = catalog.warnings.len() {
        show::remark(format!("warnings: {count} (see `depute agents check`)"));
    }
    if globals.json {
        show::json(&catalog.entries.iter().map(listed).collect::<Vec<_>>());
        return Ok(Exit::Done);
    }
    let rows = catalog.entries.into_iter().map(|Entry { definition, source, .. }| {
        [definition.name, source.name().to_owned(), definition.description]
    });
    show::line(table(["NAME", "SOURCE", "DESCRIPTION"], rows.collect()));
    Ok(Exit::Done)
}

fn describe(depute: &Depute, name: &str, globals: &Globals) -> Result<Exit> {
    let found = depute.agent(name)?;
    let (mut entry, all) = (found.entry, depute.agents()?.entries);
    let winner = all.into_iter().find(|other| other.definition.name == entry.definition.name);
    let mut shadowed_by = None;
    match winner {
        Some(winner) if winner.origin() == entry.origin() => entry.shadows = winner.shadows,
        other => shadowed_by = other.map(|winner| winner.origin()),
    }
    found.warnings.iter().for_each(|warning| show::remark(format!("warning: {warning}")));

    let targets = depute.rights_on_each_target(entry.clone(), name);
    let definition = &entry.definition;
    let mut object = json!(listed(&entry));
    let more = json!({
        "shadowed_by": shadowed_by.as_ref().map(origin_json),
        "disallowed_tools": definition.disallowed_tools,
        "model": entry.overrides.model.as_deref().map_or(definition.model.clone(), tool_list),
        "thinking_level": entry.overrides.thinking.as_ref().or(definition.thinking_level.as_ref()),
        "role": definition.role,
        "target": entry.overrides.target.as_ref().or(definition.target.as_ref()),
        "read_only": definition.read_only,
        "output": definition.output,
        "system_prompt": definition.system_prompt,
        "targets": targets,
    });
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    Ok(globals.print(&object, || {
        let keys =
            ["role", "tools", "disallowed_tools", "spawns", "model", "thinking_level", "target"];
        let mut rows = vec![
            ("name", definition.name.clone()),
            ("description", definition.description.clone()),
            ("from", origin_words(&entry.origin())),
            ("shadows", entry.shadows.iter().map(origin_words).collect::<Vec<_>>().join("\n")),
            ("shadowed by", shadowed_by.as_ref().map(origin_words).unwrap_or_default()),
        ];
        rows.extend(keys.map(|key| (key, words(&object[key]))));
        rows.push((
            "output",
            definition.output.as_ref().map(|_| "structured".into()).unwrap_or_default(),
        ));
        let targets =
            fields(targets.iter().map(|on| (on["target"].as_str().unwrap_or(""), on_target(on))));
        format!(
            "{}\nOn each target\n{targets}\nSystem prompt\n{}",
            fields(rows),
            definition.system_prompt
        )
    }))
}

fn on_target(on: &Value) -> String {
    let writes = match &on["tools_with_write_access"] {
        Value::Null if on["refused"].is_null() => "never".to_owned(),
        tools => words(tools),
    };
    let installed = if on["installed"] == true { "" } else { "no" };
    fields([
        ("installed", installed.to_owned()),
        ("refused", words(&on["refused"])),
        ("tools", words(&on["tools"])),
        ("as a writer", writes),
        ("model", words(&on["model"])),
        ("thinking", words(&on["thinking"])),
        (
            "notes",
            on["notes"].as_array().into_iter().flatten().map(|note| words(note) + "\n").collect(),
        ),
    ])
}

fn words(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(", "),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn check(findings: &[Finding], strict: bool, globals: &Globals) -> Exit {
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    globals.print(&findings, || {
        let each = findings.iter().map(|Finding { path, severity, problem }| {
            let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
            let severity = if *severity == Severity::Error { "error" } else { "warning" };
            format!(
                "{}{line}: {severity}: {}\n  fix: {}\n",
                path.display(),
                problem.cause,
                problem.fix
            )
        });
        format!(
            "{}errors: {errors}, warnings: {}",
            each.collect::<String>(),
            findings.len() - errors
        )
    });
    if errors > 0 || (strict && !findings.is_empty()) { Exit::Refused } else { Exit::Done }
}

//! The role, access and tools of a run: the least that request, definition and parent allow.

use agent_def::{Definition, Spawns};

use crate::tool::{Meaning, Vocabulary};
use crate::{Access, Agent, Host, Parent, Refusal, Request, Role, Shell, Tool, Tools};

/// The note of an agent that could start others, under the default `max_depth`.
pub const NOT_NESTED: &str = "can't start other agents (max_depth is 1)";

pub(crate) struct Rights {
    pub(crate) role: Role,
    pub(crate) access: Access,
    pub(crate) tools: Tools,
    pub(crate) spawns: Spawns,
    pub(crate) plan: bool,
    pub(crate) shell: Option<Shell>,
}

pub(crate) fn rights(
    request: &Request,
    agent: &Agent,
    parent: &Parent,
    host: &Host,
    notes: &mut Vec<String>,
) -> Result<Rights, Refusal> {
    let (names, max_depth, definition) = (&host.vocabulary(), host.max_depth, &agent.definition);
    let role = role(request, definition, notes);
    let plan = request.plan || parent.plan;
    let wants_write = request.access == Some(Access::WorkspaceWrite);
    if role != Role::Worker {
        let unknown = definition.role.as_ref().filter(|written| written.parse::<Role>().is_err());
        let whom = unknown.map_or(format!("the role {role}"), |written| {
            format!("the agent's unknown role {written:?}, which counts as advisor")
        });
        refuse_writing(names, request, whom)?;
    } else if definition.read_only {
        refuse_writing(names, request, format!("the agent \"{}\"", definition.name))?;
    }
    if wants_write {
        parent.check_may_write()?;
    }

    let denied = names.denied_by(&definition.disallowed_tools);
    let requested = request.tools.as_deref().map(|list| names.allowed_by(list));
    let listed = definition.tools.as_deref().map(|list| names.allowed_by(list));
    let within = |limit: &Option<Tools>, tool| limit.as_ref().is_none_or(|set| set.contains(&tool));
    let permitted =
        |tool| !denied.contains(&tool) && within(&requested, tool) && within(&parent.tools, tool);

    let mut tools = Tools::from([Tool::SubmitResult]);
    tools.extend(Tool::ALL.into_iter().filter(|&tool| {
        let offered = match tool {
            Tool::Read | Tool::Grep | Tool::Glob => true,
            Tool::Edit | Tool::Write => wants_write && !plan,
            Tool::WebFetch | Tool::WebSearch => request.web,
            Tool::Shell | Tool::Task | Tool::SubmitResult => false,
        };
        offered && permitted(tool) && within(&listed, tool)
    }));

    if request.shell && !parent.gives_shell && !agent.preferences.shell {
        return Err(Refusal::NoShellToGive);
    }
    let wants_shell = request.shell || agent.preferences.shell;
    let shell = Shell::allowed_by(names, definition.tools.as_deref())
        .filter(|_| wants_shell && !plan && permitted(Tool::Shell));
    tools.extend(shell.as_ref().map(|_| Tool::Shell));
    if wants_shell && shell.is_none() {
        notes.push(format!(
            "no shell ({})",
            if plan { "plan mode" } else { "its tools don't allow one" }
        ));
    }

    let nobody = Spawns::Only(Vec::new());
    let mut spawns = definition.spawns.clone().unwrap_or(nobody.clone());
    if spawns != nobody {
        let obstacle = if plan {
            Some("plan mode".to_owned())
        } else if parent.depth + 1 >= max_depth {
            Some(format!("max_depth is {max_depth}"))
        } else {
            (!permitted(Tool::Task)).then(|| "the task tool is not allowed".to_owned())
        };
        if let Some(obstacle) = obstacle {
            notes.push(format!("can't start other agents ({obstacle})"));
            spawns = nobody;
        } else {
            tools.insert(Tool::Task);
        }
    }

    // Without this a target that has no tool list would still let such an agent write.
    let writes = tools.iter().any(|tool| tool.writes());
    let access = if writes { Access::WorkspaceWrite } else { Access::ReadOnly };
    if wants_write && !writes {
        let why = if plan { "plan mode" } else { "no tool that writes is allowed" };
        notes.push(format!("read-only, though write access was asked for ({why})"));
    }
    if request.web && !tools.iter().any(|tool| tool.is_web()) {
        notes.push("no web access (no web tool is allowed)".to_owned());
    }
    note_dropped(names, definition.tools.iter().chain(&request.tools).flatten(), &tools, notes);
    note_denied_whole(names, &definition.disallowed_tools, wants_shell, notes);
    Ok(Rights { role, access, tools, spawns, plan, shell })
}

fn role(request: &Request, definition: &Definition, notes: &mut Vec<String>) -> Role {
    let own = definition.role.as_deref().map_or(Role::Worker, |written| {
        written.parse().unwrap_or_else(|_| {
            notes.push(format!("the unknown role {written:?} counts as advisor"));
            Role::Advisor
        })
    });
    let asked = request.role.unwrap_or(own);
    if asked < own {
        notes.push(format!("the role is the agent's own, {own}, which is stricter than {asked}"));
    }
    asked.max(own)
}

/// Asking a reader to write is a mistake worth stopping for, not one to narrow in silence.
fn refuse_writing(names: &Vocabulary, request: &Request, whom: String) -> Result<(), Refusal> {
    if request.access == Some(Access::WorkspaceWrite) {
        return Err(Refusal::ReadOnly { wanted: "write access".into(), whom });
    }
    let may_write = |written: &&String| match names.meaning(written) {
        Meaning::Everything => false,
        Meaning::Whole([Tool::Shell]) | Meaning::Part([Tool::Shell]) => !request.shell,
        Meaning::Whole(tools) | Meaning::Part(tools) => tools.iter().any(|tool| tool.writes()),
        Meaning::Foreign => true,
    };
    match request.tools.iter().flatten().find(may_write) {
        Some(tool) => Err(Refusal::ReadOnly { wanted: format!("the tool {tool:?}"), whom }),
        None => Ok(()),
    }
}

fn note_dropped<'a>(
    names: &Vocabulary,
    written: impl Iterator<Item = &'a String>,
    granted: &Tools,
    notes: &mut Vec<String>,
) {
    let mut seen = std::collections::HashSet::new();
    let dropped: Vec<&str> = written
        .filter(|name| match names.meaning(name) {
            Meaning::Everything => false,
            Meaning::Whole(tools) | Meaning::Part(tools) => {
                !tools.iter().any(|tool| granted.contains(tool))
            }
            Meaning::Foreign => true,
        })
        .map(String::as_str)
        .filter(|name| seen.insert(*name))
        .collect();
    if !dropped.is_empty() {
        notes.push(format!("tools not granted: {}", dropped.join(", ")));
    }
}

fn note_denied_whole(
    names: &Vocabulary,
    disallowed: &[String],
    wants_shell: bool,
    notes: &mut Vec<String>,
) {
    let parts = disallowed.iter().filter(|name| matches!(names.meaning(name), Meaning::Part(tools) if wants_shell || tools != [Tool::Shell]));
    notes.extend(parts.map(|name| format!("disallowing {name} removes that whole tool")));
}

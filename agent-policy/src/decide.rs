//! The one way to a grant.

use crate::limits::{DEFAULT_TIMEOUT, MAX_PROMPT_BYTES, MAX_TIMEOUT};
use crate::rights::{Rights, rights};
use crate::{Access, Agent, Grant, Host, Parent, Refusal, Request, TargetProfile};
use crate::{commands, model, needs, schema, target_choice, workspace};

/// Grants the least that `request`, `agent` and `parent` each allow, or says which rule refuses.
pub fn decide(
    request: &Request,
    agent: &Agent,
    parent: &Parent,
    host: &Host,
) -> Result<Grant, Refusal> {
    parent.check_depth(host.max_depth)?;
    parent.check_spawn(agent)?;
    workspace::check_inside_parent(request, parent)?;
    if request.prompt.trim().is_empty() {
        return Err(Refusal::EmptyPrompt);
    }
    let timeout = request.timeout.unwrap_or(DEFAULT_TIMEOUT);
    if timeout.is_zero() || timeout > MAX_TIMEOUT {
        return Err(Refusal::BadTimeout);
    }

    let mut notes = Vec::new();
    let Rights { role, access, tools, spawns, plan, shell } =
        rights(request, agent, parent, host, &mut notes)?;
    if access == Access::WorkspaceWrite {
        workspace::check_writable(&request.cwd, parent, host)?;
    } else if request.isolate && request.access != Some(Access::WorkspaceWrite) {
        return Err(Refusal::IsolatedReader);
    }

    let check = commands::check(request, access, parent)?;
    let runs_commands = check.is_some() || shell.is_some() || request.shell;

    let target = target_choice::choose(request, agent, host, &mut notes)?;
    target_choice::check_holds(target, &tools, host, &mut notes)?;
    needs::check(&host.vocabulary(), request, &agent.definition, target, &tools, &mut notes)?;
    check_length(&request.prompt, target)?;
    let (model, thinking) = model::choose(request, agent, target, host, &mut notes)?;

    Ok(Grant {
        agent: agent.clone(),
        prompt: request.prompt.clone(),
        cwd: request.cwd.clone(),
        add_dirs: request.add_dirs.clone(),
        target: target.name.clone(),
        role,
        access,
        tools,
        spawns,
        depth: parent.depth + 1,
        plan,
        isolate: (request.isolate || runs_commands) && access == Access::WorkspaceWrite,
        check,
        shell,
        model,
        thinking,
        schema: schema::choose(request, agent, parent, &mut notes)?.cloned(),
        timeout,
        notes,
    })
}

fn check_length(prompt: &str, target: &TargetProfile) -> Result<(), Refusal> {
    let within = |size, limit, unit, taker: &str| {
        if size <= limit {
            return Ok(());
        }
        Err(Refusal::PromptTooLong { size, limit, unit, taker: taker.to_owned() })
    };
    within(prompt.len(), MAX_PROMPT_BYTES, "bytes", "depute")?;
    within(prompt.chars().count(), target.max_prompt_chars, "characters", &target.name)
}

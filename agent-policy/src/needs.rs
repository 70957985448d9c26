//! What an agent's file asks for and its run can't have.

use agent_def::Definition;

use crate::tool::{Meaning, Vocabulary};
use crate::{Refusal, Request, TargetKind, TargetProfile, Tool, Tools};

/// Notes each such thing, and refuses an agent that is left with none of its tools.
pub(crate) fn check(
    names: &Vocabulary,
    request: &Request,
    definition: &Definition,
    target: &TargetProfile,
    tools: &Tools,
    notes: &mut Vec<String>,
) -> Result<(), Refusal> {
    let ignored = definition.unsupported.iter().map(|what| what.problem().cause);
    notes.extend(ignored.map(|cause| format!("in the agent's file, {cause}")));
    // A command has tools of its own, and no turns.
    if matches!(target.kind, TargetKind::Custom { .. }) {
        let ignored = |_| format!("`maxTurns` is ignored, since {} has no turns", target.name);
        notes.extend(definition.max_turns.map(ignored));
        return Ok(());
    }

    let is_a_tool = |name: &&String| names.meaning(name) != Meaning::Whole(&[Tool::SubmitResult]);
    let wanted: Vec<_> = definition.tools.iter().flatten().filter(is_a_tool).cloned().collect();
    let wants_none =
        request.tools.as_ref().is_some_and(|own| !own.iter().any(|name| is_a_tool(&name)));
    let has_none = tools.iter().all(|tool| *tool == Tool::SubmitResult);
    if has_none && !wants_none && !wanted.is_empty() {
        return Err(Refusal::NoTools(wanted.join(", ")));
    }
    Ok(())
}

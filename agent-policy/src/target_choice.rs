//! Which target a job runs on, and whether that target can hold it.

use agent_def::Source;

use crate::{Agent, Host, Refusal, Request, TargetKind, TargetProfile, Tool, Tools};

pub(crate) fn choose<'h>(
    request: &Request,
    agent: &Agent,
    host: &'h Host,
    notes: &mut Vec<String>,
) -> Result<&'h TargetProfile, Refusal> {
    let named = (request.target.as_deref())
        .or(agent.preferences.target.as_deref())
        .or_else(|| named_by_definition(agent, host, notes))
        .or(host.default_target.as_deref());
    let Some(name) = named else { return first_installed(agent, host) };
    match find(host, name) {
        Some(target) if target.installed => Ok(target),
        Some(_) => Err(Refusal::NotInstalled(name.to_owned())),
        None => Err(Refusal::UnknownTarget {
            name: name.to_owned(),
            known: host.targets.iter().map(|target| target.name.clone()).collect(),
        }),
    }
}

fn find<'h>(host: &'h Host, name: &str) -> Option<&'h TargetProfile> {
    host.targets.iter().find(|target| target.name == name)
}

fn is_custom(target: &TargetProfile) -> bool {
    matches!(target.kind, TargetKind::Custom { .. })
}

/// A custom target is an arbitrary command, so only the user's own files may choose one. Nor may
/// another's file send the code to a vendor other than the one that the user chose.
fn named_by_definition<'a>(
    agent: &'a Agent,
    host: &Host,
    notes: &mut Vec<String>,
) -> Option<&'a str> {
    let name = agent.definition.target.as_deref()?;
    let why = match find(host, name) {
        None => "there is no such target",
        Some(target) if is_custom(target) && agent.source != Source::User => {
            "only your own agents can name a custom target"
        }
        Some(_)
            if agent.source != Source::User
                && host.default_target.as_ref().is_some_and(|own| own != name) =>
        {
            "your default_target outranks a project's or a plugin's choice"
        }
        Some(_) => return Some(name),
    };
    notes.push(format!("the agent's target {name:?} is ignored: {why}"));
    None
}

fn first_installed<'h>(agent: &Agent, host: &'h Host) -> Result<&'h TargetProfile, Refusal> {
    let vendors = || host.targets.iter().filter(|target| !is_custom(target));
    let own = vendors().filter(|target| agent.family.is_some_and(|f| f.name() == target.name));
    own.chain(vendors()).find(|target| target.installed).ok_or_else(|| {
        Refusal::NothingInstalled(vendors().map(|target| target.name.clone()).collect())
    })
}

/// Refuses a target that would give the child more than `tools`, and notes the near misses.
pub(crate) fn check_holds(
    target: &TargetProfile,
    tools: &Tools,
    host: &Host,
    notes: &mut Vec<String>,
) -> Result<(), Refusal> {
    let name = &target.name;
    let is_missing = |tool: &&Tool| {
        let is_own = !matches!(tool, Tool::Shell | Tool::Task | Tool::SubmitResult)
            && !target.tool_names.is_empty();
        is_own && target.tool_names.iter().all(|(known, _)| known != *tool)
    };
    let missing: Vec<_> = tools.iter().filter(is_missing).map(|tool| tool.name()).collect();
    if !missing.is_empty() {
        notes.push(format!("{name} has no tool for: {}", missing.join(", ")));
    }
    match target.kind {
        TargetKind::Sandboxed if !tools.contains(&Tool::Read) => {
            return Err(Refusal::CannotNarrow(name.clone()));
        }
        TargetKind::Sandboxed if tools.contains(&Tool::Edit) != tools.contains(&Tool::Write) => {
            notes.push(format!("{name} makes no difference between editing and writing a file"));
        }
        TargetKind::Custom { confine: true } if !host.can_confine => {
            return Err(Refusal::CannotConfine(name.clone()));
        }
        TargetKind::Custom { confine: false } => {
            notes.push(format!(
                "{name} runs unconfined (confine = false) and can read and write anywhere"
            ));
        }
        TargetKind::Tools if !host.can_confine => {
            notes.push(format!("this kernel can't confine {name}: only its own flags restrict it"));
        }
        _ => {}
    }
    Ok(())
}

//! Continuing a conversation without gaining rights.

use crate::{Access, Agent, Grant, Host, Refusal, Request, Tool};

/// The terms of a finished run, kept so that a follow-up can be decided afresh within them.
/// It holds the agent as it was, since its file may have changed or gone.
#[derive(Clone, Debug, PartialEq)]
pub struct FollowUp {
    /// The agent of the conversation.
    pub agent: Agent,
    /// A request for all that the run was granted, without its prompt.
    pub terms: Request,
}

impl Grant {
    /// The most that a follow-up to this run can be granted.
    pub fn follow_up(&self) -> FollowUp {
        let terms = Request {
            prompt: String::new(),
            cwd: self.cwd.clone(),
            target: Some(self.target.clone()),
            role: Some(self.role),
            access: Some(self.access),
            model: self.model.clone(),
            thinking: self.thinking,
            tools: Some(self.tools.iter().map(|tool| tool.name().to_owned()).collect()),
            timeout: Some(self.timeout),
            plan: self.plan,
            schema: self.schema.clone(),
            web: self.tools.iter().any(|tool| tool.is_web()),
            isolate: false,
            add_dirs: self.add_dirs.clone(),
            check: self.check.as_ref().map(|check| check.command.clone()),
            rounds: self.check.as_ref().map(|check| check.rounds),
            shell: false,
        };
        // A person granted it for the conversation, so it holds whoever follows up.
        let mut agent = self.agent.clone();
        agent.preferences.shell = self.shell.is_some();
        FollowUp { agent, terms }
    }
}

impl FollowUp {
    /// The request to [`decide`](crate::decide): `asked` where it narrows the earlier terms, and
    /// those terms elsewhere. The directory is always the earlier one.
    pub fn request(&self, asked: Request, host: &Host) -> Result<Request, Refusal> {
        let names = host.vocabulary();
        let before = self.terms.clone();
        if asked.target.is_some() && asked.target != before.target {
            return Err(Refusal::Unchangeable("target"));
        }
        if asked.access > before.access {
            return Err(Refusal::MoreRights("write access"));
        }
        if asked.shell && !self.agent.preferences.shell {
            return Err(Refusal::MoreRights("a shell"));
        }
        if asked.web && !before.web {
            return Err(Refusal::MoreRights("web access"));
        }
        if !asked
            .add_dirs
            .iter()
            .all(|dir| before.add_dirs.iter().any(|added| dir.starts_with(added)))
        {
            return Err(Refusal::MoreRights("another directory to read"));
        }

        let role = asked.role.max(before.role);
        let now_a_reader = role > before.role;
        let access =
            asked.access.or(if now_a_reader { Some(Access::ReadOnly) } else { before.access });
        let mut tools = names.allowed_by(before.tools.as_deref().unwrap_or_default());
        let narrowed = asked.tools.as_deref().map(|list| names.allowed_by(list));
        tools.retain(|tool| {
            narrowed.as_ref().is_none_or(|narrowed| narrowed.contains(tool))
                && (!tool.writes() || access == Some(Access::WorkspaceWrite))
        });
        let keeps_check = access == Some(Access::WorkspaceWrite) && asked.check.is_none();
        Ok(Request {
            prompt: asked.prompt,
            check: asked.check.or(before.check.filter(|_| keeps_check)),
            rounds: asked.rounds.or(before.rounds.filter(|_| keeps_check)),
            role,
            access,
            model: asked.model.or(before.model),
            thinking: asked.thinking.or(before.thinking),
            tools: Some(tools.into_iter().map(Tool::name).map(str::to_owned).collect()),
            timeout: asked.timeout.or(before.timeout),
            plan: asked.plan || before.plan,
            shell: self.agent.preferences.shell,
            schema: asked.schema.or(before.schema),
            ..before
        })
    }
}

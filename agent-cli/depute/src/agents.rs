//! The agents and workflow commands that a caller can use.

use std::path::PathBuf;

pub use agent_def::{Definition, Source, Spawns, tool_list};
pub use agent_discovery::{Catalog, Command, Entry, Finding, Found, Origin, Severity};
use agent_discovery::{Override, Roots, agent_summaries, find_agent, find_command};
pub use agent_policy::Agent;
use agent_policy::{Access, Parent, Preferences, Request, decide};
use serde_json::{Value, json};

use crate::{Depute, Kind, Problem, Result};

impl Depute {
    /// Every agent that wins its name, from the caller's directory. Their system prompts are left
    /// out: [`Self::agent`] reads one whole.
    pub fn agents(&self) -> Result<Catalog> {
        Ok(agent_summaries(&self.callers_roots()?, &self.settings.agents))
    }

    /// Those of [`Self::agents`] that this caller may start.
    pub fn startable_agents(&self) -> Result<Vec<Agent>> {
        let parent = self.caller().parent();
        let agents = self.agents()?.entries.into_iter().map(|entry| {
            let name = entry.definition.name.clone();
            for_policy(entry, &name)
        });
        Ok(agents.filter(|agent| parent.check_spawn(agent).is_ok()).collect())
    }

    /// One agent. `bundled:NAME`, `user:NAME` and `PLUGIN:NAME` reach one that is shadowed.
    pub fn agent(&self, name: &str) -> Result<Found> {
        find_agent(&self.callers_roots()?, &self.settings.agents, name)
            .map_err(|miss| Problem::new(Kind::UnknownAgent, miss))
    }

    /// What is wrong with the agent files at `paths`, or with none in all that discovery meets.
    pub fn check_agents(&self, paths: &[PathBuf]) -> Result<Vec<Finding>> {
        let roots = self.callers_roots()?;
        Ok(match paths {
            [] => agent_discovery::check(&roots),
            paths => agent_discovery::check_paths(paths, Some(&roots)),
        })
    }

    /// Every workflow command.
    pub fn commands(&self) -> Result<Catalog<Command>> {
        Ok(agent_discovery::commands(&self.callers_roots()?))
    }

    /// One workflow command.
    pub fn command(&self, name: &str) -> Result<Found<Command>> {
        find_command(&self.callers_roots()?, name)
            .map_err(|miss| Problem::new(Kind::UnknownCommand, miss))
    }

    /// What an agent would get on each target, as `agents show` prints it. This is decided as a
    /// real run would be, but as if every target were installed.
    pub fn rights_on_each_target(&self, entry: Entry, called: &str) -> Vec<Value> {
        let agent = &for_policy(entry, called);
        let mut host = self.host.clone();
        host.targets.iter_mut().for_each(|target| target.installed = true);
        (host.home, host.own_files) = (None, Vec::new());
        let each = self.host.targets.iter().map(|target| {
        let grant = |access| {
            let request = Request { target: Some(target.name.clone()), access, ..Request::new("?", "/project") };
            decide(&request, agent, &Parent::default(), &host)
        };
        let writer = grant(Some(Access::WorkspaceWrite)).ok().filter(|g| g.access() > Access::ReadOnly);
        match grant(None) {
            Err(refusal) => json!({
                "target": target.name, "installed": target.installed, "refused": refusal.to_string(),
            }),
            Ok(grant) => json!({
                "target": target.name, "installed": target.installed, "role": grant.role(),
                "model": grant.model(), "thinking": grant.thinking(), "tools": grant.tools(),
                "tools_with_write_access": writer.as_ref().map(|writer| writer.tools()),
                "notes": grant.notes(),
            }),
        }
    });
        each.collect()
    }

    pub(crate) fn callers_roots(&self) -> Result<Roots> {
        Ok(self.roots(&self.caller().dir()?))
    }
}

/// A definition that discovery found, as policy wants it.
pub(crate) fn for_policy(entry: Entry, called: &str) -> Agent {
    let Override { target, model, thinking, shell, .. } = entry.overrides;
    let thinking = thinking.and_then(|level| level.parse().ok());
    Agent {
        preferences: Preferences { target, model, thinking, shell },
        called: called.to_owned(),
        source: entry.source,
        family: entry.family,
        plugin_root: entry.plugin_root,
        definition: entry.definition,
    }
}

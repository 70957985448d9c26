//! Making depute's MCP server known to a CLI.

use std::collections::BTreeSet;

use agent_exec::Server;
use agent_policy::Refusal;
use depute_targets::DRIVERS;

use crate::{Depute, Result};

/// The name under which the server is registered.
pub const SERVER_NAME: &str = "depute";

/// The CLIs that the server can be registered with.
pub fn mcp_clients() -> Vec<&'static str> {
    let facts = DRIVERS.iter().map(|driver| driver.facts());
    facts.filter(|facts| facts.registration.is_some()).map(|facts| facts.name).collect()
}

/// What a registration did.
#[derive(Clone, Debug)]
pub struct Registered {
    /// The variables that the CLI passes on to the server, by name.
    pub forwarded: BTreeSet<String>,
    /// What its user should know about calling the tools.
    pub advice: &'static str,
}

impl Depute {
    /// Has the CLI `client` start `server` for this user, on these same settings and runs.
    pub fn register(&self, client: &str, server: &Server) -> Result<Registered> {
        let (targets, env) = (&self.runner.targets, self.caller().environment());
        self.check_installed(client)?;
        let pinned = self.runs.places().as_variables(env);
        let forwarded = targets.register(env, client, SERVER_NAME, server, &pinned)?;
        let registration =
            targets.driver(client).and_then(|driver| driver.facts().registration.as_ref());
        Ok(Registered { forwarded, advice: registration.map_or("", |own| own.advice) })
    }

    /// Takes that back. It is no error if the server is not registered.
    pub fn unregister(&self, client: &str) -> Result<()> {
        self.check_installed(client)?;
        Ok(self.runner.targets.unregister(self.caller().environment(), client, SERVER_NAME)?)
    }

    fn check_installed(&self, client: &str) -> Result<()> {
        Ok(self
            .runner
            .targets
            .path(client)
            .map(drop)
            .ok_or(Refusal::NotInstalled(client.into()))?)
    }
}

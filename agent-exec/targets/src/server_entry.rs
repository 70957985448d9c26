//! What a driver is given to register an MCP server with its CLI.

use std::collections::BTreeSet;

use crate::Server;

/// One server in a CLI's settings.
pub struct Entry<'a> {
    pub(crate) name: &'a str,
    pub(crate) server: &'a Server,
    /// Variables that are saved with their values.
    pub(crate) pinned: &'a [(&'a str, String)],
    /// Variables that the CLI passes on from its own environment.
    pub(crate) forwarded: BTreeSet<String>,
}

impl Entry<'_> {
    pub(crate) fn env_flags(&self) -> impl Iterator<Item = String> {
        self.pinned.iter().map(|(name, value)| format!("--env={name}={value}"))
    }

    pub(crate) fn program(&self) -> String {
        self.server.program.to_string_lossy().into_owned()
    }
}

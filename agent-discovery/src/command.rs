//! Workflow commands, which go through the same merge as agents.

use crate::kind::Detail;
use crate::{Catalog, Command, Found, Miss, Roots, catalog, lookup};

/// Every workflow command, read afresh. The embedded `init` is the weakest.
pub fn commands(roots: &Roots) -> Catalog<Command> {
    catalog::list(roots, Detail::Full)
}

/// The command that wins `name`, which takes the same prefixes as in
/// [`find_agent`](crate::find_agent), and may start with `/`.
pub fn find_command(roots: &Roots, name: &str) -> Result<Found<Command>, Miss> {
    let name = name.strip_prefix('/').unwrap_or(name);
    lookup::find(roots, name).ok_or_else(|| Miss::new(name, commands(roots), None))
}

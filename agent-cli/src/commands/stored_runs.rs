//! Finding the run that a command names, in a store with nothing left half done.

use agent_exec::{Record, Store};
use depute::app;
use depute::problem::Result;

use super::Globals;
use crate::show;

/// Finishes or reverts each `apply` and `undo` that was cut short.
pub(super) fn settle() {
    let settled = app::store().map(|store| store.settle()).unwrap_or_default();
    settled.iter().for_each(|landing| show::remark(format!("note: {landing}")));
}

pub(super) fn one_run(store: &Store, id: &str) -> Result<Record> {
    app::run_of(store, store.resolve(id)?)
}

/// For a command that changes files, or shows what one would change.
pub(super) fn this_projects_run(store: &Store, id: &str, globals: &Globals) -> Result<Record> {
    app::run_of(store, store.resolve_in(id, &globals.cwd()?)?)
}

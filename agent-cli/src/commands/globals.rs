//! What every command is given.

use std::path::PathBuf;

use depute::app;
use depute::problem::{Exit, Result};

use crate::show;

/// The flags that every command takes.
pub(super) struct Globals {
    pub(super) dir: Option<PathBuf>,
    pub(super) json: bool,
}

impl Globals {
    pub(super) fn cwd(&self) -> Result<PathBuf> {
        app::working_directory(self.dir.as_deref())
    }

    /// Prints `value` with `--json`, and otherwise the lines for a person.
    pub(super) fn print(
        &self,
        value: &impl serde::Serialize,
        for_people: impl FnOnce() -> String,
    ) -> Exit {
        if self.json {
            show::json(value);
        } else {
            show::line(for_people());
        }
        Exit::Done
    }
}

//! What every command is given.

use std::path::PathBuf;

use depute::review::Format;
use depute::{Caller, Depute, Exit, Result, Runs};

use crate::args::CallerFlags;
use crate::{program, show};

/// The flags that every command takes.
pub(super) struct Globals {
    pub(super) dir: Option<PathBuf>,
    pub(super) json: bool,
    /// How to print a review.
    pub(super) format: Format,
}

impl Globals {
    pub(super) fn caller(&self) -> Caller {
        self.dir.iter().fold(Caller::of_this_process(), Caller::in_dir)
    }

    /// The caller of a command that starts runs.
    pub(super) fn caller_with(&self, flags: &CallerFlags) -> Caller {
        flags.spawns.iter().fold(self.caller(), |caller, agents| caller.spawning(agents))
    }

    pub(super) fn cwd(&self) -> Result<PathBuf> {
        self.caller().dir()
    }

    pub(super) fn depute(&self) -> Result<Depute> {
        program::open(self.caller())
    }

    pub(super) fn runs(&self) -> Result<Runs> {
        Runs::open(self.caller())
    }

    /// Finishes or reverts each `apply` and `undo` that was cut short.
    pub(super) fn settle(&self) {
        let settled = self.runs().map(|runs| runs.store().settle()).unwrap_or_default();
        settled.iter().for_each(|landing| show::remark(format!("note: {landing}")));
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

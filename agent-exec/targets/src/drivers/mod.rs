//! The drivers. Each is one module here, and one entry in [`DRIVERS`].

mod claude;
mod codex;
mod command;
mod gemini;

use crate::{Assignment, Driver, Enforces, Invocation, Result, Turn};

/// Every driver. Of the vendors' CLIs, the first that is installed is the default target.
pub const DRIVERS: &[&dyn Driver] = &[&claude::Claude, &codex::Codex, &gemini::Gemini, COMMAND];

/// The driver of a plain command.
pub const COMMAND: &dyn Driver = &command::Command;

/// The driver of this name.
pub fn driver(name: &str) -> Option<&'static dyn Driver> {
    DRIVERS.iter().copied().find(|driver| driver.facts().name == name)
}

impl Assignment {
    /// The driver of its target.
    pub fn driver(&self) -> &'static dyn Driver {
        driver(&self.driver).expect("a job is made only for a known driver")
    }

    /// What the target's own rules enforce.
    pub fn enforces(&self) -> Enforces {
        self.driver().facts().enforces
    }

    /// Whether its target runs a command of the user's own.
    pub fn is_custom(&self) -> bool {
        self.driver().facts().is_custom()
    }

    /// Whether anything holds it to its boundary. Only `confine = false` on a custom target doesn't.
    pub fn is_bound(&self) -> bool {
        !self.is_custom() || self.program.confine
    }
}

impl Turn<'_> {
    /// The process that takes this turn.
    pub fn invocation(&self) -> Result<Invocation> {
        self.job.driver().invocation(self)
    }
}

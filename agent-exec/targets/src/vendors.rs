//! The vendors' CLIs. Each is one module that implements [`Vendor`], and one entry here.

use crate::{Assignment, Enforces, Invocation, Result, Turn, Vendor};
use crate::{claude, codex, custom, gemini};

/// In the order in which an installed one is picked.
pub const VENDORS: [&dyn Vendor; 3] = [&claude::Claude, &codex::Codex, &gemini::Gemini];

/// The CLI of this name. Any other target is a custom one.
pub fn vendor(name: &str) -> Option<&'static dyn Vendor> {
    VENDORS.into_iter().find(|vendor| vendor.facts().name == name)
}

impl Assignment {
    /// What the target's own rules enforce.
    pub fn enforces(&self) -> Enforces {
        self.vendor().map(|vendor| vendor.facts().enforces).unwrap_or_default()
    }

    /// Whether anything holds it to its boundary. Only `confine = false` on a custom target doesn't.
    pub fn is_bound(&self) -> bool {
        self.vendor().is_some() || self.program.confine
    }

    /// `None` for a custom target.
    pub fn vendor(&self) -> Option<&'static dyn Vendor> {
        vendor(&self.target)
    }
}

impl Turn<'_> {
    /// The process that takes this turn.
    pub fn invocation(&self) -> Result<Invocation> {
        self.job.vendor().map_or_else(|| Ok(custom::invocation(self)), |v| v.invocation(self))
    }
}

//! Orders that have passed every rule.

use agent_exec::Record;
use agent_policy::Grant;
use serde_json::{Value, json};

use crate::Result;

/// An authorized order. Nothing has been started or stored for it.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) grant: Box<Grant>,
    pub(crate) prepared: agent_exec::Job,
}

impl Job {
    /// What it may do.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// The record that its run will begin with.
    pub fn record(&self) -> &Record {
        self.prepared.record()
    }

    /// What it would get, and the process that it would start, as `--dry-run` prints them.
    pub fn preview(&self) -> Result<Value> {
        let (grant, record, preview) = (self.grant(), self.record(), self.prepared.preview()?);
        Ok(json!({
            "agent": record.agent,
            "source": record.source,
            "target": record.target,
            "fallback": self.prepared.fallbacks(),
            "model": record.model,
            "thinking": grant.thinking(),
            "role": record.role,
            "access": record.access,
            "tools": grant.tools(),
            "spawns": grant.spawns(),
            "plan": grant.plan(),
            "isolate": grant.isolate(),
            "check": grant.check().map(|check| &check.command),
            "rounds": grant.check().map(|check| check.rounds),
            "setup": preview.setup,
            "cwd": record.cwd,
            "timeout_seconds": grant.timeout().as_secs_f64(),
            "confined": preview.confined,
            "readable": preview.readable,
            "hidden": preview.hidden,
            "writable": preview.writable,
            "protected": preview.protected,
            "instructions": preview.instructions,
            "skills": preview.skills,
            "max_turns": grant.agent().definition.max_turns,
            "removed_env": preview.removed_env,
            "command": preview.command,
            "notes": record.notes,
            "schema": grant.schema(),
            "system_prompt": grant.system_prompt(),
            "prompt": grant.prompt(),
        }))
    }
}

/// The authorized tasks of a batch.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    /// Each id, with its job. There is at least one.
    pub ready: Vec<(String, Job)>,
    /// Each id whose diff is empty, and a sentence that says so.
    pub skipped: Vec<(String, String)>,
}

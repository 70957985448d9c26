//! A run as callers see it in JSON.

use std::path::PathBuf;

use agent_policy::{Access, Role, Source};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{Changes, Inbox, Store};
use crate::{Attempt, CheckRound, Failure, Record, Result, RunId, State, Usage, shorten};

/// The one JSON shape of a run, whatever its state. See [`Record`] for most of the fields.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "see `Record`")]
pub struct RunView {
    pub run_id: RunId,
    pub title: String,
    pub state: State,
    pub agent: String,
    pub source: Source,
    pub target: String,
    /// See [`Record::answering_model`].
    pub model: Option<String>,
    pub role: Role,
    pub access: Access,
    pub cwd: PathBuf,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub duration_ms: Option<i128>,
    /// The latest output and activity.
    pub progress: String,
    /// The answer.
    pub result: Option<String>,
    /// The answer as data, when the run has a schema.
    pub output: Option<Value>,
    pub error: Option<Failure>,
    pub usage: Usage,
    /// Each target that it was tried on. The last is `target`.
    pub attempts: Vec<Attempt>,
    pub checks: Vec<CheckRound>,
    pub changed_files: Vec<String>,
    pub worktree: Option<PathBuf>,
    pub changes: Option<Changes>,
    pub conversation: RunId,
    pub parent: Option<RunId>,
    pub notes: Vec<String>,
}

impl Store {
    /// The run without its answer, which is all that a listing needs.
    pub fn summary(&self, record: &Record) -> RunView {
        let mut notes = record.notes.clone();
        let changes = self.changes(record).unwrap_or_else(|error| {
            notes.push(error.to_string());
            None
        });
        let ending = record.ending.as_ref();
        if ending.is_some() {
            let unanswered =
                Inbox::of(&self.run_dir(&record.run_id)).undelivered().unwrap_or_default();
            notes.extend(unanswered.iter().map(|text| {
                format!("it ended before it answered this message: {}", shorten(text, 200))
            }));
        }
        RunView {
            run_id: record.run_id.clone(),
            title: record.title.clone(),
            state: record.state(),
            agent: record.agent.clone(),
            source: record.source,
            target: record.target.clone(),
            model: record.answering_model().map(str::to_owned),
            role: record.role,
            access: record.access,
            cwd: record.cwd.clone(),
            created_at: record.created_at,
            started_at: record.started_at,
            finished_at: ending.map(|ending| ending.finished_at),
            duration_ms: record.duration().map(|duration| duration.as_millis()),
            progress: ending.map_or_else(
                || self.run_dir(&record.run_id).progress(),
                |ending| ending.progress.clone(),
            ),
            result: None,
            output: None,
            error: record.failure().cloned(),
            usage: record.usage(),
            attempts: [
                &record.attempts[..],
                &[Attempt { target: record.target.clone(), error: record.failure().cloned() }],
            ]
            .concat(),
            checks: record.checks.clone(),
            changed_files: ending.map(|ending| ending.changed_files.clone()).unwrap_or_default(),
            worktree: record.worktree.clone().filter(|path| path.exists()),
            changes,
            conversation: record.conversation.clone(),
            parent: record.parent.clone(),
            notes,
        }
    }

    /// The run with its answer.
    pub fn view(&self, record: &Record) -> Result<RunView> {
        let answer = self.answer(record)?;
        let structured = record.ending.as_ref().is_some_and(|ending| ending.structured);
        let json = answer.as_deref().filter(|_| structured);
        Ok(RunView {
            output: json.and_then(|json| serde_json::from_slice(json).ok()),
            result: answer.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            ..self.summary(record)
        })
    }
}

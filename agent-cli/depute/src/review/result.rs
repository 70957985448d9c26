//! A review as its caller gets it.

use agent_exec::{Record, RunView, State, Store};
use depute_review::{Conclusion, Format, Review};
use serde_json::{Value, json};

use super::stored::StoredReview;
use crate::{Exit, Result, Started};

/// A review, in any state. It keeps what was found before an outage or a cancel.
#[derive(Clone, Debug)]
pub struct ReviewResult {
    /// Its id, its state, and the usage of all of its runs.
    pub run: RunView,
    /// Its verdict, its findings and its coverage. One that did not complete is incomplete.
    pub review: Review,
}

impl ReviewResult {
    /// The review that `record` is, if it is one.
    pub fn of(store: &Store, record: &Record) -> Result<Option<Self>> {
        if !record.is_coordinator {
            return Ok(None);
        }
        let StoredReview { mut review, usage, .. } = store.report(&record.run_id)?;
        if record.state() != State::Completed {
            review.verdict = Conclusion::Incomplete;
        }
        Ok(Some(Self { run: RunView { usage, ..store.summary(record) }, review }))
    }

    /// The exit code that it earns. An outage hides no finding from a gate.
    pub fn exit(&self) -> Exit {
        let gate = match self.review.fail_on {
            Some(priority) if self.review.has_finding_of(priority) => Exit::Finding,
            Some(priority) if !self.review.passes(priority) => Exit::Failed,
            _ => Exit::Done,
        };
        Exit::worst([gate, self.run.state.into()].into_iter().filter(|exit| *exit != Exit::Done))
    }

    /// A run's object, with the review's fields beside its own.
    pub fn to_json(&self) -> Value {
        let mut object = json!(self.run);
        if let (Value::Object(all), Value::Object(own)) = (&mut object, json!(self.review)) {
            all.extend(own);
        }
        object
    }

    /// As `--format` prints it.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Json => Format::json_text(&self.to_json()),
            other => other.render(&self.review),
        }
    }
}

impl Started<ReviewResult> {
    /// Blocks until the review has ended.
    pub fn wait(mut self) -> Result<ReviewResult> {
        let (store, record) = self.ended()?;
        ReviewResult::of(store, &record)?
            .ok_or_else(|| crate::Problem::input("It is not a review."))
    }
}

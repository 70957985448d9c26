//! What each tool does.

use std::io::PipeReader;
use std::sync::Arc;
use std::time::Duration;

use depute::data::Fields;
use depute::store::{Record, RunId, Subject};
use depute::waiting::Until;
use depute::{Kind, Problem, Result, Runs, span};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc::UnboundedSender;

use super::arguments::checked;
use super::page::{self, MOST_RUNS, PAGE_BYTES};
use super::tools::Tool;
use super::{Session, catalog};

/// Under the 60 seconds after which the SDKs' clients give up on a call.
const DEFAULT_WAIT: Duration = Duration::from_secs(50);
const MOST_EVENTS: usize = 50;

/// One call of one tool.
pub(super) struct Call {
    pub(super) session: Arc<Session>,
    /// As the session's caller sees them, narrowed by its roots and by what this call says of it.
    pub(super) runs: Runs,
    pub(super) wants_progress: bool,
    /// Closes when nobody awaits the reply any more.
    pub(super) abandoned: PipeReader,
    pub(super) updates: UnboundedSender<Update>,
}

pub(super) enum Update {
    Progress(String),
    Reply(Reply),
}

pub(super) struct Reply {
    pub(super) body: Value,
    pub(super) failed: bool,
    /// The runs whose ending it reports.
    pub(super) read: Vec<RunId>,
    /// The runs whose result it gives to the end, which settles their events.
    pub(super) delivered: Vec<RunId>,
}

impl Call {
    pub(super) fn answer(self, tool: Tool, arguments: Map<String, Value>) {
        let outcome = checked(tool, arguments).and_then(|arguments| self.dispatch(tool, arguments));
        let failed = outcome.as_ref().is_err_and(|problem| problem.kind != Kind::NothingToReview);
        let mut body = outcome.unwrap_or_else(|problem| self.reworded(problem).to_json());

        let ended = ended_in(&body);
        let id = |run: &&Value| RunId::parse(run["run_id"].as_str()?);
        let read: Vec<_> = ended.iter().filter_map(id).collect();
        let has_results = tool != Tool::Apply && body.get("diff").is_none();
        let whole = ended.iter().filter(|run| has_results && run["next_offset"].is_null());
        let delivered = whole.filter_map(id).collect();
        let unread = self.session.unread.finished(self.runs.store(), &read);
        if !unread.is_empty() {
            body["finished_unread"] = json!(unread);
        }
        let _ = self.updates.send(Update::Reply(Reply { body, failed, read, delivered }));
    }

    fn dispatch(&self, tool: Tool, mut arguments: Fields) -> Result<Value> {
        let store = self.runs.store();
        // `agent_apply` does this itself.
        if tool != Tool::Apply {
            store.settle();
        }
        match tool {
            Tool::Start | Tool::Review => self.start(tool, arguments),
            Tool::Status => self.status(arguments),
            Tool::Wait => self.wait(arguments),
            Tool::Send => {
                let run = self.run(&run_id(&mut arguments)?)?;
                let delivery =
                    self.runs.send(&run, &arguments.text("message")?.unwrap_or_default())?;
                Ok(json!({ "run_id": run.run_id, "delivery": delivery }))
            }
            Tool::Cancel => {
                let subject = self.runs.find(&run_id(&mut arguments)?)?;
                store.cancel(&subject)?;
                self.page(&subject, 0)
            }
            Tool::Apply => self.apply(arguments),
            Tool::List => {
                let query = arguments.text("query")?.unwrap_or_default();
                catalog::list(self.runs.caller(), &query)
            }
            Tool::Events => self.events(arguments),
        }
    }

    /// A hint that names a shell command is of no use to a model.
    fn reworded(&self, problem: Problem) -> Problem {
        let p = &self.session.prefix;
        match problem.kind {
            Kind::UnknownRun => {
                problem.hint(format!("Give an id from {p}agent_start or {p}agent_events."))
            }
            Kind::Busy if self.runs.caller().run().is_some() => {
                problem.hint("Wait for one of your runs to end, or do this work yourself.")
            }
            Kind::Busy if problem.message.starts_with("Busy: run") => problem
                .hint("Wait for that run to end. A start can take queue: true or isolate: true."),
            Kind::Busy if problem.message.starts_with("Busy") => {
                problem.hint("Call again with queue: true.")
            }
            _ => problem,
        }
    }

    /// For a call that changes files or shows what one would change, so `last` is this project's.
    pub(super) fn run(&self, id: &str) -> Result<Record> {
        self.runs.record(&self.runs.find_in_project(id)?)
    }

    pub(super) fn page(&self, subject: &Subject, offset: usize) -> Result<Value> {
        let mut body = page::subject(self.runs.store(), subject, offset, PAGE_BYTES)?;
        let p = &self.session.prefix;
        body["next"] = if matches!(body["state"].as_str(), Some("queued" | "running")) {
            format!("It goes on. {p}agent_wait returns its result.")
        } else if body["next_offset"].is_u64() {
            format!("There is more: give {p}agent_status this run_id, and next_offset as offset.")
        } else if body["changes"] == "pending" {
            format!("{p}agent_status with view: diff shows its changes. {p}agent_apply lands them.")
        } else {
            return Ok(body);
        }
        .into();
        Ok(body)
    }

    fn status(&self, mut arguments: Fields) -> Result<Value> {
        let (id, offset) = (run_id(&mut arguments)?, arguments.take("offset")?.unwrap_or(0));
        match arguments.text("view")?.as_deref() {
            None | Some("result") => self.page(&self.runs.find(&id)?, offset),
            Some("diff") => page::diff(self.runs.store(), &self.run(&id)?, offset),
            Some(_) => Err(Problem::input("`view` is \"result\" or \"diff\".")),
        }
    }

    fn wait(&self, mut arguments: Fields) -> Result<Value> {
        let ids = arguments.list("run_ids", |id| vec![id.to_owned()])?.unwrap_or_default();
        if !(1..=MOST_RUNS).contains(&ids.len()) {
            return Err(Problem::input(format!("`run_ids` must hold 1 to {MOST_RUNS} ids.")));
        }
        let subjects = ids.iter().map(|id| self.runs.find(id)).collect::<Result<Vec<_>>>()?;
        let until = if arguments.take("any")? == Some(true) { Until::Any } else { Until::All };
        let patience = arguments.parsed("timeout", span::parse)?.unwrap_or(DEFAULT_WAIT);
        self.block(&subjects, until, patience)?;

        if let [only] = &subjects[..] {
            return self.page(only, 0);
        }
        let room = page::share(PAGE_BYTES, subjects.len());
        let each = |subject| page::subject(self.runs.store(), subject, 0, room);
        let runs = subjects.iter().map(|subject| each(subject).unwrap_or_else(|p| p.to_json()));
        Ok(json!({ "runs": runs.collect::<Vec<_>>() }))
    }

    fn apply(&self, mut arguments: Fields) -> Result<Value> {
        let store = self.runs.store();
        let mut record = self.run(&run_id(&mut arguments)?)?;
        let discard = arguments.take("discard")? == Some(true);
        let undo = arguments.take("undo")? == Some(true);
        let paths = arguments.list("paths", |path| vec![path.to_owned()])?;
        if !discard && paths.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::input("`paths` is empty.").hint("Leave it out to take all."));
        }
        let paths: Vec<_> = paths.unwrap_or_default().into_iter().map(Into::into).collect();
        let notes = match (discard, undo) {
            (false, false) => self.runs.apply(&record, paths, false)?.notes,
            (false, true) => {
                let undone = self.runs.undo(&record, paths, false)?;
                [vec![format!("files taken back: {}", undone.paths.len())], undone.notes].concat()
            }
            (true, false) if paths.is_empty() => self.runs.discard(&record).map(|()| Vec::new())?,
            (true, _) => {
                return Err(Problem::input("`discard` goes with neither `undo` nor `paths`."));
            }
        };
        record.notes.splice(..0, notes);
        Ok(page::summary(store, &record, PAGE_BYTES))
    }

    fn events(&self, mut arguments: Fields) -> Result<Value> {
        for id in arguments.list("ack", |id| vec![id.to_owned()])?.unwrap_or_default() {
            self.runs.acknowledge(&id)?;
        }
        let events = self.runs.events()?;
        let older = events.len().saturating_sub(MOST_EVENTS);
        let mut body = json!({ "events": events[older..] });
        if older > 0 {
            body["next"] =
                format!("{older} older events follow once these are acknowledged.").into();
        }
        Ok(body)
    }
}

/// The runs and batches in a reply that have ended.
fn ended_in(body: &Value) -> Vec<&Value> {
    // A review's `runs` are its own business.
    let inner = ["runs", "tasks"]
        .into_iter()
        .filter(|_| body["verdict"].is_null())
        .filter_map(|key| body[key].as_array())
        .flatten();
    let has_ended =
        body["state"].as_str().is_some_and(|state| !["queued", "running"].contains(&state));
    inner.flat_map(ended_in).chain(has_ended.then_some(body)).collect()
}

fn run_id(arguments: &mut Fields) -> Result<String> {
    arguments.text("run_id")?.ok_or_else(|| Problem::input("`run_id` is required."))
}

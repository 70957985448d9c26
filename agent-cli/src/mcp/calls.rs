//! What each tool does.

use std::io::PipeReader;
use std::sync::Arc;
use std::time::Duration;

use agent_exec::{Error, Landing, Record, RunId, Subject, Until};
use agent_policy::Parent;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc::UnboundedSender;

use super::arguments::checked;
use super::boundary::Boundary;
use super::page::{self, MOST_RUNS, PAGE_BYTES};
use super::tools::Tool;
use super::{Session, catalog};
use depute::batch_file::Fields;
use depute::problem::{Kind, Problem, Result};
use depute::{app, span};

/// Under the 60 seconds after which the SDKs' clients give up on a call.
const DEFAULT_WAIT: Duration = Duration::from_secs(50);
const MOST_EVENTS: usize = 50;

/// One call of one tool.
pub(super) struct Call {
    pub(super) session: Arc<Session>,
    /// The session's caller, narrowed by what this call says of it.
    pub(super) parent: Parent,
    pub(super) boundary: Boundary,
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
        let failed = outcome.is_err();
        let mut body = outcome.unwrap_or_else(|problem| self.reworded(problem).to_json());

        let ended = ended_in(&body);
        let id = |run: &&Value| RunId::parse(run["run_id"].as_str()?);
        let read: Vec<_> = ended.iter().filter_map(id).collect();
        let has_results = tool != Tool::Apply && body.get("diff").is_none();
        let whole = ended.iter().filter(|run| has_results && run["next_offset"].is_null());
        let delivered = whole.filter_map(id).collect();
        let unread = self.session.unread.finished(&self.session.store, &read);
        if !unread.is_empty() {
            body["finished_unread"] = json!(unread);
        }
        let _ = self.updates.send(Update::Reply(Reply { body, failed, read, delivered }));
    }

    fn dispatch(&self, tool: Tool, mut arguments: Fields) -> Result<Value> {
        let store = &self.session.store;
        // `agent_apply` does this itself.
        if tool != Tool::Apply {
            store.settle();
        }
        match tool {
            Tool::Start => self.start(arguments),
            Tool::Status => self.status(arguments),
            Tool::Wait => self.wait(arguments),
            Tool::Cancel => {
                let subject = self.subject(&run_id(&mut arguments)?)?;
                store.cancel(&subject)?;
                self.page(&subject, 0)
            }
            Tool::Apply => self.apply(arguments),
            Tool::List => {
                let query = arguments.text("query")?.unwrap_or_default();
                catalog::list(self.boundary.first(), &self.parent, &query)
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
            Kind::Busy if self.session.run.is_some() => {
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

    /// A run sees only the runs that it started.
    pub(super) fn subject(&self, id: &str) -> Result<Subject> {
        self.visible(self.session.store.resolve(id)?, id)
    }

    fn visible(&self, subject: Subject, id: &str) -> Result<Subject> {
        let Session { store, run, .. } = &*self.session;
        if run.is_some() && store.record(subject.id())?.parent != *run {
            return Err(Error::NoSuchRun(id.to_owned()).into());
        }
        Ok(subject)
    }

    /// For a call that changes files or shows what one would change, so `last` is this project's.
    pub(super) fn run(&self, id: &str) -> Result<Record> {
        let store = &self.session.store;
        app::run_of(store, self.visible(store.resolve_in(id, self.boundary.first())?, id)?)
    }

    pub(super) fn page(&self, subject: &Subject, offset: usize) -> Result<Value> {
        let mut body = page::subject(&self.session.store, subject, offset, PAGE_BYTES)?;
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
            None | Some("result") => self.page(&self.subject(&id)?, offset),
            Some("diff") => page::diff(&self.session.store, &self.run(&id)?, offset),
            Some(_) => Err(Problem::input("`view` is \"result\" or \"diff\".")),
        }
    }

    fn wait(&self, mut arguments: Fields) -> Result<Value> {
        let ids = arguments.list("run_ids", |id| vec![id.to_owned()])?.unwrap_or_default();
        if !(1..=MOST_RUNS).contains(&ids.len()) {
            return Err(Problem::input(format!("`run_ids` must hold 1 to {MOST_RUNS} ids.")));
        }
        let subjects = ids.iter().map(|id| self.subject(id)).collect::<Result<Vec<_>>>()?;
        let until = if arguments.take("any")? == Some(true) { Until::Any } else { Until::All };
        let patience = arguments.parsed("timeout", span::parse)?.unwrap_or(DEFAULT_WAIT);
        self.block(&subjects, until, patience)?;

        if let [only] = &subjects[..] {
            return self.page(only, 0);
        }
        let room = page::share(PAGE_BYTES, subjects.len());
        let each = |subject| page::subject(&self.session.store, subject, 0, room);
        let runs = subjects.iter().map(|subject| each(subject).unwrap_or_else(|p| p.to_json()));
        Ok(json!({ "runs": runs.collect::<Vec<_>>() }))
    }

    fn apply(&self, mut arguments: Fields) -> Result<Value> {
        let store = &self.session.store;
        let mut record = self.run(&run_id(&mut arguments)?)?;
        let discard = arguments.take("discard")? == Some(true);
        let undo = arguments.take("undo")? == Some(true);
        let paths = arguments.list("paths", |path| vec![path.to_owned()])?;
        if !discard && paths.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::input("`paths` is empty.").hint("Leave it out to take all."));
        }
        self.parent.check_may_write()?;
        self.boundary.check(&record.cwd)?;
        let paths = paths.unwrap_or_default().into_iter().map(Into::into).collect();
        let how =
            Landing { here: record.cwd.clone(), paths, force: false, by: self.session.run.clone() };
        let notes = match (discard, undo) {
            (false, false) => store.apply(&record, &how)?.notes,
            (false, true) => {
                let undone = store.undo(&record, &how)?;
                [vec![format!("files taken back: {}", undone.paths.len())], undone.notes].concat()
            }
            (true, false) if how.paths.is_empty() => store.discard(&record).map(|()| Vec::new())?,
            (true, _) => {
                return Err(Problem::input("`discard` goes with neither `undo` nor `paths`."));
            }
        };
        record.notes.splice(..0, notes);
        Ok(page::summary(store, &record, PAGE_BYTES))
    }

    fn events(&self, mut arguments: Fields) -> Result<Value> {
        let (store, project) =
            (&self.session.store, depute_worktree::project_root(self.boundary.first()));
        for id in arguments.list("ack", |id| vec![id.to_owned()])?.unwrap_or_default() {
            store.acknowledge(&project, self.subject(&id)?.id().as_str())?;
        }
        let mut events = store.events(&project);
        events.retain(|event| {
            self.session.run.is_none() || self.subject(event.run_id.as_str()).is_ok()
        });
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
    let inner = ["runs", "tasks"].into_iter().filter_map(|key| body[key].as_array()).flatten();
    let has_ended =
        body["state"].as_str().is_some_and(|state| !["queued", "running"].contains(&state));
    inner.flat_map(ended_in).chain(has_ended.then_some(body)).collect()
}

fn run_id(arguments: &mut Fields) -> Result<String> {
    arguments.text("run_id")?.ok_or_else(|| Problem::input("`run_id` is required."))
}

//! Finished background runs that nobody has acknowledged.
//!
//! A run leaves its marker when it is accepted, and the marker is an event from the moment that
//! the run is final. No crash can come between an ending and its event.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::{Store, Subject, Until, files};
use crate::{Error, Record, Result, RunId, State, Watch};

/// The news that a background run has ended.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// What to acknowledge.
    pub event_id: RunId,
    /// The run.
    pub run_id: RunId,
    /// How it ended.
    pub state: State,
    /// Its agent.
    pub agent: String,
    /// Its task's first line.
    pub title: String,
    /// When it ended.
    pub finished_at: Timestamp,
}

impl Event {
    fn of(record: Record) -> Option<Self> {
        let (state, finished_at) = (record.state(), record.ending?.finished_at);
        let Record { run_id, agent, title, .. } = record;
        Some(Self { event_id: run_id.clone(), run_id, state, agent, title, finished_at })
    }
}

impl Store {
    fn events_dir(&self, project: &Path) -> PathBuf {
        // FNV-1a, which unlike the standard hasher is the same in every release.
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = project.as_os_str().as_bytes().iter().fold(0xcbf2_9ce4_8422_2325, step);
        self.root.join("events").join(format!("{hash:016x}"))
    }

    pub(crate) fn promise_event(&self, record: &Record) -> Result<()> {
        let dir = self.events_dir(&record.project);
        files::make_dir(&dir)?;
        files::write_private(&dir.join(record.run_id.as_str()), &[])
    }

    pub(crate) fn sync_events(&self, project: &Path) {
        let _ = files::sync_dir(&self.events_dir(project));
    }

    /// The project's unacknowledged events, oldest first.
    pub fn events(&self, project: &Path) -> Vec<Event> {
        self.scan_events(project).0
    }

    /// The events, and the runs that will each add one.
    fn scan_events(&self, project: &Path) -> (Vec<Event>, Vec<Subject>) {
        let (mut events, mut coming) = (Vec::new(), Vec::new());
        for id in files::ids_in(&self.events_dir(project)) {
            // Asked first, and of the pipe: a run may be alive before its record can be read.
            let held = self.run_dir(&id).is_held();
            let record = self.record(&id).ok().filter(|record| record.project == project);
            match record.and_then(Event::of) {
                Some(event) => events.push(event),
                None if held => coming.push(Subject::Run(id)),
                None => {}
            }
        }
        events.sort_by_key(|event| event.finished_at);
        (events, coming)
    }

    /// Hands each event to `deliver` once, as it comes, until that returns false.
    pub fn follow_events(
        &self,
        project: &Path,
        mut deliver: impl FnMut(&Event) -> bool,
    ) -> Result<()> {
        let dir = self.events_dir(project);
        files::make_dir(&dir)?;
        let mut watch = Watch::new()?;
        watch.add_names(&dir)?;
        let mut delivered = std::collections::HashSet::new();
        let mut waiter = self.waiter(&[]);
        loop {
            watch.drain();
            waiter.take_ended();
            let (events, coming) = self.scan_events(project);
            let mut new = events.iter().filter(|event| delivered.insert(event.event_id.clone()));
            if !new.all(&mut deliver) {
                return Ok(());
            }
            coming.into_iter().for_each(|run| waiter.add(run));
            waiter.wait(Until::Any, None, &[watch.wake()])?;
        }
    }

    /// Acknowledges an event, by its id or a unique prefix. Doing so again is no error.
    pub fn acknowledge(&self, project: &Path, event_id: &str) -> Result<RunId> {
        let unknown = || Error::NoSuchEvent(event_id.to_owned());
        let record = self.resolve(event_id).and_then(|subject| self.record(subject.id()));
        let record = record.map_err(|error| match error {
            Error::NoSuchRun(_) => unknown(),
            other => other,
        })?;
        if record.project != project || !record.background {
            return Err(unknown());
        }
        if record.ending.is_none() {
            return Err(Error::Unfinished(record.run_id.to_string()));
        }
        self.remove_marker(&record).map(|()| record.run_id)
    }

    fn remove_marker(&self, record: &Record) -> Result<()> {
        let marker = self.events_dir(&record.project).join(record.run_id.as_str());
        match fs::remove_file(&marker) {
            Err(error) if marker.exists() => Err(Error::io("remove", &marker)(error)),
            _ => Ok(()),
        }
    }

    /// Acknowledges the event of a run whose result has been fetched, if it has one.
    pub fn settle_event(&self, run: &RunId) {
        if let Some(record) = self.record(run).ok().filter(|record| record.ending.is_some()) {
            let _ = self.remove_marker(&record);
        }
    }

    pub(super) fn drop_events_of_removed_runs(&self) {
        for project in fs::read_dir(self.root.join("events")).into_iter().flatten().flatten() {
            let gone =
                files::ids_in(&project.path()).filter(|id| !self.run_dir(id).path().exists());
            gone.for_each(|id| drop(fs::remove_file(project.path().join(id.as_str()))));
        }
    }
}

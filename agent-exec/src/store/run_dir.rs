//! One run's directory, and how its ending becomes final exactly once.
//!
//! The supervisor writes the ending to `end.draft`, syncs it, and only then links it to
//! `end.json`. The link needs no sync of its own: after a crash, the next reader finds the whole
//! draft and links it again. A link never replaces a file, so the first ending stands.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use agent_admission::{Lifeline, Liveness, Tether};

use super::{Store, files};
use crate::{Environment, Error, FailureKind, Outcome, Record, Result, RunId};

/// What an ending adds to a record, when it holds only an outcome or a short answer.
const ROOM_FOR_ENDING: usize = 2500;

pub(crate) struct RunDir {
    id: RunId,
    path: PathBuf,
    /// Says where the CLIs keep what they saved.
    pub(super) env: Environment,
}

impl Store {
    pub(crate) fn run_dir(&self, id: &RunId) -> RunDir {
        RunDir { id: id.clone(), path: self.runs_dir().join(id.as_str()), env: self.env.clone() }
    }
}

impl RunDir {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The child's `TMPDIR`.
    pub(crate) fn tmp(&self) -> PathBuf {
        self.path.join("tmp")
    }

    /// Files for the child to read, which may hold secrets.
    pub(crate) fn inputs(&self) -> PathBuf {
        self.path.join("inputs")
    }

    /// The folder of the sandbox for its commands.
    pub(crate) fn commands(&self) -> PathBuf {
        self.inputs().join("commands")
    }

    pub(super) fn control(&self) -> PathBuf {
        self.path.join("control")
    }

    /// Makes the directory and the pipe that its owners hold while they live. Ringing it cancels.
    pub(crate) fn create(&self) -> Result<Lifeline> {
        files::make_dir(&self.path)?;
        Lifeline::create(self.control()).map_err(Error::io("create a pipe in", &self.path))
    }

    pub(crate) fn remove(&self) -> Result<()> {
        // Left without its ending, this would read as a run that was lost.
        let _ = fs::remove_file(self.path.join("start.json"));
        files::remove_tree(&self.path).map_err(Error::io("remove", &self.path))
    }

    /// Removes what only a live child needs.
    pub(crate) fn clear_scratch(&self) {
        self.clear_leftovers();
        let _ = files::remove_tree(&self.tmp());
        let _ = files::remove_tree(&self.inputs());
    }

    /// Sets room aside, so that the run can still say how it ended once the disk is full.
    pub(crate) fn reserve_ending(&self, record: &Record) -> Result<()> {
        // The message of a failure to save names a file in this directory.
        let room = files::encode(record)?.len() + self.path.as_os_str().len() + ROOM_FOR_ENDING;
        files::write_private(&self.path.join("end.draft"), &vec![b' '; room])
    }

    /// Publishes the record of a queued or running run.
    pub(crate) fn write_start(&self, record: &Record) -> Result<()> {
        let (draft, path) = (self.path.join("start.draft"), self.path.join("start.json"));
        files::write_private(&draft, &files::encode(record)?)?;
        fs::rename(draft, &path).map_err(Error::io("write", &path))
    }

    /// Makes the ending durable, though not yet visible.
    pub(crate) fn draft_ending(&self, record: &Record) -> Result<()> {
        let path = self.path.join("end.draft");
        let bytes = files::encode(record)?;
        let write = || {
            let mut file = files::private().open(&path)?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)?;
            file.sync_all()?;
            self.path.ancestors().take(2).try_for_each(files::sync_dir)
        };
        write().map_err(Error::io("write", &path))
    }

    pub(crate) fn publish_ending(&self) -> io::Result<()> {
        fs::hard_link(self.path.join("end.draft"), self.path.join("end.json"))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.path.join("end.json").exists()
    }

    /// The record as its owners last wrote it.
    pub(crate) fn stored(&self) -> Result<Record> {
        if let Some(record) = files::read(&self.path.join("end.json"))? {
            return Ok(record);
        }
        files::read(&self.path.join("start.json"))?
            .ok_or_else(|| Error::NoSuchRun(self.id.to_string()))
    }

    /// The whole ending that a supervisor drafted and did not live to publish.
    pub(crate) fn drafted(&self) -> Option<Record> {
        let record: Record = files::read(&self.path.join("end.draft")).ok()??;
        // Its writer may have died before the sync, too.
        let _ = fs::File::open(self.path.join("end.draft")).and_then(|file| file.sync_all());
        Some(record)
    }

    pub(super) fn read(&self) -> Result<Record> {
        let stored = self.stored();
        match &stored {
            Ok(record) if record.ending.is_some() || self.is_owned(record) => return stored,
            Err(Error::Damaged { .. }) if self.is_held() => return stored,
            Ok(_) | Err(Error::Damaged { .. }) => {}
            Err(_) => return stored,
        }
        // Nobody else will end it. Its owners may have done so just now, though.
        if let Some(record) = files::read(&self.path.join("end.json"))? {
            return Ok(record);
        }
        let (record, published) = match self.drafted() {
            Some(record) => (record, self.publish_ending()),
            None => {
                let record = self.lost(self.stored()?);
                let published = self.publish_once(&record);
                (record, published)
            }
        };
        self.clear_scratch();
        match published {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => self.stored(),
            // A reader that can't write still reports the truth.
            _ => Ok(record),
        }
    }

    pub(super) fn is_held(&self) -> bool {
        !matches!(Tether::open(self.control()), Ok(None))
    }

    fn is_owned(&self, record: &Record) -> bool {
        match Tether::open(self.control()) {
            Ok(Some(_)) => true,
            Ok(None) if self.control().exists() => false,
            _ => record.owners.iter().any(|owner| owner.liveness() != Liveness::Dead),
        }
    }

    fn lost(&self, record: Record) -> Record {
        let message = "The run's supervisor and its guard both died, or the machine restarted. \
            Processes that the run started may remain.";
        let outcome = Outcome::failed(FailureKind::SupervisorLost, message);
        Record { ending: Some(self.salvaged_ending(&self.env, &record, outcome)), ..record }
    }

    /// Ends a run that has no owner, where several readers may try at once.
    fn publish_once(&self, record: &Record) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(&files::encode(record).map_err(io::Error::other)?)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(self.path.join("end.json"))?;
        files::sync_dir(&self.path)
    }
}

//! The folder with one lifeline for each ticket: the evidence of who is still there.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, io, process};

use crate::state::{Job, TicketId};
use crate::{Error, Lifeline, Liveness, Lookout, Tether, os};

#[derive(Debug, Clone)]
pub(crate) struct LifelineDir(PathBuf);

impl LifelineDir {
    pub(crate) fn within(gate: &Path) -> Self {
        Self(gate.join("lifelines"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    fn file(&self, id: TicketId) -> PathBuf {
        self.0.join(format!("{:x}", id.0))
    }

    /// Needs the gate's lock, since a pipe that is made but not yet open looks like a leftover.
    pub(crate) fn create(&self) -> Result<(TicketId, Lifeline), Error> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let serial = u128::from(SERIAL.fetch_add(1, Ordering::Relaxed));
        let id = TicketId(os::uptime().as_nanos() << 64 | u128::from(process::id()) << 32 | serial);
        let lifeline = Lifeline::create(self.file(id));
        Ok((id, lifeline.map_err(Error::io("create a file in", &self.0))?))
    }

    /// `Ok(None)` proves that the holders are gone. An error proves nothing.
    fn tether(&self, id: TicketId) -> io::Result<Option<Tether>> {
        Tether::open_existing(&self.file(id))
    }

    pub(crate) fn lookout(&self, id: TicketId) -> Lookout {
        Lookout::new(self.file(id))
    }

    pub(crate) fn is_abandoned(&self, id: TicketId) -> bool {
        matches!(self.tether(id), Ok(None))
    }

    /// A job counts as alive until there is proof to the contrary.
    ///
    /// A closed lifeline outranks a live token: a dying process closes its files, which wakes the
    /// waiters, a moment before it stops looking alive, and nothing would wake them again.
    pub(crate) fn is_alive(&self, job: &Job) -> bool {
        let all_dead = || job.holders.iter().all(|token| token.liveness() == Liveness::Dead);
        !self.is_abandoned(job.id) && (job.holders.is_empty() || !all_dead())
    }

    pub(crate) fn ring(&self, id: TicketId) {
        if let Ok(Some(tether)) = self.tether(id) {
            tether.ring();
        }
    }

    /// What can't be removed now is found again by a later sweep.
    pub(crate) fn remove(&self, id: TicketId) {
        Lifeline::remove(&self.file(id));
    }

    pub(crate) fn list(&self) -> Result<Vec<TicketId>, Error> {
        let list = || -> io::Result<Vec<_>> { fs::read_dir(&self.0)?.collect() };
        let entries = list().map_err(Error::io("list", &self.0))?;
        let id = |entry: &fs::DirEntry| u128::from_str_radix(entry.file_name().to_str()?, 16).ok();
        Ok(entries.iter().filter_map(id).map(TicketId).collect())
    }
}

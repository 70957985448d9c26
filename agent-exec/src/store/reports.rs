//! The files of a run that coordinates others. What they hold is up to its coordinator.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{RunDir, Store, files};
use crate::{Error, Result, RunId};

impl RunDir {
    fn report_path(&self) -> PathBuf {
        self.path().join("report.json")
    }

    pub(crate) fn store_for_coordinator(
        &self,
        input: &[u8],
        report: &impl Serialize,
        kept: &[u8],
    ) -> Result<()> {
        files::make_dir(&self.inputs())?;
        files::write_private(&self.inputs().join("input"), input)?;
        files::write_private(&self.path().join("kept"), kept)?;
        files::write_private(&self.report_path(), &files::encode(report)?)
    }

    pub(crate) fn coordinators_input(&self) -> Result<Vec<u8>> {
        let path = self.inputs().join("input");
        fs::read(&path).map_err(Error::io("read", &path))
    }

    pub(crate) fn save_report(&self, report: &impl Serialize) -> Result<()> {
        files::replace(&self.report_path(), report)
    }
}

impl Store {
    /// What a coordinator last saved. It outlasts a cancel and the coordinator's death.
    pub fn report<T: DeserializeOwned>(&self, id: &RunId) -> Result<T> {
        files::read(&self.run_dir(id).report_path())?
            .ok_or_else(|| Error::NoSuchRun(id.to_string()))
    }

    /// What was stored with a coordinator when it started. It is not synced, so a power cut may
    /// leave it empty or damaged.
    pub fn kept(&self, id: &RunId) -> Vec<u8> {
        fs::read(self.run_dir(id).path().join("kept")).unwrap_or_default()
    }
}

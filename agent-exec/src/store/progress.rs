//! The latest output and activity of a run.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{RunDir, files};

const KEPT: usize = 2000;

pub(crate) struct Progress {
    path: PathBuf,
    file: Option<File>,
    tail: Vec<u8>,
    /// The tail has changed since it was published.
    fresh: bool,
}

impl RunDir {
    fn progress_path(&self) -> PathBuf {
        self.path().join("progress")
    }

    pub(crate) fn progress_writer(&self) -> Progress {
        Progress { path: self.progress_path(), file: None, tail: Vec::new(), fresh: false }
    }

    pub(crate) fn progress(&self) -> String {
        text(&fs::read(self.progress_path()).unwrap_or_default())
    }
}

impl Progress {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(KEPT)..]);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT));
        self.fresh = true;
    }

    /// Adds a line of its own.
    pub(crate) fn push_line(&mut self, line: &str) {
        if self.tail.last().is_some_and(|&last| last != b'\n') {
            self.push(b"\n");
        }
        self.push(line.as_bytes());
        self.push(b"\n");
    }

    pub(crate) fn is_fresh(&self) -> bool {
        self.fresh
    }

    /// Shows readers the tail.
    pub(crate) fn publish(&mut self) {
        if self.file.is_none() {
            self.file = files::private().open(&self.path).ok();
        }
        // The tail never shrinks, so one write replaces it. Progress is not worth failing a run for.
        if let Some(file) = &self.file {
            let _ = file.write_all_at(&self.tail, 0);
        }
        self.fresh = false;
    }

    pub(crate) fn text(&self) -> String {
        text(&self.tail)
    }
}

fn text(tail: &[u8]) -> String {
    String::from_utf8_lossy(tail).trim_matches(char::REPLACEMENT_CHARACTER).trim().to_owned()
}

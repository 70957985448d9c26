//! A run's answer, kept whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use super::{RunDir, Store, files};
use crate::{Answer, Error, Record, Result};

/// The longest answer. A longer one fails its run.
pub const MAX_ANSWER_BYTES: u64 = 16 << 20;
const LONGEST_IN_RECORD: usize = 2048;

/// Takes an answer in pieces, and holds little of it in memory.
pub(crate) struct AnswerWriter {
    path: PathBuf,
    start: Vec<u8>,
    file: Option<io::Result<File>>,
    bytes: u64,
    blank: bool,
}

impl RunDir {
    fn answer_path(&self) -> PathBuf {
        self.path().join("answer")
    }

    pub(crate) fn answer_writer(&self) -> AnswerWriter {
        let path = self.answer_path();
        AnswerWriter { path, start: Vec::new(), file: None, bytes: 0, blank: true }
    }

    pub(crate) fn read_answer(&self, answer: &Answer) -> Result<Vec<u8>> {
        let length = match answer {
            Answer::Text(text) => return Ok(text.clone().into_bytes()),
            Answer::File { bytes } => *bytes,
        };
        let path = self.answer_path();
        let why = match fs::read(&path) {
            Ok(bytes) if bytes.len() as u64 == length => return Ok(bytes),
            Ok(bytes) => format!("it has {} of {length} bytes", bytes.len()),
            Err(error) => error.to_string(),
        };
        Err(Error::Damaged { path, why })
    }
}

impl AnswerWriter {
    pub(crate) fn push(&mut self, piece: &[u8]) {
        self.bytes += piece.len() as u64;
        if self.is_too_long() {
            return;
        }
        self.blank = self.blank && piece.trim_ascii().is_empty();
        if self.bytes <= LONGEST_IN_RECORD as u64 {
            self.start.extend_from_slice(piece);
        } else {
            self.spill(piece);
        }
    }

    fn spill(&mut self, piece: &[u8]) {
        let file = self.file.take().unwrap_or_else(|| {
            let mut file = files::private().truncate(true).open(&self.path)?;
            file.write_all(&self.start).map(|()| file)
        });
        self.file = Some(file.and_then(|mut file| file.write_all(piece).map(|()| file)));
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.blank
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.bytes > MAX_ANSWER_BYTES
    }

    /// Makes the answer durable, or hands it back for the record to hold.
    pub(crate) fn keep(&mut self) -> Result<Answer> {
        if self.file.is_none() {
            match str::from_utf8(&self.start) {
                Ok(text) => return Ok(Answer::Text(text.to_owned())),
                Err(_) => self.spill(&[]),
            }
        }
        let synced = self.file.take().map_or(Ok(()), |file| file?.sync_all());
        if synced.is_err() {
            let _ = fs::remove_file(&self.path);
        }
        synced.map(|()| Answer::File { bytes: self.bytes }).map_err(Error::io("write", &self.path))
    }
}

impl Drop for AnswerWriter {
    /// An answer that nobody kept is in the log already.
    fn drop(&mut self) {
        if self.file.is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Store {
    /// The run's answer, byte for byte. A completed run has one, and so has one that failed as
    /// `invalid_output`.
    pub fn answer(&self, record: &Record) -> Result<Option<Vec<u8>>> {
        let answer = record.ending.as_ref().and_then(|ending| ending.answer.as_ref());
        answer.map(|answer| self.run_dir(&record.run_id).read_answer(answer)).transpose()
    }
}

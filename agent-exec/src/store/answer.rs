//! A run's answer, kept whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{RunDir, Store, files};
use crate::{Answer, Error, MAX_ANSWER_BYTES, Record, Result};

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

    /// As much of `part` as the answer has.
    pub(crate) fn read_answer(&self, answer: &Answer, part: Range<usize>) -> Result<Vec<u8>> {
        let within = |length: usize| part.start.min(length)..part.end.min(length);
        let length = match answer {
            Answer::Text(text) => return Ok(text.as_bytes()[within(text.len())].to_vec()),
            Answer::File { bytes } => *bytes,
        };
        let (path, part) = (self.answer_path(), within(length as usize));
        let read = || {
            let file = File::open(&path)?;
            let stored = file.metadata()?.len();
            if stored != length {
                return Err(io::Error::other(format!("it has {stored} of {length} bytes")));
            }
            let mut bytes = vec![0; part.len()];
            file.read_exact_at(&mut bytes, part.start as u64).map(|()| bytes)
        };
        read().map_err(|error| Error::Damaged { path, why: error.to_string() })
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
        self.answer_part(record, 0..usize::MAX)
    }

    /// Those bytes of the answer, as far as it has them.
    pub fn answer_part(&self, record: &Record, part: Range<usize>) -> Result<Option<Vec<u8>>> {
        let answer = record.ending.as_ref().and_then(|ending| ending.answer.as_ref());
        answer.map(|answer| self.run_dir(&record.run_id).read_answer(answer, part)).transpose()
    }
}

//! All that a child printed, in numbered segments of which the first and the last two are kept.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::{RunDir, Store, files};
use crate::RunId;

const SEGMENT_BYTES: usize = 15 << 20;
const GAP: &[u8] = b"\n[depute: the middle of this log is left out]\n";

fn segment(dir: &Path, number: u64) -> PathBuf {
    dir.join(format!("log.{number}"))
}

pub(crate) struct LogWriter {
    dir: PathBuf,
    file: Option<File>,
    number: u64,
    room: usize,
    /// Why the log stops short. The run goes on without it.
    pub(crate) error: Option<io::Error>,
}

impl RunDir {
    pub(crate) fn log_writer(&self) -> LogWriter {
        let dir = self.path().to_owned();
        LogWriter { dir, file: None, number: 0, room: SEGMENT_BYTES, error: None }
    }
}

impl LogWriter {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if self.error.is_none() {
            self.error = self.write(bytes).err();
        }
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.room == 0 {
                (self.file, self.number, self.room) = (None, self.number + 1, SEGMENT_BYTES);
                if self.number > 2 {
                    fs::remove_file(segment(&self.dir, self.number - 2))?;
                }
            }
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(files::private().open(segment(&self.dir, self.number))?),
            };
            let (now, later) = bytes.split_at(bytes.len().min(self.room));
            file.write_all(now)?;
            self.room -= now.len();
            bytes = later;
        }
        Ok(())
    }
}

/// A run's log as one stream. At its end it reads zero bytes, and more once the run has printed
/// more. Where the middle of a long log was dropped, a line says so.
#[derive(Debug)]
pub struct LogReader {
    dir: PathBuf,
    file: Option<File>,
    next: u64,
    gap: &'static [u8],
}

impl Store {
    /// The log of a run, from its start.
    pub fn log(&self, id: &RunId) -> LogReader {
        LogReader { dir: self.run_dir(id).path().to_owned(), file: None, next: 0, gap: &[] }
    }
}

impl LogReader {
    fn next_number(&self) -> Option<u64> {
        let entries = fs::read_dir(&self.dir).ok()?.flatten();
        let numbers = entries
            .filter_map(|entry| entry.file_name().to_str()?.strip_prefix("log.")?.parse().ok());
        numbers.filter(|&number| number >= self.next).min()
    }

    fn read_segment(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(_) if !self.gap.is_empty() => self.gap.read(buffer),
            Some(file) => file.read(buffer),
            None => Ok(0),
        }
    }
}

impl Read for LogReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let length @ 1.. = self.read_segment(buffer)? {
                return Ok(length);
            }
            let Some(number) = self.next_number() else { return Ok(0) };
            // This segment may have been filled up between the read and the listing.
            if let length @ 1.. = self.read_segment(buffer)? {
                return Ok(length);
            }
            match File::open(segment(&self.dir, number)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => self.file = Some(opened?),
            }
            self.gap = if number == self.next { &[] } else { GAP };
            self.next = number + 1;
        }
    }
}

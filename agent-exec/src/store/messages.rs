//! Messages for a live run.
//!
//! Senders and the supervisor append lines to one file, each under its lock. A run completes only
//! after it has closed the file with nothing undelivered, and a closed file takes no message.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::run_dir::RunDir;
use super::{Store, files};
use crate::{Error, Record, Result};

/// Of all messages to one run together.
const MOST_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Message(String),
    /// The model has answered this many.
    Delivered(usize),
    Closed,
}

/// What the file says.
#[derive(Default)]
struct Received {
    messages: Vec<String>,
    delivered: usize,
    is_closed: bool,
}

impl Received {
    /// A line that a killed writer has cut short was never confirmed, and is passed over.
    fn parse(bytes: &[u8]) -> Self {
        let mut received = Self::default();
        for line in
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
        {
            match line {
                Line::Message(text) => received.messages.push(text),
                Line::Delivered(count) => received.delivered = count,
                Line::Closed => received.is_closed = true,
            }
        }
        received
    }
}

/// The messages of one run.
pub(crate) struct Inbox(PathBuf);

impl Inbox {
    pub(crate) fn of(dir: &RunDir) -> Self {
        Self(dir.path().join("messages"))
    }

    /// All so far, in order.
    pub(crate) fn messages(&self) -> Result<Vec<String>> {
        self.read().map(|received| received.messages)
    }

    /// Those that the model has not answered.
    pub(super) fn undelivered(&self) -> Result<Vec<String>> {
        self.read().map(|received| received.messages.into_iter().skip(received.delivered).collect())
    }

    pub(crate) fn mark_delivered(&self, count: usize) -> Result<()> {
        self.append(|_| Some(Line::Delivered(count))).map(drop)
    }

    /// Refuses all further messages, unless there are more than `count`. Tells whether it did.
    pub(crate) fn close_after(&self, count: usize) -> Result<bool> {
        self.append(|received| (received.messages.len() == count).then_some(Line::Closed))
    }

    fn read(&self) -> Result<Received> {
        match std::fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Received::default()),
            bytes => Ok(Received::parse(&bytes.map_err(Error::io("read", &self.0))?)),
        }
    }

    /// Tells whether `choose` gave a line.
    fn append(&self, choose: impl FnOnce(&Received) -> Option<Line>) -> Result<bool> {
        let append = |mut file: &File| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let Some(line) = choose(&Received::parse(&bytes)) else { return Ok(false) };
            file.write_all(&[b"\n", &serde_json::to_vec(&line)?[..]].concat()).map(|()| true)
        };
        let locked =
            files::private().read(true).append(true).create(true).open(&self.0).and_then(|file| {
                file.lock()?;
                let appended = append(&file);
                file.unlock().and(appended)
            });
        locked.map_err(Error::io("write", &self.0))
    }
}

impl Store {
    /// Gives a live run a message, which its model gets at the start of its next turn.
    pub fn send(&self, record: &Record, text: &str) -> Result<()> {
        let mut why = "it has ended. Start another, or follow it up with `resume`";
        if record.is_coordinator {
            why = "it is a review";
        } else if text.trim().is_empty() {
            why = "the message is empty";
        } else if record.ending.is_none() {
            let is_added = Inbox::of(&self.run_dir(&record.run_id)).append(|received| {
                if received.messages.iter().map(String::len).sum::<usize>() + text.len()
                    > MOST_BYTES
                {
                    why = "its messages may hold 1 MiB in all";
                    return None;
                }
                (!received.is_closed).then(|| Line::Message(text.to_owned()))
            })?;
            if is_added {
                return Ok(());
            }
        }
        Err(Error::NotSent { run: record.run_id.to_string(), why: why.to_owned() })
    }
}

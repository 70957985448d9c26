//! What a CLI's stream of events means, in words that no vendor owns.

use jiff::Timestamp;
use serde_json::Value;

use crate::{FailureKind, Usage, parse_json_line};

/// The longest answer. A longer one fails its run.
pub const MAX_ANSWER_BYTES: u64 = 16 << 20;
/// An answer of the greatest length still fits, with most of it escaped.
const LONGEST_EVENT: usize = 4 * MAX_ANSWER_BYTES as usize;
const LONGEST_TEXT_LINE: usize = 64 << 10;
const LONGEST_HEADLINE: usize = 200;

/// One thing that a child did or reported.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// The target's own id for the conversation.
    Session(String),
    /// The model that answers.
    Model(String),
    /// The id of the message that the next text belongs to.
    Message(String),
    /// The last message stopped short, and the CLI has asked the model to go on from there.
    Continued,
    /// A whole block of a message from the model.
    Said(String),
    /// The next piece of a message.
    SaidMore(String),
    /// A tool call, in a few words.
    Did(String),
    /// Trouble that doesn't end the run.
    Warned(String),
    /// Something that belongs in the run's notes.
    Noted(String),
    /// A failed request to the model, which the CLI will repeat.
    Retrying(String),
    /// The usage so far, as the CLI counts it.
    Used(Usage),
    /// What kind of failure it is, should the run now fail.
    Cause(FailureKind),
    /// When a quota that is used up returns.
    RetryAt(Timestamp),
    /// A part of the command line was refused that the run can do without. See [`Learned`](crate::Learned).
    Rejected(String),
    /// What the CLI takes for the answer, which may be only its end.
    EndedWith(String),
    /// Success, with the answer unless that is what the model last said.
    Succeeded(Option<String>),
    /// Failure, in the CLI's words.
    Failed(String),
    /// Trouble after which the CLI would go on, and must not.
    Fatal(String),
}

impl Activity {
    /// One line for a person who is watching, if it merits one.
    pub fn headline(&self) -> Option<String> {
        let (label, text) = match self {
            Self::Did(what) => ("> ", what),
            Self::Warned(what) | Self::Noted(what) => ("warning: ", what),
            Self::Retrying(why) => ("retrying: ", why),
            Self::Failed(why) | Self::Fatal(why) => ("error: ", why),
            _ => return None,
        };
        Some(format!("{label}{}", shorten(text, LONGEST_HEADLINE)))
    }
}

/// `text` on one line, within `most` characters.
pub fn shorten(text: &str, most: usize) -> String {
    let spaced = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let mut short: Vec<char> = spaced.take(most + 1).collect();
    if short.len() > most {
        short.splice(most.saturating_sub(1).., ['…']);
    }
    short.into_iter().collect()
}

/// The event on one line of a CLI's standard output, if it holds one.
pub fn event_in(line: &[u8]) -> Option<Value> {
    is_event(line).then(|| parse_json_line(line).ok())?
}

fn is_event(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

/// Cuts a stream into lines, in bounded memory. A line that is too long comes out in pieces.
#[derive(Debug, Default)]
pub struct Lines {
    partial: Vec<u8>,
    overflowed: bool,
}

impl Lines {
    /// Calls `each` with every line that `bytes` completes, its line break included.
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(&[u8])) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            let (line, rest) = bytes.split_at(end + 1);
            if self.partial.is_empty() {
                each(line);
            } else {
                self.partial.extend_from_slice(line);
                each(&std::mem::take(&mut self.partial));
            }
            bytes = rest;
        }
        self.partial.extend_from_slice(bytes);
        let event = is_event(&self.partial);
        if self.partial.len() > if event { LONGEST_EVENT } else { LONGEST_TEXT_LINE } {
            self.overflowed |= event;
            each(&std::mem::take(&mut self.partial));
        }
    }

    /// Whether no line is waiting for its end.
    pub fn is_empty(&self) -> bool {
        self.partial.is_empty()
    }

    /// Whether an event was too long to be read.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }
}

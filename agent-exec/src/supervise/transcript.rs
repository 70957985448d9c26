//! Making sense of what a child prints while it prints it.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::child::{Exit, Listener};
use super::detach::Starter;
use crate::store::{AnswerWriter, LogWriter, Progress};
use crate::{Activity, Lines};
use crate::{FailureKind, MAX_ANSWER_BYTES, Outcome, Usage};
use depute_targets::{Vendor, diagnosis};

/// How long a CLI may take to exit after it has given its verdict.
const LINGER: Duration = Duration::from_secs(5);
/// A run that has yet to get one reply gives up on a rate limit that lasts this long.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(3);
/// The first refusals may only make the CLI renew its token.
const AUTH_RETRIES: u32 = 3;
const STDERR_KEPT: usize = 2000;

/// Where all the children of one run leave their traces.
pub(super) struct Traces<'a> {
    pub(super) log: LogWriter,
    pub(super) progress: Progress,
    pub(super) notes: &'a mut Vec<String>,
    pub(super) starter: &'a Starter,
}

/// What one child said.
pub(super) struct Transcript<'a, 'b> {
    traces: &'a mut Traces<'b>,
    /// `None` for a custom target, whose whole output is the answer.
    vendor: Option<&'static dyn Vendor>,
    pub(super) answer: AnswerWriter,
    pub(super) session: Option<String>,
    pub(super) usage: Usage,
    lines: [Lines; 2],
    stderr: Vec<u8>,
    said: String,
    replied: bool,
    retries: Option<(FailureKind, u32, Instant)>,
    verdict: Option<(Outcome, Instant)>,
}

impl<'a, 'b> Transcript<'a, 'b> {
    /// `session` is the conversation that the child was told to continue.
    pub(super) fn new(
        traces: &'a mut Traces<'b>,
        vendor: Option<&'static dyn Vendor>,
        answer: AnswerWriter,
        session: Option<String>,
    ) -> Self {
        Self {
            traces,
            vendor,
            answer,
            session,
            usage: Usage::default(),
            lines: Default::default(),
            stderr: Vec::new(),
            said: String::new(),
            replied: false,
            retries: None,
            verdict: None,
        }
    }

    fn hear(&mut self, vendor: &dyn Vendor, stream: usize, bytes: &[u8]) {
        let mut lines = std::mem::take(&mut self.lines[stream]);
        lines.push(bytes, |line| {
            self.traces.log.push(line);
            let activities = match stream {
                0 => Activity::of_line(vendor, line).unwrap_or_default(),
                _ => vendor.diagnostic(&String::from_utf8_lossy(line)).into_iter().collect(),
            };
            let linger = if stream == 0 { LINGER } else { Duration::ZERO };
            activities.into_iter().for_each(|activity| self.take(activity, linger));
        });
        self.lines[stream] = lines;
    }

    fn take(&mut self, activity: Activity, linger: Duration) {
        if let Some(line) = activity.headline() {
            self.traces.progress.push_line(&line);
            self.traces.starter.tell(format!("{line}\n").as_bytes());
        }
        if matches!(activity, Activity::Said(_) | Activity::SaidMore(_) | Activity::Did(_)) {
            (self.replied, self.retries) = (true, None);
        }
        match activity {
            Activity::Session(id) if self.session.as_ref().is_some_and(|wanted| *wanted != id) => {
                let message = "The target began a new conversation instead of resuming.";
                self.settle(
                    Outcome::failed(FailureKind::ConversationLost, message),
                    Duration::ZERO,
                );
            }
            Activity::Session(id) => self.session = Some(id),
            Activity::Said(text) => {
                self.traces.progress.push_line(&text);
                self.said = text;
            }
            Activity::SaidMore(text) => {
                self.traces.progress.push(text.as_bytes());
                if self.said.len() as u64 <= MAX_ANSWER_BYTES {
                    self.said += &text;
                }
            }
            // What came before a tool call was a remark on the way, not the answer.
            Activity::Did(_) => self.said.clear(),
            Activity::Warned(_) => {}
            Activity::Noted(note) if self.traces.notes.len() < 50 => self.traces.notes.push(note),
            Activity::Noted(_) => {}
            Activity::Retrying(message) => self.retrying(message),
            Activity::Used(usage) => self.usage = usage,
            Activity::Succeeded(answer) => {
                self.said = answer.unwrap_or(std::mem::take(&mut self.said));
                self.settle(Outcome::Completed, linger);
            }
            Activity::Failed(message) => {
                self.settle(Outcome::Failed(diagnosis::failure(&message)), linger)
            }
        }
    }

    /// CLIs retry for minutes. Work already paid for is worth that wait, and a blank run is not.
    fn retrying(&mut self, message: String) {
        let kind = diagnosis::kind(&message);
        let streak = self.retries.filter(|(earlier, ..)| *earlier == kind);
        let (count, since) = streak.map_or((1, Instant::now()), |(_, n, since)| (n + 1, since));
        self.retries = Some((kind, count, since));
        let hopeless = match kind {
            FailureKind::Auth => count >= AUTH_RETRIES,
            FailureKind::RateLimited => !self.replied && since.elapsed() >= RATE_LIMIT_PATIENCE,
            _ => false,
        };
        if hopeless {
            self.settle(Outcome::Failed(diagnosis::failure(&message)), Duration::ZERO);
        }
    }

    /// The first failure stands, whatever the CLI claims afterwards.
    fn settle(&mut self, outcome: Outcome, linger: Duration) {
        if !matches!(self.verdict, Some((Outcome::Failed(_), _))) {
            self.verdict = Some((outcome, Instant::now() + linger));
        }
    }

    /// `Completed` only for a success with an answer that can be kept.
    pub(super) fn outcome(&mut self, exit: Exit) -> Outcome {
        if let Some(vendor) = self.vendor {
            let unfinished = [0, 1].map(|stream| !self.lines[stream].is_empty());
            (0..2).filter(|&s| unfinished[s]).for_each(|stream| self.hear(vendor, stream, b"\n"));
            self.answer.push(std::mem::take(&mut self.said).as_bytes());
        }
        let too_long = self.answer.is_too_long();
        let code = if let Exit::Itself(status) = &exit { status.code() } else { None };
        let mut outcome = match (self.verdict.take(), exit) {
            // An answer that was complete before the cancel or the timeout is not thrown away.
            (Some((Outcome::Completed, _)), _) => Outcome::Completed,
            (_, Exit::Ended(outcome)) => return outcome,
            (Some((outcome, _)), _) => outcome,
            (None, Exit::Itself(status)) => self.without_verdict(status),
            (None, Exit::Dismissed) => Outcome::Cancelled,
        };
        if let (Outcome::Failed(failure), Some(vendor), Some(code)) =
            (&mut outcome, self.vendor, code)
        {
            failure.kind = vendor.kind_of_exit(code).unwrap_or(failure.kind);
        }
        let unread = self.lines[0].overflowed() && self.answer.is_blank();
        if unread || (too_long && outcome == Outcome::Completed) {
            let message = "The answer is longer than 16 MiB. The log keeps its start and its end.";
            return Outcome::failed(FailureKind::AnswerTooLong, message);
        }
        if outcome == Outcome::Completed && self.answer.is_blank() {
            return Outcome::failed(FailureKind::NoAnswer, "The target ended without an answer.");
        }
        outcome
    }

    fn without_verdict(&self, status: ExitStatus) -> Outcome {
        let stderr = String::from_utf8_lossy(&self.stderr);
        match (self.vendor, status.success()) {
            (None, true) => Outcome::Completed,
            (Some(_), true) => Outcome::failed(
                FailureKind::NoAnswer,
                format!("The target exited without reporting a result. {}", stderr.trim()).trim(),
            ),
            (vendor, false) => Outcome::Failed(diagnosis::death(vendor, status, &stderr)),
        }
    }
}

impl Listener for Transcript<'_, '_> {
    fn stdout(&mut self, bytes: &[u8]) {
        if let Some(vendor) = self.vendor {
            return self.hear(vendor, 0, bytes);
        }
        self.traces.log.push(bytes);
        self.traces.progress.push(bytes);
        self.answer.push(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend_from_slice(&bytes[bytes.len().saturating_sub(STDERR_KEPT)..]);
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
        if let Some(vendor) = self.vendor {
            return self.hear(vendor, 1, bytes);
        }
        self.traces.log.push(bytes);
        self.traces.progress.push(bytes);
        self.traces.starter.tell(&bytes[..bytes.len().min(STDERR_KEPT)]);
    }

    fn has_news(&self) -> bool {
        self.traces.progress.is_fresh()
    }

    fn show(&mut self) {
        self.traces.progress.publish();
    }

    fn enough_at(&self) -> Option<Instant> {
        self.verdict.as_ref().map(|(_, at)| *at)
    }
}

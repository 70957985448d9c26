//! Making sense of what a child prints while it prints it.

use std::time::{Duration, Instant};

use depute_targets::{
    AnswerText, Assignment, Facts, Folders, Reply, Saved, Session, Turn, diagnosis, event_in,
};
use jiff::Timestamp;

use super::child::{Exit, Listener};
use super::starter::Starter;
use crate::store::{AnswerWriter, LogWriter, Progress};
use crate::{Activity, Lines};
use crate::{Failure, FailureKind, Outcome, Usage};

/// How long a CLI may take to exit after it has given its verdict.
const LINGER: Duration = Duration::from_secs(5);
/// Claude Code retries a bad sign-in for minutes. The first refusals may only make it renew its token.
const AUTH_RETRIES: u32 = 3;
const STDERR_KEPT: usize = 2000;

/// Where all the children of one run leave their traces.
pub(super) struct Traces<'a> {
    pub(super) log: &'a mut LogWriter,
    pub(super) progress: &'a mut Progress,
    pub(super) notes: &'a mut Vec<String>,
    pub(super) starter: &'a Starter,
}

/// The call that a child was given.
pub(super) struct Call<'a> {
    pub(super) job: &'a Assignment,
    pub(super) folders: &'a Folders,
    /// The conversation that it was told to continue.
    pub(super) session: Option<String>,
    pub(super) sent_at: Timestamp,
    /// Takes the conversation's id as soon as the child gives it.
    pub(super) on_session: &'a dyn Fn(&str),
}

/// What one child said.
pub(super) struct Transcript<'a, 'b> {
    traces: &'a mut Traces<'b>,
    call: Call<'a>,
    /// The driver's side of the exchange, once the child has started.
    exchange: Option<Box<dyn Session>>,
    answer: AnswerWriter,
    lines: [Lines; 2],
    stderr: Vec<u8>,
    said: AnswerText,
    /// An answer that takes the place of what was said.
    submitted: Option<String>,
    usage: Option<Usage>,
    model: Option<String>,
    cause: Option<FailureKind>,
    retry_at: Option<Timestamp>,
    rejected: Option<String>,
    auth_retries: u32,
    verdict: Option<(Verdict, Instant)>,
}

enum Verdict {
    Success,
    /// In the CLI's words. Its kind is the latest cause.
    Failure(String),
    /// This process ended the child.
    Stopped(Failure),
}

/// How a call went.
pub(super) struct Report {
    /// `Completed` only for a success with a whole answer that can be kept.
    pub(super) outcome: Outcome,
    pub(super) answer: AnswerWriter,
    pub(super) session: Option<String>,
    /// The CLI's own count, which may cover the whole conversation.
    pub(super) reported_usage: Option<Usage>,
    pub(super) saved: Saved,
    pub(super) model: Option<String>,
    /// A part of the command line that made it fail, and that can be left out.
    pub(super) rejected: Option<String>,
}

impl<'a, 'b> Transcript<'a, 'b> {
    pub(super) fn new(traces: &'a mut Traces<'b>, call: Call<'a>, answer: AnswerWriter) -> Self {
        Self {
            traces,
            call,
            exchange: None,
            answer,
            lines: Default::default(),
            stderr: Vec::new(),
            said: AnswerText::default(),
            submitted: None,
            usage: None,
            model: None,
            cause: None,
            retry_at: None,
            rejected: None,
            auth_retries: 0,
            verdict: None,
        }
    }

    fn facts(&self) -> &'static Facts {
        self.call.job.driver().facts()
    }

    fn saved(&self) -> Saved {
        let Call { job, folders, session, sent_at, .. } = &self.call;
        session
            .as_ref()
            .map(|id| job.driver().saved(&job.env, folders, id, *sent_at))
            .unwrap_or_default()
    }

    fn hear(&mut self, stream: usize, bytes: &[u8]) {
        let mut lines = std::mem::take(&mut self.lines[stream]);
        lines.push(bytes, |line| {
            self.traces.log.push(line);
            let activities = match stream {
                0 => self
                    .exchange
                    .as_mut()
                    .zip(event_in(line))
                    .map_or(Vec::new(), |(exchange, event)| exchange.read(event)),
                _ => self.call.job.driver().diagnostic(&String::from_utf8_lossy(line)),
            };
            activities.into_iter().for_each(|activity| self.take(activity));
        });
        self.lines[stream] = lines;
    }

    fn take(&mut self, activity: Activity) {
        if let Some(line) = activity.headline() {
            self.traces.progress.push_line(&line);
            self.traces.starter.tell(format!("{line}\n").as_bytes());
        }
        if matches!(activity, Activity::Said(_) | Activity::SaidMore(_) | Activity::Did(_)) {
            (self.cause, self.auth_retries) = (None, 0);
        }
        self.said.follow(&activity);
        match activity {
            Activity::Session(id)
                if self.call.session.as_ref().is_some_and(|wanted| *wanted != id) =>
            {
                let message = "The target began a new conversation instead of resuming.";
                self.stop(FailureKind::ConversationLost, message);
            }
            Activity::Session(id) => (self.call.on_session)(self.call.session.insert(id)),
            Activity::Model(model) => self.model = Some(model),
            Activity::Said(text) => self.traces.progress.push_line(&text),
            Activity::SaidMore(text) => self.traces.progress.push(text.as_bytes()),
            Activity::Did(_) if !self.facts().limits_turns => self.check_turns(),
            Activity::Noted(note)
                if self.traces.notes.len() < 50 && !self.traces.notes.contains(&note) =>
            {
                self.traces.notes.push(note)
            }
            Activity::Retrying(why) if self.cause == Some(FailureKind::Auth) => {
                self.auth_retries += 1;
                if self.auth_retries >= AUTH_RETRIES {
                    self.stop(FailureKind::Auth, &why);
                }
            }
            Activity::Used(usage) => self.usage = Some(usage),
            Activity::Cause(kind) => self.cause = Some(kind),
            Activity::RetryAt(time) => self.retry_at = Some(time),
            Activity::Rejected(part) => self.rejected = Some(part),
            Activity::Succeeded(answer) => {
                self.submitted = answer;
                self.settle(Verdict::Success, LINGER);
            }
            Activity::Failed(message) => self.settle(Verdict::Failure(message), LINGER),
            Activity::Fatal(message) => {
                self.stop(self.cause.unwrap_or(FailureKind::TargetError), &message);
            }
            _ => {}
        }
    }

    /// A tool call after the last turn shows that the model has not finished in time.
    fn check_turns(&mut self) {
        if let Some(most) = self.call.job.max_turns.filter(|most| self.saved().turns >= *most) {
            self.stop(FailureKind::TurnLimit, &format!("The agent used up its {most} turns."));
        }
    }

    fn stop(&mut self, kind: FailureKind, message: &str) {
        self.settle(Verdict::Stopped(diagnosis::failure(kind, message)), Duration::ZERO);
    }

    /// The first failure stands, whatever the CLI claims afterwards.
    fn settle(&mut self, verdict: Verdict, linger: Duration) {
        if matches!(self.verdict, None | Some((Verdict::Success, _))) {
            self.verdict = Some((verdict, Instant::now() + linger));
        }
    }

    /// Weighs what the child printed, what it saved and how it exited.
    pub(super) fn finish(mut self, exit: Exit) -> Report {
        let mut saved = Saved::default();
        if self.facts().has_events {
            let unfinished = [0, 1].map(|stream| !self.lines[stream].is_empty());
            (0..2).filter(|&s| unfinished[s]).for_each(|stream| self.hear(stream, b"\n"));
            if !(self.facts().stream_is_complete
                && matches!(self.verdict, Some((Verdict::Success, _))))
            {
                saved = self.saved();
            }
            let said = std::mem::take(&mut self.said).into_string();
            saved.is_finished &= saved.answer.is_some();
            let answer = self.submitted.take().or(saved.answer.take()).unwrap_or(said);
            self.answer.push(answer.as_bytes());
        }
        let outcome = self.outcome(exit, &saved);
        Report {
            outcome: self.checked(outcome),
            answer: self.answer,
            session: self.call.session,
            // A CLI that fails may report zeros for what it has spent.
            reported_usage: self
                .usage
                .filter(|usage| usage.input_tokens >= saved.usage.input_tokens),
            model: self.model.or(saved.model.take()),
            saved,
            rejected: self.rejected,
        }
    }

    fn outcome(&mut self, exit: Exit, saved: &Saved) -> Outcome {
        let code = if let Exit::Itself(status) = &exit { status.code() } else { None };
        let by_code = code.and_then(|code| self.call.job.driver().kind_of_exit(code));
        let kind = by_code.or(saved.cause).or(self.cause).unwrap_or(FailureKind::TargetError);
        let stderr = String::from_utf8_lossy(&self.stderr);
        let verdict = self.verdict.take().map(|(verdict, _)| verdict);
        let mut failure = match (verdict, exit, &saved.cut_by) {
            // An answer that was complete before the cancel or the timeout is not thrown away.
            (Some(Verdict::Success), _, None) => return Outcome::Completed,
            (_, Exit::Ended(outcome), _) => return outcome,
            (Some(Verdict::Stopped(failure)), ..) => failure,
            (Some(Verdict::Success), _, Some(reason)) => diagnosis::cut(reason),
            (_, _, Some(reason)) if code == Some(0) => diagnosis::cut(reason),
            (Some(Verdict::Failure(message)), ..) => diagnosis::failure(kind, &message),
            (None, Exit::Dismissed, _) => return Outcome::Cancelled,
            (None, Exit::Itself(status), _) if !status.success() => {
                diagnosis::death(kind, status, &stderr)
            }
            // A CLI may exit before a long answer, and the verdict after it, have left its pipe.
            _ if !self.facts().has_events || saved.is_finished => return Outcome::Completed,
            _ => {
                let message =
                    format!("The target exited without reporting a result. {}", stderr.trim());
                Failure::new(FailureKind::NoAnswer, message.trim())
            }
        };
        if failure.kind == FailureKind::RateLimited {
            failure.retry_at = self.retry_at.or(saved.retry_at);
        }
        Outcome::Failed(failure)
    }

    /// Fails a success whose answer can't be kept.
    fn checked(&self, outcome: Outcome) -> Outcome {
        let unread = self.lines[0].overflowed() && self.answer.is_blank();
        if unread || (self.answer.is_too_long() && outcome == Outcome::Completed) {
            let message = "The answer is longer than 16 MiB. The log keeps its start and its end.";
            return Outcome::failed(FailureKind::AnswerTooLong, message);
        }
        if outcome == Outcome::Completed && self.answer.is_blank() {
            return Outcome::failed(FailureKind::NoAnswer, "The target ended without an answer.");
        }
        outcome
    }
}

impl Listener for Transcript<'_, '_> {
    fn begin(&mut self, turn: &Turn) {
        self.exchange = Some(turn.job.driver().session(turn));
    }

    fn reply(&mut self) -> Reply {
        self.exchange.as_mut().map_or(Reply::Close, |exchange| exchange.reply())
    }

    fn stdout(&mut self, bytes: &[u8]) {
        if self.facts().has_events {
            return self.hear(0, bytes);
        }
        self.traces.log.push(bytes);
        self.traces.progress.push(bytes);
        self.answer.push(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend_from_slice(&bytes[bytes.len().saturating_sub(STDERR_KEPT)..]);
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
        if self.facts().has_events {
            return self.hear(1, bytes);
        }
        self.traces.log.push(bytes);
        self.traces.progress.push(bytes);
        self.traces.starter.tell(&bytes[..bytes.len().min(STDERR_KEPT)]);
    }

    fn commands(&mut self, lines: &[u8]) {
        self.traces.log.push(lines);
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

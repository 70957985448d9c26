//! Asking the target for an answer, and again for a broken schema, a failed check or a message.

use std::borrow::Cow;
use std::time::SystemTime;

use depute_targets::{Assignment, Image, Learned, after_lost_task, diagnosis};
use jiff::Timestamp;

use super::checks::Commands;
use super::child::{Exit, RunContext};
use super::hidden_files::HiddenFiles;
use super::launch::{Asked, Describe, cannot_start, launch};
use super::nested::NestedMcpListener;
use super::preflight::preflight;
use super::preparation::Workplace;
use super::resources::unsaved;
use super::transcript::{Call, Report, Traces, Transcript};
use crate::store::{ConversationState, Inbox, LogWriter, OpenTask, Progress, make_dir};
use crate::{Answer, Ending, FailureKind, Outcome, Record, Usage};

/// What passes from one target of a run to the next.
pub(super) struct Trail<'a> {
    pub(super) log: LogWriter,
    pub(super) progress: Progress,
    /// The project's setup, until it has been run.
    pub(super) setup: Option<&'a str>,
}

struct Exchange<'a> {
    context: RunContext<'a>,
    traces: Traces<'a>,
    state: &'a mut ConversationState,
    workplace: &'a mut Workplace,
    /// The run's record as readers see it while the run lives.
    shown: Record,
    learned: Learned,
    usage: Usage,
    model: Option<String>,
    answer: Option<Answer>,
    /// How many of the run's messages this target has answered.
    heard: usize,
}

pub(super) fn run<'a>(
    context: RunContext<'a>,
    workplace: &'a mut Workplace,
    (record, trail): (&'a mut Record, &'a mut Trail),
    state: &'a mut ConversationState,
) -> Ending {
    let Trail { log, progress, setup } = trail;
    let shown = record.clone();
    let traces = Traces { log, progress, notes: &mut record.notes, starter: context.starter };
    let (learned, usage) = (Learned::default(), Usage::default());
    let mut exchange = Exchange {
        context,
        traces,
        state,
        workplace,
        shown,
        learned,
        usage,
        model: None,
        answer: None,
        heard: 0,
    };

    let outcome = exchange.converse(setup.take()).err().unwrap_or(Outcome::Completed);
    let Exchange { context, traces, answer, usage, model, shown, .. } = exchange;
    record.checks = shown.checks;
    // Closing a watch takes the kernel some milliseconds, and this process is about to exit.
    std::mem::forget(context.hidden_files.take());
    if let Some(error) = &traces.log.error {
        traces.notes.push(format!("the log is incomplete: {error}"));
    }
    let completed = outcome == Outcome::Completed;
    Ending {
        // Of a completed run it would only repeat the answer.
        progress: if completed { String::new() } else { traces.progress.text() },
        structured: completed && context.spec.job.schema.is_some(),
        answer,
        usage,
        model,
        ..Ending::new(match outcome {
            Outcome::Failed(failure) => {
                Outcome::Failed(diagnosis::with_advice(failure, context.spec.job.driver()))
            }
            outcome => outcome,
        })
    }
}

/// `None` for a run that has no worktree or no commands.
fn commands<'a, 'b>(
    context: &'a RunContext<'b>,
    traces: &'a mut Traces<'b>,
    workplace: &'a Workplace,
    state: &'a ConversationState,
) -> Option<Commands<'a, 'b>> {
    Some(Commands {
        context,
        traces,
        sandbox: workplace.sandbox.as_ref()?,
        worktree: state.worktree.as_ref()?,
    })
}

impl<'a> Exchange<'a> {
    fn converse(&mut self, setup: Option<&str>) -> Result<(), Outcome> {
        let spec = self.context.spec;
        make_dir(&self.context.resources.dir.tmp()).map_err(cannot_start)?;
        self.context.mcp_listener =
            NestedMcpListener::open(spec, &self.context.resources.dir, self.workplace)
                .map_err(cannot_start)?;
        if let Some((line, mut commands)) =
            setup.zip(commands(&self.context, &mut self.traces, self.workplace, self.state))
        {
            commands.set_up(line)?;
        }
        self.learned = preflight(&self.context, self.workplace, self.state)?;
        self.context.hidden_files.replace(HiddenFiles::of(&spec.job, &self.workplace.boundary));
        let (prompt, images) = self.task().map_err(cannot_start)?;
        let mut writer_began = SystemTime::now();
        self.turn(&prompt, &images)?;
        while let Some(prompt) = self.next_prompt(writer_began)? {
            writer_began = SystemTime::now();
            self.turn(&prompt, &[])?;
        }
        if spec.job.check.is_some() {
            self.state.is_unproven = false;
            self.context
                .resources
                .conversation
                .remember(self.state)
                .map_err(|error| unsaved(&error))?;
        }
        Ok(())
    }

    /// Asks, and adds the messages that the model lacks.
    fn turn(&mut self, prompt: &str, images: &[Image]) -> Result<(), Outcome> {
        let inbox = Inbox::of(&self.context.resources.dir);
        let all = inbox.messages().map_err(|error| unsaved(&error))?;
        for text in &all[self.heard..] {
            self.traces.log.push(format!("message: {text}\n").as_bytes());
        }
        let remembered = if self.state.session.is_some() { self.heard } else { 0 };
        self.ask_within_schema(&Assignment::with_messages(prompt, &all[remembered..]), images)?;
        if std::mem::replace(&mut self.heard, all.len()) < all.len() {
            inbox.mark_delivered(all.len()).map_err(|error| unsaved(&error))?;
        }
        Ok(())
    }

    /// After an answer, what a waiting message or a failed check calls for. `None` once the run is
    /// done, and takes no more messages.
    fn next_prompt(&mut self, writer_began: SystemTime) -> Result<Option<String>, Outcome> {
        let (job, inbox) = (&self.context.spec.job, Inbox::of(&self.context.resources.dir));
        let mut report = None;
        if let Some(check) = &job.check
            && inbox.messages().map_err(|error| unsaved(&error))?.len() == self.heard
        {
            let commands = commands(&self.context, &mut self.traces, self.workplace, self.state);
            let mut commands = commands.ok_or_else(|| cannot_start("A check needs a worktree."))?;
            report = match commands.check(check, writer_began, &mut self.shown) {
                // A message that came during the last round still gets its turn.
                Err(Outcome::Failed(failure))
                    if failure.kind == FailureKind::CheckFailed
                        && !inbox.close_after(self.heard).unwrap_or(true) =>
                {
                    None
                }
                report => report?,
            };
        }
        if report.is_none() && inbox.close_after(self.heard).map_err(|error| unsaved(&error))? {
            return Ok(None);
        }
        let answer = self
            .answer
            .as_ref()
            .map(|answer| self.text_of(answer))
            .transpose()?
            .unwrap_or_default();
        let remembers = self.state.session.is_some();
        Ok(Some(match report {
            Some(report) => job.fix_prompt(&answer, &report, remembers),
            None => job.further_prompt(&answer, remembers),
        }))
    }

    fn ask_within_schema(&mut self, prompt: &str, images: &[Image]) -> Result<(), Outcome> {
        let (spec, answer) = (self.context.spec, self.ask(prompt, images)?);
        if spec.job.schema.is_none() {
            return Ok(());
        }
        let Some((text, problems)) = self.validate(&answer)? else { return Ok(()) };

        self.traces.notes.push("the first answer broke the schema; asked for a repair".into());
        let prompt = spec.job.repair_prompt(&text, &problems, self.state.session.is_some());
        let problems = match self.ask(&prompt, &[]) {
            Ok(answer) => match self.validate(&answer)? {
                Some((_, problems)) => problems,
                None => return Ok(()),
            },
            Err(Outcome::Failed(failure)) => {
                // A repair too long for the record has overwritten the first answer's file.
                self.keep(&text)?;
                format!("{problems}\nThe repair failed: {}", failure.message)
            }
            Err(outcome) => return self.keep(&text).and(Err(outcome)),
        };
        let message = format!("The answer does not meet its schema. Its text is kept.\n{problems}");
        Err(Outcome::failed(FailureKind::InvalidOutput, message))
    }

    /// Keeps the answer in its checked form, or returns its text and what is wrong with it.
    fn validate(&mut self, answer: &Answer) -> Result<Option<(String, String)>, Outcome> {
        let text = self.text_of(answer)?;
        match self.context.spec.job.schema.as_ref().map(|schema| schema.check(&text)) {
            Some(Ok(value)) => self.keep(&value.to_string()).map(|()| None),
            Some(Err(problems)) => Ok(Some((text, problems))),
            None => Ok(None),
        }
    }

    fn text_of(&self, answer: &Answer) -> Result<String, Outcome> {
        let bytes = self.context.resources.dir.read_answer(answer, 0..usize::MAX);
        Ok(String::from_utf8_lossy(&bytes.map_err(|error| unsaved(&error))?).into_owned())
    }

    fn keep(&mut self, text: &str) -> Result<(), Outcome> {
        let mut writer = self.context.resources.dir.answer_writer();
        writer.push(text.as_bytes());
        self.answer = None;
        self.answer = Some(writer.keep().map_err(|error| unsaved(&error))?);
        Ok(())
    }

    /// The run's task, after any earlier one that the CLI was ended too early to keep.
    fn task(&mut self) -> crate::Result<(Cow<'a, str>, Cow<'a, [Image]>)> {
        let (spec, conversation) = (self.context.spec, &self.context.resources.conversation);
        let own = (Cow::from(&spec.job.prompt), Cow::from(&spec.job.images));
        let Some(session) = &self.state.session else {
            return Ok(own);
        };
        let Some(earlier) = conversation.open_task()? else { return Ok(own) };
        let saved =
            spec.job.driver().saved(&spec.job.env, &spec.folders(), session, earlier.sent_at);
        if saved.has_task {
            // Its supervisor died before it could add them.
            self.state.totals = self.state.totals.plus(saved.usage);
            conversation.remember(self.state)?;
            conversation.forget_open_task();
            return Ok(own);
        }
        self.state.session.take_if(|_| earlier.is_first);
        let prompt = after_lost_task(&earlier.prompt, &own.0);
        Ok((prompt.into(), [&earlier.images[..], &own.1].concat().into()))
    }

    /// Calls the target, and again without each part of its command line that it rejects.
    fn ask(&mut self, prompt: &str, images: &[Image]) -> Result<Answer, Outcome> {
        let is_first = self.state.session.is_none();
        if self.answer.is_some() && self.context.spec.shell.is_some() {
            // The shell may have given the project servers, which must be switched off like any others.
            self.learned.servers = preflight(&self.context, self.workplace, self.state)?.servers;
        }
        let mut report = self.call(prompt, images);
        while let Outcome::Failed(_) = report.outcome
            && self.learned.reject(report.rejected.take())
        {
            self.state.session.take_if(|_| is_first);
            report = self.call(prompt, images);
        }
        let Report { outcome, mut answer, .. } = report;
        let is_cut =
            matches!(&outcome, Outcome::Failed(failure) if failure.kind == FailureKind::AnswerCut);
        if outcome != Outcome::Completed && !(is_cut && !answer.is_blank() && !answer.is_too_long())
        {
            return Err(outcome);
        }
        let answer = self.answer.insert(answer.keep().map_err(|error| unsaved(&error))?);
        if is_cut { Err(outcome) } else { Ok(answer.clone()) }
    }

    fn call(&mut self, prompt: &str, images: &[Image]) -> Report {
        let (spec, resources) = (self.context.spec, self.context.resources);
        let (state, sent_at, folders) = (&*self.state, Timestamp::now(), spec.folders());
        // From here on the run can be followed up, even if this process dies. Should that fail, it
        // fails again below, where it is noted.
        let on_session = |id: &str| {
            let (prompt, images, is_first) =
                (prompt.to_owned(), images.to_vec(), state.session.is_none());
            let _ = resources.conversation.keep_open_task(&OpenTask {
                prompt,
                images,
                sent_at,
                is_first,
            });
            let _ = resources
                .conversation
                .remember(&ConversationState { session: Some(id.to_owned()), ..state.clone() });
        };
        let session = state.session.clone();
        let call =
            Call { job: &spec.job, folders: &folders, session, sent_at, on_session: &on_session };
        let mut transcript = Transcript::new(&mut self.traces, call, resources.dir.answer_writer());
        let asked = Asked { prompt, images, state, learned: &self.learned };
        let describe: Describe = &|turn| turn.invocation().map(Some);
        let exit = match launch(&self.context, self.workplace, asked, [(describe, &mut transcript)])
        {
            Ok([exit]) => exit.unwrap_or(Exit::Dismissed),
            Err(outcome) => Exit::Ended(outcome),
        };
        let mut report = transcript.finish(exit);

        let driver = spec.job.driver();
        if !driver.facts().has_events {
            return report;
        }
        let reported =
            report.reported_usage.map(|usage| driver.own_usage(usage, self.state.totals));
        let own = reported.unwrap_or(report.saved.usage);
        (self.usage, self.state.totals) = (self.usage.plus(own), self.state.totals.plus(own));
        self.model = report.model.take().or(self.model.take());
        self.state.session = report.session.take();
        if let Err(error) = resources.conversation.remember(self.state) {
            self.traces.notes.push(format!("it can't be resumed: {error}"));
        }
        if report.saved.has_task || report.outcome == Outcome::Completed {
            resources.conversation.forget_open_task();
        }
        report
    }
}

//! Asking the target for an answer, and once more if that answer breaks the schema.

use std::path::PathBuf;

use super::child::{Exit, Listener, Scene};
use super::hidden_files::HiddenFiles;
use super::holdings::unsaved;
use super::nested::Switchboard;
use super::preparation::Workplace;
use super::transcript::{Traces, Transcript};
use crate::store::{Memory, make_dir, write_private};
use crate::{Answer, Ending, FailureKind, Outcome, Usage};
use depute_targets::{Invocation, Turn, diagnosis};

struct Exchange<'a> {
    scene: Scene<'a>,
    traces: Traces<'a>,
    memory: &'a mut Memory,
    workplace: &'a mut Workplace,
    survey: String,
    usage: Usage,
    answer: Option<Answer>,
}

pub(super) fn run<'a>(
    scene: Scene<'a>,
    workplace: &'a mut Workplace,
    notes: &'a mut Vec<String>,
    memory: &'a mut Memory,
) -> Ending {
    let dir = &scene.holdings.dir;
    let (log, progress) = (dir.log_writer(), dir.progress_writer());
    let traces = Traces { log, progress, notes, starter: scene.starter };
    let (survey, usage) = (String::new(), Usage::default());
    let mut exchange = Exchange { scene, traces, memory, workplace, survey, usage, answer: None };

    let outcome = exchange.converse().err().unwrap_or(Outcome::Completed);
    let Exchange { scene, traces, answer, usage, .. } = exchange;
    // Closing a watch takes the kernel some milliseconds, and this process is about to exit.
    std::mem::forget(scene.hidden_files.take());
    if let Some(error) = traces.log.error {
        traces.notes.push(format!("the log is incomplete: {error}"));
    }
    let completed = outcome == Outcome::Completed;
    Ending {
        // Of a completed run it would only repeat the answer.
        progress: if completed { String::new() } else { traces.progress.text() },
        structured: completed && scene.plan.job.schema.is_some(),
        answer,
        usage,
        ..Ending::new(match (outcome, scene.plan.job.vendor()) {
            (Outcome::Failed(failure), Some(vendor)) => {
                Outcome::Failed(diagnosis::with_advice(failure, vendor))
            }
            (outcome, _) => outcome,
        })
    }
}

impl Exchange<'_> {
    fn converse(&mut self) -> Result<(), Outcome> {
        let plan = self.scene.plan;
        make_dir(&self.scene.holdings.dir.tmp()).map_err(cannot_start)?;
        self.scene.switchboard = Switchboard::open(plan, &self.scene.holdings.dir, self.workplace)
            .map_err(cannot_start)?;
        self.survey()?;
        self.scene.hidden_files.replace(HiddenFiles::of(&plan.job, &self.workplace.boundary));
        let answer = self.ask(&plan.job.prompt)?;
        if plan.job.schema.is_none() {
            return Ok(());
        }
        let Some((text, problems)) = self.validate(&answer)? else { return Ok(()) };

        self.traces.notes.push("the first answer broke the schema; asked for a repair".into());
        let prompt = plan.job.repair_prompt(&text, &problems, self.memory.session.is_some());
        let problems = match self.ask(&prompt) {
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
        let bytes =
            self.scene.holdings.dir.read_answer(answer, 0..usize::MAX).map_err(|e| unsaved(&e))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        match self.scene.plan.job.schema.as_ref().map(|schema| schema.check(&text)) {
            Some(Ok(value)) => self.keep(&value.to_string()).map(|()| None),
            Some(Err(problems)) => Ok(Some((text, problems))),
            None => Ok(None),
        }
    }

    fn keep(&mut self, text: &str) -> Result<(), Outcome> {
        let mut writer = self.scene.holdings.dir.answer_writer();
        writer.push(text.as_bytes());
        self.answer = None;
        self.answer = Some(writer.keep().map_err(|error| unsaved(&error))?);
        Ok(())
    }

    /// Runs the commands that a CLI needs before a model is called: one that proves its sandbox,
    /// and one on whose output its real command line depends.
    fn survey(&mut self) -> Result<(), Outcome> {
        let Some(vendor) = self.scene.plan.job.vendor() else { return Ok(()) };
        let [mut surveyed, mut checked] = [Printed::default(), Printed::default()];
        let exits = call(
            &self.scene,
            self.workplace,
            ("", self.memory, ""),
            [
                (&|turn| vendor.survey(turn), &mut surveyed),
                (&|turn| vendor.sandbox_check(turn), &mut checked),
            ],
        )?;
        let failure = |exit: &Option<Exit>| match exit {
            Some(Exit::Itself(status)) if !status.success() => Some(*status),
            _ => None,
        };
        let [survey_errors, check_errors] =
            [&surveyed, &checked].map(|printed| String::from_utf8_lossy(&printed.stderr));
        if let Some(status) = failure(&exits[0]) {
            return Err(Outcome::Failed(diagnosis::death(Some(vendor), status, &survey_errors)));
        }
        if failure(&exits[1]).is_some() {
            let readable = &mut self.workplace.boundary.system;
            let missing =
                vendor.missing_in_sandbox(&check_errors).filter(|path| !readable.contains(path));
            readable.push(
                missing.ok_or_else(|| Outcome::Failed(diagnosis::no_sandbox(&check_errors)))?,
            );
            return self.survey();
        }
        self.survey = String::from_utf8_lossy(&surveyed.stdout).into_owned();
        Ok(())
    }

    fn ask(&mut self, prompt: &str) -> Result<Answer, Outcome> {
        let (vendor, holdings) = (self.scene.plan.job.vendor(), self.scene.holdings);
        let (writer, session) = (holdings.dir.answer_writer(), self.memory.session.clone());
        let mut transcript = Transcript::new(&mut self.traces, vendor, writer, session);
        let asked = (prompt, &*self.memory, &*self.survey);
        let exit = match call(
            &self.scene,
            self.workplace,
            asked,
            [(&|turn| turn.invocation().map(Some), &mut transcript)],
        ) {
            Ok([exit]) => exit.unwrap_or(Exit::Dismissed),
            Err(outcome) => Exit::Ended(outcome),
        };
        let outcome = transcript.outcome(exit);
        let Transcript { mut answer, session, usage, .. } = transcript;

        if let Some(vendor) = vendor {
            let own = vendor.own_usage(usage, self.memory.totals);
            (self.usage, self.memory.totals) = (self.usage.plus(own), self.memory.totals.plus(own));
            self.memory.session = session;
            if let Err(error) = holdings.conversation.remember(self.memory) {
                self.traces.notes.push(format!("it can't be resumed: {error}"));
            }
        }
        if outcome != Outcome::Completed {
            return Err(outcome);
        }
        let answer = answer.keep().map_err(|error| unsaved(&error))?;
        Ok(self.answer.insert(answer).clone())
    }
}

/// Describes a process for a turn, if there is one to run.
type Describe<'a> = &'a dyn Fn(&Turn) -> depute_targets::Result<Option<Invocation>>;

/// Puts the processes that are described in place, and runs them side by side.
fn call<const N: usize>(
    scene: &Scene,
    workplace: &Workplace,
    (prompt, memory, survey): (&str, &Memory, &str),
    processes: [(Describe, &mut dyn Listener); N],
) -> Result<[Option<Exit>; N], Outcome> {
    let turn = Turn {
        job: &scene.plan.job,
        folders: &scene.plan.folders(),
        boundary: &workplace.boundary,
        isolated: memory.worktree.is_some(),
        cwd: &workplace.cwd,
        prompt,
        session: memory.session.as_deref(),
        server: scene.switchboard.as_ref().map(Switchboard::client),
        survey,
    };
    let (mut calls, mut is_run) = (Vec::new(), [false; N]);
    for (number, (describe, listener)) in processes.into_iter().enumerate() {
        let Some(call) = describe(&turn).map_err(cannot_start)? else { continue };
        let leftovers = scene.holdings.dir.expect_leftovers(&call.to_remove, &call.placeholders);
        leftovers.and_then(|()| lay_out(&call)).map_err(cannot_start)?;
        calls.push((call, listener));
        is_run[number] = true;
    }
    let mut exits = scene.run(&turn, &mut calls)?.into_iter();
    Ok(is_run.map(|is_run| is_run.then(|| exits.next()).flatten()))
}

/// Puts the directories, files and links that a process needs in place.
fn lay_out(call: &Invocation) -> crate::Result<()> {
    let parents = call.files.iter().filter_map(|(path, _)| path.parent());
    call.dirs.iter().map(PathBuf::as_path).chain(parents).try_for_each(make_dir)?;
    for (link, original) in &call.links {
        let _ = std::fs::remove_file(link);
        std::os::unix::fs::symlink(original, link).map_err(crate::Error::io("link", link))?;
    }
    call.files.iter().try_for_each(|(path, content)| write_private(path, content.as_bytes()))
}

fn cannot_start(why: impl std::fmt::Display) -> Outcome {
    Outcome::failed(FailureKind::StartFailed, why.to_string())
}

/// The start of each stream of a short command.
#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Listener for Printed {
    fn stdout(&mut self, bytes: &[u8]) {
        self.stdout.extend(bytes.iter().take((4_usize << 20).saturating_sub(self.stdout.len())));
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend(bytes.iter().take(2000_usize.saturating_sub(self.stderr.len())));
    }
}

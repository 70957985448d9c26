//! The commands that a supervisor runs itself: a project's setup, and a writer's check.

use std::time::{Instant, SystemTime};

use agent_policy::Check;
use depute_worktree::{Keep, Worktree};

use super::child::{Exit, Listener, RunContext};
use super::preparation::listed;
use super::transcript::Traces;
use crate::commands::{BoundedOutput, CommandSandbox, Purpose, changed_dependencies, heading};
use crate::{CheckRound, FailureKind, Outcome, Ran, Record, shorten};

/// How much of a command's last output stands in a failure's message.
const QUOTED_BYTES: usize = 1500;

pub(super) struct Commands<'a, 'b> {
    pub(super) context: &'a RunContext<'b>,
    pub(super) traces: &'a mut Traces<'b>,
    pub(super) sandbox: &'a CommandSandbox,
    pub(super) worktree: &'a Worktree,
}

impl Listener for BoundedOutput {
    fn stdout(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}

impl Commands<'_, '_> {
    /// What it makes stays only if git ignores it.
    pub(super) fn set_up(&mut self, line: &str) -> Result<(), Outcome> {
        let (ran, ended) = self.run("setup", line, Purpose::Setup);
        ended?;
        if ran.exit_code == Some(0) {
            Ok(())
        } else {
            Err(failure(FailureKind::StartFailed, "The project's setup failed", &ran))
        }
    }

    /// Runs the next round, and adds it to `record`, which readers see at once. Returns what to tell
    /// the writer, if that has failed and may try again.
    pub(super) fn check(
        &mut self,
        Check { command, rounds }: &Check,
        writer_began: SystemTime,
        record: &mut Record,
    ) -> Result<Option<String>, Outcome> {
        let changed = changed_dependencies(self.worktree, writer_began);
        if !changed.is_empty() {
            self.traces.notes.push(format!("the writer changed installed dependencies, which the check sees and `apply` leaves out: {}", listed(changed.iter())));
        }
        let (dir, place) = (&self.context.resources.dir, record.checks.len());
        // A message can call for more work after a pass or the last round, which then gets all of the rounds again.
        let failures =
            record.checks.iter().rev().take_while(|earlier| earlier.exit_code != Some(0));
        let round = failures.count() % *rounds as usize;
        record.checks.push(CheckRound {
            command: command.clone(),
            exit_code: None,
            output: String::new(),
        });
        // The ending has the rounds too, so a failure to show one costs nothing.
        let _ = dir.write_start(record);
        let (ran, ended) =
            self.run(&format!("check {} of {rounds}", round + 1), command, Purpose::Work);
        (record.checks[place].exit_code, record.checks[place].output) =
            (ran.exit_code, ran.output.clone());
        let _ = dir.write_start(record);
        ended?;
        match ran.exit_code {
            Some(0) => {
                self.worktree.check_changes_are_not_copied().map(|()| None).map_err(|cause| {
                    Outcome::failed(
                        FailureKind::CheckFailed,
                        format!("The check proves nothing, and the changes are kept: {cause}."),
                    )
                })
            }
            _ if round + 1 < *rounds as usize => Ok(Some(heading(command) + &ran.report())),
            _ => Err(failure(
                FailureKind::CheckFailed,
                "The last check failed, and the changes are kept",
                &ran,
            )),
        }
    }

    /// Takes back what the command wrote. The error ends the run.
    fn run(&mut self, name: &str, line: &str, purpose: Purpose) -> (Ran, Result<(), Outcome>) {
        let (context, worktree) = (self.context, self.worktree);
        self.tell(
            &format!("{name}: {}", shorten(line, 200)),
            &format!("{name}\n{}", heading(line)),
        );
        let (began, mut output) = (Instant::now(), BoundedOutput::default());
        let exit =
            context.bounds().run(|| Ok(worktree.checkpoint()?)).map_err(Outcome::from).and_then(
                |()| {
                    context.run_command(
                        self.sandbox.line(context.spec.store.environment(), purpose, line),
                        &mut output,
                    )
                },
            );
        let exit_code = if let Ok(Exit::Itself(status)) = &exit { status.code() } else { None };
        let ran = Ran { exit_code, output: output.text(), duration: began.elapsed() };
        let result = if exit_code == Some(0) { "passed" } else { "failed" };
        self.tell(&format!("{name} {result}: {}", ran.ending()), &ran.for_log());

        let keep = if purpose == Purpose::Setup { Keep::AllIgnored } else { Keep::Dependencies };
        (ran, exit.and_then(|_| Ok(context.bounds().run(|| Ok(worktree.roll_back(keep)?))?)))
    }

    fn tell(&mut self, headline: &str, logged: &str) {
        self.traces.log.push(logged.as_bytes());
        self.traces.progress.push_line(headline);
        self.traces.progress.publish();
        self.traces.starter.tell(format!("{headline}\n").as_bytes());
    }
}

fn failure(kind: FailureKind, what: &str, ran: &Ran) -> Outcome {
    let end =
        &ran.output[ran.output.ceil_char_boundary(ran.output.len().saturating_sub(QUOTED_BYTES))..];
    Outcome::failed(kind, format!("{what} ({}).\n{end}", ran.ending()).trim_end())
}

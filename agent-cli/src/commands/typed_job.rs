//! A job as it is typed on a command line, and the slips that would change its meaning.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Instant;

use depute::input::read_input;
use depute::{DEFAULT_TIMEOUT, DiffSpec, Kind, Order, Problem, Refusal, Result, span};

use super::Globals;
use crate::args::{JobFlags, NewRun};
use crate::show;

pub(super) fn check_arguments<const R: bool>(flags: &JobFlags<R>) -> Result<()> {
    // A prompt may begin with a dash, but one that is a lone `--word` is a mistyped flag.
    let is_flag = |text: &&String| text.starts_with("--") && !text.contains(char::is_whitespace);
    if let Some(flag) = flags.prompt.as_ref().filter(is_flag)
        && !std::env::args_os().any(|argument| argument == "--")
    {
        let hint = "`--help` lists the flags. To send it as the prompt, put `--` before it.";
        return Err(Problem::new(Kind::Usage, format!("Unknown flag {flag}.")).hint(hint));
    }
    // `--attach *.py` would attach the first file, and add the other names to the prompt.
    let typed: Vec<_> = std::env::args_os().collect();
    let mut strays =
        typed.array_windows().filter(|[flag, _, _]| flag == "--attach").map(|[_, _, next]| next);
    let is_a_word =
        |stray| flags.prompt.iter().chain(&flags.words).any(|word| stray == word.as_str());
    if let Some(stray) = strays.find(|&stray| is_a_word(stray) && Path::new(stray).is_file()) {
        let message = format!("{} would be part of the prompt, not attached.", stray.display());
        let hint = "Put --attach before each file, or pipe them: cat FILES | depute … --attach -";
        return Err(Problem::new(Kind::Usage, message).hint(hint));
    }
    Ok(())
}

pub(super) fn check_agent(NewRun { agent, job, .. }: &NewRun) -> Result<()> {
    let has_task = job.prompt.is_some() || needs_no_prompt(job);
    if !has_task && agent.contains(' ') {
        let hint = format!("The agent comes first, as in: depute run task {agent:?}");
        return Err(Problem::from(Refusal::EmptyPrompt).hint(hint));
    }
    Ok(())
}

/// Never blocks, since the shell of an agent has a pipe there that nobody writes to.
fn has_piped_input() -> bool {
    !io::stdin().is_terminal()
        && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

pub(super) fn order<const R: bool>(
    flags: &JobFlags<R>,
    is_review: bool,
    globals: &Globals,
) -> Result<Order> {
    let cwd = globals.cwd()?;
    let piped_prompt = flags.prompt.as_deref() == Some("-") && flags.words.is_empty();
    let piped = usize::from(piped_prompt) + flags.fields.reads_of_standard_input();
    if piped > 1 {
        return Err(Problem::input("Standard input can be read only once, and `-` stands twice."));
    }
    let prompt = if piped_prompt { read_input(Path::new("-"))? } else { typed_prompt(flags) };
    if prompt.trim().is_empty() && !is_review && !needs_no_prompt(flags) {
        return Err(Refusal::EmptyPrompt.into());
    }
    let mut order = flags.fields.order()?;
    if order.diff.as_deref().map_or(R, str::is_empty) && order.command.is_none() {
        refuse_base_as_prompt(
            &prompt,
            &cwd,
            span::deadline(order.request.timeout.unwrap_or(DEFAULT_TIMEOUT)),
        )?;
    }
    if piped == 0 && !globals.json && has_piped_input() {
        show::remark("note: standard input is not sent. `--attach -` sends it");
    }
    order.request.prompt = prompt;
    Ok(order)
}

fn needs_no_prompt<const R: bool>(flags: &JobFlags<R>) -> bool {
    flags.fields.has("diff") || flags.fields.has("command")
}

fn typed_prompt<const R: bool>(flags: &JobFlags<R>) -> String {
    // A template splits its arguments again, so one that holds a space needs its quotes back.
    let several_arguments = flags.fields.has("command") && !flags.words.is_empty();
    let word = |word: &String| match word.contains(char::is_whitespace) && several_arguments {
        true if word.contains('"') => format!("'{word}'"),
        true => format!("\"{word}\""),
        false => word.clone(),
    };
    flags.prompt.iter().chain(&flags.words).map(word).collect::<Vec<_>>().join(" ")
}

/// `--diff main` would review another change than was meant, with "main" as its task.
fn refuse_base_as_prompt(prompt: &str, cwd: &Path, deadline: Option<Instant>) -> Result<()> {
    let one_word = !prompt.is_empty() && !prompt.contains(char::is_whitespace);
    if one_word && DiffSpec::parse(Some(prompt)).names_revisions_in(cwd, deadline) {
        let message = format!("\"{prompt}\" is a revision, and would be taken for the prompt.");
        return Err(Problem::new(Kind::Usage, message).hint(format!("Write --diff={prompt}.")));
    }
    Ok(())
}

//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use depute::{Exit, Kind, Problem, Result};
use serde::Serialize;

use super::escapes::{harmless, is_dangerous};

static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();
/// Whether an answer has ended without a line break, so that a remark would run into it.
static LINE_IS_OPEN: AtomicBool = AtomicBool::new(false);

fn write(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    if WRITE_ERROR.get().is_none()
        && let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush())
    {
        let _ = WRITE_ERROR.set(error);
    }
}

/// Whether anybody still reads standard output.
pub(crate) fn is_read() -> bool {
    WRITE_ERROR.get().is_none()
}

/// A reader that left early is no failure. An answer that didn't fit on the disk is one.
pub(crate) fn finish(exit: Exit) -> Result<Exit> {
    match WRITE_ERROR.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        Some(error) => {
            Err(Problem::new(Kind::System, format!("Cannot write the output: {error}.")))
        }
        None => Ok(exit),
    }
}

/// Text for a person, as it comes.
pub(crate) fn text(text: &str) {
    write(harmless(text).as_bytes());
}

/// Whole lines for a person.
pub(crate) fn line(line: impl AsRef<str>) {
    text(&format!("{}\n", line.as_ref().trim_end_matches('\n')));
}

/// An answer or a patch: byte for byte, unless it goes to a terminal.
pub(crate) fn data(bytes: &[u8]) {
    if io::stdout().is_terminal() {
        return line(String::from_utf8_lossy(bytes));
    }
    write(bytes);
    LINE_IS_OPEN.store(!bytes.ends_with(b"\n"), Ordering::Relaxed);
}

pub(crate) fn json(value: &impl Serialize) {
    json_text(serde_json::to_string_pretty(value).unwrap_or_default());
}

/// One of a stream of values.
pub(crate) fn json_line(value: &impl Serialize) {
    json_text(serde_json::to_string(value).unwrap_or_default());
}

fn json_text(mut json: String) {
    if io::stdout().is_terminal() && json.contains(is_dangerous) {
        let escaped = |c| if is_dangerous(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
        json = json.chars().map(escaped).collect();
    }
    // A CI runner would obey `##[` in a model's words. The value stays the same.
    if json.contains("##") {
        json = json.replace("##", "#\\u0023");
    }
    json.push('\n');
    write(json.as_bytes());
}

/// Progress and remarks, which go to standard error as they come.
pub(crate) fn aside(text: &str) {
    styled("2", text);
}

pub(crate) fn remark(line: impl AsRef<str>) {
    aside(&format!("{}\n", line.as_ref()));
}

pub(crate) fn error(message: &str, hint: Option<&str>) {
    styled("1;31", "error: ");
    styled("", &format!("{message}\n"));
    if let Some(hint) = hint {
        styled("1;36", "hint: ");
        styled("", &format!("{hint}\n"));
    }
}

pub(crate) fn problem(problem: &Problem, as_json: bool) {
    if as_json {
        json(&problem.to_json());
    }
    if !as_json && problem.kind == Kind::NothingToReview {
        remark(&problem.message);
    } else if !as_json || !is_read() {
        error(&problem.message, problem.hint.as_deref());
    }
}

pub(crate) fn colours_are_wanted() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

fn streams_are_merged() -> bool {
    let [out, err] = [rustix::fs::fstat(io::stdout()), rustix::fs::fstat(io::stderr())]
        .map(|stat| stat.ok().map(|stat| (stat.st_dev, stat.st_ino)));
    out == err
}

fn styled(style: &str, text: &str) {
    if LINE_IS_OPEN.swap(false, Ordering::Relaxed) && streams_are_merged() {
        write(b"\n");
    }
    let mut text = harmless(text);
    if !style.is_empty() && colours_are_wanted() && io::stderr().is_terminal() {
        text = format!("\x1b[{style}m{text}\x1b[0m").into();
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

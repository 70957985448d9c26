//! The text under the list: the selected run's activity, answer or details.

use depute::store::{Record, RunId, State, Store};
use unicode_width::UnicodeWidthChar;

use crate::show;

/// Wrapping more would make each move of the selection slow.
const LONGEST_ANSWER: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Activity,
    Answer,
    Details,
}

#[derive(Default)]
pub(super) struct Pane {
    wants_details: bool,
    showing: Option<(RunId, Page)>,
    /// The width that a finished run's lines have. They can't change otherwise.
    settled_at: Option<usize>,
    lines: Vec<String>,
    height: usize,
    /// The first line in sight. `None` follows the end.
    top: Option<usize>,
}

impl Pane {
    /// Lays out `run` for a pane of this size.
    pub(super) fn fill(&mut self, store: &Store, run: &Record, width: usize, height: usize) {
        let page = match run.ending {
            _ if self.wants_details => Page::Details,
            Some(_) => Page::Answer,
            None => Page::Activity,
        };
        let showing = Some((run.run_id.clone(), page));
        if self.showing != showing {
            (self.showing, self.settled_at) = (showing, None);
            self.top = (page != Page::Activity).then_some(0);
        }
        if self.settled_at != Some(width) {
            self.lines = wrap(&text(store, run, page), width);
            self.settled_at = run.ending.is_some().then_some(width);
        }
        self.height = height;
    }

    pub(super) fn title(&self) -> &'static str {
        match self.showing {
            Some((_, Page::Activity)) | None => "Activity",
            Some((_, Page::Answer)) => "Answer",
            Some((_, Page::Details)) => "Details",
        }
    }

    pub(super) fn in_sight(&self) -> &[String] {
        let rest = &self.lines[self.first()..];
        &rest[..rest.len().min(self.height)]
    }

    /// Which lines are in sight, unless all are.
    pub(super) fn position(&self) -> Option<String> {
        let (first, all) = (self.first(), self.lines.len());
        (all > self.height).then(|| format!("{}-{} of {all}", first + 1, first + self.height))
    }

    pub(super) fn turn(&mut self, pages: isize) {
        let lines = pages.saturating_mul(self.height.saturating_sub(1).max(1) as isize);
        let top = self.first().saturating_add_signed(lines);
        self.top = (top < self.last_top()).then_some(top);
    }

    pub(super) fn flip(&mut self) {
        self.wants_details = !self.wants_details;
    }

    fn first(&self) -> usize {
        self.top.unwrap_or(usize::MAX).min(self.last_top())
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.height)
    }
}

fn text(store: &Store, run: &Record, page: Page) -> String {
    let view = store.summary(run);
    match page {
        Page::Details => show::run::status(run, &view),
        Page::Activity if run.state() == State::Queued => "Waiting in the queue.".to_owned(),
        Page::Activity if view.progress.is_empty() => "Nothing yet.".to_owned(),
        Page::Activity => view.progress,
        Page::Answer => {
            let trouble = show::run::trouble(run)
                .map(|(message, hint)| format!("{message}\n{hint}\n\n{}", view.progress));
            let parts = [trouble.unwrap_or_default(), answer(store, run)];
            let parts = parts.into_iter().chain([show::run::aftermath(&view).join("\n")]);
            let parts: Vec<_> = parts.map(|part| part.trim_end().to_owned()).collect();
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
        }
    }
}

fn answer(store: &Store, run: &Record) -> String {
    match show::run::answer(store, run) {
        Err(problem) => problem.message,
        Ok((bytes, ..)) if bytes.len() > LONGEST_ANSWER => {
            let start = String::from_utf8_lossy(&bytes[..LONGEST_ANSWER]);
            format!("{start}\n\n[Cut here. `depute result {}` prints all of it.]", run.run_id)
        }
        Ok((bytes, ..)) => String::from_utf8_lossy(&bytes).into_owned(),
    }
}

/// Harmless lines of at most `width` cells, broken at a space where there is one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut rest in show::harmless(text).replace('\t', "    ").lines() {
        while let Some(full) = overflow(rest, width) {
            let space = rest[..full].rfind(' ').filter(|&at| !rest[..at].trim().is_empty());
            let (line, more) = rest.split_at(space.map_or(full, |at| at + 1));
            lines.push(line.to_owned());
            rest = more;
        }
        lines.push(rest.to_owned());
    }
    lines
}

/// Where the first character that doesn't fit begins. A line always takes one.
fn overflow(line: &str, width: usize) -> Option<usize> {
    let mut taken = 0;
    line.char_indices().find_map(|(at, c)| {
        taken += c.width().unwrap_or(0);
        (taken > width && at > 0).then_some(at)
    })
}

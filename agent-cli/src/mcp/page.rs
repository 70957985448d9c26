//! Results cut into pages that every client shows whole.

use std::ops::Range;

use depute::review::{Format, ReviewResult};
use depute::store::{Record, Store, Subject};
use depute::text::shorten;
use depute::{Problem, Result};
use serde_json::{Value, json};

use crate::show;

/// The text of one reply, as JSON. The rest of a run's object keeps the whole under 40,000 bytes,
/// past which Codex and Gemini CLI cut a result.
pub(super) const PAGE_BYTES: usize = 28_000;
/// The most runs in one reply.
pub(super) const MOST_RUNS: usize = 20;
/// About what a run's object takes without its text.
const OBJECT_BYTES: usize = 800;

/// One subject from `offset`, which counts bytes of a run's result or tasks of a batch.
pub(super) fn subject(
    store: &Store,
    subject: &Subject,
    offset: usize,
    room: usize,
) -> Result<Value> {
    let Subject::Batch(id) = subject else {
        return run(store, &store.record(subject.id())?, offset, room);
    };
    let mut batch = store.batch(id)?;
    let (state, count) = (batch.state(), batch.tasks.len());
    let end = count.min(offset.saturating_add((MOST_RUNS * room / PAGE_BYTES).max(1)));
    let usage = show::batch::total(&batch);
    batch.tasks = batch.tasks.get(offset..end).ok_or_else(bad_offset)?.to_vec();
    let share = share(room, batch.tasks.len());
    let mut body = show::batch::to_json(&batch, |record| {
        run(store, record, 0, share).unwrap_or_else(|problem| problem.to_json())
    });
    (body["run_id"], body["state"], body["usage"]) = (json!(id), json!(state), json!(usage));
    body["next_offset"] = json!((end < count).then_some(end));
    Ok(body)
}

/// The room for each of `count` texts in one reply.
pub(super) fn share(room: usize, count: usize) -> usize {
    (room / count.max(1)).saturating_sub(if count > 1 { OBJECT_BYTES } else { 0 }).max(200)
}

fn run(store: &Store, record: &Record, offset: usize, room: usize) -> Result<Value> {
    if let Some(result) = ReviewResult::of(store, record)? {
        return review(summary(store, record, room), &result, offset, room);
    }
    let window = store.answer_part(record, window(offset, room))?;
    let mut body = summary(store, record, room);
    let Some(window) = window else { return Ok(body) };
    let (part, next) = cut(&window, offset, room)?;
    (body["result"], body["next_offset"]) = (json!(part), json!(next));
    let structured = record.ending.as_ref().is_some_and(|ending| ending.structured);
    if structured && offset == 0 && cut(&window, 0, room / 2)?.1.is_none() {
        body["output"] = part.parse().unwrap_or_default();
    }
    Ok(body)
}

/// Its text comes in pages like any answer. Its data is added where all of it fits on the first.
fn review(mut body: Value, result: &ReviewResult, offset: usize, room: usize) -> Result<Value> {
    (body["verdict"], body["usage"]) = (json!(result.review.verdict), json!(result.run.usage));
    if !result.run.state.is_final() {
        body["verdict"] = Value::Null;
        return Ok(body);
    }
    let text = result.render(Format::Text);
    let (part, next) =
        cut(text.as_bytes().get(window(offset, room).start..).unwrap_or_default(), offset, room)?;
    let mut room = room.saturating_sub(json!(part).to_string().len()) * usize::from(offset == 0);
    (body["result"], body["next_offset"]) = (json!(part), json!(next));
    let review = &result.review;
    for (key, data) in [
        ("findings", json!(review.findings)),
        ("coverage", json!(review.coverage)),
        ("runs", json!(review.runs)),
    ] {
        if let Some(left) = room.checked_sub(data.to_string().len()) {
            (body[key], room) = (data, left);
        }
    }
    Ok(body)
}

pub(super) fn diff(store: &Store, record: &Record, offset: usize) -> Result<Value> {
    let patch = store.diff(record)?;
    let from = patch.get(window(offset, PAGE_BYTES).start..).unwrap_or_default();
    let (part, next) = cut(from, offset, PAGE_BYTES)?;
    let mut body = summary(store, record, PAGE_BYTES);
    (body["diff"], body["next_offset"]) = (json!(part), json!(next));
    Ok(body)
}

/// The run's object without its answer, and with every list kept short.
pub(super) fn summary(store: &Store, record: &Record, room: usize) -> Value {
    let mut view = store.summary(record);
    let aside = room / 10;
    abridge(&mut view.changed_files, aside);
    abridge(&mut view.notes, aside.max(200));
    for error in view.attempts.iter_mut().filter_map(|attempt| attempt.error.as_mut()) {
        error.message = shorten(&error.message, 100);
    }
    // The log has all of it.
    let last = view.checks.len();
    for (round, check) in (1..).zip(&mut view.checks) {
        let kept = if round == last { aside } else { 0 };
        check
            .output
            .drain(..check.output.ceil_char_boundary(check.output.len().saturating_sub(kept)));
        check.command = shorten(&check.command, 100);
    }
    let start = view.progress.len().saturating_sub(room / 4);
    view.progress.drain(..view.progress.ceil_char_boundary(start));
    if let Some(error) = view.error.as_mut().filter(|error| error.message.len() > room / 2) {
        error.message = shorten(&error.message, room / 2);
    }
    let mut body = json!(view);
    body["next_offset"] = Value::Null;
    body
}

fn abridge(items: &mut Vec<String>, room: usize) {
    let mut bytes = 0;
    let fits = |item: &&String| {
        bytes += item.len() + 3;
        bytes <= room
    };
    let kept = items.iter().take_while(fits).count();
    if let more @ 1.. = items.drain(kept..).count() {
        items.push(format!("… and {more} more"));
    }
}

/// The bytes that a page needs, with a character's worth to spare on each side.
fn window(offset: usize, room: usize) -> Range<usize> {
    offset.saturating_sub(4)..offset.saturating_add(room + 8)
}

/// As much from `offset` as takes `room` bytes in JSON, in whole characters, and where the rest
/// starts. `bytes` start where the [`window`] does.
fn cut(bytes: &[u8], offset: usize, room: usize) -> Result<(String, Option<usize>)> {
    let characters = bytes.utf8_chunks().flat_map(|chunk| {
        let invalid = Some(chunk.invalid().len()).filter(|&length| length > 0);
        let invalid = invalid.map(|length| (char::REPLACEMENT_CHARACTER, length));
        chunk.valid().chars().map(|c| (c, c.len_utf8())).chain(invalid)
    });
    let (mut at, mut text, mut taken) = (window(offset, room).start, String::new(), 0);
    let mut is_on_boundary = at == offset;
    for (c, length) in characters {
        if is_on_boundary {
            taken += match c {
                '"' | '\\' | '\n' | '\r' | '\t' => 2,
                ..' ' => 6,
                _ => c.len_utf8(),
            };
            if taken > room {
                return Ok((text, Some(at)));
            }
            text.push(c);
        }
        at += length;
        is_on_boundary |= at == offset;
    }
    if is_on_boundary { Ok((text, None)) } else { Err(bad_offset()) }
}

fn bad_offset() -> Problem {
    Problem::input("No page starts at that `offset`.")
        .hint("Give 0, or the `next_offset` of the last reply.")
}

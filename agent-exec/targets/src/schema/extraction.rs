//! Finding the JSON in an answer. Models like to put it in a code fence, or after a sentence.

use serde_json::{Deserializer, Value};

/// Each may read to the end of the text.
const MOST_FALSE_STARTS: usize = 200;

/// The last JSON in `text`, since examples and drafts come before the answer. If that is broken, no
/// earlier one stands in for it.
pub(super) fn extract(text: &str) -> Result<Value, String> {
    let found = serde_json::from_str(text)
        .or_else(|error| last_fenced(text).or_else(|| last_bare(text)).unwrap_or(Err(error)));
    found.map_err(|error| format!("- it is not JSON: {error}"))
}

/// The last code block that is JSON, or says that it is. No line of JSON begins with a fence.
fn last_fenced(text: &str) -> Option<serde_json::Result<Value>> {
    let (mut last, mut open) = (None, None::<(&str, String)>);
    for line in text.split_inclusive('\n') {
        match (line.trim().strip_prefix("```"), &mut open) {
            (Some(language), None) => open = Some((language, String::new())),
            (Some(_), Some((language, block))) => {
                let is_meant = language.eq_ignore_ascii_case("json");
                last = Some(block.parse()).filter(|read| is_meant || read.is_ok()).or(last);
                open = None;
            }
            (None, Some((_, block))) => block.push_str(line),
            (None, None) => {}
        }
    }
    // A block that is never closed comes later still.
    last.filter(|_| open.is_none())
}

/// The last object or list among other words.
fn last_bare(mut text: &str) -> Option<serde_json::Result<Value>> {
    let (mut last, mut false_starts) = (None, 0);
    while let Some(start) = text.find(['{', '[']) {
        text = &text[start..];
        let mut stream = Deserializer::from_str(text).into_iter::<Value>();
        let read = stream.next()?;
        false_starts += usize::from(read.is_err());
        if false_starts > MOST_FALSE_STARTS {
            return Some(read);
        }
        let length = if read.is_ok() { stream.byte_offset() } else { bracketed_length(text) };
        // Neither a footnote's `[1]` nor the braces of some code displace an answer.
        if begins_as_data(text) || (read.is_ok() && last.is_none()) {
            last = Some(read);
        }
        text = &text[length..];
    }
    last
}

/// Whether a string, an object or a list follows the opening bracket.
fn begins_as_data(text: &str) -> bool {
    text[1..].trim_start().starts_with(['"', '{', '['])
}

/// Up to the bracket that closes the first. One that never closes takes the rest of the text if it
/// begins as data, and else only itself.
fn bracketed_length(text: &str) -> usize {
    let mut depth = 0_usize;
    let closing = text.bytes().position(|byte| {
        depth = match byte {
            b'{' | b'[' => depth + 1,
            b'}' | b']' => depth - 1,
            _ => depth,
        };
        depth == 0
    });
    closing.map_or(if begins_as_data(text) { text.len() } else { 1 }, |at| at + 1)
}

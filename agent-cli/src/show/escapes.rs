//! Keeping text from being obeyed by a terminal.

use std::borrow::Cow;

/// Without anything that a terminal would obey. Line breaks and tabs stay.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_dangerous) {
        return text.into();
    }
    let shown = |c| if is_dangerous(c) { char::REPLACEMENT_CHARACTER } else { c };
    without_colours(&text.replace("\r\n", "\n")).chars().map(shown).collect()
}

/// Control characters, and those that reorder what follows.
pub(super) fn is_dangerous(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Colours and cursor moves are common and mean nothing, so they go without leaving a mark.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| {
        let piece = piece.trim_start_matches(|c| matches!(c, '0'..='?'));
        piece.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(piece)
    });
    std::iter::once(first).chain(rest).collect()
}

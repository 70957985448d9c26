//! Keeping text from being obeyed by a terminal.

use std::borrow::Cow;

use depute::text::without_escapes;

/// Without anything that a terminal would obey. Line breaks and tabs stay.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_dangerous) {
        return text.into();
    }
    let shown = |c| if is_dangerous(c) { char::REPLACEMENT_CHARACTER } else { c };
    // Colours and cursor moves are common and mean nothing, so they go without leaving a mark.
    without_escapes(&text.replace("\r\n", "\n"), |end| end.is_ascii_alphabetic())
        .chars()
        .map(shown)
        .collect()
}

/// Control characters, and those that reorder what follows.
pub(super) fn is_dangerous(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

//! A terminal's escape sequences in text.

use std::borrow::Cow;

/// `text` without the sequences that end in a character for which `ends` holds. A colour ends in `m`.
pub fn without_escapes(text: &str, ends: fn(char) -> bool) -> Cow<'_, str> {
    let Some((plain, rest)) = text.split_once("\x1b[") else { return text.into() };
    let pieces = rest.split("\x1b[").flat_map(|piece| {
        let end = piece.trim_start_matches(|c| matches!(c, '0'..='?'));
        end.strip_prefix(ends).map_or(["\x1b[", piece], |end| ["", end])
    });
    std::iter::once(plain).chain(pieces).collect()
}

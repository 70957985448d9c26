//! The marks of YAML that matter when front matter is cut into keys, or recovered by hand.

pub(crate) const BLANKS: [char; 2] = [' ', '\t'];

/// Whether the line is empty or a comment.
pub(crate) fn is_comment(line: &str) -> bool {
    line.trim_start_matches(BLANKS).chars().next().is_none_or(|c| c == '#')
}

pub(crate) fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| *at == 0 || line[..*at].ends_with(BLANKS);
    let end = memchr::memchr_iter(b'#', line.as_bytes()).find(starts_comment);
    line[..end.unwrap_or(line.len())].trim_matches(BLANKS)
}

/// Whether YAML takes text that starts this way for an unquoted string.
pub(crate) fn starts_plain(text: &str) -> bool {
    text.starts_with(|c| !"-?:,[]{}#&*!|>'\"%@`".contains(c))
}

/// Whether the text has a colon that YAML takes for the end of a key.
pub(crate) fn has_key(text: &str) -> bool {
    let text = text.as_bytes();
    memchr::memchr_iter(b':', text).any(|at| text.get(at + 1).is_none_or(u8::is_ascii_whitespace))
}

pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// What follows the quoted string, of any number of lines, that `text` starts with.
pub(crate) fn after_quoted(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    let quote = *bytes.first().filter(|first| b"\"'".contains(first))?;
    let escape = if quote == b'"' { b'\\' } else { quote };
    let mut at = 1;
    loop {
        at += memchr::memchr2(quote, escape, bytes.get(at..)?)?;
        match bytes[at..] {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            _ => return Some(&text[at + 1..]),
        }
    }
}

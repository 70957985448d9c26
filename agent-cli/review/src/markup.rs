//! Keeping a model's or a branch's words from being obeyed by whatever shows them.

/// `content` as a Markdown code block. The fence is longer than any run of backticks inside, so the
/// content can't close it.
pub fn fenced(language: &str, content: &str) -> String {
    let fence = backticks_around(content, 3);
    let newline = if content.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{content}{newline}{fence}\n")
}

/// `text` as Markdown's inline code, in which nothing is a link, a mention or a tag.
pub(crate) fn inline_code(text: &str) -> String {
    let text = one_line(text);
    let fence = backticks_around(&text, 1);
    format!("{fence} {text} {fence}")
}

fn backticks_around(content: &str, least: usize) -> String {
    let runs = content.match_indices('`').scan((0, 0), |(end, run), (at, _)| {
        (*end, *run) = (at + 1, if at == *end { *run + 1 } else { 1 });
        Some(*run)
    });
    let longest = runs.max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Whether a terminal would obey it, or show what follows in another order.
pub(crate) fn is_control(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Without control characters, and with a backslash in each command of a CI runner. Those are a
/// line that begins with `::`, and `##[` or `##vso[` anywhere.
pub(crate) fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut is_line_start = true;
    for c in text.replace("\r\n", "\n").chars() {
        let opens_command =
            c == '[' && safe.trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("##");
        if opens_command || (c == ':' && is_line_start) {
            safe.push('\\');
        }
        safe.push(if is_control(c) { char::REPLACEMENT_CHARACTER } else { c });
        // A runner passes over spaces and invisible marks before a command.
        is_line_start =
            c == '\n' || (is_line_start && !c.is_ascii_graphic() && !c.is_alphanumeric());
    }
    safe
}

/// [`inert`], and on one line.
pub(crate) fn one_line(text: &str) -> String {
    inert(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

//! Telling a credential by its own text, in a file or in a variable.

use memchr::memmem;

/// How the tokens of well-known services begin, and the fewest characters that follow.
const TOKENS: [(&str, usize); 17] = [
    ("AIza", 35),
    ("AKIA", 16),
    ("ASIA", 16),
    ("Bearer ", 32),
    ("gho_", 36),
    ("ghp_", 36),
    ("ghs_", 36),
    ("ghu_", 36),
    ("github_pat_", 40),
    ("glpat-", 20),
    ("hf_", 34),
    ("npm_", 36),
    ("pypi-", 50),
    ("sk-", 32),
    ("sk_live_", 24),
    ("xoxb-", 24),
    ("xoxp-", 24),
];

/// Whether `text` holds a private key, or a token of a well-known service.
pub fn holds_credential(text: &[u8]) -> bool {
    let mut fitting = TOKENS.iter().filter(|(start, least)| start.len() + least <= text.len());
    has_private_key(text) || fitting.any(|&(start, least)| has_token(text, start, least))
}

fn has_private_key(text: &[u8]) -> bool {
    text.starts_with(b"PuTTY-User-Key-File")
        || memmem::find_iter(text, b"-----BEGIN ").any(|start| {
            let header = &text[start..text.len().min(start + 48)];
            memmem::find(header, b"PRIVATE KEY").is_some()
        })
}

fn has_token(text: &[u8], start: &str, least: usize) -> bool {
    let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    memmem::find_iter(text, start).any(|at| {
        let starts_a_word = !text[..at].last().is_some_and(in_token);
        let rest = &text[at + start.len()..];
        let body = &rest[..rest.iter().take(200).take_while(|byte| in_token(byte)).count()];
        // Names in code and placeholders have no capitals among digits.
        let is_random = body.iter().any(u8::is_ascii_uppercase)
            && body.iter().any(u8::is_ascii_digit)
            && !body.ends_with(b"EXAMPLE");
        starts_a_word && body.len() >= least && is_random
    })
}

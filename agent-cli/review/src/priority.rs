//! How bad a finding is.

use serde_json::Value;

/// `0` to `3`, with or without a `P`.
pub fn parse_priority(text: &str) -> Result<u8, String> {
    let priority = text.trim_start_matches(['P', 'p']).parse().ok().filter(|&number| number <= 3);
    priority.ok_or_else(|| "a priority is 0 (the worst), 1, 2 or 3".to_owned())
}

/// A finding's priority, if it has one that can be read.
pub fn priority(finding: &Value) -> Option<f64> {
    let written = &finding["priority"];
    written.as_f64().or_else(|| parse_priority(written.as_str()?).ok().map(f64::from))
}

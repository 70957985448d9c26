//! Lengths of time, as people type and read them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Seconds, or a span such as `15m`, `1h30m` or `7d`.
pub fn parse(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().or_else(|| {
        let span: Span = text.trim().parse().ok()?;
        Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
    });
    let span = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.ok_or_else(|| format!("{text:?} is neither seconds nor a span such as 15m"))
}

/// The moment that is `span` from now, or `None` for one beyond any clock.
pub fn deadline(span: Duration) -> Option<std::time::Instant> {
    std::time::Instant::now().checked_add(span)
}

/// Two figures at most: `0.4s`, `12s`, `3m05s`, `2h10m`, `6d`.
pub fn brief(span: jiff::SignedDuration) -> String {
    match span.as_secs().max(0) {
        0..10 => format!("{:.1}s", span.as_secs_f64().max(0.0)),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86400),
    }
}

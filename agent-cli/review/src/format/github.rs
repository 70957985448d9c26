//! A review as workflow commands, which GitHub Actions shows as annotations.

use super::wording;
use crate::markup::{inert, one_line};
use crate::{Conclusion, Finding, Review};

pub(super) fn render(review: &Review) -> String {
    let mut text: String = review.standing().map(|finding| annotation(finding, review)).collect();
    for (line, blocks) in wording::not_reviewed(review) {
        text += &command(
            if blocks { "error" } else { "notice" },
            &[("title", "Not reviewed".into())],
            &line,
        );
    }
    text.extend(
        review
            .problems
            .iter()
            .map(|problem| command("warning", &[("title", "Review".into())], problem)),
    );
    let level = if review.verdict == Conclusion::Correct { "notice" } else { "error" };
    text + &command(level, &[("title", "Review".into())], &wording::verdict(review))
}

fn annotation(finding: &Finding, review: &Review) -> String {
    let mut properties = Vec::new();
    let mut message =
        format!("{}\n{}", wording::details(finding), wording::standing(finding, review));
    match (&finding.file_path, finding.line_start, finding.line_end) {
        (Some(path), Some(start), Some(end)) if finding.anchored => {
            properties.extend([
                ("file", path.clone()),
                ("line", start.to_string()),
                ("endLine", end.to_string()),
            ]);
        }
        _ => message = format!("{}\n{message}", finding.place()),
    }
    properties
        .push(("title", one_line(&format!("{}: {}", wording::priority(finding), finding.title))));
    command(["error", "warning", "notice"][wording::level(finding)], &properties, &message)
}

fn command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let data = |text: &str| inert(text).replace('%', "%25").replace('\n', "%0A");
    let property = |(key, value): &(&str, String)| {
        format!("{key}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    format!(
        "::{name} {}::{}\n",
        properties.iter().map(property).collect::<Vec<_>>().join(","),
        data(message)
    )
}

//! A review for a comment. Others' words stand only in code, where nothing is a mention or a link.

use super::wording;
use crate::markup::{fenced, inert, inline_code};
use crate::{Finding, Review};

/// A code block is not wrapped where it is shown.
const WIDTH: usize = 100;

pub(super) fn render(review: &Review) -> String {
    let entry = |finding: &Finding| {
        let (priority, place) = (wording::priority(finding), inline_code(&finding.place()));
        let about =
            format!("{}\n{}", wording::standing(finding, review), wording::details(finding));
        format!(
            "### {priority} {place}: {}\n\n{}\n",
            inline_code(&finding.title),
            fenced("text", &inert(&wrapped(&about)))
        )
    };
    let (standing, refuted): (Vec<_>, Vec<_>) =
        review.findings.iter().partition(|finding| finding.stands());
    let mut text = format!("## Review of {}\n\n", inline_code(&review.change));
    text.extend(standing.into_iter().map(entry));
    if !refuted.is_empty() {
        text += "## Refuted, and not counted\n\n";
        text.extend(refuted.into_iter().map(entry));
    }
    let skipped = wording::not_reviewed(review).into_iter().map(|(line, _)| line).collect();
    for (heading, lines) in [("Problems", &review.problems), ("Not reviewed", &skipped)] {
        if !lines.is_empty() {
            let items: String =
                lines.iter().map(|line| format!("- {}\n", inline_code(line))).collect();
            text += &format!("## {heading}\n\n{items}\n");
        }
    }
    format!("{text}**{}**\n", wording::verdict(review))
}

fn wrapped(text: &str) -> String {
    let (mut lines, mut column) = (String::new(), 0);
    for word in text.split_inclusive([' ', '\n']) {
        if column > 0 && column + word.trim_end().chars().count() > WIDTH {
            lines.truncate(lines.trim_end_matches(' ').len());
            lines.push('\n');
            column = 0;
        }
        lines += word;
        column = if word.ends_with('\n') { 0 } else { column + word.chars().count() };
    }
    lines
}

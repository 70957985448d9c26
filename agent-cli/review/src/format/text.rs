//! A review for a terminal.

use super::wording;
use crate::markup::{inert, one_line};
use crate::{Finding, Review};

pub(super) fn render(review: &Review) -> String {
    let entry = |finding: &Finding| {
        let about = format!(
            "{}\n{}",
            one_line(&wording::standing(finding, review)),
            inert(&wording::details(finding))
        );
        let heading = one_line(&format!(
            "[{}] {} {}",
            wording::priority(finding),
            finding.place(),
            finding.title
        ));
        format!("{heading}\n{}\n", indented(about.lines().map(str::to_owned)))
    };
    let (standing, refuted): (Vec<_>, Vec<_>) =
        review.findings.iter().partition(|finding| finding.stands());
    let mut text: String = standing.into_iter().map(entry).collect();
    if !refuted.is_empty() {
        text += "Refuted, and not counted:\n\n";
        text.extend(refuted.into_iter().map(entry));
    }
    let skipped = wording::not_reviewed(review).into_iter().map(|(line, _)| line).collect();
    for (heading, lines) in [("Problems", &review.problems), ("Not reviewed", &skipped)] {
        if !lines.is_empty() {
            text += &format!("{heading}:\n{}\n", indented(lines.iter().map(|line| one_line(line))));
        }
    }
    text + &wording::verdict(review) + "\n"
}

fn indented(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("     {line}").trim_end().to_owned() + "\n").collect()
}

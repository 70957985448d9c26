//! The sentences that the formats share. Each format makes them inert in its own way.

use std::collections::BTreeMap;

use crate::{Finding, Recheck, Review};

const MOST_PATHS_NAMED: usize = 20;

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn priority(finding: &Finding) -> String {
    finding.priority.map_or("P?".to_owned(), |priority| format!("P{priority}"))
}

/// Whether it is to be fixed before merging (0), should be fixed (1), or is minor (2).
pub(super) fn level(finding: &Finding) -> usize {
    usize::from(finding.priority.unwrap_or(0).clamp(1, 3) - 1)
}

/// Who found it, and what a second look made of it.
pub(super) fn standing(finding: &Finding, review: &Review) -> String {
    let panel = counted(review.panel.len().max(finding.found_by.len()), "reviewer");
    let mut text =
        format!("Found by {} of {panel} ({})", finding.found_by.len(), finding.found_by.join(", "));
    if let Some(reviewer) = &finding.rechecked_by {
        let result = match finding.recheck {
            Some(Recheck::Confirmed) => "confirmed",
            Some(Recheck::Refuted) => "refuted",
            None => "left open",
        };
        text += &format!(", {result} by {reviewer}");
    }
    text + if finding.anchored { "." } else { ". It could not be tied to a line." }
}

/// All that was said of it, but for its title. The same words from two reviewers stand once.
pub(super) fn details(finding: &Finding) -> String {
    let mut said = vec![(&finding.title, &finding.body)];
    let mut paragraphs = vec![finding.body.clone()];
    for report in &finding.reports {
        if !said.contains(&(&report.title, &report.body)) {
            said.push((&report.title, &report.body));
            paragraphs.push(format!("{}: {}\n{}", report.reviewer, report.title, report.body));
        }
    }
    let reason = finding.recheck_reason.as_ref().filter(|reason| !reason.is_empty());
    paragraphs.extend(reason.map(|reason| format!("Recheck: {reason}")));
    let paragraphs = paragraphs.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n")
}

/// One line for each reason, and whether that makes the review incomplete. Those that do come first.
pub(super) fn not_reviewed(review: &Review) -> Vec<(String, bool)> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for skipped in &review.coverage.skipped {
        by_reason
            .entry((!skipped.blocks, &skipped.reason))
            .or_default()
            .push(skipped.path.as_str());
    }
    let line = |((is_harmless, reason), paths): ((bool, &String), Vec<&str>)| {
        let named = paths[..paths.len().min(MOST_PATHS_NAMED)].join(", ");
        let more = paths
            .len()
            .checked_sub(MOST_PATHS_NAMED + 1)
            .map(|more| format!(" and {} more", more + 1));
        (format!("{named}{} ({reason})", more.unwrap_or_default()), !is_harmless)
    };
    by_reason.into_iter().map(line).collect()
}

/// The verdict and what it rests on. It holds no word of a model's or a branch's.
pub(super) fn verdict(review: &Review) -> String {
    let (standing, read) = (review.standing().count(), review.coverage.reviewed.len());
    let mut findings = match review.standing().min_by_key(|finding| finding.priority) {
        None => "No findings".to_owned(),
        Some(only) if standing == 1 => format!("1 finding ({})", priority(only)),
        Some(worst) => format!("{standing} findings (the worst is {})", priority(worst)),
    };
    if let refuted @ 1.. = review.findings.len() - standing {
        findings += &format!(", {refuted} refuted");
    }
    let files = counted(read + review.coverage.skipped.len(), "changed file");
    format!("Verdict: {}. {findings}. Reviewed {read} of {files}.", review.verdict.name())
}

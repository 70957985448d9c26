//! Making one finding of all the reports on the same lines.

use std::collections::BTreeSet;

use crate::{Finding, Report};

/// A report on more lines than this is about something other than any one of them.
const WIDEST_SPOT: u32 = 30;

/// The findings, the worst first. The order of `reports` makes no difference, and each is kept whole.
pub fn group(mut reports: Vec<Report>) -> Vec<Finding> {
    reports
        .sort_by(|a, b| (kind(a), a.line_start, &a.title).cmp(&(kind(b), b.line_start, &b.title)));
    let mut groups: Vec<Vec<Report>> = Vec::new();
    let mut last_line = None;
    for report in reports {
        let belongs = |first: &Report| {
            kind(first) == kind(&report)
                && match report.anchored {
                    true => report.line_start <= last_line,
                    false => (first.line_start, &first.title) == (report.line_start, &report.title),
                }
        };
        match groups.last_mut().filter(|group| belongs(&group[0])) {
            Some(group) => {
                last_line = last_line.max(report.line_end);
                group.push(report);
            }
            None => {
                last_line = report.line_end;
                groups.push(vec![report]);
            }
        }
    }
    let mut findings: Vec<_> = groups.into_iter().map(finding).collect();
    // An unknown priority sorts before 0.
    findings.sort_by(|a, b| (a.priority, b.found_by.len()).cmp(&(b.priority, a.found_by.len())));
    findings
}

/// Only reports of one kind are grouped: in one file, and all on a spot or all on a long stretch.
fn kind(report: &Report) -> (bool, &Option<String>, bool) {
    let length = report.line_end.unwrap_or(0).saturating_sub(report.line_start.unwrap_or(0));
    (!report.anchored, &report.file_path, length > WIDEST_SPOT)
}

fn finding(mut reports: Vec<Report>) -> Finding {
    reports.sort_by(|a, b| {
        let surer = b.confidence.unwrap_or(0.0).total_cmp(&a.confidence.unwrap_or(0.0));
        let rest = |report: &Report| format!("{report:?}");
        a.priority.cmp(&b.priority).then(surer).then_with(|| rest(a).cmp(&rest(b)))
    });
    reports.dedup();
    let Report {
        title, body, priority, confidence, file_path, line_start, line_end, anchored, ..
    } = reports[0].clone();
    let found_by = Vec::from_iter(
        reports.iter().map(|report| report.reviewer.clone()).collect::<BTreeSet<_>>(),
    );
    Finding {
        title,
        body,
        priority,
        confidence,
        file_path,
        line_start,
        line_end,
        anchored,
        found_by,
        reports,
        ..Finding::default()
    }
}

//! The second look, in which a fresh run tries to refute each finding.

use serde_json::{Value, json};

use crate::anchor::places_of;
use crate::{Finding, Recheck, Tree, fenced};

/// The system prompt of such a run.
pub const RECHECK_PROMPT: &str = include_str!("recheck.md");
/// A shorter quote, such as a brace, stands in any file, so it counts only as a whole statement.
const SHORTEST_QUOTE: usize = 8;
const LONGEST_BODY: usize = 8000;

/// The shape of its answer.
pub fn recheck_schema() -> Value {
    let text = |about: &str| json!({ "type": "string", "description": about });
    let verdict = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["id", "verdict", "reason"],
        "properties": {
            "id": { "type": "integer" },
            "verdict": { "type": "string", "enum": ["confirmed", "refuted", "unsure"] },
            "reason": text("Why, in a sentence or two."),
            "file_path": text("For a refutation: the file that holds the quote."),
            "quote": text("For a refutation: the lines that rule the failure out, copied exactly."),
        },
    });
    let verdicts = json!({ "type": "array", "items": verdict });
    json!({ "type": "object", "additionalProperties": false, "required": ["verdicts"], "properties": { "verdicts": verdicts } })
}

/// The task of checking `findings`, which get the ids from 1 on.
pub(crate) fn task<'a>(description: &str, findings: impl Iterator<Item = &'a Finding>) -> String {
    let each = |(id, finding): (u32, &Finding)| {
        let reports = finding.reports.iter().map(|report| {
            let body = &report.body[..report.body.floor_char_boundary(LONGEST_BODY)];
            json!({ "title": report.title, "body": body, "quote": report.quote })
        });
        json!({ "id": id, "place": finding.place(), "reports": reports.collect::<Vec<_>>() })
    };
    let findings =
        fenced("json", &format!("{:#}", Value::from_iter((1..).zip(findings).map(each))));
    format!("Recheck these findings. They were made on this change: {description}.\n\n{findings}")
}

/// Takes what `answer` says of the finding `id`.
pub(crate) fn settle(
    finding: &mut Finding,
    (answer, id): (&Value, usize),
    reviewer: &str,
    tree: &Tree,
) {
    let mut verdicts = answer["verdicts"].as_array().into_iter().flatten();
    let Some(verdict) = verdicts.find(|verdict| verdict["id"].as_f64() == Some(id as f64)) else {
        return;
    };
    let text = |key: &str| verdict[key].as_str().filter(|text| !text.trim().is_empty());
    let mut reason = text("reason").unwrap_or_default().to_owned();
    finding.recheck = match text("verdict") {
        Some("confirmed") => Some(Recheck::Confirmed),
        Some("refuted") => {
            let (path, quote) = (
                text("file_path").or(finding.file_path.as_deref()),
                text("quote").unwrap_or_default(),
            );
            let evidence = place_of_evidence(path.unwrap_or_default(), quote, tree);
            reason = match &evidence {
                Ok(place) => format!("{reason}\n{place}: {}", quote.trim()),
                Err(why) => format!("Its refutation is ignored, since {why}. It said: {reason}"),
            };
            evidence.ok().map(|_| Recheck::Refuted)
        }
        _ => None,
    };
    (finding.rechecked_by, finding.recheck_reason) = (Some(reviewer.to_owned()), Some(reason));
}

/// The error says why the quote refutes nothing.
fn place_of_evidence(path: &str, quote: &str, tree: &Tree) -> Result<String, &'static str> {
    const NOT_THERE: &str = "it quotes no code that stands in the file";
    let (path, text) = tree.open(path).ok_or(NOT_THERE)?;
    if tree.has_other_forms(&path) {
        return Err("it quotes a file that is committed or staged in another form than on disk");
    }
    let lines: Vec<_> = text.lines().collect();
    // The branch under review could otherwise refute a finding with a remark of its own.
    let is_code = |line: &&str| {
        let line = line.trim();
        !line.is_empty()
            && !["//", "/*", "* ", "# ", "-- ", "<!--", ";;"]
                .iter()
                .any(|mark| line.starts_with(mark))
    };
    let mut places = places_of(quote, &lines).into_iter();
    let (first, _) = places
        .find(|(first, last)| lines[first - 1..*last].iter().any(is_code))
        .ok_or(NOT_THERE)?;
    let is_long =
        quote.chars().filter(|c| !c.is_whitespace() && *c != '+').count() >= SHORTEST_QUOTE;
    let is_a_statement = quote.split_whitespace().count() > 1
        && quote.contains(char::is_alphanumeric)
        && lines.iter().any(|line| line.trim() == quote.trim());
    if is_long || is_a_statement {
        Ok(format!("{path}:{first}"))
    } else {
        Err("its quote is too short to show anything")
    }
}

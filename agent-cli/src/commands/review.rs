//! `review`, and `resume` on one.

use depute::review::{Conclusion, Format, Review};
use depute::{Depute, Exit, Kind, Mode, Order, Result};
use serde_json::Value;

use super::{Globals, results, starting, typed_job};
use crate::interrupts::Interrupts;
use crate::show::table::fields;
use crate::{args, show};

const MOST_PATHS_NAMED: usize = 4;

pub(super) fn new(args: args::Review, globals: &Globals) -> Result<Exit> {
    let depute = starting::begin(&args.job, globals)?;
    let order = typed_job::order(&args.job, true, globals)?;
    start(&depute, order, starting::mode(args.detach), args.job.dry_run, globals)
}

pub(super) fn start(
    depute: &Depute,
    order: Order,
    mode: Mode,
    dry: bool,
    globals: &Globals,
) -> Result<Exit> {
    let job = depute.authorize_review(order).inspect_err(|problem| {
        // A later step that uploads the log needs one, even of nothing.
        if problem.kind == Kind::NothingToReview
            && globals.format == Format::Sarif
            && mode == Mode::Attended
            && !dry
        {
            show::text(
                &Format::Sarif
                    .render(&Review { verdict: Conclusion::Correct, ..Review::default() }),
            );
        }
    })?;
    let preview = job.preview();
    if dry {
        return Ok(globals.print(&preview, || readable(&preview)));
    }
    let (store, notes) = (depute.runs().store(), job.notes().to_vec());
    let interrupts = (mode == Mode::Attended).then(Interrupts::catch).transpose()?;
    let started = depute.start_review(job, mode)?;
    let subject = started.subject().clone();
    if !globals.json {
        let change = preview["change"].as_str().unwrap_or_default();
        show::remark(format!(
            "review {}: {change}, by {}",
            subject.id(),
            words(&preview["panel"]).join(", ")
        ));
        show::run::notes(&notes);
    }
    let Some(interrupts) = interrupts else {
        return Ok(
            globals.print(&results::to_json(store, &subject)?.0, || subject.id().to_string())
        );
    };
    starting::follow_to_end(store, started, &interrupts, show::aside)?;
    if globals.json {
        return results::print(store, &subject, globals);
    }
    show::run::result(store, &store.record(subject.id())?, notes.len(), globals.format)
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn readable(preview: &Value) -> String {
    let each = |key: &str| preview[key].as_array().into_iter().flatten();
    let parts = (1..).zip(each("parts")).map(|(number, part): (u32, _)| {
        let paths = words(&part["paths"]);
        let more = paths
            .len()
            .checked_sub(MOST_PATHS_NAMED + 1)
            .map(|more| format!(" and {} more", more + 1));
        format!(
            "{number}: {} bytes, {}{}\n",
            part["bytes"],
            paths[..paths.len().min(MOST_PATHS_NAMED)].join(", "),
            more.unwrap_or_default()
        )
    });
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let skipped = each("skipped")
        .map(|file| format!("{} ({})\n", text(&file["path"]), text(&file["reason"])));
    let later = if preview["recheck"] == true { "retries and rechecks" } else { "retries" };
    fields([
        ("change", text(&preview["change"])),
        ("panel", words(&preview["panel"]).join(", ")),
        ("parts", parts.collect()),
        ("not sent", skipped.collect()),
        ("instructions", words(&preview["instructions"]).join(", ")),
        (
            "runs",
            format!(
                "{} to read it, and at most {} with {later}",
                preview["runs"], preview["max_runs"]
            ),
        ),
        ("bytes", format!("{} in those tasks", preview["bytes"])),
        ("notes", words(&preview["notes"]).join("\n")),
    ])
}

//! The process of one review: it starts the runs that the panel asks for, and saves what they add up to.

use std::collections::HashMap;
use std::path::Path;

use agent_exec::{
    Coordinator, Error, Failure, FailureKind, Outcome, Record, Result, State, Store, shorten,
};
use depute_review::{Panel, Tree};
use serde_json::Value;

use super::stored::{Input, StoredReview};

/// No finding is anchored in a longer file.
const LONGEST_FILE: u64 = 64 << 20;

pub(crate) fn coordinate(own: &mut Coordinator) -> Result<Outcome> {
    let Input { plan, terms } = serde_json::from_slice(&own.input()?)
        .map_err(|error| Error::System(format!("read the review's plan: {error}")))?;
    let (root, record) = (own.root().to_owned(), own.record().clone());
    let tree = Tree {
        roots: [&root, &record.project].map(|root| root.to_string_lossy().into_owned()).into(),
        changed: plan
            .parts
            .iter()
            .flat_map(|part| &part.paths)
            .chain(&plan.read_earlier)
            .cloned()
            .collect(),
        read: &|path| text_at(&root, path),
    };
    let (mut panel, mut stored) =
        (Panel::new(&plan), StoredReview { terms, ..StoredReview::default() });
    let (mut tasks, mut last_failure) = (HashMap::new(), None);
    own.tell(&panel.progress());
    loop {
        while own.has_room()
            && let Some(task) = panel.next_task(&tree)
        {
            let id =
                own.start(2 * task.member + usize::from(task.is_recheck), &task.title, task.prompt);
            panel.name_run(task.number, id.to_string());
            tasks.insert(id, task.number);
        }
        // Saved after the next runs have begun, so that they don't wait for the disk.
        stored.review = panel.review();
        own.save(&stored)?;
        let Some((id, ended)) = own.next_ended() else { break };

        stored.usage = stored.usage.plus(ended.as_ref().map(Record::usage).unwrap_or_default());
        let answer = answer_of(own.store(), ended)
            .inspect_err(|failure| last_failure = Some(failure.clone()));
        let answer = answer.as_ref().map_err(|Failure { kind, message, .. }| {
            use FailureKind::*;
            let is_lasting = matches!(kind, Auth | RateLimited | SandboxUnavailable | TargetTooOld);
            depute_review::Failure { message: shorten(message, 400), is_lasting }
        });
        let run = panel.finish(tasks[&id], answer, &tree).clone();
        let how = if run.error.is_some() { "fell short on" } else { "finished" };
        own.tell(&format!("{} {how} {}: {}", run.reviewer, run.task, panel.progress()));
    }
    Ok(match (own.is_cancelled(), panel.has_read_all()) {
        (true, _) => Outcome::Cancelled,
        (_, true) => Outcome::Completed,
        (_, false) => {
            let cause = last_failure.unwrap_or_else(|| Failure::new(FailureKind::NoAnswer, ""));
            let message =
                format!("Part of the change was not read: {}", stored.review.problems.join("; "));
            Outcome::Failed(Failure { message, ..cause })
        }
    })
}

fn answer_of(store: &Store, ended: Result<Record>) -> Result<Value, Failure> {
    let view = ended.and_then(|record| store.view(&record));
    let view = view.map_err(|error| Failure::new(FailureKind::Storage, error.to_string()))?;
    match (view.state, view.output, view.error) {
        (State::Completed, Some(output), _) => Ok(output),
        (_, _, Some(failure)) => Err(failure),
        (State::TimedOut, ..) => Err(Failure::new(FailureKind::TargetError, "it timed out")),
        _ => Err(Failure::new(FailureKind::NoAnswer, "it was cancelled")),
    }
}

/// A link of the branch's making must not lead the reading out of the tree.
fn text_at(root: &Path, path: &str) -> Option<String> {
    let file = root.join(path).canonicalize().ok().filter(|file| file.starts_with(root))?;
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= LONGEST_FILE)?;
    depute_worktree::text_of(&std::fs::read(file).ok()?)
}

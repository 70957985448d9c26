//! Who has read which part, and which part is tried again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::anchor::unlabelled;
use crate::{Coverage, Plan, Skipped};

pub(super) struct Readings<'a> {
    plan: &'a Plan,
    /// The first readings that have not begun: each a member and a part.
    waiting: VecDeque<(usize, usize)>,
    parts: Vec<PartState<'a>>,
}

#[derive(Default)]
struct PartState<'a> {
    /// How many of its readings are waiting or running.
    open: usize,
    /// For each agent, the files that it has read here.
    read: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The agents that have had their second try.
    retried: BTreeSet<&'a str>,
    /// The member that last fell short, and why.
    last_failure: Option<(usize, String)>,
}

impl<'a> Readings<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let (members, parts) = (plan.members.len(), 0..plan.parts.len());
        let waiting =
            parts.clone().flat_map(|part| (0..members).map(move |member| (member, part))).collect();
        Self {
            plan,
            waiting,
            parts: parts.map(|_| PartState { open: members, ..PartState::default() }).collect(),
        }
    }

    /// The member and the part of the next reading. `record` has how often each member has failed,
    /// or `None` for one that is not to be asked again.
    pub(super) fn next(&mut self, record: &[Option<usize>]) -> Option<(usize, usize)> {
        while let Some((member, part)) = self.waiting.pop_front() {
            if record[member].is_some() {
                return Some((member, part));
            }
            let why =
                format!("{} was given up after its failures", self.plan.members[member].target);
            self.finish(member, part, Err(why));
        }
        (0..self.parts.len()).find_map(|part| Some((self.retry(part, record)?, part)))
    }

    /// Once a part's readings have ended, each agent that has read it on no target gets one more.
    /// That goes to the member with the best record, and to another than the last if there is one.
    fn retry(&mut self, part: usize, record: &[Option<usize>]) -> Option<usize> {
        let (members, paths) = (&self.plan.members, &self.plan.parts[part].paths);
        let state = self.parts.get_mut(part).filter(|state| state.open == 0)?;
        let last = state.last_failure.as_ref()?.0;
        let lacks_it = |agent: &str| {
            let read = state.read.get(agent);
            !state.retried.contains(agent)
                && !paths.iter().all(|path| read.is_some_and(|read| read.contains(&**path)))
        };
        let able = (0..members.len())
            .filter(|&member| record[member].is_some() && lacks_it(&members[member].agent));
        let member = able.min_by_key(|&member| (record[member], member == last))?;
        state.retried.insert(&members[member].agent);
        state.open += 1;
        Some(member)
    }

    /// Takes the files that a reviewer says it did not read, or why it vouches for none. Returns
    /// why the part was not read whole, if it wasn't.
    pub(super) fn finish(
        &mut self,
        member: usize,
        part: usize,
        outcome: Result<&[String], String>,
    ) -> Option<String> {
        let (plan, state) = (self.plan, &mut self.parts[part]);
        state.open -= 1;
        let why = match outcome {
            Err(why) => Some(why),
            Ok(unreviewed) => {
                let names = |written: &str, path: &str| {
                    path.strip_prefix(written.trim_end_matches('/'))
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                        || written
                            .strip_prefix(path)
                            .is_some_and(|remark| remark.starts_with([' ', ':']))
                };
                // What names no changed file, such as "most of it", may mean any of them.
                let is_vague = unreviewed
                    .iter()
                    .any(|written| !changed_paths(plan).any(|path| names(written, path)));
                let (unread, read): (Vec<_>, Vec<_>) =
                    plan.parts[part].paths.iter().map(String::as_str).partition(|path| {
                        is_vague || unreviewed.iter().any(|written| names(written, path))
                    });
                state.read.entry(&plan.members[member].agent).or_default().extend(read);
                (!unread.is_empty()).then(|| {
                    format!("the reviewer says that it did not read {}", unreviewed.join(", "))
                })
            }
        };
        state.last_failure = why.clone().map(|why| (member, why)).or(state.last_failure.take());
        why
    }

    pub(super) fn is_running(&self) -> bool {
        self.parts.iter().any(|state| state.open > 0)
    }

    pub(super) fn parts_done(&self) -> usize {
        self.parts.iter().filter(|state| state.open == 0).count()
    }

    /// Each file of which nobody has read a piece, and whether a reading of that has fallen short.
    pub(super) fn unread(&self) -> impl Iterator<Item = (&'a str, bool)> {
        self.plan.parts.iter().zip(&self.parts).flat_map(|(part, state)| {
            let is_unread = |path: &&str| !state.read.values().any(|read| read.contains(path));
            part.paths
                .iter()
                .map(String::as_str)
                .filter(is_unread)
                .map(|path| (path, state.last_failure.is_some()))
        })
    }

    pub(super) fn coverage(&self) -> Coverage {
        let unread = self.unread().map(|(path, has_failed)| {
            let reason = if has_failed { "no reviewer read it" } else { "not read yet" };
            Skipped { path: path.to_owned(), reason: reason.to_owned(), blocks: true }
        });
        let mut skipped: Vec<_> = self.plan.skipped.iter().cloned().chain(unread).collect();
        skipped.sort_by(|a, b| (&a.path, b.blocks).cmp(&(&b.path, a.blocks)));
        skipped.dedup_by(|a, b| a.path == b.path);
        let mut reviewed: BTreeSet<_> = changed_paths(self.plan).collect();
        let all = reviewed.clone();
        reviewed.retain(|name| unlabelled(name).is_none_or(|path| !all.contains(path)));
        skipped.iter().for_each(|skipped| _ = reviewed.remove(skipped.path.as_str()));
        Coverage { reviewed: reviewed.into_iter().map(str::to_owned).collect(), skipped }
    }
}

fn changed_paths(plan: &Plan) -> impl Iterator<Item = &str> {
    let sent = plan.parts.iter().flat_map(|part| &part.paths).chain(&plan.read_earlier);
    sent.chain(plan.skipped.iter().map(|skipped| &skipped.path)).map(String::as_str)
}

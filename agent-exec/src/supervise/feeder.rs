//! The one process that feeds a batch through the gate.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use agent_admission::{Busy, Lifeline, Tether};
use serde::{Deserialize, Serialize};

use super::detach::{Detach, Starter, Work, hand_over};
use super::tree;
use crate::os::{self, Signals};
use crate::plan::Plan;
use crate::{Error, FailureKind, Outcome, Result, RunId, Store, Subject, Wake, block_on};

/// A queue that others have filled announces nothing when it has room again.
const FULL_QUEUE_PAUSE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct Feed {
    pub(crate) store: Store,
    pub(crate) batch_id: RunId,
    pub(crate) jobs: usize,
    pub(crate) attended: bool,
}

impl Feed {
    /// Plans wait on disk, so that each fork of the feeder copies one of them and not all.
    pub(crate) fn spool<'a>(&self, plans: impl Iterator<Item = &'a Plan>) -> Result<()> {
        let path = self.spool_path();
        let write = || {
            let mut file = BufWriter::new(crate::store::private().open(&path)?);
            for plan in plans {
                serde_json::to_writer(&mut file, plan)?;
                file.write_all(b"\n")?;
            }
            file.flush()
        };
        write().map_err(Error::io("write", &path))
    }

    fn spool_path(&self) -> std::path::PathBuf {
        self.store.batch_dir(&self.batch_id).path().join("plans")
    }

    fn open(&self) -> Result<(Signals, Lifeline, BufReader<File>)> {
        let signals = Signals::of_an_owner().map_err(Error::system("start a batch"))?;
        let path = self.spool_path();
        let spool = File::open(&path).map_err(Error::io("read", &path))?;
        let _ = fs::remove_file(&path);
        Ok((signals, self.store.batch_dir(&self.batch_id).hold()?, BufReader::new(spool)))
    }
}

pub(super) fn serve(feed: &Feed, mut starter: Starter) {
    os::name_self(c"depute-batch");
    os::set_title(&format!("depute-batch {}", feed.batch_id));
    let (signals, control, spool) = match feed.open() {
        Ok(opened) => opened,
        Err(error) => return starter.answer(&Err(error), false),
    };
    starter.answer(&Ok(()), feed.attended);

    let lines = spool.lines().map_while(|line| line.ok());
    let mut plans =
        lines.filter_map(|line| serde_json::from_str::<Box<Plan>>(&line).ok()).peekable();
    let mut active: Vec<(RunId, Tether)> = Vec::new();
    let mut cancelled = false;
    while !active.is_empty() || (!cancelled && plans.peek().is_some()) {
        let mut deadline = None;
        if let Some(plan) = plans.peek().filter(|_| !cancelled && active.len() < feed.jobs) {
            let (id, mut pause) = (plan.record.run_id.clone(), Duration::ZERO);
            match start(plan) {
                Err(_) => pause = FULL_QUEUE_PAUSE,
                Ok(Some(tether)) => active.push((id, tether)),
                Ok(None) => starter.tell(format!("{id}\n").as_bytes()),
            }
            plans.next_if(|_| pause.is_zero());
            deadline = Some(Instant::now() + pause);
        }

        let mut wakes = vec![signals.wake(), Wake::Readable(control.as_fd()), starter.gone()];
        if cancelled {
            wakes[1..].fill(Wake::Never);
        }
        wakes.extend(active.iter().map(|(_, tether)| Wake::Closed(tether.as_fd())));
        let woken = block_on(&wakes, deadline);

        let mut ended = woken[3..].iter();
        for (id, _) in active.extract_if(.., |_| ended.next() == Some(&true)) {
            starter.tell(format!("{id}\n").as_bytes());
        }
        if (woken[0] && signals.interrupted()) || woken[1] || woken[2] {
            cancelled = true;
            feed.store.batch_dir(&feed.batch_id).mark_cancelled();
            active.iter().for_each(|(_, tether)| tether.ring());
        }
        tree::reap(|_, _| {});
    }
}

/// Queues the task, and returns its pipe unless it has ended already.
fn start(plan: &Plan) -> Result<Option<Tether>, Busy> {
    let (store, id) = (&plan.store, &plan.record.run_id);
    let why = match hand_over(Work::Run(Box::new(plan.clone())), Detach::Fork) {
        Ok(_) => return Ok(store.tether(&Subject::Run(id.clone())).ok().flatten()),
        Err(Error::Busy(busy)) => return Err(busy),
        Err(error) => error.to_string(),
    };
    // A task that can't start gets an ending like any other, and the rest go on.
    let record = plan.record.clone().ended(Outcome::failed(FailureKind::StartFailed, why));
    let dir = store.run_dir(id);
    if let Ok(_held) = dir.create()
        && (!record.background || store.promise_event(&record).is_ok())
        && dir.draft_ending(&record).is_ok()
        && dir.publish_ending().is_ok()
    {
        let _ = store.add_to_index(id);
    }
    Ok(None)
}

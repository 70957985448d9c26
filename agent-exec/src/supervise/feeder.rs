//! The one process that feeds a batch through the gate.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use agent_admission::Lifeline;
use serde::{Deserialize, Serialize};

use super::queueing::{FULL_QUEUE_PAUSE, queue};
use super::starter::Starter;
use super::tree;
use crate::run_spec::RunSpec;
use crate::{Error, Result, RunId, Store, Subject, Wake};
use crate::{Signals, os};

#[derive(Serialize, Deserialize)]
pub(crate) struct Feed {
    pub(crate) store: Store,
    pub(crate) batch_id: RunId,
    pub(crate) jobs: usize,
    pub(crate) attended: bool,
}

impl Feed {
    /// Run specs wait on disk, so that each fork of the feeder copies one of them and not all.
    pub(crate) fn spool<'a>(&self, specs: impl Iterator<Item = &'a RunSpec>) -> Result<()> {
        let path = self.spool_path();
        let write = || {
            let mut file = BufWriter::new(crate::store::private().open(&path)?);
            for spec in specs {
                serde_json::to_writer(&mut file, spec)?;
                file.write_all(b"\n")?;
            }
            file.flush()
        };
        write().map_err(Error::io("write", &path))
    }

    fn spool_path(&self) -> std::path::PathBuf {
        self.store.batch_dir(&self.batch_id).path().join("specs")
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

    let (signals, control, spool) = match feed.open() {
        Ok(opened) => opened,
        Err(error) => return starter.answer(&Err(error), false),
    };
    starter.answer(&Ok(()), feed.attended);

    let lines = spool.lines().map_while(|line| line.ok());
    let mut specs =
        lines.filter_map(|line| serde_json::from_str::<Box<RunSpec>>(&line).ok()).peekable();
    let mut active = feed.store.waiter(&[]);
    let mut cancelled = false;
    loop {
        for run in active.take_ended() {
            starter.tell(format!("{}\n", run.id()).as_bytes());
        }
        let (running, next) = (active.subjects().len(), specs.peek().filter(|_| !cancelled));
        if running == 0 && next.is_none() {
            return;
        }
        let mut deadline = None;
        if let Some(spec) = next.filter(|_| running < feed.jobs) {
            let mut pause = FULL_QUEUE_PAUSE;
            if queue(spec).is_ok() {
                active.add(Subject::Run(spec.record.run_id.clone()));
                specs.next();
                pause = Duration::ZERO;
            }
            deadline = Some(Instant::now() + pause);
        }

        let arrivals = control.arrivals().map_or(Wake::Never, Wake::Readable);
        let cancels = [Wake::Readable(control.as_fd()), starter.gone()];
        let cancels: &[_] = if cancelled { &[] } else { &cancels };
        let ([signalled, has_arrivals], asked_to_cancel) =
            active.block(deadline, [signals.wake(), arrivals], cancels);

        if has_arrivals {
            control.accept();
        }
        if (signalled && signals.interrupted()) || asked_to_cancel {
            cancelled = true;
            feed.store.batch_dir(&feed.batch_id).mark_cancelled();
            active.subjects().for_each(|run| drop(feed.store.request_cancel(run)));
        }
        tree::reap(|_, _| {});
    }
}

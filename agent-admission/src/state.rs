//! What a gate remembers. Every time in it is an uptime, in the boot that `boot_id` names.
//!
//! The fields of these types, in their order, are the format of the gate's file.

use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{BirthToken, nanoseconds};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) struct TicketId(pub(crate) u128);

/// A ticket and the processes that stand behind it.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Job {
    pub(crate) id: TicketId,
    pub(crate) holders: Vec<BirthToken>,
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Slot {
    pub(crate) job: Job,
    /// Only presumed, from a held lifeline. The ticket gives it up if it was never admitted.
    pub(crate) presumed: bool,
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Waiter {
    pub(crate) job: Job,
    #[borsh(serialize_with = "nanoseconds::write", deserialize_with = "nanoseconds::read")]
    pub(crate) since: Duration,
    /// When it was told that its turn had come, if it has not shown up since.
    #[borsh(
        serialize_with = "nanoseconds::write_option",
        deserialize_with = "nanoseconds::read_option"
    )]
    pub(crate) called_at: Option<Duration>,
}

#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct State {
    pub(crate) boot_id: Option<String>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) queue: Vec<Waiter>,
    /// The ledger: the starts within the window, oldest first.
    #[borsh(
        serialize_with = "nanoseconds::write_list",
        deserialize_with = "nanoseconds::read_list"
    )]
    pub(crate) starts: Vec<Duration>,
    /// When the ledger was found damaged, until one window has passed.
    #[borsh(
        serialize_with = "nanoseconds::write_option",
        deserialize_with = "nanoseconds::read_option"
    )]
    pub(crate) ledger_lost_at: Option<Duration>,
    /// When leftover lifelines were last looked for.
    #[borsh(serialize_with = "nanoseconds::write", deserialize_with = "nanoseconds::read")]
    pub(crate) swept_at: Duration,
}

impl State {
    /// The worst that a lost state could have held, given the tickets that are still held.
    pub(crate) fn presumed(held: impl IntoIterator<Item = TicketId>, now: Duration) -> Self {
        let slot = |id| Slot { job: Job { id, holders: Vec::new() }, presumed: true };
        let slots = held.into_iter().map(slot).collect();
        Self { slots, ledger_lost_at: Some(now), ..Self::default() }
    }

    /// Brings the state up to the present, forgetting what has left the window.
    pub(crate) fn advance(&mut self, boot_id: Option<&str>, now: Duration, window: Duration) {
        // No time may lie in the future, where it would block the gate for longer than it should.
        let mut latest = now;
        if boot_id.is_some() && boot_id != self.boot_id.as_deref() {
            let rebooted = self.boot_id.is_some();
            self.boot_id = boot_id.map(str::to_owned);
            if rebooted {
                self.slots.clear();
                self.queue.clear();
                // All that is known of an earlier boot's starts is that they preceded this boot.
                latest = Duration::ZERO;
            }
        }
        let calls = self.queue.iter_mut().filter_map(|waiter| waiter.called_at.as_mut());
        let future_starts = self.starts.iter_mut().rev().take_while(|start| **start > latest);
        let others = self.ledger_lost_at.iter_mut().chain([&mut self.swept_at]);
        for time in calls.chain(future_starts).chain(others) {
            *time = latest.min(*time);
        }

        let expired = |time: &Duration| now - *time >= window;
        self.starts.drain(..self.starts.partition_point(expired));
        self.ledger_lost_at.take_if(|time| expired(time));
    }

    /// Every ticket that has a slot or a place in the queue.
    pub(crate) fn tickets(&self) -> impl Iterator<Item = TicketId> {
        let active = self.slots.iter().map(|slot| slot.job.id);
        active.chain(self.queue.iter().map(|waiter| waiter.job.id))
    }
}

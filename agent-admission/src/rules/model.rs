//! Drives the rules with random histories, and judges them against a world that knows the truth.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{Rules, TURN, Verdict};
use crate::state::{Job, State, TicketId, Waiter};
use crate::{Admission, Busy, Limits};

#[derive(Debug, Clone)]
enum Event {
    Admit,
    Enqueue,
    ShowUp(Index),
    End(Index),
    Die(Index),
    TimePasses(Duration),
    ClockStepsBack(Duration),
    Reboot { uptime: Duration },
    StateIsLost,
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let up_to = |millis: u64| (0..millis).prop_map(Duration::from_millis);
    let event = prop_oneof![
        20 => Just(Event::Admit),
        30 => Just(Event::Enqueue),
        40 => any::<Index>().prop_map(Event::ShowUp),
        25 => any::<Index>().prop_map(Event::End),
        15 => any::<Index>().prop_map(Event::Die),
        25 => up_to(5_000).prop_map(Event::TimePasses),
        2 => up_to(100_000_000).prop_map(Event::TimePasses),
        1 => up_to(100_000).prop_map(Event::ClockStepsBack),
        1 => up_to(20_000).prop_map(|uptime| Event::Reboot { uptime }),
        1 => Just(Event::StateIsLost),
    ];
    prop::collection::vec(event, 1..120)
}

#[derive(Default)]
struct World {
    limits: Limits,
    stored: State,
    boot: u32,
    uptime: Duration,
    true_time: Duration,
    true_starts: Vec<Duration>,
    tickets: u128,
    active: Vec<TicketId>,
    /// In order of arrival, each with the true time at which it last showed up.
    waiting: Vec<(Waiter, Duration)>,
    /// Once the gate has had to guess it may refuse too much, but still never too little.
    clock_was_stepped: bool,
    state_was_lost: bool,
}

impl World {
    fn live(&self) -> Vec<TicketId> {
        let waiting = self.waiting.iter().map(|(waiter, _)| waiter.job.id);
        self.active.iter().copied().chain(waiting).collect()
    }

    fn pass(&mut self, time: Duration) {
        self.uptime += time;
        self.true_time += time;
    }

    fn update<T>(&mut self, decide: impl FnOnce(&mut Rules) -> T) -> T {
        self.pass(Duration::from_nanos(1));
        let live = self.live();
        let is_alive = |job: &Job| live.contains(&job.id);
        self.stored.advance(Some(&self.boot.to_string()), self.uptime, self.limits.window);
        let mut rules = Rules::new(&mut self.stored, self.limits, self.uptime, &is_alive);
        let decision = decide(&mut rules);
        rules.finish();
        let bytes = borsh::to_vec(&self.stored).expect("a state can be written");
        assert_eq!(borsh::from_slice::<State>(&bytes).ok().as_ref(), Some(&self.stored));
        decision
    }

    fn new_job(&mut self) -> Job {
        self.tickets += 1;
        Job { id: TicketId(self.tickets), holders: Vec::new() }
    }

    fn recent_starts(&self) -> Vec<Duration> {
        let ages = self.true_starts.iter().map(|start| self.true_time - *start);
        ages.filter(|age| *age < self.limits.window).collect()
    }

    fn started(&mut self, id: TicketId) {
        assert!(self.active.len() < self.limits.max_active, "too many active");
        assert!(self.recent_starts().len() < self.limits.max_starts, "too many starts");
        if !(self.state_was_lost && self.clock_was_stepped) {
            for (_, seen) in self.waiting.iter().take_while(|(waiter, _)| waiter.job.id != id) {
                assert!(self.true_time - *seen >= TURN, "an attentive waiter was overtaken");
            }
        }
        self.forget(id);
        self.active.push(id);
        self.true_starts.push(self.true_time);
    }

    fn refused(&self, busy: &Busy) {
        match *busy {
            _ if self.state_was_lost => {}
            Busy::Active { limit } => assert_eq!(self.active.len(), limit),
            Busy::Rate { window, retry_after, .. } if self.clock_was_stepped => {
                assert!(retry_after <= window);
            }
            Busy::Rate { limit, window, retry_after } => {
                assert_eq!(self.recent_starts().len(), limit);
                assert_eq!(retry_after, window - self.recent_starts()[0]);
            }
            Busy::Queued { .. } => assert!(!self.waiting.is_empty()),
            Busy::QueueFull { limit } => assert_eq!(self.waiting.len(), limit),
            Busy::LedgerLost { .. } => panic!("nothing was lost"),
        }
    }

    fn forget(&mut self, id: TicketId) {
        self.active.retain(|active| *active != id);
        self.waiting.retain(|(waiter, _)| waiter.job.id != id);
    }

    fn admit(&mut self) -> Result<(), Busy> {
        let job = self.new_job();
        let decision = self.update(|rules| rules.admit(&job));
        decision.inspect(|()| self.started(job.id)).inspect_err(|busy| self.refused(busy))
    }

    fn enqueue(&mut self) {
        let job = self.new_job();
        match self.update(|rules| rules.enqueue(&job)) {
            Ok(Admission::Admitted) => self.started(job.id),
            Ok(Admission::Queued) => {
                let waiter = Waiter { job, since: self.uptime, called_at: None };
                self.waiting.push((waiter, self.true_time));
                assert!(self.state_was_lost || self.waiting.len() <= self.limits.max_queued);
            }
            Err(busy) => self.refused(&busy),
        }
    }

    fn show_up(&mut self, place: usize) {
        let waiter = self.waiting[place].0.clone();
        let verdict = self.update(|rules| {
            rules.restore(&waiter);
            rules.take_turn(waiter.job.id)
        });
        self.waiting[place].1 = self.true_time;
        match verdict {
            Verdict::Admitted => self.started(waiter.job.id),
            Verdict::NotQueued => panic!("a live waiter lost its place"),
            Verdict::Wait { watch, timeout } => {
                assert!(!watch.is_empty() || timeout.is_some(), "it would sleep for ever");
                let live = self.live();
                let at_once = watch.iter().any(|id| !live.contains(id));
                assert!(!at_once && timeout != Some(Duration::ZERO), "it would spin");
            }
        }
    }

    fn happen(&mut self, event: Event) {
        let live = self.live();
        match event {
            Event::Admit => _ = self.admit(),
            Event::Enqueue => self.enqueue(),
            Event::ShowUp(_) if self.waiting.is_empty() => {}
            Event::ShowUp(which) => self.show_up(which.index(self.waiting.len())),
            Event::End(_) | Event::Die(_) if live.is_empty() => {}
            Event::End(which) => {
                self.update(|rules| rules.leave(*which.get(&live)));
                self.forget(*which.get(&live));
            }
            Event::Die(which) => self.forget(*which.get(&live)),
            Event::TimePasses(time) => self.pass(time),
            Event::ClockStepsBack(time) => {
                self.uptime = self.uptime.saturating_sub(time);
                self.clock_was_stepped = true;
            }
            Event::Reboot { uptime } => {
                live.into_iter().for_each(|id| self.forget(id));
                (self.boot, self.uptime) = (self.boot + 1, Duration::ZERO);
                self.pass(uptime);
                self.clock_was_stepped = true;
            }
            Event::StateIsLost => {
                self.stored = State::presumed(live, self.uptime);
                self.update(|_| ());
                self.state_was_lost = true;
            }
        }
    }

    /// Every running job dies, and one window passes.
    fn calm_down(&mut self) {
        self.active.clear();
        self.update(|_| ());
        self.pass(self.limits.window);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_history_exceeds_a_limit_jumps_the_queue_or_wedges_the_gate(
        (max_active, max_starts, max_queued) in (1..4usize, 1..7usize, 0..6usize),
        events in events(),
    ) {
        let limits = Limits { max_active, max_starts, max_queued, window: Duration::from_secs(10) };
        let mut world = World { limits, uptime: Duration::from_secs(1000), ..World::default() };
        events.into_iter().for_each(|event| world.happen(event));

        while !world.waiting.is_empty() {
            let before = world.waiting.len();
            world.calm_down();
            // The first round lets every waiter reclaim a place that was lost or passed over.
            for _ in 0..2 {
                (0..world.waiting.len()).rev().for_each(|place| world.show_up(place));
            }
            prop_assert!(world.waiting.len() < before, "the queue is stuck");
        }
        world.calm_down();
        prop_assert_eq!(world.admit(), Ok(()));
    }
}

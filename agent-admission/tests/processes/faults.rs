use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use agent_admission::{BirthToken, Busy, Error, Limits};

use crate::scene::{Scene, slots};

const DAMAGE: [fn(&Path); 6] = [
    |state| fs::remove_file(state).unwrap(),
    |state| fs::write(state, "").unwrap(),
    |state| fs::write(state, &fs::read(state).unwrap()[..40]).unwrap(),
    |state| fs::write(state, [0xff; 5000]).unwrap(),
    |state| edit(state, |bytes| bytes[7] += 1),
    |state| edit(state, |bytes| bytes[32..].iter_mut().step_by(50).for_each(|byte| *byte ^= 1)),
];

fn edit(path: &Path, change: fn(&mut [u8])) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_ledger_counts_as_full() {
    for damage in DAMAGE {
        let scene = Scene::new(Limits::default());
        drop(scene.admit(&[]).unwrap());
        damage(&scene.dir.join("state"));
        assert!(matches!(scene.admit(&[]), Err(Error::Busy(Busy::LedgerLost { .. }))));
        assert_eq!(scene.gate.snapshot().unwrap().recent_starts, 6);
    }
}

#[test]
fn holders_and_the_order_of_the_queue_survive_a_damaged_state() {
    let window = Duration::from_millis(100);
    for damage in DAMAGE {
        let scene = Scene::new(Limits { window, ..slots(1) });
        let (holder, mut first, mut second) = (scene.holder(), scene.waiter(), scene.waiter());
        scene.locked(|| damage(&scene.dir.join("state")));
        assert!(matches!(scene.admit(&[]), Err(Error::Busy(Busy::Active { .. }))));
        thread::sleep(window);
        assert!(matches!(scene.admit(&[]), Err(Error::Busy(Busy::Active { .. }))));
        assert!(first.is_silent() && second.is_silent());

        drop(holder);
        assert_eq!(first.reply(), "Admitted");
        assert!(second.is_silent());
        assert_eq!(first.ask("release"), "Done");
        assert_eq!(second.reply(), "Admitted");
        drop(second);
        drop(scene.admit(&[]).unwrap());
    }
}

#[test]
fn processes_killed_in_mid_update_never_damage_the_state() {
    // With a long path, each kill could leave the link to a socket behind in /tmp.
    let scene = Scene::in_folder("gate", slots(100));
    // A state of several pages is one whose write a kill can cut short.
    let _ballast = scene.admit(&vec![BirthToken::current(); 300]).unwrap();
    for round in 0..100 {
        let mut jobs = [scene.job(), scene.job()];
        jobs.iter_mut().for_each(|job| assert_eq!(job.ask("churn"), "Churning"));
        thread::sleep(Duration::from_micros(37 * round));
        assert!(jobs.iter().all(|job| job.is_silent()));
        drop(jobs);
        drop(scene.admit(&[]).unwrap());
    }
    assert_eq!(scene.counts(), (1, 0));
    assert_eq!(scene.lifelines().len(), 2);
}

#[test]
fn a_write_that_fails_admits_nothing_and_damages_nothing() {
    let scene = Scene::new(slots(2));
    let (mut holder, mut late) = (scene.holder(), scene.job());
    for job in [&mut holder, &mut late] {
        assert_eq!(job.ask("fill-disk"), "Done");
    }
    let refusal = late.ask("admit");
    assert!(refusal.starts_with(&format!("cannot write {}", scene.dir.display())), "{refusal}");
    assert_eq!(scene.counts(), (1, 0));

    assert_eq!(holder.ask("release"), "Done");
    drop(holder);
    let _both = [scene.holder(), scene.holder()];
}

#[test]
fn an_unwritable_directory_is_an_error_that_names_it() {
    let scene = Scene::new(slots(1));
    let parent = scene.dir.parent().unwrap();
    fs::set_permissions(parent, Permissions::from_mode(0o555)).unwrap();
    let mut job = scene.job();
    assert_eq!(job.ask("give-up-root"), "Done");
    let refusal = job.ask("admit");
    fs::set_permissions(parent, Permissions::from_mode(0o700)).unwrap();

    let dir = scene.dir.display();
    assert_eq!(refusal, format!("cannot create {dir}: Permission denied (os error 13)"));
    assert_eq!(job.ask("ready"), "Done");
}

#[test]
fn a_holder_can_finish_while_another_process_sits_on_the_lock() {
    let scene = Scene::new(slots(1));
    let ticket = scene.admit(&[BirthToken::current()]).unwrap();
    let mut waiter = scene.waiter();
    scene.locked(|| {
        assert_eq!(ticket.release_after(|| "ran"), "ran");
        drop(ticket);
    });
    // The holder's token is still alive, so this rests on its closed lifeline alone.
    assert_eq!(waiter.reply(), "Admitted");
}

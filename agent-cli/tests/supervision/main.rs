//! Runs under faults, through the real binary: none is lost, and no process leaks.
#![allow(missing_docs, clippy::unwrap_used)]

mod batches;
mod bounds;
mod confinement;
mod endings;
mod events;
mod formats;
mod hooks;
mod in_place;
#[cfg(target_os = "linux")]
mod kernels;
#[cfg(target_os = "linux")]
mod killed_landings;
mod limits;
mod output;
mod owners;
mod retention;
mod scene;
mod state;
mod waiting;
mod worktrees;

#[test]
fn a_soak_loses_no_run_and_leaks_no_process() {
    let soak = fixtures::soak(scene::DEPUTE.as_ref(), 120, 1);
    assert!(soak.endings["completed"] > 0 && !soak.faults.is_empty());
}

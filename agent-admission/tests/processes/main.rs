//! The gate, used by real processes.
#![allow(clippy::unwrap_used)]

mod faults;
mod limits;
mod liveness;
mod queue;
mod scene;

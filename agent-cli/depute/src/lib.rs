//! Hands one bounded job to another coding agent, with every safety rule on.

pub mod app;
pub mod batch_file;
pub mod findings;
mod instructions;
pub mod intake;
pub mod order;
pub mod problem;
pub mod settings;
pub mod span;

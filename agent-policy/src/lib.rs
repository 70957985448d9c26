//! Decides what a delegated agent may do.

//! Runs a granted job on a coding agent's CLI, confined and supervised.

//! Finds the agent definitions on a machine and decides which one wins.

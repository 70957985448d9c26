//! Limits concurrent jobs and their start rate across processes, under a disk lock.

//! Writing for people and for programs. Nothing else in the binary prints.

pub(crate) mod batch;
mod escapes;
pub(crate) mod run;
mod streams;
pub(crate) mod table;

pub(crate) use escapes::harmless;
pub(crate) use streams::{
    aside, colours_are_wanted, data, error, finish, is_read, json, json_line, line, problem,
    remark, text,
};

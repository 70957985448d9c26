//! The flags of a job, made from the library's list of fields.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use depute::fields::{FIELDS, Field, Flag, REVIEW_FIELDS, Takes};
use depute::input::{existing_directory, read_data};
use depute::{Attachment, Order, Result};

/// The flags of text that may be repeated. Their values make a comma list.
const LISTS: [&str; 2] = ["target", "agent"];

/// Those of a job, or else those of a review.
#[derive(Debug)]
pub(crate) struct FieldFlags<const OF_A_REVIEW: bool>(ArgMatches);

fn flags(of_a_review: bool) -> impl Iterator<Item = (&'static Field, Flag)> {
    (if of_a_review { &REVIEW_FIELDS } else { FIELDS })
        .iter()
        .filter_map(|field| Some((field, field.flag?)))
}

fn argument((field, flag): (&'static Field, Flag)) -> Arg {
    let arg = Arg::new(field.key).long(flag.long).short(flag.short).help(flag.help);
    let with_value = arg.clone().value_name(flag.value_name);
    match field.takes {
        Takes::Switch(_) => arg.action(ArgAction::SetTrue),
        Takes::Text(_) if LISTS.contains(&field.key) => with_value.action(ArgAction::Append),
        Takes::Globs(_) => with_value.action(ArgAction::Append),
        Takes::Text(_) | Takes::Tools(_) => with_value,
        Takes::Word(_, set) | Takes::Number(set) => with_value.value_parser(move |text: &str| {
            set(&mut Order::default(), text).map(|()| text.to_owned())
        }),
        Takes::Paths(_) => {
            with_value.value_parser(value_parser!(PathBuf)).action(ArgAction::Append)
        }
        Takes::Schema(_) => with_value.value_parser(value_parser!(PathBuf)),
        Takes::Revisions(_) => {
            with_value.num_args(0..=1).require_equals(true).default_missing_value("")
        }
    }
}

impl<const OF_A_REVIEW: bool> Args for FieldFlags<OF_A_REVIEW> {
    fn augment_args(command: Command) -> Command {
        command.args(flags(OF_A_REVIEW).map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const OF_A_REVIEW: bool> FromArgMatches for FieldFlags<OF_A_REVIEW> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.clone_from(matches);
        Ok(())
    }
}

impl<const OF_A_REVIEW: bool> FieldFlags<OF_A_REVIEW> {
    /// Whether the flag of the field `key` was given a value.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.try_contains_id(key).unwrap_or(false)
    }

    /// How many of the flags ask for standard input.
    pub(crate) fn reads_of_standard_input(&self) -> usize {
        let files = ["attach", "schema"].into_iter().flat_map(|key| self.paths(key));
        files.filter(|path| path == "-").count()
    }

    fn paths(&self, key: &str) -> Vec<PathBuf> {
        self.0.try_get_many::<PathBuf>(key).ok().flatten().into_iter().flatten().cloned().collect()
    }

    fn texts(&self, key: &str) -> Vec<String> {
        self.0.get_many::<String>(key).into_iter().flatten().cloned().collect()
    }

    fn text(&self, key: &str) -> String {
        self.texts(key).join(",")
    }

    /// The order that they describe. The files that they name are found from this process's own
    /// directory, and are read now.
    pub(crate) fn order(&self) -> Result<Order> {
        let mut order = Order::default();
        for (&Field { key, takes, .. }, _) in
            flags(OF_A_REVIEW).filter(|(field, _)| self.has(field.key))
        {
            match takes {
                Takes::Switch(set) => set(&mut order, self.0.get_flag(key)),
                Takes::Text(set) | Takes::Revisions(set) => set(&mut order, self.text(key)),
                Takes::Word(_, set) | Takes::Number(set) => {
                    set(&mut order, &self.text(key)).map_err(depute::Problem::input)?
                }
                Takes::Tools(set) => set(&mut order, depute::agents::tool_list(&self.text(key))),
                Takes::Globs(set) => set(&mut order, self.texts(key)),
                Takes::Paths(set) => set(&mut order, self.paths(key)),
                Takes::Schema(set) => set(&mut order, read_data(&self.paths(key)[0])?),
            }
        }
        for dir in &mut order.request.add_dirs {
            *dir = existing_directory(dir)?;
        }
        for attachment in &mut order.attachments {
            if let Attachment::File(path) = attachment {
                *attachment = Attachment::read(path)?;
            }
        }
        Ok(order)
    }
}

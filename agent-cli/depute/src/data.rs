//! One job written as data: a task of a batch file, or the arguments of an MCP call.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::fields::{Field, Takes};
use crate::input::read_data;
use crate::{Caller, Order, Problem, Result};

/// Named values. Reading one takes it out.
pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// The order that these describe, by the keys of `fields`. An unknown key is refused.
    pub fn into_order(mut self, fields: &[Field], caller: &Caller) -> Result<Order> {
        self.check_keys(fields.iter().map(|field| field.key))?;
        let mut order = Order::default();
        fields.iter().try_for_each(|field| self.move_to(&mut order, field, caller))?;
        Ok(order)
    }

    pub(crate) fn check_keys<'a>(&self, known: impl Iterator<Item = &'a str>) -> Result<()> {
        let known: Vec<_> = known.collect();
        let Some(unknown) = self.0.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        Err(Problem::input(format!("Unknown key `{unknown}`."))
            .hint(format!("The keys are {}.", known.join(", "))))
    }

    fn move_to(&mut self, order: &mut Order, field: &Field, caller: &Caller) -> Result<()> {
        let key = field.key;
        let Some(value) = self.0.get(key).filter(|value| !value.is_null()) else { return Ok(()) };
        match (field.takes, value) {
            (Takes::Switch(set), _) => set(order, self.flag(key)?),
            (Takes::Revisions(_), Value::Bool(false)) => {}
            (Takes::Revisions(set), Value::Bool(true)) => set(order, String::new()),
            (Takes::Text(set) | Takes::Revisions(set), _) => {
                set(order, self.text(key)?.unwrap_or_default())
            }
            (Takes::Word(_, set) | Takes::Number(set), _) => {
                set(order, &self.text(key)?.unwrap_or_default()).map_err(|why| wrong(key, why))?;
            }
            (Takes::Tools(set), _) => {
                set(order, self.list(key, agent_def::tool_list)?.unwrap_or_default())
            }
            (Takes::Globs(set), _) => {
                set(order, self.list(key, |glob| vec![glob.to_owned()])?.unwrap_or_default())
            }
            (Takes::Paths(set), _) => {
                let paths = self.list(key, |path| vec![path.to_owned()])?.unwrap_or_default();
                set(order, paths.into_iter().map(Into::into).collect());
            }
            // Models often put an object in a string, and may not name a file.
            (Takes::Schema(set), Value::String(text)) if caller.is_model() => {
                set(
                    order,
                    text.parse()
                        .map_err(|_| Problem::input("`schema` must be a JSON Schema object."))?,
                );
            }
            (Takes::Schema(set), Value::String(path)) => {
                set(order, read_data(&caller.dir()?.join(path))?)
            }
            (Takes::Schema(set), inline) => set(order, inline.clone()),
        }
        Ok(())
    }

    /// The value of `key`, if it has one.
    pub fn take<T: for<'de> Deserialize<'de>>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| wrong(key, error))
    }

    /// YAML reads `id: 7` as a number, which its author didn't mean.
    pub fn text(&mut self, key: &str) -> Result<Option<String>> {
        if let Some(number @ Value::Number(_)) = self.0.get_mut(key).filter(|_| key != "prompt") {
            *number = number.to_string().into();
        }
        self.take(key)
    }

    /// The text of `key`, as `parse` reads it.
    pub fn parsed<T, E: ToString>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.text(key)?.map(|text| parse(&text).map_err(|error| wrong(key, error))).transpose()
    }

    /// Older YAML, which many people know, also has `yes` and `no`.
    fn flag(&mut self, key: &str) -> Result<bool> {
        match self.0.get(key).and_then(Value::as_str) {
            Some("yes") => Ok(true),
            Some("no") => Ok(false),
            _ => Ok(self.take(key)?.unwrap_or_default()),
        }
    }

    /// A list, or one string that `split` divides.
    pub fn list(
        &mut self,
        key: &str,
        split: fn(&str) -> Vec<String>,
    ) -> Result<Option<Vec<String>>> {
        if let Some(value) = self.0.get_mut(key)
            && let Some(text) = value.as_str()
        {
            *value = split(text).into();
        }
        self.take(key)
    }
}

pub(crate) fn wrong(key: &str, why: impl ToString) -> Problem {
    Problem::input(format!("`{key}` is wrong: {}.", why.to_string()))
}

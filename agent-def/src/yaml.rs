//! The one door to `serde_yaml`, with limits on depth and on what aliases expand to.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::nesting::{self, Extent};
use crate::{Problem, excerpt};

const MAX_DEPTH: usize = 64;
pub(crate) const MAX_NODES: usize = 100_000;
/// Few nodes can still be large, when each is an alias of one long string.
const MAX_REPEATED_BYTES: usize = 16 << 20;

/// Reads one YAML (or JSON) document, in time and memory linear in its length.
///
/// Merge keys (`<<`) are applied. A repeated key, a custom tag and nesting 64 deep are refused,
/// and so are aliases that add 100,000 nodes or 16 MiB of text.
///
/// ```
/// let value = agent_def::yaml_to_json("tasks: [{id: 1}]")?;
/// assert_eq!(value["tasks"][0]["id"], 1);
/// assert!(agent_def::yaml_to_json(&"[".repeat(32_000)).is_err());
/// # Ok::<(), agent_def::Problem>(())
/// ```
pub fn yaml_to_json(text: &str) -> Result<Value, Problem> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let extent = guard(text, usize::MAX)?;
    // Without aliases there is at most one empty value, which has no token, for each byte.
    let spare = if extent.has_aliases { MAX_NODES } else { text.len() + 2 };
    expand(text, extent.nodes + spare).map_err(|(Fault::Syntax(why) | Fault::Limit(why))| why)
}

/// Why a document was not read.
pub(crate) enum Fault {
    /// Worth recovering from.
    Syntax(Problem),
    Limit(Problem),
}

/// Refuses text that is too deep or has too many nodes as it stands.
pub(crate) fn guard(text: &str, max_nodes: usize) -> Result<Extent, Problem> {
    match nesting::measure(text) {
        extent if extent.depth >= MAX_DEPTH => Err(Limit::Depth.into()),
        extent if extent.nodes >= max_nodes => Err(Limit::Nodes.into()),
        extent => Ok(extent),
    }
}

/// Reads front matter, or a part of it.
pub(crate) fn read(text: &str) -> Result<Value, Fault> {
    guard(text, MAX_NODES).map_err(Fault::Limit)?;
    expand(text, MAX_NODES)
}

pub(crate) fn write(value: &Value) -> String {
    serde_yaml::to_string(value).expect("every JSON value is a YAML value")
}

fn expand(text: &str, nodes: usize) -> Result<Value, Fault> {
    let budget = Budget {
        nodes: Cell::new(nodes),
        bytes: Cell::new(2 * text.len() + MAX_REPEATED_BYTES),
        passed: Cell::new(None),
    };
    let document = serde_yaml::Deserializer::from_str(text);
    Node { budget: &budget, depth: 0 }.deserialize(document).map_err(|error| {
        let message = error.to_string();
        match budget.passed.get() {
            Some(limit) => Fault::Limit(limit.into()),
            None if message.starts_with("repetition limit") => Fault::Limit(Limit::Nodes.into()),
            None => Fault::Syntax(Problem {
                line: error.location().map(|location| location.line()),
                cause: format!("invalid YAML: {}", excerpt(&message, 200)),
                fix:
                    "check the indentation, and quote text that holds `: ` or starts with a symbol"
                        .into(),
            }),
        }
    })
}

#[derive(Clone, Copy)]
enum Limit {
    Depth,
    Nodes,
    Bytes,
}

impl From<Limit> for Problem {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::Depth => Self::new("nested too deep: the limit is 64 levels", "flatten it"),
            Limit::Nodes => Self::new(
                "the YAML expands past the limit of 100,000 nodes",
                "use fewer aliases (`*name`) or shorter lists",
            ),
            Limit::Bytes => Self::new(
                "the YAML's aliases expand past the limit of 16 MiB",
                "use fewer aliases (`*name`) of long text",
            ),
        }
    }
}

struct Budget {
    nodes: Cell<usize>,
    bytes: Cell<usize>,
    passed: Cell<Option<Limit>>,
}

impl Budget {
    fn spend<E: de::Error>(&self, left: &Cell<usize>, cost: usize, limit: Limit) -> Result<(), E> {
        left.set(left.get().saturating_sub(cost));
        if left.get() == 0 { Err(self.refuse(limit)) } else { Ok(()) }
    }

    fn refuse<E: de::Error>(&self, limit: Limit) -> E {
        self.passed.set(Some(limit));
        E::custom("over a limit")
    }
}

/// Builds a JSON value and pays for it as it goes.
#[derive(Clone, Copy)]
struct Node<'a> {
    budget: &'a Budget,
    depth: usize,
}

impl Node<'_> {
    fn child<E: de::Error>(self) -> Result<Self, E> {
        match self.depth + 1 {
            MAX_DEPTH => Err(self.budget.refuse(Limit::Depth)),
            depth => Ok(Self { depth, ..self }),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        self.budget.spend(&self.budget.nodes, 1, Limit::Nodes)?;
        input.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($kind:ty) => $convert:expr;)*) => {$(
        fn $method<E: de::Error>(self, value: $kind) -> Result<Value, E> {
            Ok($convert(value))
        }
    )*};
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value without a `!tag`")
    }

    scalars! {
        visit_bool(bool) => Value::from;
        visit_i64(i64) => Value::from;
        visit_u64(u64) => Value::from;
        visit_f64(f64) => Value::from;
        visit_i128(i128) => |value: i128| Value::from(value.to_string());
        visit_u128(u128) => |value: u128| Value::from(value.to_string());
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.budget.spend(&self.budget.bytes, text.len(), Limit::Bytes)?;
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(child)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let (mut map, mut merged) = (Map::new(), Vec::new());
        while let Some((key, value)) = input.next_entry_seed(child, child)? {
            let key = match key {
                Value::String(key) => key,
                Value::Array(_) | Value::Object(_) => {
                    return Err(de::Error::custom("a key is a list or a map"));
                }
                scalar => scalar.to_string(),
            };
            match value {
                Value::Object(_) if key == "<<" => merged.push(value),
                Value::Array(maps) if key == "<<" && maps.iter().all(Value::is_object) => {
                    merged.extend(maps);
                }
                _ if map.contains_key(&key) => {
                    return Err(de::Error::custom(format_args!("the key `{key}` is repeated")));
                }
                _ => drop(map.insert(key, value)),
            }
        }
        for defaults in merged {
            let Value::Object(defaults) = defaults else { continue };
            for (key, value) in defaults {
                map.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(map))
    }
}

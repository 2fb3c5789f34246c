//! What an expression stands for.

use std::rc::Rc;

use super::tokens::Token;
use crate::effects::walk::text::{UNKNOWN, is_known};

#[derive(Clone)]
pub enum Value {
    /// A string, a path or a number. What is not known is a hole.
    Text(Rc<str>),
    Truth(bool),
    List(Rc<Vec<Value>>),
    Map(Rc<Vec<(String, Value)>>),
    /// The lines of a file, all of them and in order, and perhaps more after them.
    Lines(Rc<Lines>),
    /// A module or a function from one, by its dotted name.
    Name(Rc<str>),
    /// An open file, by its position among the program's.
    File(usize),
    Function(Rc<Function>),
}

pub struct Lines {
    /// What joining them with `separator` gives.
    pub joined: String,
    pub separator: String,
}

pub struct Function {
    pub parameters: Vec<String>,
    pub body: Vec<Token>,
}

/// The arguments of one call.
#[derive(Default, Clone)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Value {
    pub fn unknown() -> Self {
        UNKNOWN.into()
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(Rc::new(items.into_iter().map(Into::into).collect()))
    }

    pub fn lines(joined: &str, separator: &str) -> Self {
        Self::Lines(Rc::new(Lines { joined: joined.into(), separator: separator.into() }))
    }

    /// Lines joined by `separator`.
    pub fn joined(&self, separator: &str) -> &str {
        match self {
            Self::Lines(lines) if lines.separator == separator => &lines.joined,
            _ => UNKNOWN,
        }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { UNKNOWN }
    }

    /// The items of a list; anything else is one item.
    pub fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// How much work copying or joining it can cause, in tokens.
    pub fn weight(&self) -> usize {
        1 + match self {
            Self::Text(text) => text.len() / 64,
            Self::Lines(lines) => lines.joined.len() / 64,
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(entries) => entries.iter().map(|entry| entry.1.weight()).sum(),
            _ => 0,
        }
    }

    pub fn holds(&self) -> Option<bool> {
        match self {
            Self::Truth(holds) => Some(*holds),
            Self::Text(text) if is_known(text) => Some(!text.is_empty() && &**text != "0"),
            Self::File(_) => Some(true),
            _ => None,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Option<bool>> for Value {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or_else(Self::unknown, Self::Truth)
    }
}

impl Arguments {
    pub fn text(&self, position: usize) -> &str {
        self.positional.get(position).map_or(UNKNOWN, Value::text)
    }

    /// A keyword argument, or an entry of an object of options.
    pub fn option(&self, name: &str) -> Option<&Value> {
        let objects = self
            .positional
            .iter()
            .filter_map(|v| if let Value::Map(map) = v { Some(map.iter()) } else { None });
        self.named
            .iter()
            .chain(objects.flatten())
            .find(|entry| entry.0 == name)
            .map(|entry| &entry.1)
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|entry| &entry.1))
    }

    pub fn callback(&self) -> Option<Rc<Function>> {
        self.positional
            .iter()
            .find_map(|v| if let Value::Function(f) = v { Some(f.clone()) } else { None })
    }

    /// The same call with its receiver as the first argument.
    pub fn after(mut self, receiver: Value) -> Self {
        self.positional.insert(0, receiver);
        self
    }
}

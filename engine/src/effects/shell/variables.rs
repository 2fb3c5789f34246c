//! Variables and arrays.

use std::rc::Rc;

use super::syntax::Assignment;
use crate::effects::walk::Walk;
use crate::effects::walk::text::{self, from_path};

/// Variables as they were before something hid them.
pub type Saved = Vec<(String, Option<Rc<Variable>>)>;

#[derive(Clone, Default, PartialEq)]
pub struct Variable {
    /// Subscripts with their values. A scalar has the one subscript `0`; an unset variable none.
    pub items: Vec<(String, String)>,
    pub is_exported: bool,
    pub is_associative: bool,
    /// The variable that it stands for, after `declare -n`.
    pub refers_to: Option<String>,
}

impl Variable {
    fn set(&mut self, key: String, value: String, append: bool) {
        match self.items.iter_mut().rev().find(|item| item.0 == key) {
            Some(item) if append => item.1 += &value,
            Some(item) => item.1 = value,
            None => self.items.push((key, value)),
        }
    }

    fn push(&mut self, value: String) {
        let last = self.items.last().and_then(|item| item.0.parse::<usize>().ok());
        self.items.push((last.map_or(0, |last| last.saturating_add(1)).to_string(), value));
    }
}

/// Splits `NAME=value`.
pub fn split_assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| shuck_ast::is_shell_variable_name(name))
}

impl Walk<'_> {
    /// The name of the variable that `name` stands for.
    pub(super) fn referent<'n>(&'n self, name: &'n str) -> &'n str {
        self.shell.variables.get(name).and_then(|own| own.refers_to.as_deref()).unwrap_or(name)
    }

    pub(super) fn variable_mut(&mut self, name: &str) -> &mut Variable {
        self.shell.version += 1;
        let name = self.referent(name).to_owned();
        Rc::make_mut(Rc::make_mut(&mut self.shell.variables).entry(name).or_default())
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<String>) {
        let is_exported = self.shell.has_option("allexport");
        let variable = self.variable_mut(name);
        variable.set("0".into(), value.into(), false);
        variable.is_exported |= is_exported;
    }

    pub fn export(&mut self, name: &str, value: impl Into<String>) {
        self.set_variable(name, value);
        self.variable_mut(name).is_exported = true;
    }

    /// Exports the `NAME=value` words at the start of `words`, and returns the rest.
    pub fn export_leading<'w>(&mut self, mut words: &'w [String]) -> &'w [String] {
        while let Some((word, rest)) = words.split_first()
            && let Some((name, value)) = split_assignment(word)
        {
            self.export(name, value);
            self.report_variable(name, value);
            words = rest;
        }
        words
    }

    pub(super) fn set_array(&mut self, name: &str, values: Vec<String>) {
        let variable = self.variable_mut(name);
        variable.items.clear();
        values.into_iter().for_each(|value| variable.push(value));
    }

    /// A variable's value, if the command or the shell sets it.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.shell.variables.get(self.referent(name)) {
            Some(variable) => variable.items.first().map(|item| item.1.clone()),
            None => self.inherited(name),
        }
    }

    /// What the agent's shell most likely has. Only paths are taken: other values may be secret.
    fn inherited(&self, name: &str) -> Option<String> {
        match name {
            "PWD" => self.shell.logical_dir.as_ref().or(self.shell.dir.as_ref()).map(from_path),
            "HOME" => self.repo.home().map(from_path),
            "IFS" => Some(" \t\n".into()),
            "BASH_SOURCE" => self.shell.arguments.first().cloned(),
            _ => self.repo.env(name).filter(|value| {
                let names_place = ["DIR", "ROOT", "HOME"].iter().any(|end| name.ends_with(end));
                names_place && text::to_path(value).has_root()
            }),
        }
    }

    /// Does an assignment, and returns the value as one text.
    pub(super) fn assign(&mut self, assignment: &Assignment) -> String {
        let name = &assignment.name;
        let mut values = Vec::new();
        for (key, word) in &assignment.values {
            match key {
                Some(key) => values.push((Some(self.key(name, key)), self.expand_value(word))),
                None if assignment.is_array => {
                    values.extend(self.expand_word(word, true).into_iter().map(|v| (None, v)));
                }
                None => values.push((Some("0".into()), self.expand_value(word))),
            }
        }
        let all = values.iter().map(|value| value.1.as_str()).collect::<Vec<_>>().join(" ");
        let is_exported = self.shell.has_option("allexport");
        let variable = self.variable_mut(name);
        variable.is_exported |= is_exported;
        if assignment.is_array && !assignment.append {
            variable.items.clear();
        }
        for (key, value) in values {
            match key {
                Some(key) => variable.set(key, value, assignment.append && !assignment.is_array),
                None => variable.push(value),
            }
        }
        all
    }

    /// A subscript's value: text for an associative array, otherwise a number.
    pub(super) fn key(&mut self, name: &str, subscript: &[super::syntax::Part]) -> String {
        let key = self.expand_text(subscript);
        if self.shell.variables.get(name).is_some_and(|variable| variable.is_associative) {
            return key;
        }
        match self.number(&key) {
            Some(number) => number.to_string(),
            None if matches!(&*key, "@" | "*") => key,
            None => text::UNKNOWN.into(),
        }
    }

    pub(super) fn saved(&self, name: &str) -> (String, Option<Rc<Variable>>) {
        (name.into(), self.shell.variables.get(name).cloned())
    }

    pub(super) fn restore_variables(&mut self, saved: Saved) {
        for (name, old) in saved.into_iter().rev() {
            let variables = Rc::make_mut(&mut self.shell.variables);
            match old {
                Some(old) => variables.insert(name, old),
                None => variables.remove(&name),
            };
        }
    }
}

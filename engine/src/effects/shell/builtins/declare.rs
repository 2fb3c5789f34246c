//! The builtins that declare variables.

use std::rc::Rc;

use super::{options, value};
use crate::effects::shell::syntax::Assignment;
use crate::effects::shell::variables::split_assignment;
use crate::effects::walk::text::{UNKNOWN, is_known};
use crate::effects::walk::{Data, Status, Walk};

impl Walk<'_> {
    /// `export`, `declare`, `local` and their kin.
    pub fn declare(&mut self, builtin: &str, words: &[String], declared: &[Assignment]) -> Status {
        let (options, operands) = options(words, "");
        let has = |letter| value(&options, letter).is_some();
        let is_local = !matches!(builtin, "export" | "readonly") && !has('g');
        let given =
            operands.iter().map(|word| split_assignment(word).map_or(word.as_str(), |p| p.0));
        let names: Vec<_> = given.chain(declared.iter().map(|one| one.name.as_str())).collect();
        for name in names.iter().filter(|_| !has('f') && !has('p')) {
            let saved = self.saved(name);
            if is_local && let Some((_, hidden)) = Rc::make_mut(&mut self.shell.hidden).last_mut() {
                hidden.push(saved);
            }
            if has('n') {
                Rc::make_mut(&mut self.shell.variables).remove(*name);
            }
            if has('A') {
                self.variable_mut(name).is_associative = true;
            }
        }
        let mut values: Vec<_> =
            declared.iter().map(|one| (&*one.name, self.assign(one))).collect();
        for word in operands {
            match split_assignment(word) {
                Some((name, value)) => {
                    self.set_variable(name, value);
                    values.push((name, value.into()));
                }
                None if builtin == "export" => {
                    let value = self.variable(word).unwrap_or(UNKNOWN.into());
                    self.set_variable(word, value.clone());
                    values.push((word, value));
                }
                None => {}
            }
        }
        self.as_process(builtin, words, |walk| {
            for (name, value) in &values {
                walk.variable_mut(name).is_exported |= builtin == "export" || has('x');
                walk.report_variable(name, value);
                if has('n') && is_known(value) {
                    walk.variable_mut(name).refers_to = Some(value.clone());
                } else if has('n') || has('i') {
                    walk.set_variable(name, UNKNOWN);
                }
            }
            if names.is_empty() || has('p') {
                walk.print(Data::UNKNOWN);
            }
            Status::Success
        })
    }
}

//! One simple command: its words, its assignments, and what it names.

use std::rc::Rc;

use super::Jump;
use super::syntax::{Redirect, Simple, Statement};
use crate::effects::walk::{Data, Status, Walk};
use crate::text::command_line;

impl Walk<'_> {
    pub(super) fn run_simple(&mut self, simple: &Simple, redirects: &[Redirect]) -> Status {
        let mut words: Vec<String> = Vec::new();
        for word in &simple.words {
            let is_needed = !words.first().is_some_and(|name| ignores_values(name));
            words.extend(self.expand_word(word, is_needed));
        }
        let replaced = self.redirect(redirects);
        let status = match words.as_slice() {
            [] => self.run_assignments(simple, redirects),
            [only] if only == "exec" => return Status::Success,
            [name, arguments @ ..] if is_declaration(name) => {
                self.declare(name, arguments, &simple.declared)
            }
            _ => self.run_with_assignments(simple, &words),
        };
        self.undo_redirects(replaced);
        status
    }

    fn run_assignments(&mut self, simple: &Simple, redirects: &[Redirect]) -> Status {
        if simple.assignments.is_empty() {
            // `$(<file)` is the file's content.
            if redirects.iter().any(|redirect| redirect.kind == super::syntax::RedirectKind::Input)
            {
                let content = self.input();
                self.print(content);
            }
            return Status::Likely;
        }
        self.shell.status = Status::Success;
        let assign = |one: &super::syntax::Assignment| (one.name.clone(), self.assign(one));
        let values: Vec<_> = simple.assignments.iter().map(assign).collect();
        self.as_process("", &[], |walk| {
            values.iter().for_each(|(name, value)| walk.report_variable(name, value));
            walk.shell.status
        })
    }

    fn run_with_assignments(&mut self, simple: &Simple, words: &[String]) -> Status {
        let (mut saved, mut values) = (Vec::new(), Vec::new());
        for assignment in &simple.assignments {
            saved.push(self.saved(&assignment.name));
            let version = self.shell.version;
            let value = self.assign(assignment);
            values.push((assignment.name.clone(), self.shown(&value)));
            self.variable_mut(&assignment.name).is_exported = true;
            self.shell.version = version;
        }
        let first = self.found.commands.len();
        let status = self.run_named(words);
        if values.iter().any(|(_, value)| self.mentions_guarded(value)) {
            self.opaque("its environment names a guarded file");
        }
        if let Some(invocation) = self.found.commands.get_mut(first) {
            invocation.env.extend(values);
        }
        self.restore_variables(saved);
        status
    }

    /// Runs an alias, a function, a builtin or a program.
    pub(super) fn run_named(&mut self, words: &[String]) -> Status {
        let Some((name, arguments)) = words.split_first() else { return Status::Success };
        if self.shell.has_option("expand_aliases") && self.shell.aliases.contains_key(name) {
            let aliases = self.shell.aliases.clone();
            let text = Rc::make_mut(&mut self.shell.aliases).remove(name).unwrap_or_default();
            let status = self.evaluate_script(&command_line(&text, arguments));
            self.shell.aliases = aliases;
            return status;
        }
        match self.shell.functions.get(name).cloned() {
            Some(body) => self.call_function(&body, arguments),
            None => self.run_builtin_or_program(words),
        }
    }

    pub(super) fn run_builtin_or_program(&mut self, words: &[String]) -> Status {
        let Some((name, arguments)) = words.split_first() else { return Status::Success };
        match super::builtins::find(name) {
            Some(builtin) => {
                self.as_process(name, arguments, |walk| builtin(walk, name, arguments))
            }
            None => self.run_program(words),
        }
    }

    /// Runs a builtin that also exists as a program, for `env`, `xargs` and the like.
    pub fn run_utility(&mut self, name: &str, arguments: &[String]) -> Option<Status> {
        let is_utility =
            matches!(name, "echo" | "printf" | "test" | "[" | "true" | "false" | "pwd");
        let builtin = super::builtins::find(name).filter(|_| is_utility)?;
        Some(self.as_process(name, arguments, |walk| builtin(walk, name, arguments)))
    }

    fn call_function(&mut self, body: &Statement, arguments: &[String]) -> Status {
        // Where it is not known when a function stops calling itself, a few levels tell enough.
        if self.record.branches > 0 && self.shell.hidden.len() >= 4 && self.is_recursing(body) {
            self.opaque("a function calls itself");
            self.print(Data::UNKNOWN);
            return Status::Unknown;
        }
        Rc::make_mut(&mut self.shell.hidden).push((std::ptr::from_ref(body).addr(), Vec::new()));
        let status = self.with_arguments(arguments, |walk| walk.run_statement(body));
        let (_, hidden) = Rc::make_mut(&mut self.shell.hidden).pop().unwrap_or_default();
        self.restore_variables(hidden);
        status
    }

    fn is_recursing(&self, body: &Statement) -> bool {
        self.shell.hidden.iter().any(|(address, _)| *address == std::ptr::from_ref(body).addr())
    }

    /// Runs a function's body or a sourced file with `$1` and so on, up to a `return`.
    pub(super) fn with_arguments(
        &mut self,
        arguments: &[String],
        work: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let zero = self.shell.arguments.first().map_or("bash", String::as_str).to_owned();
        let own = std::iter::once(zero).chain(arguments.iter().cloned()).collect();
        let outer = std::mem::replace(&mut self.shell.arguments, Rc::new(own));
        let branches = self.record.branches;
        let status = work(self);
        self.shell.arguments = outer;
        self.shell.jump = self.shell.jump.filter(|jump| *jump != Jump::Return);
        // A branch may have returned early, with another status.
        if self.record.branches == branches { status } else { Status::Unknown }
    }
}

fn is_declaration(name: &str) -> bool {
    matches!(name, "export" | "declare" | "typeset" | "local" | "readonly")
}

/// Whether a command can do with a hole where a value is costly to compute.
fn ignores_values(name: &str) -> bool {
    matches!(name, "echo" | "printf" | "test" | "[" | ":" | "gh" | "ls" | "wc")
}

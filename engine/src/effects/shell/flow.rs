//! Lists, pipelines and branches.
//!
//! A branch that certainly does not run is skipped. One that may run is walked, and the shell goes
//! on as if commands succeed.

use std::rc::Rc;

use super::syntax::{Arm, Command, List, Statement, Word};
use crate::effects::walk::text::is_known;
use crate::effects::walk::{Status, Walk};
use crate::glob::wildcard;

impl Walk<'_> {
    pub(super) fn run_list(&mut self, list: &[Statement]) -> Status {
        let mut status = Status::Success;
        for statement in list {
            if self.shell.jump.is_some() || self.has_failed() {
                self.record.has_skipped = true;
                break;
            }
            status = self.run_statement(statement);
            if let Some(dir) = self.shell.dir_on_failure.take() {
                self.shell.enter(Some(dir));
            }
        }
        status
    }

    pub(super) fn run_statement(&mut self, statement: &Statement) -> Status {
        let run = |walk: &mut Self| {
            let cause = std::mem::replace(&mut walk.actor.cause, statement.text.clone());
            let consumers = walk.shell.consumers.len();
            let status = walk.deeper(|walk| walk.run_command(statement));
            walk.finish_consumers(consumers);
            walk.actor.cause = cause;
            status
        };
        let status = if statement.background {
            self.found.background = true;
            self.subshell(run);
            Status::Success
        } else {
            run(self)
        };
        self.shell.status = if statement.negated { status.opposite() } else { status };
        self.shell.status
    }

    fn run_command(&mut self, statement: &Statement) -> Status {
        if let Command::Simple(simple) = &statement.command {
            return self.run_simple(simple, &statement.redirects);
        }
        let replaced = self.redirect(&statement.redirects);
        let status = match &statement.command {
            Command::Simple(_) => Status::Success,
            Command::Pipeline(stages) => self.run_pipeline(stages),
            Command::Chain(first, links) => self.run_chain(first, links),
            Command::Group(list) => self.run_list(list),
            Command::Subshell(list) => self.subshell(|walk| walk.run_list(list)),
            Command::If(arms, otherwise) => self.run_if(arms, otherwise),
            Command::For { name, words, body } => self.run_for(name, words, body),
            Command::While { condition, until, body, step } => {
                self.run_while(condition, *until, body, step)
            }
            Command::Case(word, arms) => self.run_case(word, arms),
            Command::Test(test) => self.run_test(test).into(),
            Command::Arithmetic(sum) => self.calculate(sum).map(|number| number != 0).into(),
            Command::Function(name, body) => {
                Rc::make_mut(&mut self.shell.functions).insert(name.clone(), body.clone());
                Status::Success
            }
            Command::Unparsed(text) => self.guess_from_text(text),
        };
        self.undo_redirects(replaced);
        status
    }

    fn run_pipeline(&mut self, stages: &[Statement]) -> Status {
        let (mut piped, mut status) = (None, Status::Success);
        for (index, stage) in stages.iter().enumerate() {
            let alone = |walk: &mut Self| walk.subshell(|walk| walk.run_statement(stage));
            let fed = |walk: &mut Self| match piped {
                Some(input) => walk.feeding(input, alone),
                None => alone(walk),
            };
            if index + 1 == stages.len() {
                status = fed(self);
            } else {
                piped = Some(self.capturing(fed).1);
            }
        }
        if status == Status::Success && self.shell.has_option("pipefail") {
            return Status::Likely;
        }
        status
    }

    fn run_chain(&mut self, first: &Statement, links: &[(bool, Statement)]) -> Status {
        let mut status = self.run_statement(first);
        for (after_success, next) in links {
            status = match status.holds() {
                _ if self.shell.jump.is_some() => break,
                Some(holds) if holds == *after_success => self.run_statement(next),
                Some(_) => {
                    self.record.has_skipped = true;
                    status
                }
                None if *after_success => {
                    let version = self.shell.version;
                    let second = self.run_statement(next);
                    if status == Status::Unknown && self.shell.version != version {
                        self.guessed();
                    }
                    match (self.shell.jump.take(), second) {
                        (None, Status::Success | Status::Likely) => status,
                        (None, other) => other,
                        (Some(_), _) => Status::Failure,
                    }
                }
                None if self.shell.dir_on_failure.is_some() => self.run_after_failed_cd(next),
                None => match self.aside(|walk| walk.run_statement(next)) {
                    (_, true) | (Status::Success, _) => Status::Success,
                    _ => status,
                },
            };
        }
        status
    }

    /// Walks what `||` runs after `cd` to a missing directory. If that gives up, the rest of the
    /// command is walked as it was meant.
    fn run_after_failed_cd(&mut self, next: &Statement) -> Status {
        let old_dir = self.shell.dir_on_failure.take();
        let meant = self.shell.clone();
        self.shell.enter(old_dir);
        let (status, jumps) = self.perhaps(|walk| walk.run_statement(next));
        if jumps {
            self.shell = meant;
        }
        if jumps { Status::Success } else { status }
    }

    /// Walks what may or may not run, and says whether it ends in a jump.
    pub fn perhaps(&mut self, work: impl FnOnce(&mut Self) -> Status) -> (Status, bool) {
        self.record.branches += 1;
        let outer = std::mem::replace(&mut self.record.branch, self.record.branches);
        let version = self.shell.version;
        let status = work(self);
        self.record.branch = outer;
        let jumps = self.shell.jump.take().is_some();
        if self.shell.version != version && !jumps {
            self.guessed();
        }
        (status, jumps)
    }

    /// Like [`Walk::perhaps`], and the shell goes on as if it had not run.
    pub fn aside(&mut self, work: impl FnOnce(&mut Self) -> Status) -> (Status, bool) {
        let before = self.shell.clone();
        let result = self.perhaps(work);
        self.shell = before;
        result
    }

    /// Walks each of several alternatives from the same state, and goes on from the first that
    /// does not end in a jump.
    fn run_any(&mut self, bodies: &[&List]) -> Status {
        let (before, mut after) = (self.shell.clone(), None);
        for body in bodies {
            let jumps = self.perhaps(|walk| walk.run_list(body)).1;
            let left = std::mem::replace(&mut self.shell, before.clone());
            after = after.or((!jumps).then_some(left));
        }
        self.shell = after.unwrap_or(before);
        Status::Unknown
    }

    fn run_if(&mut self, arms: &[(List, List)], otherwise: &List) -> Status {
        let (mut possible, mut last) = (Vec::new(), otherwise);
        for (condition, body) in arms {
            match self.run_list(condition).holds() {
                Some(true) => {
                    last = body;
                    break;
                }
                Some(false) => {}
                None => possible.push(body),
            }
        }
        self.record.has_skipped |= possible.len() < arms.len();
        if possible.is_empty() {
            return self.run_list(last);
        }
        possible.push(last);
        self.run_any(&possible)
    }

    fn run_case(&mut self, word: &Word, arms: &[Arm]) -> Status {
        let subject = self.expand_text(word);
        let (mut possible, mut is_certain) = (Vec::new(), is_known(&subject));
        let mut falls = false;
        for arm in arms {
            let patterns: Vec<_> = arm.patterns.iter().map(|p| self.expand_pattern(p)).collect();
            let cost = subject.len().saturating_mul(patterns.iter().map(String::len).sum());
            is_certain &= patterns.iter().all(|p| is_known(p)) && self.compute(cost).is_some();
            if !is_certain || falls || patterns.iter().any(|p| wildcard::matches(p, &subject)) {
                possible.push(&arm.body);
                falls = arm.falls_through;
                if is_certain && !falls {
                    break;
                }
            }
        }
        self.record.has_skipped |= possible.len() < arms.len();
        match possible.as_slice() {
            [only] if is_certain => self.run_list(only),
            _ => self.run_any(&possible),
        }
    }
}

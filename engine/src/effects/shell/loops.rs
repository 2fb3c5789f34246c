//! Loops: pass by pass while that is known and affordable, then as one pass that stands for the rest.

use super::Jump;
use super::syntax::{List, Word};
use crate::effects::walk::text::{UNKNOWN, is_known};
use crate::effects::walk::{Status, Walk};
use crate::effects::{Access, limits};

/// The passes of a `while` loop that are walked one by one, unless they read input.
const PASSES: usize = 100;

impl Walk<'_> {
    /// Walks a loop's body once, and says whether the loop goes on.
    fn run_pass(&mut self, body: &List) -> bool {
        self.shell.loops += 1;
        self.run_list(body);
        self.shell.loops -= 1;
        let (jump, goes_on) = match self.shell.jump {
            None | Some(Jump::Continue(..=1)) => (None, self.count_command()),
            Some(Jump::Break(..=1)) => (None, false),
            Some(Jump::Break(levels)) => (Some(Jump::Break(levels - 1)), false),
            Some(Jump::Continue(levels)) => (Some(Jump::Continue(levels - 1)), false),
            other => (other, false),
        };
        self.shell.jump = jump;
        goes_on
    }

    /// Walks `work` as standing for any number of passes.
    pub fn repeatedly(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.record.is_repeating, true);
        self.perhaps(|walk| {
            work(walk);
            Status::Unknown
        });
        self.record.is_repeating = outer;
    }

    /// Does `work` for each item until it says to stop. In a very long run, the items that name
    /// nothing guarded are replaced by one that is unknown.
    pub fn for_each_item(
        &mut self,
        items: &[String],
        mut work: impl FnMut(&mut Self, &str) -> bool,
    ) {
        let mut has_skipped = false;
        for item in items {
            let is_spent = self.spent.commands > limits::COMMANDS / 2;
            if !is_known(item) {
                self.repeatedly(|walk| _ = work(walk, item));
            } else if is_spent || self.is_weary() && !self.names_guarded(item, Access::Write) {
                has_skipped = true;
            } else if !work(self, item) {
                return;
            }
        }
        if has_skipped {
            self.repeatedly(|walk| _ = work(walk, UNKNOWN));
        }
    }

    pub(super) fn run_for(&mut self, name: &str, words: &[Word], body: &List) -> Status {
        let items: Vec<_> = words.iter().flat_map(|word| self.expand_word(word, true)).collect();
        self.for_each_item(&items, |walk, item| {
            walk.set_variable(name, item);
            walk.run_pass(body)
        });
        Status::Unknown
    }

    pub(super) fn run_while(
        &mut self,
        condition: &List,
        until: bool,
        body: &List,
        step: &List,
    ) -> Status {
        let pass = |walk: &mut Self| walk.run_pass(body) && walk.run_pass(step);
        let mut idle_passes = 0;
        loop {
            let (variables, lines) = (self.shell.variables.clone(), self.spent.lines);
            let holds = self.run_list(condition).holds();
            let has_read = self.spent.lines != lines;
            if holds == Some(until) || self.shell.jump.is_some() {
                return Status::Success;
            }
            if holds.is_some() && idle_passes < PASSES && !self.is_weary() {
                if !pass(self) {
                    return Status::Success;
                }
                let is_same = variables == self.shell.variables;
                idle_passes += if has_read {
                    0
                } else if is_same {
                    PASSES
                } else {
                    1
                };
                continue;
            }
            let has_more_lines = has_read && !self.is_weary();
            self.repeatedly(|walk| {
                // What one pass changes is unknown in the later ones.
                let tested = walk.shell.variables.clone();
                if pass(walk) && !has_more_lines {
                    let since = if has_read { &variables } else { &tested };
                    let changed =
                        walk.shell.variables.iter().filter(|(k, v)| since.get(*k) != Some(v));
                    let names: Vec<_> = changed.map(|(name, _)| name.clone()).collect();
                    names.iter().for_each(|name| walk.set_variable(name, UNKNOWN));
                    if !names.is_empty() && walk.spent.commands < limits::COMMANDS / 2 {
                        pass(walk);
                    }
                }
            });
            if !has_more_lines {
                return Status::Unknown;
            }
        }
    }
}

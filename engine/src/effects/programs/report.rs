//! Reporting each program that runs.

use std::path::PathBuf;

use super::{Call, Effects, Program, common_name};
use crate::effects::walk::text::{base_name, is_among};
use crate::effects::walk::{Status, Walk};
use crate::effects::{Doubt, Invocation, limits};

impl Walk<'_> {
    /// Reports a builtin, and makes it the one who acts in `work`.
    pub fn as_process(
        &mut self,
        name: &str,
        words: &[String],
        work: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let call = Call::read(name, Program::default(), words, false);
        let invocation = self.invocation(name, words, &call);
        self.acting_as(invocation, work)
    }

    pub(super) fn acting_as(
        &mut self,
        invocation: Invocation,
        work: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let (index, steps, opaque) =
            (self.found.commands.len(), self.record.steps.len(), self.record.opaque);
        self.expand(
            size_of::<Invocation>()
                + invocation.args.iter().map(|a| a.len() + limits::WORD_BYTES).sum::<usize>(),
        );
        self.found.commands.push(invocation);
        let parent = self.actor.process.replace(index);
        let status = work(self);
        self.actor.process = parent;
        let has_written = self.record.opaque != opaque || self.has_written_since(steps, index);
        if let Some((own, children)) =
            self.found.commands.get_mut(index..).and_then(<[_]>::split_first_mut)
        {
            own.read_only &= !has_written && children.iter().all(|child| child.read_only);
        }
        status
    }

    pub(super) fn invocation(&self, program: &str, words: &[String], call: &Call) -> Invocation {
        let mut invocation = Invocation {
            program: self.shown(program),
            args: words.iter().map(|word| self.shown(word)).collect(),
            operands: call.name.split(' ').skip(1).map(Into::into).collect(),
            dir: self.shell.dir.as_ref().map_or(self.start.clone(), |dir| self.shown_path(dir)),
            parent: self.actor.process,
            cause: self.actor.cause.clone(),
            subcommands: call.name.matches(' ').count(),
            is_rehearsal: call.is_rehearsal(),
            read_only: call.is_rehearsal() || call.effects() == Effects::None,
            before_subcommand: call.name.contains(' ').then_some(0),
            ..Invocation::default()
        };
        self.add_arguments(&mut invocation, call);
        if call.row.subcommands && !call.name.contains(' ') {
            invocation.before_subcommand = Some(call.doubtful_operands);
        }
        if let Some(first) = invocation.operands.first() {
            let spellings = call.synonyms.iter().filter(|spellings| is_among(spellings, first));
            invocation.synonyms =
                spellings.flat_map(|spellings| spellings.split(' ')).map(Into::into).collect();
        }
        invocation
    }

    fn add_arguments(&self, invocation: &mut Invocation, call: &Call) {
        invocation.operands.extend(call.operands.iter().map(|operand| self.shown(operand)));
        // Git's own options mean something else after the subcommand.
        let outer = call.outer_options.iter().filter(|_| !call.name.starts_with("git "));
        for option in outer.chain(&call.options) {
            for spelling in option.spellings.split(' ') {
                invocation.flags.push(self.shown(spelling));
                let value = option.value.as_ref().map(|value| (spelling.into(), self.shown(value)));
                invocation.values.extend(value);
            }
        }
    }

    /// The invocation that is being walked.
    pub(super) fn current(&mut self) -> Option<&mut Invocation> {
        self.found.commands.get_mut(self.actor.process?)
    }

    /// Says that the current program changes nothing.
    pub(super) fn report_read_only(&mut self) {
        if let Some(invocation) = self.current() {
            invocation.read_only = true;
        }
    }

    pub fn report_variable(&mut self, name: &str, value: &str) {
        let pair = (name.to_owned(), self.shown(value));
        if let Some(invocation) = self.current() {
            invocation.env.push(pair);
        }
    }

    pub fn report_script(&mut self, path: Option<PathBuf>) {
        let script = path.map(|path| self.shown_path(&path));
        if let Some(invocation) = self.current() {
            invocation.script = script;
        }
    }

    /// Reads what follows an interpreter's script as the script's own arguments.
    pub(super) fn report_script_arguments(&mut self, script: &str, words: &[String]) {
        let call = Call::read("", Program::default(), words, false);
        let Some(mut invocation) = self.current().map(std::mem::take) else { return };
        invocation.operands = vec![self.shown(script)];
        invocation.before_subcommand = Some(call.doubtful_operands);
        self.add_arguments(&mut invocation, &call);
        if let Some(current) = self.current() {
            *current = invocation;
        }
    }

    /// Reports what may be a command in text that does not parse.
    pub fn report_guess(&mut self, words: &[String]) {
        let Some((word, words)) = words.split_first() else { return };
        let (call, _) = self.read_call(common_name(base_name(word)), words);
        let mut invocation = self.invocation(base_name(word), words, &call);
        (invocation.doubt, invocation.read_only) = (Some(Doubt::Unparsed), false);
        invocation.script = self.program_path(word);
        self.found.commands.push(invocation);
    }
}

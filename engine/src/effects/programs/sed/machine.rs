//! Running a sed script on text. `None` means that the result cannot be told.

use std::collections::BTreeMap;

use regex::{Captures, Regex};

use super::script::{Address, Command, Substitution, escaped};
use crate::effects::limits;
use crate::effects::programs::regexes::{self, Dialect};
use crate::effects::walk::{Links, Walk};

/// What one command on one line counts as, beyond the line's bytes.
const STEP_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Settings {
    pub dialect: Dialect,
    /// Lines are printed only by `p`.
    pub is_quiet: bool,
    /// The whole input is one line.
    pub is_whole: bool,
}

struct Machine<'m, 'w> {
    walk: &'m mut Walk<'w>,
    settings: Settings,
    regexes: BTreeMap<&'m str, Regex>,
    last_pattern: &'m str,
    lines: std::iter::Peekable<std::vec::IntoIter<&'m str>>,
    number: usize,
    space: String,
    hold: String,
    output: String,
    /// What `a` and `r` print after the current line.
    queued: String,
    /// For each open range, by its command's position, the line on which it began.
    ranges: BTreeMap<usize, usize>,
    has_substituted: bool,
}

pub fn run(
    walk: &mut Walk,
    commands: &[Command],
    settings: Settings,
    input: &str,
) -> Option<String> {
    let lines: Vec<_> = match settings.dialect {
        _ if settings.is_whole => vec![input],
        Dialect::Perl => input.split_inclusive('\n').collect(),
        _ => input.split_terminator('\n').collect(),
    };
    let (regexes, ranges, space, hold, output, queued) = Default::default();
    let lines = lines.into_iter().peekable();
    let mut machine = Machine {
        walk,
        settings,
        regexes,
        last_pattern: "",
        lines,
        number: 0,
        space,
        hold,
        output,
        queued,
        ranges,
        has_substituted: false,
    };
    while let Some(line) = machine.next_line() {
        machine.space = line.into();
        machine.has_substituted = false;
        let goes_on = machine.cycle(commands)?;
        let was_queued = !machine.queued.is_empty();
        machine.output += &std::mem::take(&mut machine.queued);
        let lacks_newline = !input.ends_with('\n') && machine.lines.peek().is_none() && !was_queued;
        if lacks_newline && machine.output.ends_with('\n') && !machine.ending().is_empty() {
            machine.output.pop();
        }
        if !goes_on {
            break;
        }
    }
    Some(machine.output)
}

impl<'m> Machine<'m, '_> {
    fn next_line(&mut self) -> Option<&'m str> {
        self.number += 1;
        self.lines.next()
    }

    fn ending(&self) -> &'static str {
        if self.settings.is_whole || self.settings.dialect == Dialect::Perl { "" } else { "\n" }
    }

    fn print(&mut self) {
        self.output.extend([&self.space, self.ending()]);
    }

    fn print_unless_quiet(&mut self) {
        if !self.settings.is_quiet {
            self.print();
        }
    }

    /// Runs the script on one line, and says whether to go on to the next.
    fn cycle(&mut self, commands: &'m [Command]) -> Option<bool> {
        let mut position = 0;
        while let Some(command) = commands.get(position) {
            self.walk.compute(STEP_BYTES + 4 * self.space.len() + command.argument.len())?;
            position += 1;
            if self.selects(command, position)? == command.negated {
                if command.letter == '{' {
                    let skipped = block_length(commands.get(position..)?)?;
                    self.walk.compute(skipped)?;
                    position += skipped;
                }
                continue;
            }
            match command.letter {
                'd' => return Some(true),
                'Q' => return Some(false),
                'q' => {
                    self.print_unless_quiet();
                    return Some(false);
                }
                'c' => {
                    if !self.ranges.contains_key(&position) {
                        self.output.extend([&command.argument, "\n"]);
                    }
                    return Some(true);
                }
                'n' | 'N' if self.lines.peek().is_none() => break,
                't' if !std::mem::take(&mut self.has_substituted) => {}
                'b' | 't' => {
                    self.walk.compute(commands.len())?;
                    let is_label =
                        |other: &Command| other.letter == ':' && other.argument == command.argument;
                    position = commands.iter().position(is_label).unwrap_or(commands.len());
                }
                _ => self.execute(command)?,
            }
        }
        self.print_unless_quiet();
        Some(true)
    }

    fn execute(&mut self, command: &'m Command) -> Option<()> {
        match command.letter {
            '{' | '}' | ':' | '#' | 'w' | 'W' => {}
            'a' if command.argument.is_empty() => {}
            'a' => self.queued.extend([&command.argument, "\n"]),
            'i' => self.output.extend([&command.argument, "\n"]),
            'r' => {
                let path = self.walk.locate(&command.argument, Links::Follow)?;
                let content = self.walk.content(&path);
                self.queued += &self.walk.text(content);
            }
            'p' => self.print(),
            'g' => self.space.clone_from(&self.hold),
            'G' => self.space.extend(["\n", &self.hold]),
            'h' => self.hold.clone_from(&self.space),
            'H' => self.hold.extend(["\n", &self.space]),
            'x' => std::mem::swap(&mut self.space, &mut self.hold),
            'z' => self.space.clear(),
            'n' => {
                self.print_unless_quiet();
                self.space = self.next_line()?.into();
            }
            'N' => {
                let line = self.next_line()?;
                self.space.extend(["\n", line]);
            }
            'y' => {
                let Substitution { pattern, replacement, .. } = &command.substitution;
                let pairs: BTreeMap<_, _> = pattern.chars().zip(replacement.chars()).collect();
                self.space =
                    self.space.chars().map(|c| pairs.get(&c).copied().unwrap_or(c)).collect();
            }
            's' if !command.runs_shell() => self.substitute(&command.substitution)?,
            _ => return None,
        }
        self.walk.compute(self.hold.len().min(self.space.len()))
    }

    fn regex(&mut self, pattern: &'m str, flags: &str) -> Option<&Regex> {
        if !pattern.is_empty() {
            self.last_pattern = pattern;
        }
        if !self.regexes.contains_key(self.last_pattern) {
            let is_perl = self.settings.dialect == Dialect::Perl;
            // Perl's `$` also matches before a final newline, which its lines keep.
            let by_line = flags.contains(['m', 'M']) || is_perl && !self.settings.is_whole;
            let modes = [("(?m)", by_line), ("(?s)", !is_perl || flags.contains('s'))];
            let modes: String = modes.iter().filter(|mode| mode.1).map(|mode| mode.0).collect();
            let regex = regexes::compile(
                self.walk,
                &(modes + self.last_pattern),
                flags.contains(['i', 'I']),
            )?;
            self.regexes.insert(self.last_pattern, regex);
        }
        self.regexes.get(self.last_pattern)
    }

    fn is_at(&mut self, address: &'m Address) -> Option<bool> {
        Some(match address {
            Address::Line(number) => self.number == *number,
            Address::Last => self.lines.peek().is_none(),
            Address::Plus(_) => return None,
            Address::Matching(pattern, any_case) => {
                self.regex(pattern, if *any_case { "i" } else { "" })?;
                self.regexes.get(self.last_pattern)?.is_match(&self.space)
            }
        })
    }

    fn selects(&mut self, command: &'m Command, position: usize) -> Option<bool> {
        let Some(from) = &command.from else { return Some(true) };
        let Some(to) = &command.to else { return self.is_at(from) };
        let began = match self.ranges.remove(&position) {
            Some(began) => began,
            None if *from == Address::Line(0) && self.number == 1 => 0,
            None if self.is_at(from)? => self.number,
            None => return Some(false),
        };
        let ends = match to {
            Address::Line(last) => self.number >= *last,
            Address::Plus(count) => self.number >= began.saturating_add(*count),
            Address::Matching(..) if began == self.number => false,
            _ => self.is_at(to)?,
        };
        if !ends {
            self.ranges.insert(position, began);
        }
        Some(true)
    }

    fn substitute(&mut self, substitution: &'m Substitution) -> Option<()> {
        let Substitution { pattern, replacement, flags } = substitution;
        self.regex(pattern, flags)?;
        let regex = self.regexes.get(self.last_pattern)?;
        let first: usize = flags.trim_matches(char::is_alphabetic).parse().unwrap_or(1);
        let most = if flags.contains('g') { usize::MAX } else { 1 };
        let (mut result, mut copied, mut has_matched) = (String::new(), 0, false);
        for found in regex.captures_iter(&self.space).skip(first.saturating_sub(1)).take(most) {
            let whole = found.get(0).filter(|_| result.len() < limits::TEXT_BYTES)?;
            result += self.space.get(copied..whole.start())?;
            self.walk.compute(STEP_BYTES + replacement.len() * (1 + whole.len() / STEP_BYTES))?;
            push_replacement(replacement, &found, self.settings.dialect, &mut result)?;
            (copied, has_matched) = (whole.end(), true);
        }
        if has_matched {
            self.space = result + self.space.get(copied..)?;
            self.has_substituted = true;
            if flags.contains('p') {
                self.print();
            }
        }
        Some(())
    }
}

fn push_replacement(
    replacement: &str,
    found: &Captures,
    dialect: Dialect,
    result: &mut String,
) -> Option<()> {
    let group = |c: char| c.to_digit(10).map(|n| found.get(n as usize).map_or("", |m| m.as_str()));
    let mut chars = replacement.chars();
    while let Some(c) = chars.next() {
        match c {
            '&' if dialect != Dialect::Perl => *result += group('0')?,
            '$' if dialect == Dialect::Perl => *result += group(chars.next()?)?,
            '\\' => match chars.next()? {
                'U' | 'L' | 'u' | 'l' | 'x' => return None,
                c if c.is_ascii_digit() => *result += group(c)?,
                c => result.push(escaped(c)),
            },
            _ => result.push(c),
        }
    }
    Some(())
}

/// How many commands there are up to the end of the block that has just been opened.
fn block_length(commands: &[Command]) -> Option<usize> {
    let mut depth = 1;
    commands.iter().position(|command| {
        depth += i32::from(command.letter == '{') - i32::from(command.letter == '}');
        depth == 0
    })
}

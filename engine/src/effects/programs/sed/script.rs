//! Reading a sed script. No regular expression is compiled here.

use std::iter::Peekable;
use std::str::Chars;

use crate::effects::programs::regexes::{Dialect, translate};

#[derive(Clone, PartialEq)]
pub enum Address {
    Line(usize),
    Last,
    /// A translated expression, and whether case is ignored.
    Matching(String, bool),
    /// So many lines after the start of the range.
    Plus(usize),
}

#[derive(Clone, Default)]
pub struct Substitution {
    pub pattern: String,
    pub replacement: String,
    pub flags: String,
}

#[derive(Clone, Default)]
pub struct Command {
    pub from: Option<Address>,
    pub to: Option<Address>,
    pub negated: bool,
    pub letter: char,
    /// The text, label or file that follows the letter or the `w` flag.
    pub argument: String,
    /// The two halves of `s` or `y`.
    pub substitution: Substitution,
}

impl Command {
    pub fn written_file(&self) -> Option<&str> {
        matches!(self.letter, 'w' | 'W' | 's').then_some(&*self.argument).filter(|f| !f.is_empty())
    }

    pub fn runs_shell(&self) -> bool {
        self.letter == 'e' || self.substitution.flags.contains('e')
    }
}

struct Reader<'a> {
    chars: Peekable<Chars<'a>>,
    dialect: Dialect,
}

pub fn parse(script: &str, dialect: Dialect) -> Option<Vec<Command>> {
    let mut reader = Reader { chars: script.chars().peekable(), dialect };
    let mut commands = Vec::new();
    loop {
        reader.take(|c| c.is_whitespace() || c == ';');
        if reader.chars.peek().is_none() {
            return Some(commands);
        }
        commands.push(reader.command()?);
    }
}

impl Reader<'_> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.chars.next_if(|c| wanted(*c))).collect()
    }

    fn skips(&mut self, wanted: char) -> bool {
        self.take(|c| c == ' ' || c == '\t');
        self.chars.next_if_eq(&wanted).is_some()
    }

    fn command(&mut self) -> Option<Command> {
        let mut command = Command { from: self.address(), ..Command::default() };
        if self.skips(',') {
            command.to = Some(self.address()?);
        }
        command.negated = self.skips('!');
        self.take(|c| c == ' ');
        command.letter = self.chars.next()?;
        command.argument = match command.letter {
            'a' | 'i' | 'c' => self.text(),
            '#' | 'r' | 'R' | 'w' | 'W' | 'e' => self.take(|c| c != '\n').trim().into(),
            ':' | 'b' | 't' | 'T' | 'q' | 'Q' | 'l' => {
                self.take(|c| !"\n;}".contains(c)).trim().into()
            }
            's' | 'y' => {
                command.substitution = self.substitution(command.letter)?;
                let writes = self.dialect != Dialect::Perl && self.chars.next_if_eq(&'w').is_some();
                self.take(|c| writes && c != '\n').trim().into()
            }
            letter if "{}=dDgGhHnNpPxzF".contains(letter) => String::new(),
            _ => return None,
        };
        Some(command)
    }

    fn address(&mut self) -> Option<Address> {
        let is_relative = self.skips('+');
        match *self.chars.peek()? {
            '0'..='9' => {
                let number = self.take(|c| c.is_ascii_digit()).parse().ok()?;
                Some(if is_relative { Address::Plus(number) } else { Address::Line(number) })
            }
            '$' => self.chars.next().map(|_| Address::Last),
            '/' | '\\' => {
                self.chars.next_if_eq(&'\\');
                let end = self.chars.next()?;
                let pattern = translate(&self.until(end, true)?, self.dialect);
                Some(Address::Matching(pattern, self.skips('I')))
            }
            _ => None,
        }
    }

    /// The text up to an unescaped `end`, which in a pattern may also stand in brackets.
    fn until(&mut self, end: char, is_pattern: bool) -> Option<String> {
        let (mut text, mut in_class) = (String::new(), false);
        loop {
            match self.chars.next()? {
                c if c == end && !in_class => return Some(text),
                '\\' => match self.chars.next()? {
                    c if c == end && !"|.*$^".contains(c) => text.push(c),
                    c if c == end && is_pattern => text.extend(['[', c, ']']),
                    c => text.extend(['\\', c]),
                },
                c => {
                    in_class = is_pattern && c != ']' && (in_class || c == '[');
                    text.push(c);
                }
            }
        }
    }

    fn substitution(&mut self, letter: char) -> Option<Substitution> {
        let start = self.chars.next()?;
        let is_paired = start == '{' && self.dialect == Dialect::Perl;
        let end = if is_paired { '}' } else { start };
        let pattern = self.until(end, letter == 's')?;
        if is_paired {
            self.skips('{');
        }
        Some(Substitution {
            pattern: if letter == 's' { translate(&pattern, self.dialect) } else { pattern },
            replacement: self.until(end, false)?,
            flags: self.take(|c| c.is_ascii_alphanumeric() && c != 'w'),
        })
    }

    /// The text of `a`, `i` or `c`.
    fn text(&mut self) -> String {
        let mut text = String::new();
        if self.skips('\\') {
            self.chars.next_if_eq(&'\n');
        }
        while let Some(c) = self.chars.next_if(|c| *c != '\n') {
            text.extend(match c {
                '\\' => self.chars.next().map(escaped),
                _ => Some(c),
            });
        }
        text
    }
}

/// What a backslash makes of a character in text or a replacement.
pub fn escaped(c: char) -> char {
    match c {
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        _ => c,
    }
}

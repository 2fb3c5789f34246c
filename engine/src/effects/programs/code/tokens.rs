//! Code as a tree of tokens. It is lenient, and one scan serves every language.

use crate::effects::shell::unescape;
use crate::effects::walk::text::is_among;

/// Brackets and interpolations that nest deeper than this are not looked into.
const DEPTH: usize = 40;
/// What follows this many tokens is not read.
const TOKENS: usize = 300_000;
const SIGNS: [&str; 20] = [
    "===", "!==", "...", "==", "!=", "=>", "=~", "->", "::", "?.", "&&", "||", "+=", ".=", "<<",
    ">>", "<=", ">=", "**", ":=",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Awk,
}

impl Language {
    /// Whether `token` is one of `words`, and is a keyword here. What is one in another language
    /// may be an ordinary name, as `sub` and `last` are in Python.
    pub fn has_keyword(self, token: &Token, words: &str) -> bool {
        let own = match self {
            Self::Python => {
                "elif with def class try except finally async await lambda continue raise import from del"
            }
            Self::JavaScript => {
                "function class try catch finally const let var async await export new continue throw import"
            }
            Self::Ruby => {
                "elsif unless until def class module begin rescue ensure BEGIN END next raise lambda"
            }
            Self::Perl => {
                "elsif unless until foreach sub function try catch finally BEGIN END my our local new next last continue die throw use"
            }
            Self::Awk => "",
        };
        token.is_any(words)
            && (token.is_any(own) || token.is_any("if else for while break return exit"))
    }

    /// Whether calls need no parentheses, and statements take modifiers.
    pub fn is_terse(self) -> bool {
        matches!(self, Self::Perl | Self::Ruby)
    }
}

#[derive(Clone, PartialEq)]
pub enum Token {
    /// An identifier, a keyword or a number.
    Name(String),
    Sign(String),
    Text(String),
    /// Brackets by their opener. `"` holds a string's texts and interpolations, `` ` `` those of a
    /// command, and `:` a block that indentation or `end` closes.
    Group(char, Vec<Token>),
    /// A line break, with the next line's indentation.
    Break(usize),
    /// A regular expression or the like.
    Other,
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Name(own) | Self::Sign(own) if own == word)
    }

    pub fn is_any(&self, words: &str) -> bool {
        matches!(self, Self::Name(own) | Self::Sign(own) if is_among(words, own))
    }

    pub fn ends_statement(&self) -> bool {
        matches!(self, Self::Break(_)) || self.is(";")
    }
}

pub fn tokenize(source: &str, language: Language) -> Vec<Token> {
    let tokens = Scanner { rest: source, language, depth: 0, count: 0 }.until(None);
    match language {
        Language::Python => super::blocks::by_indentation(tokens),
        Language::Ruby => super::blocks::by_keywords(tokens),
        _ => tokens,
    }
}

fn closer(opener: char) -> char {
    match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        same => same,
    }
}

struct Scanner<'a> {
    rest: &'a str,
    language: Language,
    depth: usize,
    count: usize,
}

impl<'a> Scanner<'a> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn skips(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: Option<char>) -> Vec<Token> {
        let mut tokens = Vec::new();
        self.depth += 1;
        let is_script = self.language == Language::JavaScript;
        while let Some(c) =
            self.rest.chars().next().filter(|_| self.depth < DEPTH && self.count < TOKENS)
        {
            if Some(c) == end {
                self.next();
                break;
            } else if self.skips(if is_script { "//" } else { "#" }) || self.skips("#!") {
                self.take(|c| c != '\n');
            } else if is_script && self.skips("/*") {
                self.rest = self.rest.split_once("*/").map_or("", |split| split.1);
            } else if self.skips("\n") {
                let indentation = self.take(|c| c == ' ' || c == '\t').len();
                let goes_on = matches!(end, Some(')' | ']'))
                    || self.rest.starts_with('.')
                    || self.language == Language::Perl
                    || tokens.last().is_some_and(|last: &Token| last.is_any(", + = . && || =>"));
                tokens.extend((!goes_on).then_some(Token::Break(indentation)));
            } else if c.is_whitespace() {
                self.next();
            } else if !self.skips("\\\n") {
                let token = self.token(c, tokens.last());
                tokens.push(token);
                self.count += 1;
            }
        }
        self.depth -= 1;
        tokens
    }

    fn token(&mut self, c: char, previous: Option<&Token>) -> Token {
        let is_perl = self.language == Language::Perl;
        let starts_value = previous.is_none_or(|token| {
            matches!(token, Token::Sign(_) | Token::Break(_))
                || token.is_any("if unless and or return split grep unlink for foreach")
        });
        let is_name = |c: char| c.is_alphanumeric() || "_$@".contains(c);
        if is_name(c) {
            let mut name = self.take(is_name).to_owned();
            if self.language == Language::Ruby && !self.rest.starts_with("!=") {
                name += self.take(|c| "?!".contains(c));
            }
            return self.after_name(name, previous);
        }
        if self.language == Language::Ruby
            && let Some(kind) = ["%w", "%x", "%q", "%Q"].iter().find(|kind| self.skips(kind))
        {
            let end = self.next().map_or(']', closer);
            return match *kind {
                "%w" => self.word_list(end),
                "%x" => Token::Group('`', self.template(&end.to_string(), true)),
                _ => string(self.template(&end.to_string(), *kind == "%Q")),
            };
        }
        if let Some(sign) = SIGNS.iter().find(|sign| self.skips(sign)) {
            return Token::Sign((*sign).into());
        }
        self.next();
        match c {
            '(' | '[' | '{' => Token::Group(c, self.until(Some(closer(c)))),
            '"' | '\'' if self.language == Language::Python => self.python_string(c, ""),
            '\'' if self.language != Language::JavaScript => Token::Text(self.raw(c).into()),
            '`' if self.language != Language::JavaScript => {
                Token::Group(c, self.template("`", true))
            }
            '"' | '\'' | '`' => {
                let interpolates = c == '`' || is_perl || self.language == Language::Ruby;
                string(self.template(c.encode_utf8(&mut [0; 4]), interpolates))
            }
            '/' if starts_value && self.language != Language::Python => {
                self.raw('/');
                self.take(char::is_alphabetic);
                Token::Other
            }
            '<' if is_perl && starts_value => {
                let pattern = Token::Text(self.raw('>').into());
                Token::Group(
                    '(',
                    vec![Token::Name("glob".into()), Token::Group('(', vec![pattern])],
                )
            }
            _ => Token::Sign(c.into()),
        }
    }

    /// A name, or the string or pattern that it introduces.
    fn after_name(&mut self, name: String, previous: Option<&Token>) -> Token {
        let Some(next) = self.rest.chars().next() else { return Token::Name(name) };
        let is_member = previous.is_some_and(|token| token.is_any("-> -"));
        let is_quoting =
            self.language == Language::Perl && !is_member && "/{(|#!['\"".contains(next);
        let is_prefix =
            self.language == Language::Python && name.len() <= 2 && "'\"".contains(next);
        match name.as_str() {
            _ if is_prefix && name.chars().all(|c| "rbfuRBF".contains(c)) => {
                self.next();
                self.python_string(next, &name.to_lowercase())
            }
            "q" | "qq" | "qw" | "qx" | "m" | "qr" | "s" | "y" | "tr" if is_quoting => {
                self.next();
                let end = closer(next);
                match name.as_str() {
                    "q" => Token::Text(self.raw(end).into()),
                    "qq" => string(self.template(&end.to_string(), true)),
                    "qx" => Token::Group('`', self.template(&end.to_string(), true)),
                    "qw" => self.word_list(end),
                    _ => {
                        (0..if matches!(&*name, "m" | "qr") { 1 } else { 2 })
                            .for_each(|_| _ = self.raw(end));
                        self.take(char::is_alphabetic);
                        Token::Other
                    }
                }
            }
            _ => Token::Name(name),
        }
    }

    fn word_list(&mut self, end: char) -> Token {
        let word = |word: &str| [Token::Text(word.into()), Token::Sign(",".into())];
        Token::Group('[', self.raw(end).split_whitespace().flat_map(word).collect())
    }

    /// The text up to an unescaped `end`, as it is written.
    fn raw(&mut self, end: char) -> &'a str {
        let mut is_escaped = false;
        let ends = |c| {
            let ends = c == end && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        };
        let text;
        (text, self.rest) = self.rest.split_once(ends).unwrap_or((self.rest, ""));
        text
    }

    fn python_string(&mut self, quote: char, prefix: &str) -> Token {
        let is_triple = self.skips(&quote.to_string().repeat(2));
        if prefix == "r" && !is_triple {
            return Token::Text(self.raw(quote).into());
        }
        string(self.template(
            &quote.to_string().repeat(if is_triple { 3 } else { 1 }),
            prefix.contains('f'),
        ))
    }

    /// The texts and interpolations of a string, up to `end`.
    fn template(&mut self, end: &str, interpolates: bool) -> Vec<Token> {
        let opener = match self.language {
            Language::Python => "{",
            Language::Ruby => "#{",
            _ => "${",
        };
        let (mut parts, mut text) = (Vec::new(), String::new());
        while !self.skips(end) {
            let names_variable = self.language == Language::Perl
                && self
                    .rest
                    .strip_prefix('$')
                    .is_some_and(|r| r.starts_with(|c: char| c.is_alphabetic() || c == '_'));
            let inner = match () {
                () if !interpolates => None,
                () if self.language == Language::Python && self.skips("{{") => None,
                () if self.skips(opener) => Some(self.until(Some('}'))),
                () if names_variable => {
                    self.next();
                    Some(vec![Token::Name(format!(
                        "${}",
                        self.take(|c| c.is_alphanumeric() || c == '_')
                    ))])
                }
                () => None,
            };
            if let Some(inner) = inner {
                parts.extend([
                    Token::Text(unescape(&std::mem::take(&mut text))),
                    Token::Group('(', inner),
                ]);
                continue;
            }
            match self.next() {
                Some('\\') => match self.next() {
                    Some(c) if c.is_alphanumeric() || c == '\\' => text.extend(['\\', c]),
                    other => text.extend(other.filter(|c| *c != '\n')),
                },
                Some(c) => text.push(c),
                None => break,
            }
        }
        parts.push(Token::Text(unescape(&text)));
        parts
    }
}

fn string(mut parts: Vec<Token>) -> Token {
    match parts.pop() {
        Some(only) if parts.is_empty() => only,
        last => Token::Group('"', parts.into_iter().chain(last).collect()),
    }
}

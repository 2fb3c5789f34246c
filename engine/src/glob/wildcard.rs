//! The matcher for `?`, classes, and bash's groups.

/// Groups such as `!(a|b)` take quadratic time, so they nest only this deep,
const GROUP_DEPTH: usize = 2;
/// and match only texts up to this long.
const GROUP_TEXT: usize = 512;

/// A pattern with `*`, `?`, `[…]`, `@(…)` and its kin, and backslash escapes.
#[derive(Debug, Clone)]
pub struct Wildcard(Vec<Token>);

#[derive(Debug, Clone)]
enum Token {
    Char(char),
    One,
    Any,
    Class { negated: bool, ranges: Vec<(char, char)> },
    Group(char, Vec<Wildcard>),
}

/// Whether a bash pattern matches all of `text`. `*` also matches `/`.
pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.contains(['*', '?', '[', '(', '\\']) {
        Wildcard::new(pattern).matches(text)
    } else {
        pattern == text
    }
}

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        Self::parse(&pattern.chars().collect::<Vec<_>>(), 0)
    }

    /// A pattern as programs other than the shell read it, where parentheses are text.
    pub fn without_groups(pattern: &str) -> Self {
        Self::parse(&pattern.chars().collect::<Vec<_>>(), GROUP_DEPTH)
    }

    fn parse(mut rest: &[char], depth: usize) -> Self {
        let mut tokens = Vec::new();
        while let Some((&c, after)) = rest.split_first() {
            let opens_group = "?*+@!".contains(c) && after.first() == Some(&'(');
            let special = match c {
                _ if opens_group && depth < GROUP_DEPTH => group(c, after, depth),
                '[' => class(after),
                '\\' => after.split_first().map(|(&c, after)| (Token::Char(c), after)),
                '*' => Some((Token::Any, after)),
                '?' => Some((Token::One, after)),
                _ => None,
            };
            let token;
            (token, rest) = special.unwrap_or((Token::Char(c), after));
            tokens.push(token);
        }
        Self(tokens)
    }

    /// The one text that it matches, if it has no special character.
    pub fn literal(&self) -> Option<String> {
        self.0.iter().map(|token| if let Token::Char(c) = token { Some(c) } else { None }).collect()
    }

    pub fn matches(&self, text: &str) -> bool {
        let text: Vec<_> = text.chars().collect();
        self.prefixes(&text).last() == Some(&true)
    }

    /// For each length from 0, whether the start of `text` of that length matches.
    pub fn prefixes(&self, text: &[char]) -> Vec<bool> {
        self.advance(only(0, text.len()), text)
    }

    /// The pattern that matches the same texts written backwards.
    pub fn reversed(&self) -> Self {
        let reverse = |token: &Token| match token {
            Token::Group(kind, choices) => {
                Token::Group(*kind, choices.iter().map(Self::reversed).collect())
            }
            other => other.clone(),
        };
        Self(self.0.iter().rev().map(reverse).collect())
    }

    fn advance(&self, mut reached: Vec<bool>, text: &[char]) -> Vec<bool> {
        for token in &self.0 {
            if !reached.contains(&true) {
                break;
            }
            reached = match token {
                Token::Char(wanted) => step(&reached, text, |c| c == wanted),
                Token::One => step(&reached, text, |_| true),
                Token::Any => onwards(&reached),
                Token::Class { negated, ranges } => step(&reached, text, |c| {
                    ranges.iter().any(|(low, high)| (low..=high).contains(&c)) != *negated
                }),
                Token::Group(..) if text.len() > GROUP_TEXT => vec![false; reached.len()],
                Token::Group(kind, choices) => advance_group(*kind, choices, &reached, text),
            };
        }
        reached
    }
}

fn advance_group(kind: char, choices: &[Wildcard], from: &[bool], text: &[char]) -> Vec<bool> {
    let none = || vec![false; from.len()];
    let once = |from: &[bool]| {
        choices.iter().fold(none(), |all, choice| union(&all, &choice.advance(from.to_vec(), text)))
    };
    if kind == '!' {
        let starts = (0..).zip(from).filter(|(_, reached)| **reached);
        return starts.fold(none(), |all, (start, _)| {
            let matched = once(&only(start, text.len()));
            let others: Vec<_> = (0..).zip(matched).map(|(end, m)| end >= start && !m).collect();
            union(&all, &others)
        });
    }
    let mut reached = once(from);
    loop {
        let further = union(&reached, &once(&reached));
        if further == reached || !matches!(kind, '*' | '+') {
            break;
        }
        reached = further;
    }
    if matches!(kind, '*' | '?') { union(&reached, from) } else { reached }
}

fn only(position: usize, length: usize) -> Vec<bool> {
    (0..=length).map(|index| index == position).collect()
}

fn union(a: &[bool], b: &[bool]) -> Vec<bool> {
    a.iter().zip(b).map(|(a, b)| *a || *b).collect()
}

fn step<T>(reached: &[bool], text: &[T], fits: impl Fn(&T) -> bool) -> Vec<bool> {
    let moved = reached.iter().zip(text).map(|(reached, item)| *reached && fits(item));
    std::iter::once(false).chain(moved).collect()
}

fn onwards(reached: &[bool]) -> Vec<bool> {
    let first = reached.iter().position(|reached| *reached).unwrap_or(usize::MAX);
    (0..reached.len()).map(|index| index >= first).collect()
}

fn group(kind: char, rest: &[char], depth: usize) -> Option<(Token, &[char])> {
    let (mut open, mut start, mut escaped, mut choices) = (0, 1, false, Vec::new());
    for (index, &c) in rest.iter().enumerate().take(GROUP_TEXT) {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '(' => open += 1,
            '|' | ')' if open == 1 => {
                choices.push(Wildcard::parse(rest.get(start..index)?, depth + 1));
                start = index + 1;
                if c == ')' {
                    return Some((Token::Group(kind, choices), rest.get(start..)?));
                }
            }
            ')' => open -= 1,
            _ => {}
        }
    }
    None
}

fn class(rest: &[char]) -> Option<(Token, &[char])> {
    let negated = matches!(rest.first(), Some('!' | '^'));
    let mut rest = rest.get(usize::from(negated)..)?;
    let mut ranges = Vec::new();
    while ranges.len() < GROUP_TEXT {
        rest = match rest {
            [']', after @ ..] if !ranges.is_empty() => {
                return Some((Token::Class { negated, ranges }, after));
            }
            ['[', ':', after @ ..] => {
                let end = after.iter().take(8).position(|c| *c == ':')?;
                ranges.extend(named_class(&after.iter().take(end).collect::<String>()));
                after.get(end + 2..)?
            }
            [low, '-', high, after @ ..] if *high != ']' => {
                ranges.push((*low, *high));
                after
            }
            ['\\', c, after @ ..] | [c, after @ ..] => {
                ranges.push((*c, *c));
                after
            }
            [] => return None,
        };
    }
    None
}

/// The ranges of a POSIX class such as `alpha`.
pub fn named_class(name: &str) -> &'static [(char, char)] {
    match name {
        "alpha" => &[('A', 'Z'), ('a', 'z')],
        "alnum" => &[('0', '9'), ('A', 'Z'), ('a', 'z')],
        "digit" => &[('0', '9')],
        "xdigit" => &[('0', '9'), ('A', 'F'), ('a', 'f')],
        "lower" => &[('a', 'z')],
        "upper" => &[('A', 'Z')],
        "blank" => &[('\t', '\t'), (' ', ' ')],
        "space" => &[('\t', '\r'), (' ', ' ')],
        "punct" => &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')],
        "cntrl" => &[('\0', '\x1f')],
        _ => &[(' ', '~')],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_bash() {
        for (pattern, text, expected) in [
            ("*.md", "a.md", true),
            (r"\*.md", "a.md", false),
            ("000[1-2]-*", "0003-x", false),
            ("[![:digit:]]?", "a1", true),
            ("[", "[", true),
            ("!(*.md|*.txt)", "a.log", true),
            ("!(*.md|*.txt)", "a.md", false),
            ("+(ab)c", "ababc", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }
}

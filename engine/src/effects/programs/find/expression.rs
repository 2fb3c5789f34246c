//! Reading find's expression.

use std::iter::Peekable;
use std::slice::Iter;

use crate::effects::walk::text::is_among;

/// Parentheses and `!` may nest this deep.
const DEPTH: usize = 32;
const VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -type -xtype \
    -maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin -newer -anewer -cnewer -size -perm -user -group \
    -uid -gid -inum -links -lname -ilname -samefile -fstype -used -printf -fprint -fprint0 -fls";

#[derive(Clone)]
pub enum Expression {
    /// Every part must hold.
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    /// A test, an option or an action, with its arguments.
    Primary(String, Vec<String>),
}

impl Expression {
    pub fn parse(words: &[String]) -> Option<Self> {
        let mut words = words.iter().peekable();
        let expression = any(&mut words, 0)?;
        words.next().is_none().then_some(expression)
    }

    /// Each primary with its arguments.
    pub fn primaries(&self) -> Vec<(&str, &[String])> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::primaries).collect(),
            Self::Not(inner) => inner.primaries(),
            Self::Primary(name, arguments) => vec![(name, arguments)],
        }
    }
}

fn any(words: &mut Peekable<Iter<String>>, depth: usize) -> Option<Expression> {
    let is_or = |word: &&String| matches!(word.as_str(), "-o" | "-or");
    let mut choices = Vec::new();
    loop {
        let mut parts = Vec::new();
        while words.peek().is_some_and(|word| !is_or(word) && *word != ")") {
            if words.next_if(|word| matches!(word.as_str(), "-a" | "-and")).is_none() {
                parts.push(one(words, depth)?);
            }
        }
        choices.push(Expression::All(parts));
        if words.next_if(is_or).is_none() {
            return Some(Expression::Any(choices));
        }
    }
}

fn one(words: &mut Peekable<Iter<String>>, depth: usize) -> Option<Expression> {
    let name = words.next().filter(|_| depth < DEPTH)?;
    let mut arguments = Vec::new();
    match name.as_str() {
        "!" | "-not" => return Some(Expression::Not(Box::new(one(words, depth + 1)?))),
        "(" => return any(words, depth + 1).filter(|_| words.next().is_some()),
        "-exec" | "-execdir" | "-ok" | "-okdir" => loop {
            let word = words.next()?;
            let ends =
                word == ";" || word == "+" && arguments.last().is_some_and(|last| last == "{}");
            arguments.push(word.clone());
            if ends {
                break;
            }
        },
        "-fprintf" => arguments.extend(words.take(2).cloned()),
        _ if name.starts_with("-newer") || is_among(VALUED, name) => {
            arguments.push(words.next()?.clone());
        }
        _ if !name.starts_with('-') => return None,
        _ => {}
    }
    Some(Expression::Primary(name.clone(), arguments))
}

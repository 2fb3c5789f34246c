//! Brace expansion: `{a,b}` and `{1..3}`.

use super::syntax::Part;
use crate::effects::limits;
use crate::effects::walk::text::UNKNOWN_NAME;

/// A longer range is given as its start and one unknown number, so a long loop is no error.
const RANGE_ITEMS: usize = 1000;
/// The characters and parts that expanding one word may copy.
const WORK: usize = 4_000_000;

/// One unquoted character, or a part in which braces mean nothing.
#[derive(Clone, Copy)]
pub enum Atom<'a> {
    Char(char),
    Part(&'a Part),
}

impl Atom<'_> {
    pub fn char(&self) -> Option<char> {
        if let Self::Char(c) = self { Some(*c) } else { None }
    }
}

/// The words that braces make of one. `None` when they are too many.
pub fn expand(word: &[Part]) -> Option<Vec<Vec<Atom<'_>>>> {
    let mut atoms = Vec::new();
    for part in word {
        match part {
            Part::Bare(text) => atoms.extend(text.chars().map(Atom::Char)),
            other => atoms.push(Atom::Part(other)),
        }
    }
    let (mut done, mut waiting, mut work) = (Vec::new(), vec![atoms], 0);
    while let Some(atoms) = waiting.pop() {
        let Some((start, end, choices)) = first_group(&atoms) else {
            done.push(atoms);
            continue;
        };
        work += atoms.len() * choices.len();
        if work > WORK || done.len() + waiting.len() > limits::BRACE_WORDS {
            return None;
        }
        let (before, after) = (atoms.get(..start)?, atoms.get(end + 1..)?);
        waiting.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
    }
    Some(done)
}

/// The leftmost pair of braces that expands, with its choices.
fn first_group<'a>(atoms: &[Atom<'a>]) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    let between = |pair: &[usize]| atoms.get(pair.first()? + 1..*pair.last()?);
    // Each pair is kept as the positions of its braces and commas.
    let (mut open, mut leftmost) = (Vec::<Vec<usize>>::new(), None::<Vec<usize>>);
    for (index, atom) in atoms.iter().enumerate() {
        match atom {
            _ if open.is_empty() && leftmost.is_some() => break,
            Atom::Char('{') => open.push(vec![index]),
            Atom::Char(',') => {
                if let Some(cuts) = open.last_mut() {
                    cuts.push(index);
                }
            }
            Atom::Char('}') => {
                let Some(mut cuts) = open.pop() else { continue };
                cuts.push(index);
                let is_further_left = leftmost.as_ref().is_none_or(|other| cuts < *other);
                if is_further_left && (cuts.len() > 2 || between(&cuts).and_then(range).is_some()) {
                    leftmost = Some(cuts);
                }
            }
            _ => {}
        }
    }
    let cuts = leftmost?;
    let choices = match cuts.len() {
        2 => between(&cuts).and_then(range),
        _ => cuts.windows(2).map(|pair| between(pair).map(<[_]>::to_vec)).collect(),
    };
    Some((*cuts.first()?, *cuts.last()?, choices?))
}

fn range<'a>(atoms: &[Atom]) -> Option<Vec<Vec<Atom<'a>>>> {
    let text: String = atoms.iter().take(64).map(Atom::char).collect::<Option<_>>()?;
    let mut bounds = text.split("..");
    let (first, last) = (bounds.next()?, bounds.next()?);
    let step = bounds.next().map_or(Some(1), |step| step.parse::<i32>().ok())?.unsigned_abs();
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    let (from, to, are_letters) = match (letter(first), letter(last)) {
        (Some(from), Some(to)) => (u32::from(from).into(), u32::from(to).into(), true),
        _ => (first.parse::<i64>().ok()?, last.parse::<i64>().ok()?, false),
    };
    let is_padded = [first, last].iter().any(|bound| bound.len() > 1 && bound.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    let step = i64::from(step.max(1)) * if from <= to { 1 } else { -1 };
    let numbers = std::iter::successors(Some(from), |number| number.checked_add(step));
    let within = numbers.take_while(|number| (from.min(to)..=from.max(to)).contains(number));
    let item = |(index, number): (usize, i64)| match u8::try_from(number) {
        _ if index == RANGE_ITEMS => UNKNOWN_NAME.into(),
        Ok(code) if are_letters => char::from(code).to_string(),
        _ => format!("{number:0width$}"),
    };
    let items = within.take(RANGE_ITEMS + 1).enumerate().map(item);
    Some(items.map(|item| item.chars().map(Atom::Char).collect()).collect())
}

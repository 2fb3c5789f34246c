//! What files hold and programs print, computed only when something depends on it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::text::{self, UNKNOWN};
use super::{Time, Walk};
use crate::effects::{Access, limits};

/// A sequence of bytes, perhaps not yet computed: an index into the walk's pieces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Data(usize);

impl Data {
    pub const EMPTY: Self = Self(usize::MAX);
    pub const UNKNOWN: Self = Self(usize::MAX - 1);
}

type Recipe = Box<dyn FnOnce(&mut Walk) -> Option<String>>;

pub enum Piece {
    Text(Rc<String>),
    /// A file's content before the call.
    Disk(PathBuf),
    /// Two parts, and the first piece of all that is not itself joined.
    Joined(Data, Data, Data),
    /// To be computed from the files as they were at that time.
    Later(Time, Recipe),
    Unknown,
}

impl Walk<'_> {
    fn piece(&mut self, piece: Piece) -> Data {
        self.pieces.push(piece);
        Data(self.pieces.len() - 1)
    }

    pub fn data(&mut self, text: impl Into<String>) -> Data {
        let text = text.into();
        if text.is_empty() { Data::EMPTY } else { self.piece(Piece::Text(Rc::new(text))) }
    }

    pub fn disk_data(&mut self, path: PathBuf) -> Data {
        self.piece(Piece::Disk(path))
    }

    pub fn joined(&mut self, first: Data, second: Data) -> Data {
        match (first, second) {
            (Data::EMPTY, other) | (other, Data::EMPTY) => other,
            _ => self.piece(Piece::Joined(first, second, self.head(first))),
        }
    }

    fn head(&self, data: Data) -> Data {
        if let Some(Piece::Joined(.., head)) = self.pieces.get(data.0) { *head } else { data }
    }

    /// Computes data now if it was put off, so that what is later made from it does not nest.
    pub fn catch_up(&mut self, data: Data) {
        if matches!(self.pieces.get(data.0), Some(Piece::Later(..))) {
            self.text(data);
        }
    }

    /// Data that `recipe` computes if it is ever needed.
    pub fn later(&mut self, recipe: impl FnOnce(&mut Walk) -> Option<String> + 'static) -> Data {
        let dir = self.shell.dir.clone();
        let in_its_dir = move |walk: &mut Walk| {
            let outer = std::mem::replace(&mut walk.shell.dir, dir);
            let text = recipe(walk);
            walk.shell.dir = outer;
            text
        };
        self.piece(Piece::Later(self.files.now(), Box::new(in_its_dir)))
    }

    /// `input` through a filter, which runs only on text that is all known.
    pub fn filtered(
        &mut self,
        input: Data,
        filter: impl FnOnce(&str) -> Option<String> + 'static,
    ) -> Data {
        self.later(move |walk| filter(&walk.known(input)?))
    }

    /// The pieces in order, none of them joined. `None` when there are too many.
    fn flatten(&mut self, data: Data) -> Option<Vec<Data>> {
        let (mut flat, mut stack) = (Vec::new(), vec![data]);
        while let Some(data) = stack.pop() {
            self.compute(size_of::<Piece>())?;
            match self.pieces.get(data.0) {
                Some(Piece::Joined(first, second, _)) => stack.extend([*second, *first]),
                _ if data == Data::EMPTY => {}
                _ => flat.push(data),
            }
        }
        Some(flat)
    }

    /// Whether the data can be had without a file, a directory or git.
    pub fn is_at_hand(&mut self, data: Data) -> bool {
        let costly = |piece: &Piece| matches!(piece, Piece::Disk(_) | Piece::Later(..));
        let flat = self.flatten(data).unwrap_or_default();
        !flat.iter().filter_map(|data| self.pieces.get(data.0)).any(costly)
    }

    /// What follows, if the data starts with all that `path` held before the call.
    pub fn after_content_of(&mut self, data: Data, path: &Path) -> Option<Data> {
        if !matches!(self.pieces.get(self.head(data).0), Some(Piece::Disk(own)) if own == path) {
            return None;
        }
        let Some(flat) = self.flatten(data) else { return Some(Data::UNKNOWN) };
        Some(flat.into_iter().skip(1).fold(Data::EMPTY, |all, next| self.joined(all, next)))
    }

    /// The text, with a hole for each part that cannot be told.
    pub fn text(&mut self, data: Data) -> String {
        let mut text = String::new();
        for piece in self.flatten(data).unwrap_or_else(|| vec![Data::UNKNOWN]) {
            let part = self.nested(|walk| walk.evaluate(piece)).flatten();
            let part = part.as_ref().map_or(UNKNOWN, |part| part.as_str());
            if text.len() + part.len() > limits::TEXT_BYTES || self.compute(part.len()).is_none() {
                return text + UNKNOWN;
            }
            text += part;
        }
        self.nested(|walk| walk.settle(text)).unwrap_or_else(|| UNKNOWN.into())
    }

    /// [`Walk::text`] for what becomes words or code, where a file that may not be read is unknown.
    pub fn text_for_words(&mut self, data: Data) -> String {
        let outer = std::mem::replace(&mut self.is_expanding, true);
        let text = self.text(data);
        self.is_expanding = outer;
        text
    }

    /// The text, if all of it is known.
    pub fn known(&mut self, data: Data) -> Option<String> {
        Some(self.text(data)).filter(|text| text::is_known(text))
    }

    fn evaluate(&mut self, data: Data) -> Option<Rc<String>> {
        let slot = self.pieces.get_mut(data.0)?;
        let text = match slot {
            Piece::Text(text) => return Some(text.clone()),
            Piece::Disk(path) => {
                let path = path.clone();
                // What may not be read must not reach a message by way of a variable.
                if self.is_expanding && self.scope.guards(&path, Access::Read) {
                    return None;
                }
                let size = usize::try_from(self.disk_stat(&path)?.size).ok()?;
                self.compute(size).filter(|()| size <= limits::TEXT_BYTES)?;
                return Some(Rc::new(text::from_bytes(&self.repo.read(&path).ok()?)));
            }
            _ => match std::mem::replace(slot, Piece::Unknown) {
                Piece::Later(time, recipe) => Rc::new(self.as_of(time, recipe)?),
                _ => return None,
            },
        };
        *self.pieces.get_mut(data.0)? = Piece::Text(text.clone());
        Some(text)
    }
}

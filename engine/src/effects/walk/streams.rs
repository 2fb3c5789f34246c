//! File descriptors: where output goes and input comes from.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use super::{Actor, Data, Links, Walk};

#[derive(Clone)]
pub enum Stream {
    /// A file that is open for writing. What reaches it is the work of whoever opened it.
    File(PathBuf, Actor),
    /// A file that is open at its start, and was not emptied.
    Overwritten(PathBuf, Actor),
    Pipe(Pipe),
}

#[derive(Clone)]
pub struct Pipe(Rc<RefCell<Buffer>>);

enum Buffer {
    /// A file that is open for reading, and may yet be emptied by a later redirection.
    Unread(PathBuf),
    Data(Data),
    /// Text and how much of it `read` has taken.
    Text(String, usize),
}

impl Pipe {
    pub fn holding(data: Data) -> Self {
        Self(Rc::new(RefCell::new(Buffer::Data(data))))
    }

    pub fn from_file(path: PathBuf) -> Self {
        Self(Rc::new(RefCell::new(Buffer::Unread(path))))
    }
}

/// The descriptor that a name such as `/dev/stdout` stands for.
pub fn descriptor(word: &str) -> Option<i32> {
    match word {
        "/dev/stdin" => Some(0),
        "/dev/stdout" => Some(1),
        "/dev/stderr" => Some(2),
        _ => word.strip_prefix("/dev/fd/").or(word.strip_prefix("/proc/self/fd/"))?.parse().ok(),
    }
}

impl Walk<'_> {
    pub fn stream(&self, fd: i32) -> Option<Stream> {
        self.shell.streams.get(&fd).cloned()
    }

    /// The first descriptor from `lowest` on that is not open.
    pub fn free_descriptor(&self, lowest: i32) -> i32 {
        (lowest..i32::MAX).find(|fd| !self.shell.streams.contains_key(fd)).unwrap_or(lowest)
    }

    /// The file behind a name such as `/dev/fd/3`, if that is open for reading. Opening the name
    /// opens the file anew, in any mode.
    pub fn file_behind(&self, word: &str) -> Option<PathBuf> {
        let Stream::Pipe(pipe) = self.stream(descriptor(word)?)? else { return None };
        if let Buffer::Unread(path) = &*pipe.0.borrow() { Some(path.clone()) } else { None }
    }

    /// Points `fd` at a stream, or with `None` at something outside, and returns the old one.
    pub fn set_stream(&mut self, fd: i32, stream: Option<Stream>) -> Option<Stream> {
        let streams = Rc::make_mut(&mut self.shell.streams);
        match stream {
            Some(stream) => streams.insert(fd, stream),
            None => streams.remove(&fd),
        }
    }

    /// Takes all that is in a pipe.
    pub fn drain(&mut self, pipe: &Pipe) -> Data {
        match pipe.0.replace(Buffer::Data(Data::EMPTY)) {
            Buffer::Unread(path) => self.content(&path),
            Buffer::Data(data) => data,
            Buffer::Text(text, taken) => self.data(text.get(taken..).unwrap_or_default()),
        }
    }

    /// Takes all of standard input.
    pub fn input(&mut self) -> Data {
        self.input_from(0)
    }

    fn input_from(&mut self, fd: i32) -> Data {
        match self.stream(fd) {
            Some(Stream::Pipe(pipe)) => self.drain(&pipe),
            _ => Data::UNKNOWN,
        }
    }

    /// Takes text from `fd` up to and with `end`. `None` when it comes from outside.
    pub fn input_until(&mut self, fd: i32, end: char) -> Option<String> {
        let Stream::Pipe(pipe) = self.stream(fd)? else { return None };
        if !matches!(*pipe.0.borrow(), Buffer::Text(..)) {
            let data = self.drain(&pipe);
            pipe.0.replace(Buffer::Text(self.text_for_words(data), 0));
        }
        let Buffer::Text(text, taken) = &mut *pipe.0.borrow_mut() else { return None };
        let line = text.get(*taken..)?.split_inclusive(end).next().unwrap_or_default();
        *taken += line.len();
        Some(line.into())
    }

    pub fn print(&mut self, data: Data) {
        self.print_to(1, data);
    }

    pub fn print_text(&mut self, text: impl Into<String>) {
        if self.shell.streams.contains_key(&1) {
            let data = self.data(text);
            self.print(data);
        }
    }

    /// Prints what `recipe` computes, if anything ever needs it.
    pub fn print_later(&mut self, recipe: impl FnOnce(&mut Walk) -> Option<String> + 'static) {
        let data = self.later(recipe);
        self.print(data);
    }

    pub fn print_to(&mut self, fd: i32, data: Data) {
        match self.stream(fd) {
            Some(Stream::File(path, opener)) => {
                self.acting_for(opener, |walk| walk.append(&path, data));
            }
            Some(Stream::Overwritten(path, opener)) => {
                self.acting_for(opener, |walk| walk.write(&path, Data::UNKNOWN));
            }
            Some(Stream::Pipe(pipe)) => {
                let earlier = self.drain(&pipe);
                pipe.0.replace(Buffer::Data(self.joined(earlier, data)));
            }
            None => return,
        }
        self.shell.version += 1;
    }

    fn acting_for(&mut self, opener: Actor, work: impl FnOnce(&mut Self)) {
        let actor = std::mem::replace(&mut self.actor, opener);
        work(self);
        self.actor = actor;
    }

    /// Runs `work` with `input` as its standard input.
    pub fn feeding<T>(&mut self, input: Data, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.set_stream(0, Some(Stream::Pipe(Pipe::holding(input))));
        let result = work(self);
        self.set_stream(0, outer);
        result
    }

    /// Runs `work`, and returns what it prints.
    pub fn capturing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Data) {
        let pipe = Pipe::holding(Data::EMPTY);
        let outer = self.set_stream(1, Some(Stream::Pipe(pipe.clone())));
        let result = work(self);
        self.set_stream(1, outer);
        (result, self.drain(&pipe))
    }

    /// What a program gets from an operand that it reads, where `-` is standard input.
    pub fn read_word(&mut self, word: &str) -> Data {
        match word {
            "-" => self.input(),
            "/dev/null" => Data::EMPTY,
            _ => match descriptor(word) {
                Some(fd) => self.input_from(fd),
                None => self.locate(word, Links::Follow).map_or(Data::UNKNOWN, |p| self.read(&p)),
            },
        }
    }

    /// All that a filter reads: its operands in turn, or else standard input.
    pub fn read_words(&mut self, words: &[String]) -> Data {
        let start = if words.is_empty() { self.input() } else { Data::EMPTY };
        words.iter().fold(start, |all, word| {
            let data = self.read_word(word);
            self.joined(all, data)
        })
    }

    /// Writes to an operand, where `-` is standard output.
    pub fn write_word(&mut self, word: &str, data: Data, append: bool) {
        if let Some(fd) = descriptor(word).or((word == "-").then_some(1)) {
            self.print_to(fd, data);
        } else if word != "/dev/null"
            && let Some(path) = self.target(word, Links::Follow)
        {
            if append { self.append(&path, data) } else { self.write(&path, data) }
        }
    }
}

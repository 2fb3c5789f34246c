//! Files that code opens.

use super::Reader;
use super::value::{Arguments, Value};
use crate::effects::walk::text::UNKNOWN;
use crate::effects::walk::{Data, Links};

pub struct Handle {
    word: String,
    is_writable: bool,
    /// Writing adds to the end of the file.
    is_at_end: bool,
    /// It cannot be moved away from the end.
    only_appends: bool,
}

impl Reader<'_, '_> {
    /// Opens a file with a mode as C's `fopen` takes it.
    pub fn open(&mut self, word: &str, mode: &str) -> Value {
        let only_appends = mode.contains('a');
        let truncates = mode.contains(['w', 'x']);
        match mode {
            _ if truncates || only_appends => self.write(word, "", only_appends),
            _ if mode.contains(['r', '+']) => _ = self.read(word),
            _ => self.doubt(word),
        }
        let is_at_end = truncates || only_appends;
        self.handles.push(Handle {
            word: word.into(),
            is_writable: is_at_end || mode.contains('+'),
            is_at_end,
            only_appends,
        });
        Value::File(self.handles.len() - 1)
    }

    /// The arguments of Perl's `open` after the handle.
    pub fn perl_open(&mut self, arguments: &Arguments) -> Value {
        let first = arguments.text(0).trim();
        let (signs, rest) =
            first.split_at(first.len() - first.trim_start_matches(['<', '>', '+', '|', '-']).len());
        let word = if arguments.positional.len() > 1 { arguments.text(1) } else { rest.trim() };
        match signs {
            _ if signs.contains('|') || word.ends_with('|') => {
                self.run_line(word.trim_end_matches('|'), None)
            }
            ">>" | "+>>" => self.open(word, "a"),
            ">" | "+>" => self.open(word, "w"),
            "+<" => self.open(word, "r+"),
            _ => self.open(word, "r"),
        }
    }

    pub fn write_to(&mut self, file: usize, text: &str) -> Value {
        if let Some(handle) = self.handles.get(file).filter(|handle| handle.is_writable) {
            let (word, is_at_end) = (handle.word.clone(), handle.is_at_end);
            self.write(&word, if is_at_end { text } else { UNKNOWN }, is_at_end);
        }
        Value::File(file)
    }

    pub fn file_member(&mut self, file: usize, member: &str, arguments: &Arguments) -> Value {
        let Some(handle) = self.handles.get_mut(file) else { return Value::unknown() };
        match member {
            "write" | "writeFile" | "end" => return self.write_to(file, arguments.text(0)),
            "writelines" => {
                return self.write_to(
                    file,
                    arguments.positional.first().map_or(UNKNOWN, |lines| lines.joined("")),
                );
            }
            "read" | "readlines" | "readFile" => {
                handle.is_at_end |= arguments.positional.is_empty();
                let word = handle.word.clone();
                let path = self.walk.locate(&word, Links::Follow);
                let content = path.map_or(Data::UNKNOWN, |path| self.walk.content(&path));
                let content = self.deferred(content);
                return if member == "readlines" {
                    Value::lines(content.text(), "")
                } else {
                    content
                };
            }
            "seek" | "rewind" => {
                let to_end = arguments.text(1) == "2"
                    || matches!(arguments.positional.get(1), Some(Value::Name(name)) if name.ends_with("END"));
                handle.is_at_end = to_end || handle.only_appends;
            }
            "truncate" if handle.is_writable => {
                let word = handle.word.clone();
                self.write(&word, UNKNOWN, false);
            }
            "extractall" => {
                let word = handle.word.clone();
                return self.unpack(
                    &word,
                    arguments.all().next().filter(|_| {
                        arguments.option("filter").is_none() || !arguments.positional.is_empty()
                    }),
                );
            }
            "close" | "flush" | "readline" | "tell" | "fileno" | "name" | "on" => {}
            _ => return self.write_to(file, UNKNOWN),
        }
        Value::unknown()
    }
}

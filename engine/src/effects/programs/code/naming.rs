//! Library functions that make names, or lists of them.

use super::value::{Arguments, Value};
use super::{Language, Reader, strings};
use crate::effects::walk::Links;
use crate::effects::walk::text::{self, UNKNOWN, from_path, is_known};
use crate::repo::Kind;

impl Reader<'_, '_> {
    pub fn naming(&mut self, module: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.text(0);
        Some(match name {
            "require" | "import" | "__import__" | "import_module" if !first.starts_with('.') => {
                Value::Name(first.into())
            }
            "getattr" => Value::Name(Some(arguments.text(1)).filter(|name| is_known(name))?.into()),
            "Path" | "PurePath" | "Pathname" if arguments.positional.is_empty() => ".".into(),
            "Path" | "PurePath" | "Pathname" | "join" | "resolve" => strings::join_paths(arguments),
            "new" if module == "Pathname" => first.into(),
            "str" | "String" | "fspath" | "abspath" | "realpath" | "normpath" | "expand_path" => {
                first.into()
            }
            "sorted" | "list" | "set" | "tuple" | "reversed" | "sort" => arguments
                .positional
                .first()
                .filter(|value| matches!(value, Value::List(_)))?
                .clone(),
            "max" | "min" | "next" | "iter" => {
                let list = arguments.positional.first()?;
                let item = if name == "max" { list.items().last() } else { list.items().first() };
                if name == "iter" {
                    list.clone()
                } else {
                    item.cloned().unwrap_or_else(Value::unknown)
                }
            }
            "enumerate" => {
                let items = arguments.positional.first()?.items().iter();
                Value::list(
                    items.map(|item| Value::list([text::UNKNOWN_NAME.into(), item.clone()])),
                )
            }
            "map" => {
                let [function, items] = arguments.positional.as_slice() else { return None };
                self.for_each(items, |code, item| {
                    _ = code.call(function.clone(), Arguments::default().after(item));
                });
                Value::unknown()
            }
            "exists" | "exist?" | "isfile" | "is_file" | "file?" | "isdir" | "is_dir"
            | "directory?" => {
                let path = self.walk.locate(first, Links::Follow).filter(|_| is_known(first))?;
                // A missing file may have been made by something that is not followed.
                let kind = self.walk.kind(&path)?;
                Value::Truth(
                    name.starts_with("exist") || (kind == Kind::Dir) == name.contains("dir"),
                )
            }
            "cwd" | "getcwd" | "pwd" => from_path(self.walk.shell.dir.as_ref()?).into(),
            "getenv" => self.walk.variable(first)?.into(),
            "home" | "homedir" => self.walk.variable("HOME")?.into(),
            "gettempdir" | "tmpdir" => "/tmp".into(),
            "mkdtemp" if self.language == Language::JavaScript => self.temporary_dir(first),
            "mkdtemp" | "mktemp" | "TemporaryDirectory" => self.temporary_dir(&format!(
                "{}/",
                arguments.option("dir").map_or("/tmp", Value::text)
            )),
            "dirname" | "basename" | "extname" => self.string_member(name, arguments)?,
            "glob" | "iglob" => self.matching(first, false),
            "listdir" | "readdir" | "children" | "entries" if module != "Path" => {
                Value::list(self.entries(first, None))
            }
            "iterdir" | "children" | "scandir" => {
                Value::list(self.entries(first, None).iter().map(|n| text::join(first, n)))
            }
            "walk" => self.tree(first),
            "chdir" => {
                let dir = self.walk.locate(first, Links::Follow);
                self.walk.shell.enter(dir.filter(|_| !self.is_muted));
                Value::unknown()
            }
            _ => return None,
        })
    }

    /// Perl's `shift`, which takes the next argument of the function or the program.
    pub fn shift(&mut self) -> Value {
        let name = if self.calls > 0 { "@_" } else { "@ARGV" };
        let list = self.lookup(name).unwrap_or_else(Value::unknown);
        let Some((first, rest)) = list.items().split_first() else { return Value::unknown() };
        self.variables.insert(name.into(), Value::list(rest.to_vec()));
        first.clone()
    }

    /// Makes a directory whose path starts with `start`.
    fn temporary_dir(&mut self, start: &str) -> Value {
        let word = [start, text::UNKNOWN_NAME].concat();
        self.tool(&["mkdir"], &[&word]);
        word.into()
    }

    pub fn matching(&mut self, pattern: &str, hidden: bool) -> Value {
        Value::list(self.walk.glob(pattern.trim_start_matches("./"), hidden))
    }

    /// The names in a directory: all, or only the directories, or only the others.
    pub(super) fn entries(&mut self, word: &str, dirs: Option<bool>) -> Vec<String> {
        let Some(dir) = self.walk.locate(word, Links::Follow) else { return vec![UNKNOWN.into()] };
        let entries = self.walk.list(&dir).into_iter();
        let kept = entries.filter(|(_, kind)| dirs.is_none_or(|dirs| dirs == (*kind == Kind::Dir)));
        kept.map(|(name, _)| from_path(name)).collect()
    }
}

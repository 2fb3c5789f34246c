//! What the standard libraries' functions do, mostly by their last name.

use super::value::{Arguments, Value};
use super::{Language, Reader};
use crate::effects::walk::text::{self, UNKNOWN, is_among};
use crate::text::command_line;

const READERS: &str = "read readFile readFileSync readlines foreach binread read_text read_bytes createReadStream \
    read_csv read_json read_table load_file loadtxt getline getlines file_get_contents cmp slurp each_line require load parse imread";

impl Reader<'_, '_> {
    pub(super) fn library(&mut self, module: &str, function: &str, arguments: Arguments) -> Value {
        let (module, name) = (last_name(module), function.strip_suffix("Sync").unwrap_or(function));
        let found = self.with_block(module, name, &arguments);
        let found = found.or_else(|| self.naming(module, name, &arguments));
        let found = found.or_else(|| self.reading_or_writing(module, name, &arguments));
        let found = found.or_else(|| self.managing(module, name, &arguments));
        found
            .or_else(|| self.running(name, &arguments))
            .unwrap_or_else(|| self.unknown_call(module, function, &arguments))
    }

    /// Functions of Ruby and Perl that run a block in a directory, or for each name in one.
    fn with_block(&mut self, module: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let is_terse = self.language.is_terse();
        let block = arguments.callback().filter(|_| is_terse)?;
        let place = arguments.all().find(|value| matches!(value, Value::Text(_)))?.text();
        let outer = self.walk.shell.whereabouts();
        let items = match name {
            "find" | "finddepth" => self.matching(&text::join(place, "**/*"), true),
            "each_child" | "foreach" if module == "Dir" => {
                self.naming(module, "children", arguments)?
            }
            "glob" => self.naming(module, name, arguments)?,
            "chdir" | "cd" => Value::list([self.naming(module, "chdir", arguments)?]),
            _ => return None,
        };
        self.for_each(&items, |code, item| {
            code.bind(&["$_".into()], item.clone());
            code.invoke(&block, &Arguments::default().after(item));
        });
        self.walk.shell.return_to(outer);
        Some(Value::unknown())
    }

    fn reading_or_writing(
        &mut self,
        module: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let word = arguments
            .option("file")
            .filter(|_| name == "open")
            .map_or(arguments.text(0), Value::text);
        let mode =
            ["mode", "flag", "flags"].iter().find_map(|key| arguments.option(key)).map(Value::text);
        let appends = mode.is_some_and(|mode| mode.starts_with('a'));
        if let Some(Value::File(file)) = arguments.positional.first() {
            return match name {
                "truncate" | "ftruncate" | "seek" | "close" => Some(self.file_member(
                    *file,
                    name.trim_start_matches('f'),
                    &Arguments::default(),
                )),
                _ => None,
            };
        }
        match name {
            "unpack_archive" => return Some(self.unpack(word, arguments.positional.get(1))),
            "basicConfig" => {
                let mode = arguments.option("filemode").map_or("a", Value::text);
                self.open(arguments.option("filename")?.text(), mode);
            }
            "new" if module == "Logger" => return Some(self.open(word, "a")),
            "copy_stream" => {
                let content = self.read(word);
                if let Some(Value::Text(target)) = arguments.positional.get(1) {
                    self.write(target, content.text(), false);
                }
            }
            "open" | "fopen" | "ZipFile" | "TarFile" | "GzipFile" | "FileIO" | "new"
                if name != "new" || module == "File" =>
            {
                let given = arguments
                    .positional
                    .get(1)
                    .filter(|value| !matches!(value, Value::Function(_)));
                let given = given.map(|value| {
                    if let Value::Name(flag) = value { flag_mode(flag) } else { value.text() }
                });
                let file =
                    self.open(word, mode.filter(|_| given.is_none()).or(given).unwrap_or("r"));
                let block = arguments
                    .callback()
                    .map(|block| self.invoke(&block, &Arguments::default().after(file.clone())));
                return Some(block.unwrap_or(file));
            }
            "createWriteStream" => return Some(self.open(word, mode.unwrap_or("w"))),
            "FileHandler" => return Some(self.open(word, mode.unwrap_or("a"))),
            "appendFile" => self.write(word, arguments.text(1), true),
            "file_put_contents" => {
                self.write(word, arguments.text(1), arguments.positional.len() > 2);
            }
            "write" if !is_among("File IO Path Bun", module) => return None,
            "write" | "binwrite" | "writeFile" | "write_text" | "write_bytes" => {
                self.write(word, arguments.text(1), appends);
            }
            "truncate" => self.write(word, UNKNOWN, false),
            "input" | "FileInput"
                if module == "fileinput" || arguments.option("inplace").is_some() =>
            {
                let files = arguments.option("files").or(arguments.positional.first())?.clone();
                let edits =
                    arguments.option("inplace").is_some_and(|value| value.holds() != Some(false));
                for file in files.items() {
                    if edits {
                        self.write(file.text(), UNKNOWN, false);
                    } else {
                        _ = self.read(file.text());
                    }
                }
            }
            "require" | "run_path" if word.ends_with(".js") || name == "run_path" => {
                let interpreter = if name == "require" { "node" } else { "python" };
                self.tool(&[interpreter], &[word]);
            }
            _ if is_among(READERS, name) || name.starts_with("read_") => {
                arguments.callback().map(|block| self.invoke(&block, &Arguments::default()));
                let content = self.read(word);
                return Some(match name {
                    "readlines" => Value::lines(content.text(), ""),
                    _ if name.starts_with("read") && !name.ends_with("csv")
                        || name == "binread" =>
                    {
                        content
                    }
                    _ => Value::unknown(),
                });
            }
            _ => return None,
        }
        Some(Value::unknown())
    }

    /// Functions that do what a program does.
    fn managing(&mut self, module: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let (first, second) = (arguments.text(0), arguments.text(1));
        let texts = arguments
            .positional
            .iter()
            .flat_map(Value::items)
            .filter(|v| matches!(v, Value::Text(_)));
        let all: Vec<_> = texts.map(Value::text).collect();
        let is_terse = self.language.is_terse();
        let files = if is_terse { all.as_slice() } else { all.get(..1).unwrap_or(&[UNKNOWN]) };
        Some(match name {
            "rm_f" | "rm_rf" => self.tool(&["rm", "-rf"], files),
            "rm" | "rm_r" | "rmtree" | "remove_tree" | "remove_dir" | "remove_entry" => {
                self.tool(&["rm", "-r"], files)
            }
            "rmdir" if arguments.option("recursive").is_some() => self.tool(&["rm", "-r"], files),
            "remove" | "unlink" | "delete" => self.tool(&["rm"], files),
            "rmdir" | "removedirs" => self.tool(&["rmdir"], files),
            "mkdir" | "makedirs" | "mkdir_p" | "mkpath" | "make_path" => {
                self.tool(&["mkdir", "-p"], files.get(..1)?)
            }
            "touch" | "utime" | "utimes" => self.tool(&["touch"], files),
            "chmod" | "chown" => {
                self.tool(&["chmod", "u"], if is_terse { files.get(1..)? } else { files })
            }
            "replace" if module != "os" => return None,
            "rename" | "renames" | "replace" => self.tool(&["mv", "-T"], &[first, second]),
            "move" | "mv" => self.tool(&["mv"], &[first, second]),
            "copy" if all.len() < 2 => return None,
            "copytree" => self.tool(&["cp", "-rT"], &[first, second]),
            "cp" if !is_terse => self.tool(&["cp", "-rT"], &[first, second]),
            "copy" | "copy2" | "copyfile" | "copyFile" | "copy_file" | "cp" | "cp_r" => {
                self.tool(&["cp", "-r"], &[first, second])
            }
            "install" if is_terse => self.tool(&["install"], &[first, second]),
            "symlink" | "ln_s" | "ln_sf" => self.tool(&["ln", "-sf"], &[first, second]),
            "link" => self.tool(&["ln"], &[first, second]),
            _ => return None,
        })
    }

    /// Functions that run a command or more code.
    fn running(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        if is_among("exit _exit abort", name) {
            self.exit = Some(super::statements::Exit::Quit);
        }
        if name == "eval" || name == "exec" && self.language == Language::Python {
            let source = self.walk.settle(arguments.text(0).into());
            self.spend(source.len());
            return self.nested(|code| code.follow(&source));
        }
        let runners = "system run call check_call check_output Popen popen getoutput exec execFile spawn shell_exec";
        let words = arguments
            .positional
            .iter()
            .filter(|value| matches!(value, Value::Text(_) | Value::List(_)));
        let words: Vec<_> = words.flat_map(Value::items).map(Value::text).collect();
        let line = match words.as_slice() {
            _ if !is_among(runners, name) => return None,
            [line] => (*line).to_owned(),
            _ => command_line("", &words),
        };
        Some(self.run_line(&line, arguments.option("cwd").map(Value::text)))
    }
}

pub(super) fn last_name(dotted: &str) -> &str {
    dotted.rsplit(['.', ':', '/']).next().unwrap_or(dotted)
}

/// The mode for the flags of `os.open`.
fn flag_mode(flags: &str) -> &'static str {
    let modes = [("O_TRUNC", "w"), ("O_APPEND", "a"), ("O_RDONLY", "r")];
    modes.iter().find(|(flag, _)| flags.contains(flag)).map_or(UNKNOWN, |found| found.1)
}

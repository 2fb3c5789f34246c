//! Members of modules, objects, lists and paths, and calling them.

use std::rc::Rc;

use super::library::last_name;
use super::value::{Arguments, Value};
use super::{Language, Reader};
use crate::effects::walk::text::{self, is_among, is_known};

/// Members of a path that are the function of the same name, with the path first.
const PATH_METHODS: &str = "open read read_text read_bytes readlines write write_text write_bytes unlink delete rmdir \
    rmtree mkdir mkpath touch rename chmod iterdir children truncate exists is_file is_dir";

impl Reader<'_, '_> {
    /// `receiver.member`, called if it has `arguments`.
    pub fn member(&mut self, receiver: Value, member: &str, arguments: Option<Arguments>) -> Value {
        let is_method = self.language == Language::Ruby && !member.starts_with(char::is_uppercase);
        let is_called = arguments.is_some() || is_method;
        let arguments = arguments.unwrap_or_default();
        let is_object = matches!(&receiver, Value::Name(name) if matches!(&**name, "self" | "this"))
            || matches!(&receiver, Value::Text(text) if !is_known(text));
        // The program's own attributes and methods are known by their names alone.
        match is_object.then(|| self.lookup(&format!(".{member}"))).flatten() {
            Some(Value::Function(method)) => {
                return self.invoke(&method, &arguments.after(receiver));
            }
            Some(attribute) if !is_called => return attribute,
            _ => {}
        }
        match receiver {
            Value::Name(module)
                if matches!(last_name(&module), "environ" | "env" | "ENV" | "$ENV") =>
            {
                let name = match arguments.positional.first() {
                    Some(Value::Name(name) | Value::Text(name)) => name,
                    _ => member,
                };
                self.walk.variable(name).map_or_else(Value::unknown, Value::from)
            }
            Value::Name(_) if is_among("RDONLY WRONLY RDWR APPEND CREAT TRUNC EXCL", member) => {
                Value::Name(format!("O_{member}").into())
            }
            Value::Name(_) if member == "argv" => {
                self.variables.get("ARGV").cloned().unwrap_or_else(Value::unknown)
            }
            Value::Name(module) if is_called => self.library(&module, member, arguments),
            Value::Name(module) => Value::Name(format!("{}.{member}", last_name(&module)).into()),
            Value::File(file) => self.file_member(file, member, &arguments),
            Value::Map(entries) if is_called => {
                let part = |(key, value): &(String, Value)| match member {
                    "keys" => key.as_str().into(),
                    "values" => value.clone(),
                    "items" => Value::list([key.as_str().into(), value.clone()]),
                    _ => Value::unknown(),
                };
                Value::list(entries.iter().map(part))
            }
            Value::Lines(lines) => self.lines_member(&lines, member, &arguments),
            Value::Map(entries) => {
                entries.iter().find(|e| e.0 == member).map_or_else(Value::unknown, |e| e.1.clone())
            }
            Value::List(_) => {
                // A list that grows is no longer what it was, but what is added stays named.
                if is_among("append push extend", member) {
                    self.grow(&receiver, &arguments);
                }
                if is_among("remove clear", member) {
                    self.shrink(&receiver, &arguments);
                }
                self.list_member(&receiver, member, &arguments)
            }
            _ => self.text_member(receiver, member, is_called, arguments),
        }
    }

    fn grow(&mut self, list: &Value, arguments: &Arguments) {
        let added = arguments.all().flat_map(Value::items).filter(|_| !self.is_muted);
        let grown = Value::list(list.items().iter().chain(added).cloned());
        self.replace_list(list, &grown);
    }

    /// Takes out the item that is named; everything, if none is or it is not known.
    fn shrink(&mut self, list: &Value, arguments: &Arguments) {
        let name = arguments.text(0);
        let kept = list.items().iter().filter(|item| is_known(name) && item.text() != name);
        self.replace_list(list, &Value::list(kept.cloned()));
    }

    fn replace_list(&mut self, list: &Value, new: &Value) {
        let Value::List(old) = list else { return };
        self.spend(old.len() + self.variables.len());
        for value in self.variables.values_mut() {
            if matches!(value, Value::List(own) if Rc::ptr_eq(own, old)) {
                *value = new.clone();
            }
        }
    }

    fn text_member(
        &mut self,
        receiver: Value,
        member: &str,
        is_called: bool,
        arguments: Arguments,
    ) -> Value {
        let count = arguments.positional.len();
        let arguments = arguments.after(receiver);
        let (own, other) = (arguments.text(0), arguments.text(1));
        match member {
            "replace" if count == 1 => self.library("os", "rename", arguments),
            "glob" => self.matching(&text::join(own, other), true),
            "rglob" => self.matching(&text::join(own, &format!("**/{other}")), true),
            "symlink_to" => self.tool(&["ln", "-s"], &[other, own]),
            "hardlink_to" => self.tool(&["ln"], &[other, own]),
            "write" | "read" | "delete" if !is_known(own) => {
                self.unknown_call("", "write", &arguments)
            }
            _ if is_called && is_among(PATH_METHODS, member) => {
                self.library("Path", member, arguments)
            }
            _ => self.string_member(member, &arguments).unwrap_or_else(|| {
                let rest = arguments.positional.get(1..).unwrap_or_default().to_vec();
                let rest = Arguments { positional: rest, named: arguments.named.clone() };
                // An object from a library that is not known may have any of the usual functions.
                if is_known(own) || !is_called {
                    Value::unknown()
                } else {
                    self.unknown_call("", member, &rest)
                }
            }),
        }
    }

    pub fn call(&mut self, callee: Value, arguments: Arguments) -> Value {
        match callee {
            Value::Function(function) => self.invoke(&function, &arguments),
            Value::Name(name) => {
                let (module, function) = name.rsplit_once('.').unwrap_or(("", &name));
                self.library(module, function, arguments)
            }
            _ => self.unknown_call("", "", &arguments),
        }
    }
}

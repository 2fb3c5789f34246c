//! The archive modules of Python's standard library.

use super::Reader;
use super::value::Value;
use crate::effects::walk::{Status, Walk};

/// The command that unpacks `archive` into `dir`.
fn unpacking<'a>(archive: &'a str, dir: &'a str) -> Vec<&'a str> {
    if archive.ends_with(".zip") {
        vec!["unzip", "-o", archive, "-d", dir]
    } else {
        vec!["tar", "-x", "-f", archive, "-C", dir]
    }
}

impl Reader<'_, '_> {
    pub fn unpack(&mut self, archive: &str, dir: Option<&Value>) -> Value {
        self.tool(&unpacking(archive, dir.map_or(".", Value::text)), &[])
    }
}

/// `python -m zipfile` and `python -m tarfile`.
pub fn run_module(walk: &mut Walk, arguments: &[String]) -> Status {
    match arguments {
        [option, archive, rest @ ..] if option == "-e" => {
            let words = unpacking(archive, rest.first().map_or(".", String::as_str));
            walk.act_like(&words.into_iter().map(Into::into).collect::<Vec<_>>());
        }
        [option, rest @ ..] if option == "-c" => walk.act_like(&[&["zip".into()], rest].concat()),
        _ => {}
    }
    Status::Likely
}

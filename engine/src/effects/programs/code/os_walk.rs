//! Python's `os.walk`, which the loop over it may narrow as it goes.

use super::Reader;
use super::tokens::Token;
use super::value::Value;
use crate::effects::limits;
use crate::effects::walk::text::{self, is_known};

impl Reader<'_, '_> {
    /// Each directory with the directories and the files in it. The whole working directory is
    /// left to the `after` gate unless it is small.
    pub fn tree(&mut self, top: &str) -> Value {
        let (mut found, mut waiting, mut size) = (Vec::new(), vec![top.to_owned()], 0);
        while let Some(dir) = waiting.pop().filter(|dir| is_known(dir) && self.has_fuel()) {
            let (dirs, files) = (self.entries(&dir, Some(true)), self.entries(&dir, Some(false)));
            self.spend(dirs.len() + files.len());
            size += dirs.len() + files.len();
            if top == "." && size > limits::ENTRIES_IN_FULL {
                return Value::List(Default::default());
            }
            waiting.extend(
                dirs.iter().filter(|name| *name != ".git").map(|name| text::join(&dir, name)),
            );
            found.push(Value::list([dir.into(), Value::list(dirs), Value::list(files)]));
        }
        Value::list(found)
    }

    /// Follows a loop over a [`Reader::tree`]. What the body takes out of the variable `dirs` is
    /// not entered.
    pub fn each_dir(&mut self, tree: &Value, targets: &[String], dirs: &str, body: &[Token]) {
        let (mut left_out, outer) = (Vec::<String>::new(), (self.is_cautious, self.is_on_disk));
        // A walk of the whole project names no file, so only what it certainly writes is reported.
        let top = tree.items().first().and_then(|top| top.items().first());
        if top.is_some_and(|top| top.text() == ".") {
            (self.is_cautious, self.is_on_disk) = (true, true);
        }
        self.for_each(tree, |code, item| {
            let (dir, listed) = match item.items() {
                [dir, listed @ Value::List(_), _] => (dir.text(), listed.items()),
                _ => (text::UNKNOWN, &[][..]),
            };
            code.spend(left_out.len());
            if left_out.iter().any(|above| format!("{dir}/").starts_with(above)) {
                return;
            }
            code.bind(targets, item.clone());
            code.block(body);
            let kept = code.lookup(dirs).unwrap_or_else(Value::unknown);
            let dropped = listed
                .iter()
                .filter(|name| kept.items().iter().all(|own| own.text() != name.text()));
            left_out.extend(dropped.map(|name| text::join(dir, name.text()) + "/"));
        });
        (self.is_cautious, self.is_on_disk) = outer;
    }
}

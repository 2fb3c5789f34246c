//! `sqlite3`: its database, and the files that its statements and dot commands name.

use super::{Call, Role, regular};
use crate::effects::walk::{Data, Status, Walk};

const CHANGING: [&str; 9] =
    ["create", "insert", "update", "delete", "drop", "alter", "replace", ".import", ".restore"];

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let given = call.values("-cmd").chain(call.operands_from(1).iter().map(String::as_str));
    let mut script = given.collect::<Vec<_>>().join("\n");
    if call.operands.len() < 2 {
        let input = walk.input();
        script = script + "\n" + &walk.text(input);
    }
    let mut changes_database = false;
    for statement in script.split([';', '\n']) {
        let mut words = statement.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let verb = words.next().unwrap_or_default().to_lowercase();
        changes_database |=
            CHANGING.contains(&verb.as_str()) || verb == "pragma" && statement.contains('=');
        let file = match verb.as_str() {
            ".output" | ".once" | ".backup" | ".save" | ".clone" => words.next_back(),
            "vacuum" => words.nth(1),
            ".shell" | ".system" => {
                walk.run_line(statement.trim_start().get(verb.len()..).unwrap_or_default());
                None
            }
            _ => statement.split("writefile('").nth(1).and_then(|rest| rest.split('\'').next()),
        };
        if let Some(file) = file.filter(|file| *file != "stdout" && !file.starts_with('|')) {
            walk.write_word(file, Data::UNKNOWN, false);
        }
    }
    // Even a query creates a database that is missing.
    let is_file = |word: &&str| !word.is_empty() && *word != ":memory:";
    if let Some(database) = call.operand(0).filter(is_file)
        && (changes_database || walk.kind_of(database).is_none() && !walk.has_lost_track())
        && !call.has("-readonly")
    {
        regular::apply(walk, database, Role::Write);
    }
    regular::run(walk, call)
}

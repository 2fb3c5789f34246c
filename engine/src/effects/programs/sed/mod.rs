//! sed, and the substitutions of `perl -p` and `rename`, which are written the same way.

mod machine;
mod script;

use std::rc::Rc;

use machine::Settings;
use script::{Address, Command};

use super::regexes::Dialect;
use super::{Call, files};
use crate::effects::walk::text::is_known;
use crate::effects::walk::{Data, Links, Node, Status, Walk};
use crate::repo::Kind;

/// A larger file is not read just to tell exactly what is appended to it.
const SMALL_FILE_BYTES: u64 = 1 << 20;

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let mut operands = call.operands.as_slice();
    let mut suffix = call.value("-i").unwrap_or_default();
    // BSD's -i takes its suffix as a word of its own.
    if let [first, rest @ ..] = operands
        && call.has("-i")
        && (first.is_empty()
            || first.starts_with('.')
                && call.words.windows(2).any(|pair| pair == ["-i", first])
                && walk.kind_of(first).is_none()
                && !first.contains('/')
                && !rest.is_empty())
    {
        (suffix, operands) = (first, rest);
    }
    let mut parts = call.scripts(walk);
    if parts.is_empty()
        && let [first, rest @ ..] = operands
    {
        (parts, operands) = (vec![first.clone()], rest);
    }
    let dialect = if call.has("-E") { Dialect::Extended } else { Dialect::Basic };
    let settings = Settings { dialect, is_quiet: call.has("-n"), is_whole: call.has("-z") };
    let text = parts.join("\n");
    let commands = script::parse(&text, dialect).map(Rc::new);
    match &commands {
        Some(commands) => side_effects(walk, commands),
        None if is_known(&text) && !text.contains(['w', 'W', 'e']) => {}
        None => walk.opaque("the sed script is not understood"),
    }
    if !call.has("-i") {
        let input = walk.read_words(operands);
        let output = transform(walk, commands, settings, input);
        walk.print(output);
        return Status::Likely;
    }
    let only_appends = |command: &Command| {
        matches!(command.letter, 'a' | 'r')
            && command.from == Some(Address::Last)
            && !command.negated
    };
    let only_appends =
        !settings.is_quiet && commands.as_ref().is_some_and(|all| all.iter().all(only_appends));
    let links = if call.has("--follow-symlinks") { Links::Follow } else { Links::Keep };
    for word in operands {
        let size = walk
            .locate(word, Links::Follow)
            .and_then(|path| walk.stat(&path))
            .map(|stat| stat.size);
        in_place(walk, word, links, suffix, |walk, old| match size {
            Some(..=SMALL_FILE_BYTES) => transform(walk, commands.clone(), settings, old),
            _ if only_appends => walk.joined(old, Data::UNKNOWN),
            _ => transform(walk, commands.clone(), settings, old),
        });
    }
    Status::Likely
}

fn side_effects(walk: &mut Walk, commands: &[Command]) {
    for command in commands {
        if let Some(file) = command.written_file() {
            walk.write_word(file, Data::UNKNOWN, false);
        } else if matches!(command.letter, 'r' | 'R') {
            walk.read_word(&command.argument);
        } else if command.letter == 'e' && !command.argument.is_empty() {
            walk.capturing(|walk| walk.run_line(&command.argument));
        } else if command.runs_shell() {
            walk.opaque("sed runs what it reads");
        }
    }
}

fn transform(
    walk: &mut Walk,
    commands: Option<Rc<Vec<Command>>>,
    settings: Settings,
    input: Data,
) -> Data {
    walk.later(move |walk| {
        let commands = commands?;
        let input = walk.known(input)?;
        machine::run(walk, &commands, settings, &input)
    })
}

/// Replaces the file that `word` names with what `change` makes of it. Unless `links` are
/// followed, a link becomes a file and its target stays as it is.
pub fn in_place(
    walk: &mut Walk,
    word: &str,
    links: Links,
    suffix: &str,
    change: impl FnOnce(&mut Walk, Data) -> Data,
) {
    let Some((path, source)) = walk.target(word, links).zip(walk.locate(word, Links::Follow))
    else {
        return;
    };
    if walk.kind(&source) != Some(Kind::File) {
        return walk.edit(&path, Data::UNKNOWN);
    }
    let old = walk.content(&source);
    let new = change(walk, old);
    if walk.is_guarded(&path) {
        walk.catch_up(new);
    }
    files::back_up(walk, &path, suffix);
    walk.put(&path, Node::File(new));
}

/// What a Perl program that consists of substitutions makes of `input`.
pub fn perl_substitutions(walk: &mut Walk, program: &str, is_whole: bool, input: Data) -> Data {
    let only_substitutes =
        |all: &Vec<Command>| all.iter().all(|c| matches!(c.letter, 's' | 'y') && c.from.is_none());
    let commands = script::parse(program, Dialect::Perl).filter(only_substitutes).map(Rc::new);
    transform(walk, commands, Settings { dialect: Dialect::Perl, is_quiet: false, is_whole }, input)
}

/// What a script makes of one name.
pub fn renamed(walk: &mut Walk, script: &str, name: &str) -> String {
    let settings = Settings { dialect: Dialect::Basic, is_quiet: false, is_whole: true };
    let (commands, name) = (script::parse(script, Dialect::Basic).map(Rc::new), walk.data(name));
    let result = transform(walk, commands, settings, name);
    walk.text(result)
}

/// `rename`, in Perl's form and in util-linux's.
pub fn rename(walk: &mut Walk, call: &Call) -> Status {
    let program = call.value("-e").or(call.operand(0)).unwrap_or_default();
    let is_perl = script::parse(program, Dialect::Perl)
        .is_some_and(|all| all.first().is_some_and(|c| "sy".contains(c.letter)));
    let skipped = if call.has("-e") {
        0
    } else if is_perl {
        1
    } else {
        2
    };
    walk.opaque("rename may run any code");
    for word in call.operands_from(skipped) {
        let new = if is_perl {
            let name = walk.data(word);
            let renamed = perl_substitutions(walk, program, true, name);
            walk.text(renamed)
        } else {
            word.replacen(program, call.operand(1).unwrap_or_default(), 1)
        };
        match (walk.target(word, Links::Keep), walk.target(&new, Links::Keep)) {
            (Some(from), Some(to)) => walk.rename(&from, &to),
            (Some(from), None) => walk.remove(&from),
            _ => {}
        }
    }
    Status::Likely
}

//! Values that are valid, and cannot do what they seem to say.

use cel::IdedExpr;
use cel::common::ast::Expr;
use jsonschema::Draft;
use serde::Deserialize;
use serde_json::Value;

use crate::condition::facts::ActionKind;
use crate::condition::program::{self, children, literal};
use crate::effects::Operation;
use crate::policy::file::{Kind, Occasion, RuleSpec, SchemaSource};
use crate::policy::loaded::{Loaded, Written};
use crate::policy::{Code, Diagnostic};
use crate::text;

/// Programs whose subcommands, unlike the tasks of `yarn` or `rake`, have no `:` in them.
const FIXED_VERBS: &str = "git gh npm cargo go pip uv docker kubectl helm terraform";
/// The keywords that assert something. JSON Schema ignores one that is misspelt.
const ASSERTIONS: &str = "type enum const required properties additionalProperties patternProperties \
    items contains minItems maxItems uniqueItems pattern format minLength maxLength minimum maximum";

pub fn in_rule(written: &Written, spec: &RuleSpec) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut warn = |pointer: &str, word: &str, message: String, help: String| {
        found.push(written.at(pointer).word_problem(word, Code::NoEffect, message).help(help));
    };
    for (at, command) in spec.kind.commands().iter().enumerate() {
        if let Some(bare) = without_needless_star(command) {
            let message = format!("this does not match a plain `{bare}`");
            let help = format!("write \"{bare}\", which matches with any arguments");
            warn(&format!("/commands/{at}"), "", message, help);
        }
    }
    for key in ["when", "require"] {
        let parsed = written.keys.get(key).and_then(Value::as_str).map(program::parse);
        let Some(Ok(condition)) = parsed else { continue };
        for (word, cause) in impossible_words(&condition.written) {
            warn(&format!("/{key}"), word, format!("the value is never `{word}`"), cause);
        }
    }
    match &spec.kind {
        Kind::MarkerFreshness(rule) if rule.covers.is_some() && never_commits(&rule.commands) => {
            let message = "`covers` looks only at what is staged, and these do not commit";
            let help = "guard \"git commit\", or use `max_age` alone";
            warn("/commands", "", message.into(), help.into());
        }
        Kind::Notice(rule) if spec.verdict().stops() && rule.events.iter().all(cannot_be_held) => {
            let message = "a start or a prompt cannot be held, so this only reminds";
            warn("/verdict", "", message.into(), "remove `verdict`".into());
        }
        Kind::Document(rule) if let Some(SchemaSource::Inline(schema)) = &rule.schema => {
            for (key, meant) in misspelt_keywords(&Value::Object(schema.clone())) {
                let message = format!("JSON Schema has no `{key}`, and ignores it");
                warn("/schema", key, message, format!("did you mean `{meant}`?"));
            }
        }
        _ => {}
    }
    found
}

pub fn logs_without_rules(loaded: &Loaded) -> impl Iterator<Item = Diagnostic> {
    let has_rules = |at| loaded.rules.iter().any(|rule| rule.file == at);
    let files = loaded.files.iter().enumerate();
    files.filter(move |(at, file)| file.settings.log.is_some() && !has_rules(*at)).map(
        |(_, file)| {
            let message = "`[log]` records this file's own rules, and it has none";
            file.top.at("/log").problem(Code::NoEffect, message).help("move it to the rules' file")
        },
    )
}

fn never_commits(commands: &[String]) -> bool {
    !commands.is_empty() && !commands.iter().any(|command| command.contains("commit"))
}

fn cannot_be_held(event: &Occasion) -> bool {
    matches!(event, Occasion::Start | Occasion::Prompt)
}

/// Hosts' permission lists write "with any arguments" as `:*` or ` *`.
fn without_needless_star(command: &str) -> Option<&str> {
    let bare = command.strip_suffix(":*").or_else(|| command.strip_suffix(" *"))?;
    let is_needless = match bare.split_whitespace().collect::<Vec<_>>()[..] {
        [_] => command.ends_with(":*"),
        [program, _] => FIXED_VERBS.split(' ').any(|known| known == program),
        _ => false,
    };
    // `git push :*` names the refspecs that delete.
    (is_needless && !bare.ends_with(' ')).then_some(bare)
}

/// The words that `operation` and `event.action` are compared with and never are, each with why.
fn impossible_words(node: &IdedExpr) -> Vec<(&str, String)> {
    let parts = children(node);
    let mut found: Vec<_> = parts.iter().flat_map(|part| impossible_words(part)).collect();
    let (Expr::Call(call), [subject, other]) = (&node.expr, &parts[..]) else { return found };
    let words = match call.func_name.as_str() {
        "_==_" | "_!=_" => vec![*other],
        "@in" if matches!(other.expr, Expr::List(_)) => children(other),
        _ => return found,
    };
    let is_named = |node: &IdedExpr, name| matches!(&node.expr, Expr::Ident(is) if is == name);
    for word in words.into_iter().filter_map(literal) {
        let refusal = match &subject.expr {
            Expr::Select(of) if of.field == "action" && is_named(&of.operand, "event") => {
                ActionKind::deserialize(Value::from(word)).err()
            }
            _ if is_named(subject, "operation") => Operation::deserialize(Value::from(word)).err(),
            _ => None,
        };
        found.extend(refusal.map(|cause| {
            (word, cause.to_string().replace("``, ", "").replace("variant", "value"))
        }));
    }
    found
}

fn misspelt_keywords(schema: &Value) -> Vec<(&str, &'static str)> {
    let draft = Draft::default();
    let keys = schema.as_object().into_iter().flat_map(|keys| keys.keys());
    let unknown = keys.filter(|key| !draft.is_known_keyword(key) && !key.starts_with("x-"));
    unknown
        .filter_map(|key| Some((key.as_str(), text::closest(key, ASSERTIONS.split_whitespace())?)))
        .chain(draft.subresources_of(schema).flat_map(misspelt_keywords))
        .collect()
}

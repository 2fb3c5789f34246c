//! The functions that we add to CEL.

use std::collections::HashSet;
use std::path::Path;

use cel::common::types::CelMap;
use cel::common::value::Val;
use chrono::{DateTime, Local, NaiveDate, NaiveTime};

use super::checkout::{CHECKOUT, Checkout};
use super::file::{FILE, FILES, File, NEVER, SECTION, TEXTS};
use super::meter;
use super::value::{self, Computed, Datum, Record, Ty};
use crate::document::fields;
use crate::glob::{self, Anchors, Globs, Subject};
use crate::pattern::Pattern;
use crate::repo::resolve;
use crate::triage::{self, Log};

/// One function. `f(a, b)` and `a.f(b)` are the same call.
pub struct Function {
    pub name: &'static str,
    /// How many arguments it takes, besides a checkout in front.
    pub arity: usize,
    pub returns: &'static Ty,
    pub call: fn(&Arguments) -> Computed,
}

const fn function(
    name: &'static str,
    arity: usize,
    returns: &'static Ty,
    call: fn(&Arguments) -> Computed,
) -> Function {
    Function { name, arity, returns, call }
}

pub static FUNCTIONS: &[Function] = &[
    function("file", 1, &Ty::Record(&FILE), |a| {
        Ok(Box::new(a.checkout.file(Path::new(a.text(0)?))))
    }),
    function("files", 1, &FILES, |a| a.checkout.files(a.text(0)?)),
    function("has_files_besides", 1, &Ty::Plain, |a| {
        Ok(value::truth(a.checkout.has_files_besides(&a.globs(0)?)))
    }),
    function("revision", 1, &Ty::Record(&CHECKOUT), |a| {
        Ok(Record::datum(a.checkout.revision(a.text(0)?)))
    }),
    function("worktree", 1, &Ty::Record(&CHECKOUT), |a| {
        let sibling = a.checkout.sibling(Path::new(a.text(0)?));
        Ok(Record::datum(sibling.unwrap_or_else(|| a.checkout.clone())))
    }),
    function("commit_id", 1, &Ty::Plain, |a| {
        Ok(value::text(
            a.checkout.repo.git().commit_id(a.checkout.top(), a.text(0)?).unwrap_or_default(),
        ))
    }),
    function("changed_since", 1, &TEXTS, changed_since),
    function("has_env", 1, &Ty::Plain, |a| {
        Ok(value::truth(a.checkout.repo.env(a.text(0)?).is_some()))
    }),
    function("env_flag", 1, &Ty::Plain, |a| {
        Ok(value::truth(matches!(a.checkout.repo.env(a.text(0)?).as_deref(), Some("1" | "true"))))
    }),
    function("inside", 2, &Ty::Plain, |a| {
        let real = |path: &str| {
            resolve(&*a.checkout.repo, &a.checkout.root.join(path)).map_err(|e| e.to_string())
        };
        Ok(value::truth(!a.text(1)?.is_empty() && real(a.text(0)?)?.starts_with(real(a.text(1)?)?)))
    }),
    function("beside", 2, &Ty::Record(&FILE), |a| {
        let file = a.file(0)?;
        Ok(Box::new(file.checkout.file(&file.path.parent().unwrap_or(&file.path).join(a.text(1)?))))
    }),
    function("section", 2, &Ty::Record(&SECTION), |a| {
        let markdown = a.file(0)?.markdown().map_err(|error| error.to_string())?;
        Ok(value::from_json(markdown.describe(markdown.section(a.text(1)?))))
    }),
    function("head", 2, &Ty::Any, head),
    function("fields", 1, &Ty::Any, |a| Ok(value::from_json(fields::keyed(a.text(0)?).into()))),
    function("field", 2, &Ty::Plain, field),
    function("to_int", 2, &Ty::Plain, |a| {
        let number = a.text(0).ok().and_then(|text| text.trim().parse::<i64>().ok());
        number.map_or_else(|| value::detach(a.get(1)?), |whole| Ok(value::from_json(whole.into())))
    }),
    function("get", 3, &Ty::Any, get),
    function("repeated", 1, &Ty::Any, |a| {
        let (mut seen, mut told) = (HashSet::new(), HashSet::new());
        let items = a.list(0)?.iter().map(|item| value::show(item.as_ref()));
        Ok(value::texts(
            items.filter(|item| !seen.insert(item.clone()) && told.insert(item.clone())),
        ))
    }),
    function("matches", 2, &Ty::Plain, |a| {
        Pattern::get(a.text(1)?)
            .is_match(a.text(0)?)
            .map(value::truth)
            .map_err(|error| error.to_string())
    }),
    function("find", 2, &Ty::Plain, |a| {
        Ok(value::text(find_all(a)?.first().copied().unwrap_or_default()))
    }),
    function("find_all", 2, &TEXTS, |a| find_all(a).map(value::texts)),
    function("is_regex", 1, &Ty::Plain, |a| {
        Ok(value::truth(a.text(0).is_ok_and(|source| Pattern::get(source).flaw().is_none())))
    }),
    function("glob", 2, &Ty::Plain, |a| {
        Ok(value::truth(glob::name_matches(a.text(0)?, a.text(1)?)))
    }),
    function("within", 2, &Ty::Plain, |a| {
        Ok(value::truth(a.globs(1)?.contains(&Subject::relative(a.text(0)?))))
    }),
    function("is_date", 1, &Ty::Plain, |a| Ok(value::truth(a.text(0).and_then(date).is_ok()))),
    function("date", 1, &Ty::Plain, |a| midnight(date(a.text(0)?)?)),
    function("days_since", 1, &Ty::Plain, |a| {
        let span = a.text(0).and_then(date).map_or(NEVER, |day| today(a.checkout) - day);
        Ok(value::from_json(span.num_days().into()))
    }),
    function("not_narrow", 3, &Ty::Plain, not_narrow),
];

/// These can square a value's size in one step, so ours, which ask the meter first, stand in for
/// the library's.
pub static STAND_INS: &[Function] = &[
    function("@replace", 3, &Ty::Plain, |a| {
        let (text, old, new) = (a.text(0)?, a.text(1)?, a.text(2)?);
        let most = a
            .get(3)
            .ok()
            .and_then(value::as_number)
            .and_then(|most| usize::try_from(most).ok())
            .unwrap_or(usize::MAX);
        meter::spend(
            text.matches(old)
                .take(most)
                .count()
                .saturating_mul(new.len())
                .saturating_add(text.len()),
        )?;
        Ok(value::text(text.replacen(old, new, most)))
    }),
    function("@join", 2, &Ty::Plain, |a| {
        let (items, between) = (a.list(0)?, a.text(1).unwrap_or_default());
        meter::spend(
            items.len().saturating_mul(between.len()).saturating_add(value::weight(a.get(0)?)),
        )?;
        Ok(value::text(
            items.iter().map(|item| value::show(item.as_ref())).collect::<Vec<_>>().join(between),
        ))
    }),
];

/// A call's arguments, and the checkout that it is about.
pub struct Arguments<'a> {
    pub checkout: &'a Checkout,
    pub values: &'a [&'a (dyn Val + 'a)],
}

impl<'a> Arguments<'a> {
    fn get(&self, at: usize) -> Computed<&'a (dyn Val + 'a)> {
        self.values.get(at).copied().ok_or_else(|| "too few arguments".into())
    }

    fn expected(&self, at: usize, what: &str) -> String {
        format!(
            "expected {what}, not {}",
            self.get(at).map_or("nothing", |value| value.get_type().name())
        )
    }

    fn text(&self, at: usize) -> Computed<&'a str> {
        value::as_text(self.get(at)?).ok_or_else(|| self.expected(at, "text"))
    }

    fn list(&self, at: usize) -> Computed<&'a [Box<dyn Val + 'a>]> {
        value::as_list(self.get(at)?).ok_or_else(|| self.expected(at, "a list"))
    }

    fn file(&self, at: usize) -> Computed<&'a File> {
        Record::cast(self.get(at)?).ok_or_else(|| self.expected(at, "a file"))
    }

    /// One text or a list of them.
    fn texts(&self, at: usize) -> Computed<Vec<String>> {
        let many = |_| {
            self.list(at).map(|items| items.iter().map(|item| value::show(item.as_ref())).collect())
        };
        self.text(at).map(|one| vec![one.into()]).or_else(many)
    }

    fn globs(&self, at: usize) -> Computed<Globs> {
        Ok(Globs::new(&self.texts(at)?, &[], Anchors::default()))
    }
}

/// The first items of a list, or the first lines of a text.
fn head(arguments: &Arguments) -> Computed {
    let most = value::as_number(arguments.get(1)?).and_then(|most| usize::try_from(most).ok());
    let most = most.ok_or_else(|| arguments.expected(1, "a count"))?;
    let Ok(items) = arguments.list(0) else {
        let lines = arguments.text(0)?.split_inclusive('\n');
        return Ok(value::text(lines.take(most).collect::<String>()));
    };
    let first = items.iter().take(most).map(|item| value::detach(item.as_ref()));
    first.collect::<Computed<Vec<_>>>().map(value::list)
}

/// The value under the first of some keys that a map has, whatever its case and punctuation.
fn field(arguments: &Arguments) -> Computed {
    fn letters(key: &str) -> impl Iterator<Item = char> {
        key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    let map = arguments.get(0)?.downcast_ref::<CelMap>();
    let entries = map.ok_or_else(|| arguments.expected(0, "a map"))?.inner();
    let under = |wanted: &String| {
        let named =
            entries.iter().filter_map(|(key, item)| Some((value::as_text(key.inner())?, item)));
        named.filter(|(key, _)| letters(key).eq(letters(wanted))).min_by_key(|(key, _)| *key)
    };
    let found = arguments.texts(1)?.iter().find_map(under);
    Ok(value::text(found.map(|(_, item)| value::show(item.as_ref())).unwrap_or_default()))
}

fn find_all<'a>(arguments: &Arguments<'a>) -> Computed<Vec<&'a str>> {
    Pattern::get(arguments.text(1)?).find_all(arguments.text(0)?).map_err(|error| error.to_string())
}

/// Follows a dotted path through maps and lists, or through a file's data. Anything missing,
/// null or of another type than the default gives the default, so that it never fails.
fn get(arguments: &Arguments) -> Computed {
    fn descend(value: &dyn Val, keys: &[&str], default: &dyn Val) -> Option<Computed> {
        let Some((key, rest)) = keys.split_first() else {
            let fits = value.get_type().kind() == default.get_type().kind()
                || default.get_type().name() == "null_type";
            return fits.then(|| value::detach(value));
        };
        let index = key.parse::<i64>().ok().filter(|_| value::as_list(value).is_some());
        let key = index.map_or_else(|| value::text(*key), |index| value::from_json(index.into()));
        descend(value.as_indexer()?.get(key.as_ref()).ok()?.as_ref(), rest, default)
    }
    let (value, default) = (arguments.get(0)?, arguments.get(2)?);
    let data = arguments.file(0).is_ok().then_some("data");
    let keys: Vec<_> = data
        .into_iter()
        .chain(arguments.text(1)?.split('.').filter(|key| !key.is_empty()))
        .collect();
    descend(value, &keys, default).unwrap_or_else(|| value::detach(default))
}

fn changed_since(arguments: &Arguments) -> Computed {
    let command = [
        "diff",
        "--name-only",
        "--no-renames",
        "-z",
        "--end-of-options",
        arguments.text(0)?,
        "HEAD",
        "--",
    ];
    let names = arguments
        .checkout
        .repo
        .git()
        .text(arguments.checkout.top(), &command)
        .map_err(|error| error.to_string())?;
    Ok(value::texts(
        names.split_terminator('\0').map(|name| arguments.checkout.seen_from_root(name.as_ref())),
    ))
}

fn date(text: &str) -> Computed<NaiveDate> {
    let parsed = NaiveDate::parse_from_str(text, "%Y-%m-%d")
        .ok()
        .filter(|_| text.len() == "2027-01-02".len());
    parsed.ok_or_else(|| format!("`{text}` is no date of the form YYYY-MM-DD"))
}

/// The date where the person is.
pub fn today(checkout: &Checkout) -> NaiveDate {
    DateTime::<Local>::from(checkout.repo.now()).date_naive()
}

/// A day as the time at which it begins in UTC, so that days can be subtracted.
pub fn midnight(day: NaiveDate) -> Computed {
    value::plain(cel::Value::Timestamp(day.and_time(NaiveTime::MIN).and_utc().fixed_offset()))
}

fn not_narrow(arguments: &Arguments) -> Computed<Datum> {
    let log = |file: &File| Log {
        name: file.checkout.relative(&file.path),
        text: Box::new(std::io::Cursor::new(file.text().unwrap_or_default().to_owned())),
    };
    let passing = arguments.list(2)?.iter().filter_map(|item| Record::cast(item.as_ref())).map(log);
    let placeholders = arguments.checkout.placeholders();
    let flaw =
        triage::not_narrow(arguments.text(0)?, &placeholders, log(arguments.file(1)?), passing);
    flaw.map(|flaw| value::text(flaw.unwrap_or_default())).map_err(|error| error.to_string())
}

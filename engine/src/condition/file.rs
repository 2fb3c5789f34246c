//! A file as conditions see it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::checkout::{CHECKOUT, Checkout};
use super::value::{self, Computed, Datum, Object, Record, Shape, Ty};
use crate::document::markdown::{self, Markdown};
use crate::document::{Flaw, Format, fields};
use crate::repo::{Bytes, Ignored, Kind, Stat, git, nanos};
use crate::{Error, text};

pub static FILES: Ty = Ty::List(&Ty::Record(&FILE));
pub static TEXTS: Ty = Ty::List(&Ty::Plain);
pub static SECTION: Shape = Shape {
    name: "section",
    fields: &[
        ("exists", Ty::Plain),
        ("title", Ty::Plain),
        ("level", Ty::Plain),
        ("line", Ty::Plain),
        ("text", Ty::Plain),
        ("fields", Ty::Any),
    ],
};
pub static FILE: Shape = Shape {
    name: "file",
    fields: &[
        ("path", Ty::Plain),
        ("name", Ty::Plain),
        ("stem", Ty::Plain),
        ("dir", Ty::Plain),
        ("checkout", Ty::Record(&CHECKOUT)),
        ("exists", Ty::Plain),
        ("is_dir", Ty::Plain),
        ("outside", Ty::Plain),
        ("ignored", Ty::Plain),
        ("age", Ty::Plain),
        ("size", Ty::Plain),
        ("blob", Ty::Plain),
        ("text", Ty::Plain),
        ("lines", Ty::List(&Ty::Plain)),
        ("parsed", Ty::Plain),
        ("data", Ty::Any),
        ("records", Ty::Any),
        ("front", Ty::Any),
        ("front_text", Ty::Plain),
        ("flat_front", Ty::Any),
        ("prose", Ty::Plain),
        ("fields", Ty::Any),
        ("headings", Ty::List(&Ty::Plain)),
        ("sections", Ty::List(&Ty::Record(&SECTION))),
        ("tables", Ty::Any),
        ("links", Ty::List(&Ty::Plain)),
        ("items", Ty::List(&Ty::Plain)),
    ],
};

/// The age of a file that is missing or dated in the future: older than any limit.
pub const NEVER: chrono::Duration = chrono::Duration::days(36_500);

/// Where a file's bytes come from.
pub enum Source {
    /// Its path, if that stays inside the checkout.
    Confined,
    /// Its path, which a gate or a walk has already resolved.
    Trusted,
    /// These bytes; `None` for a file that does not exist.
    Given(Option<Bytes>),
    /// Nowhere, for this reason.
    Unknown(&'static str),
}

/// One file, read and parsed as far as it is asked about.
pub struct File {
    pub checkout: Checkout,
    pub path: PathBuf,
    source: Source,
    format: Format,
    real: OnceLock<Option<PathBuf>>,
    content: OnceLock<Result<Option<Bytes>, Error>>,
    text: OnceLock<String>,
    data: OnceLock<Result<Value, Flaw>>,
    markdown: OnceLock<Markdown>,
}

impl File {
    pub fn new(checkout: &Checkout, path: &Path, source: Source, format: Option<Format>) -> Self {
        let format = format.unwrap_or_else(|| Format::of(path));
        let (real, content, text, data, markdown) = Default::default();
        // The file must not keep the cache that keeps it.
        let checkout = checkout.without_files();
        Self { checkout, path: path.into(), source, format, real, content, text, data, markdown }
    }

    /// Where the file is on disk, unless that is outside the checkout.
    pub fn real(&self) -> Option<&Path> {
        let is_link = || self.checkout.repo.read_link(&self.path).is_some();
        let find = || match self.source {
            Source::Trusted if !is_link() => Some(self.path.clone()),
            _ => self.checkout.confine(&self.path),
        };
        self.real.get_or_init(find).as_deref()
    }

    fn stat(&self) -> Option<Stat> {
        self.checkout.repo.stat(self.real()?)
    }

    pub fn exists(&self) -> bool {
        match &self.source {
            Source::Given(bytes) => bytes.is_some(),
            Source::Unknown(_) => true,
            Source::Confined | Source::Trusted => self.stat().is_some(),
        }
    }

    /// The bytes; `None` for what is no regular file.
    pub fn bytes(&self) -> Result<Option<&Bytes>, Error> {
        let read = || match (&self.source, self.real()) {
            (Source::Given(bytes), _) => Ok(bytes.clone()),
            (Source::Unknown(why), _) => Err(Error::file(&self.path, why)),
            (_, None) => Ok(None),
            (_, Some(real)) => match self.checkout.repo.read(real) {
                Err(_) if self.stat().is_none_or(|stat| stat.kind != Kind::File) => Ok(None),
                read => read.map(Some),
            },
        };
        self.content.get_or_init(read).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// The text with LF line ends; empty for a missing file.
    pub fn text(&self) -> Result<&str, Error> {
        let bytes = self.bytes()?.map_or(&[][..], |bytes| bytes);
        Ok(self.text.get_or_init(|| text::decode(bytes).replace("\r\n", "\n").replace('\r', "\n")))
    }

    pub fn data(&self) -> Result<&Result<Value, Flaw>, Error> {
        let text = self.text()?;
        Ok(self.data.get_or_init(|| self.format.parse(text)))
    }

    pub fn markdown(&self) -> Result<&Markdown, Error> {
        let text = self.text()?;
        Ok(self.markdown.get_or_init(|| Markdown::parse(text)))
    }

    /// The text in which patterns are sought: for Markdown, without fenced code.
    pub fn searchable(&self) -> Result<&str, Error> {
        if self.format == Format::Markdown { Ok(&self.markdown()?.prose) } else { self.text() }
    }

    fn age(&self) -> chrono::Duration {
        self.stat()
            .and_then(|stat| stat.age(nanos(self.checkout.repo.now())))
            .and_then(|age| chrono::Duration::from_std(age).ok())
            .unwrap_or(NEVER)
    }

    fn content_field(&self, name: &str) -> Result<Datum, Error> {
        let lenient = |format: Format| {
            Ok(value::from_json(format.parse(self.text()?).unwrap_or_else(|_| json!({}))))
        };
        Ok(match name {
            "size" => value::from_json(self.bytes()?.map_or(0, |bytes| bytes.len()).into()),
            "blob" => {
                value::text(self.bytes()?.map(|bytes| git::blob_id(bytes)).unwrap_or_default())
            }
            "text" => value::text(self.text()?),
            "lines" => value::texts(self.text()?.lines()),
            "parsed" => value::truth(self.exists() && self.data()?.is_ok()),
            "data" => match self.data()? {
                Ok(data) => value::from_json(data.clone()),
                Err(_) if !self.exists() => {
                    return Err(Error::Request(format!("{} does not exist", self.label())));
                }
                Err(flaw) => {
                    return Err(Error::Request(format!(
                        "{} does not parse: {}",
                        self.label(),
                        flaw.cause
                    )));
                }
            },
            "records" => value::list(
                self.text()?.lines().flat_map(serde_json::from_str).map(value::from_json),
            ),
            "front_text" => value::text(markdown::frontmatter(self.text()?).unwrap_or_default().0),
            "front" => return lenient(Format::Markdown),
            "flat_front" => return lenient(Format::FlatFrontmatter),
            _ => markdown_field(self.markdown()?, name),
        })
    }
}

fn markdown_field(markdown: &Markdown, name: &str) -> Datum {
    let sections = markdown.sections.iter();
    match name {
        "fields" => value::from_json(fields::keyed(&markdown.prose).into()),
        "headings" => {
            value::texts(sections.map(|s| format!("{} {}", "#".repeat(s.level), s.title)))
        }
        "sections" => {
            value::list(sections.map(|section| value::from_json(markdown.describe(Some(section)))))
        }
        "tables" => value::from_json(json!(markdown.tables)),
        "links" => value::texts(&markdown.links),
        "items" => value::texts(&markdown.items),
        _ => value::text(&markdown.prose),
    }
}

impl Object for File {
    fn shape(&self) -> &'static Shape {
        &FILE
    }

    fn field(&self, name: &str) -> Computed {
        let part = |part: Option<&OsStr>| value::text(part.unwrap_or_default().to_string_lossy());
        let is_dir = || self.stat().is_some_and(|stat| stat.kind == Kind::Dir);
        Ok(match name {
            "path" => value::text(self.label()),
            "name" => part(self.path.file_name()),
            "stem" => part(self.path.file_stem()),
            "dir" => value::text(self.checkout.relative(self.path.parent().unwrap_or(&self.path))),
            "checkout" => Record::datum(self.checkout.clone()),
            "exists" => value::truth(self.exists()),
            "is_dir" => value::truth(is_dir()),
            "outside" => value::truth(self.real().is_none()),
            "ignored" => value::truth(Ignored::new(self.checkout.top()).covers(
                &*self.checkout.repo,
                &self.path,
                is_dir(),
            )),
            "age" => value::plain(cel::Value::Duration(self.age()))?,
            _ => self.content_field(name).map_err(|error| error.to_string())?,
        })
    }

    fn label(&self) -> String {
        self.checkout.relative(&self.path)
    }
}

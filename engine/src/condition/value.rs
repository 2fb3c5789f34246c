//! The values that conditions work on, and their types as lint knows them.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use cel::ExecutionError;
use cel::common::traits::Indexer;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, Type,
};
use cel::common::value::{CowVal, StaticVal, Val};
use serde_json::Value;

use crate::text;

/// A CEL value.
pub type Datum = Box<dyn Val>;
/// A value, or why there is none.
pub type Computed<T = Datum> = Result<T, String>;

/// A type, as far as lint can follow one.
#[derive(Debug, Clone, Copy)]
pub enum Ty {
    /// Data whose shape depends on a file.
    Any,
    /// Text, a number, a truth value or a time: something without fields.
    Plain,
    Record(&'static Shape),
    List(&'static Ty),
}

/// The fields of a record.
#[derive(Debug)]
pub struct Shape {
    pub name: &'static str,
    pub fields: &'static [(&'static str, Ty)],
}

impl Shape {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.fields.iter().map(|(name, _)| *name)
    }
}

/// Something whose fields are worked out when a condition first asks for them.
pub trait Object: Any + Send + Sync {
    fn shape(&self) -> &'static Shape;

    /// One of the shape's fields.
    fn field(&self, name: &str) -> Computed;

    /// What stands for it in a message.
    fn label(&self) -> String {
        self.shape().name.into()
    }
}

/// An [`Object`] as a CEL value.
#[derive(Clone)]
pub struct Record {
    object: Arc<dyn Object>,
    fields: Arc<[OnceLock<Computed>]>,
}

impl Record {
    pub fn new(object: impl Object) -> Self {
        let fields = object.shape().names().map(|_| OnceLock::new()).collect();
        Self { object: Arc::new(object), fields }
    }

    pub fn datum(object: impl Object) -> Datum {
        Box::new(Self::new(object))
    }

    /// The object inside `value`, if it is a `T`.
    pub fn cast<'a, T: Object>(value: &'a (dyn Val + '_)) -> Option<&'a T> {
        let object: &dyn Any = value.downcast_ref::<Self>()?.object.as_ref();
        object.downcast_ref()
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.object.label())
    }
}

static RECORD_TYPE: Type = Type::new_struct_type("record");

impl StaticVal for Record {}

impl Val for Record {
    fn get_type(&self) -> &Type {
        &RECORD_TYPE
    }

    fn cel_type() -> &'static Type {
        &RECORD_TYPE
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other
            .downcast_ref::<Self>()
            .is_some_and(|other| other.object.label() == self.object.label())
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl Indexer for Record {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let name = as_text(key).unwrap_or_default();
        let slot =
            self.object.shape().names().zip(self.fields.iter()).find(|(field, _)| *field == name);
        let (_, slot) = slot.ok_or_else(|| ExecutionError::NoSuchKey(Arc::new(name.into())))?;
        match slot.get_or_init(|| self.object.field(name)) {
            Ok(value) => Ok(CowVal::Borrowed(value.as_ref())),
            Err(message) => Err(ExecutionError::function_error(name, message)),
        }
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

pub fn text(text: impl Into<String>) -> Datum {
    Box::new(CelString::from(text.into()))
}

pub fn truth(truth: bool) -> Datum {
    Box::new(CelBool::from(truth))
}

pub fn list(items: impl IntoIterator<Item = Datum>) -> Datum {
    Box::new(CelList::from(items.into_iter().collect::<Vec<_>>()))
}

pub fn texts<T: Into<String>>(items: impl IntoIterator<Item = T>) -> Datum {
    list(items.into_iter().map(text))
}

/// A time or a duration.
pub fn plain(value: cel::Value) -> Computed {
    Datum::try_from(value).map_err(|error| error.to_string())
}

pub fn from_json(value: Value) -> Datum {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => truth(value),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
        },
        Value::String(value) => text(value),
        Value::Array(items) => list(items.into_iter().map(from_json)),
        Value::Object(fields) => {
            let entries =
                fields.into_iter().map(|(key, value)| (CelMapKey::from(key), from_json(value)));
            Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
        }
    }
}

pub fn as_text<'a>(value: &'a (dyn Val + '_)) -> Option<&'a str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

pub fn as_list<'a, 'v>(value: &'a (dyn Val + 'v)) -> Option<&'a [Box<dyn Val + 'v>]> {
    value.downcast_ref::<CelList>().map(CelList::inner)
}

pub fn as_number(value: &dyn Val) -> Option<i64> {
    value.downcast_ref::<CelInt>().map(|number| *number.inner())
}

/// A copy that borrows nothing from the expression that made it.
pub fn detach(value: &dyn Val) -> Computed {
    if let Some(record) = value.downcast_ref::<Record>() {
        return Ok(Box::new(record.clone()));
    }
    if let Some(items) = as_list(value) {
        return items
            .iter()
            .map(|item| detach(item.as_ref()))
            .collect::<Computed<Vec<_>>>()
            .map(list);
    }
    if let Some(map) = value.downcast_ref::<CelMap>() {
        let entries = map
            .inner()
            .iter()
            .map(|(key, item)| Ok((key.clone().into_static(), detach(item.as_ref())?)));
        return Ok(Box::new(CelMap::from(entries.collect::<Computed<HashMap<_, _>>>()?)));
    }
    plain(cel::Value::try_from(value).map_err(|error| error.to_string())?)
}

/// Roughly the bytes that `value` takes.
pub fn weight(value: &dyn Val) -> usize {
    const NODE: usize = 64;
    let items = as_list(value).into_iter().flatten();
    let entries = value.downcast_ref::<CelMap>().into_iter().flat_map(|map| map.inner().values());
    let own = as_text(value)
        .map(str::len)
        .or_else(|| usize::try_from(*value.as_sizer()?.size().inner()).ok());
    NODE + own.unwrap_or(0) + items.chain(entries).map(|item| weight(item.as_ref())).sum::<usize>()
}

/// `value` as it reads in a message. Lists are joined by commas.
pub fn show(value: &dyn Val) -> String {
    if let Some(items) = as_list(value) {
        return items.iter().map(|item| show(item.as_ref())).collect::<Vec<_>>().join(", ");
    }
    if let Some(map) = value.downcast_ref::<CelMap>() {
        let entries = map.inner().iter();
        let mut pairs: Vec<_> = entries
            .map(|(key, item)| format!("{}: {}", show(key.inner()), show(item.as_ref())))
            .collect();
        pairs.sort();
        return format!("{{{}}}", pairs.join(", "));
    }
    match cel::Value::try_from(value) {
        Ok(cel::Value::String(text)) => text.to_string(),
        Ok(cel::Value::Int(number)) => number.to_string(),
        Ok(cel::Value::UInt(number)) => number.to_string(),
        Ok(cel::Value::Float(number)) => number.to_string(),
        Ok(cel::Value::Bool(truth)) => truth.to_string(),
        Ok(cel::Value::Timestamp(time)) => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
        Ok(cel::Value::Duration(span)) => text::duration(span.to_std().unwrap_or_default()),
        Ok(cel::Value::Null) => String::new(),
        _ => format!("{value:?}"),
    }
}

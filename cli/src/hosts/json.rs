//! A lenient view of JSON. Values stay unparsed until they are asked for, so a large tool result
//! that no rule needs is never copied, and a field of an unexpected type counts as missing.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::{Deserialize, Deserializer, Visitor};
use serde_json::value::RawValue;

/// Any JSON value, or a missing one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Json<'a>(Option<&'a RawValue>);

impl<'a> Json<'a> {
    /// The value that `text` holds; a missing one if it is not JSON.
    pub fn parse(text: &'a str) -> Self {
        Self(serde_json::from_str(text).ok())
    }

    /// Whether it is there and not `null`.
    pub fn exists(self) -> bool {
        self.0.is_some_and(|raw| raw.get() != "null")
    }

    /// The value as a `T`, if it is one.
    pub fn to<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// A string.
    pub fn text(self) -> Option<String> {
        serde_json::Deserializer::from_str(self.0?.get()).deserialize_bytes(Lossy).ok()
    }

    /// A string that is not empty, as a path.
    pub fn path(self) -> Option<PathBuf> {
        self.text().filter(|text| !text.is_empty()).map(PathBuf::from)
    }

    /// Whether it is `true`. Models sometimes quote that, and hosts accept it.
    pub fn is_true(self) -> bool {
        self.0.is_some_and(|raw| matches!(raw.get(), "true" | r#""true""#))
    }

    /// An object's fields; none for any other value.
    pub fn fields(self) -> Fields<'a> {
        Fields(self.to().unwrap_or_default())
    }

    /// An array's items; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.to::<Vec<&RawValue>>().unwrap_or_default().into_iter().map(|raw| Json(Some(raw)))
    }

    /// The JSON text of the value, or what it holds if it is a string: some hosts encode twice.
    pub fn unquoted(self) -> String {
        self.text().or_else(|| self.0.map(|raw| raw.get().to_owned())).unwrap_or_default()
    }

    /// What a tool printed: a string, or the text of content blocks as MCP has them.
    pub fn output(self) -> String {
        self.text().unwrap_or_else(|| {
            let content = self.fields().get("content");
            let blocks = if content.exists() { content } else { self };
            let texts = blocks.items().filter_map(|block| block.fields().get("text").text());
            texts.collect::<Vec<_>>().join("\n")
        })
    }
}

/// The fields of a JSON object.
#[derive(Debug, Default)]
pub struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// Reads one object.
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(Self)
    }

    /// The field with this name.
    pub fn get(&self, name: &str) -> Json<'a> {
        Json(self.0.get(name).copied())
    }

    /// Every field.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(name, raw)| (name.as_str(), Json(Some(*raw))))
    }

    /// Whether this field is there.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The first of these spellings that is there.
    pub fn any(&self, names: &[&str]) -> Json<'a> {
        names.iter().map(|name| self.get(name)).find(|value| value.exists()).unwrap_or_default()
    }
}

/// JavaScript hosts cut text in the middle of a surrogate pair, which a strict reading rejects.
struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::Fields;

    #[test]
    fn half_a_surrogate_pair_is_still_text() {
        let fields = Fields::parse(r#"{"a": "rm x \ud83d", "b": 7}"#).unwrap();
        assert!(fields.get("a").text().unwrap().starts_with("rm x "));
        assert_eq!(fields.get("b").text(), None);
    }
}

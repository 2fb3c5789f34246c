//! A host's settings file as data.

pub mod entry;

use std::path::Path;

use jsonc_parser::ParseOptions;
use policy_engine::repo::{Disk, Repo};
use policy_engine::{Error, Result, text};
use serde_json::Value;

/// JSON with the comments and trailing commas that editors allow in settings.
pub const AS_TYPED: ParseOptions = ParseOptions { allow_trailing_commas: true, ..WITH_COMMENTS };

const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// What a file says, read more leniently than some hosts read it.
#[derive(Debug, Default)]
pub struct Settings {
    pub data: Value,
    pub has_byte_order_mark: bool,
    pub has_comments: bool,
    pub has_trailing_commas: bool,
}

impl Settings {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &Disk.read(path)?)
    }

    /// Reads TOML or JSON, as the name says.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = text::decode(bytes);
        if path.extension().is_some_and(|extension| extension == "toml") {
            let data = toml::from_str(&text).map_err(|cause| Error::file(path, cause))?;
            return Ok(Self { data, ..Self::default() });
        }
        let has_byte_order_mark = !bytes.starts_with(text.get(..1).unwrap_or_default().as_bytes());
        if let Ok(data) = serde_json::from_str(&text) {
            return Ok(Self { data, has_byte_order_mark, ..Self::default() });
        }
        let parse = |options| jsonc_parser::parse_to_serde_value::<Value>(&text, options);
        let data = parse(&AS_TYPED).map_err(|cause| Error::file(path, cause))?;
        let has_trailing_commas = parse(&WITH_COMMENTS).is_err();
        Ok(Self { data, has_byte_order_mark, has_comments: true, has_trailing_commas })
    }
}

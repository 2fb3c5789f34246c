//! Whether this release may read a file at all.

use serde_json::Value;

use crate::policy::diagnostic::{Code, Diagnostic};
use crate::policy::file::VERSION;
use crate::policy::source::Place;

/// Read before all else, as a newer file may use keys that this release does not know.
pub(super) fn too_new(data: &Value, top: &Place) -> Option<Diagnostic> {
    let ours = env!("CARGO_PKG_VERSION");
    let upgrade = |key, what| {
        top.key(key)
            .problem(
                Code::NewerVersion,
                format!("this file needs {what}, but this is policy {ours}"),
            )
            .help("upgrade policy")
    };
    if let Some(wanted) = data.get("min_version").and_then(Value::as_str) {
        match (
            semver::VersionReq::parse(&format!(">={}", wanted.trim().trim_start_matches('v'))),
            semver::Version::parse(ours),
        ) {
            (Ok(requirement), Ok(ours)) if requirement.matches(&ours) => {}
            (Ok(_), _) => return Some(upgrade("min_version", format!("policy {wanted} or later"))),
            (Err(_), _) => {
                return Some(
                    top.key("min_version")
                        .problem(Code::InvalidValue, format!("`{wanted}` is no version"))
                        .help(format!("write it like \"{ours}\"")),
                );
            }
        }
    }
    let version = data.get("version")?.as_i64().filter(|version| *version > VERSION)?;
    Some(upgrade("version", format!("a newer release that reads format version {version}")))
}

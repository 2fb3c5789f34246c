//! `curl` and `wget`.

use super::Call;
use crate::effects::Effects;
use crate::effects::walk::text::{self, base_name};
use crate::effects::walk::{Data, Status, Walk};

/// Reads the files that are sent, and writes those that are named by an option or after the address.
pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let is_curl = call.name == "curl";
    let sent = ["-d", "-F"].iter().flat_map(|option| call.values(option)).filter(|_| is_curl);
    for file in sent.filter_map(|value| value.strip_prefix('@').or(value.split("=@").nth(1))) {
        walk.read_word(file);
    }
    let (named, dir) = if is_curl { ("-o", "--output-dir") } else { ("-O", "-P") };
    let dir = call.value(dir).unwrap_or_default();
    let mut names = call.values(named);
    for address in call.operands.iter().map(String::as_str).chain(call.values("--url")) {
        if let Some(place) = address.strip_prefix("file://").filter(|_| is_curl && call.has("-T")) {
            let name = call.value("-T").filter(|_| place.ends_with('/')).map_or("", base_name);
            walk.write_word(&[place, name].concat(), Data::UNKNOWN, call.has_any("-a --append"));
            continue;
        }
        let content =
            address.strip_prefix("file://").map_or(Data::UNKNOWN, |path| walk.read_word(path));
        let remote_name = base_name(address.split(['?', '#']).next().unwrap_or(address));
        let word = match names.next() {
            Some(name) if name == "-" || name.starts_with('/') || !is_curl => name.into(),
            Some(name) => text::join(dir, name),
            None if call.has(if is_curl { "-O" } else { "--spider" }) == is_curl => {
                text::join(dir, remote_name)
            }
            None => "-".into(),
        };
        walk.write_word(&word, content, false);
    }
    names.for_each(|name| walk.write_word(name, Data::UNKNOWN, false));
    let only_fetches = call.value("-X").is_none_or(|method| matches!(method, "GET" | "HEAD"));
    if let Some(invocation) = walk.current() {
        invocation.read_only &= only_fetches;
    }
    if call.effects() == Effects::Opaque {
        walk.opaque("it names its own files");
    }
    Status::Unknown
}

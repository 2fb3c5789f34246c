//! Any text as a file that document rules read, in each format.
#![no_main]

use policy_engine::document::markdown::Markdown;
use policy_engine::document::{Format, added_lines, fields};

const FORMATS: [Format; 6] = [
    Format::Json,
    Format::JsonLines,
    Format::Toml,
    Format::Yaml,
    Format::Markdown,
    Format::FlatFrontmatter,
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    FORMATS.iter().for_each(|format| drop(format.parse(text)));
    drop(fields::keyed(text));
    let markdown = Markdown::parse(text);
    drop(markdown.describe(None));
    for line in text.lines() {
        if let Some(section) = markdown.section(line.trim_start_matches(['#', ' '])) {
            drop(markdown.describe(Some(section)));
        }
    }
    assert!(added_lines(text, text).is_empty());
});

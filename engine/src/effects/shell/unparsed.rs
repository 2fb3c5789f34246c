//! What can be guessed from text that does not parse.

use std::collections::BTreeSet;

use crate::effects::walk::{Data, Status, Walk};
use crate::effects::{Access, Doubt};

impl Walk<'_> {
    pub(super) fn guess_from_text(&mut self, text: &str) -> Status {
        self.opaque("it does not parse as bash");
        self.print(Data::UNKNOWN);
        if self.shell.is_from_disk {
            return Status::Unknown;
        }
        let mut seen = BTreeSet::new();
        for command in text.split(['\n', ';', '&', '|', '(', ')', '`', '{', '}']) {
            let words = command.split(|c: char| c.is_whitespace() || "<>".contains(c));
            let unquoted = words.map(|word| word.replace(['"', '\'', '\\'], ""));
            let words: Vec<_> = unquoted.filter(|word| !word.is_empty()).collect();
            for word in words.iter().flat_map(|word| word.split(['=', ','])) {
                if seen.insert(word.to_owned()) && self.count_command() {
                    self.doubt(word, Access::Write, Doubt::Unparsed);
                    self.doubt(word, Access::Read, Doubt::Unparsed);
                }
            }
            let is_prefix = |word: &&String| {
                let keywords =
                    ["if", "then", "else", "elif", "while", "until", "do", "!", "sudo", "env"];
                word.contains('=') || keywords.contains(&word.as_str())
            };
            let words = words.split_at(words.iter().take_while(is_prefix).count()).1;
            if !words.is_empty() && self.count_command() {
                self.report_guess(words);
            }
        }
        Status::Unknown
    }
}

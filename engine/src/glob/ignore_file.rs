//! The lines of a `.gitignore`.

use super::written::anchored;
use super::{covers, matches};

/// Patterns that ignore a path (`true`) or take it back in.
#[derive(Debug, Default)]
pub struct IgnoreFile(Vec<(bool, String)>);

impl IgnoreFile {
    /// Adds lines, which take precedence over the earlier ones.
    pub fn add(&mut self, text: &str) {
        for line in
            text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'))
        {
            let line = if line.ends_with("\\ ") { line } else { line.trim_end_matches(' ') };
            let (ignores, written) =
                line.strip_prefix('!').map_or((true, line), |rest| (false, rest));
            let body = written.trim_matches('/');
            if !body.is_empty() {
                self.0.push((ignores, anchored(written, body)));
            }
        }
    }

    /// Whether the last line that names `path` itself ignores it; `None` if no line does.
    pub fn ignores(&self, path: &str, is_dir: bool) -> Option<bool> {
        let names = |pattern: &str| {
            if pattern.ends_with("/**") {
                covers(pattern, path, is_dir)
            } else {
                (is_dir || !pattern.ends_with('/')) && matches(pattern, path)
            }
        };
        self.0.iter().rfind(|(_, pattern)| names(pattern)).map(|(ignores, _)| *ignores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_mean_what_they_do_to_git() {
        for (line, path, expected) in [
            ("{a,b}", "a", None),
            ("{a,b}", "{a,b}", Some(true)),
            ("~/x", "~/x", Some(true)),
            (" a", "a", None),
            ("a  ", "d/a", Some(true)),
            (r"a\ ", "a ", Some(true)),
            (r"\#a", "#a", Some(true)),
            ("\u{feff}!*.py[cod]", "a.pyc", Some(false)),
            ("a/", "a", None),
        ] {
            let mut file = IgnoreFile::default();
            file.add(line);
            assert_eq!(file.ignores(path, false), expected, "{line} on {path}");
        }
    }
}

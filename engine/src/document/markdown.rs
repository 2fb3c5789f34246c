//! The structure of a Markdown file.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::{Map, Value, json};

use super::{Flaw, fields};

/// The frontmatter, empty if there is none, and the offset of what follows it.
pub fn frontmatter(text: &str) -> Result<(&str, usize), Flaw> {
    let mut lines = text.split_inclusive('\n');
    let Some(opener) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok(("", 0));
    };
    let mut end = opener.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Ok((text.get(opener.len()..end).unwrap_or_default(), end + line.len()));
        }
        end += line.len();
    }
    Err(Flaw::new("the frontmatter is never closed by a `---` line", Some(1)))
}

/// A heading and what stands under it, up to the next heading of the same or a higher level.
#[derive(Debug, Clone, Default)]
pub struct Section {
    pub title: String,
    pub level: usize,
    pub line: usize,
    start: usize,
    body: Range<usize>,
}

/// What conditions and document rules see of Markdown. Fenced code is no part of any of it.
#[derive(Debug, Default)]
pub struct Markdown {
    /// The text with the frontmatter and fenced code blanked, so that lines keep their numbers.
    pub prose: String,
    pub sections: Vec<Section>,
    /// Each table as its rows, keyed by the header.
    pub tables: Vec<Vec<Map<String, Value>>>,
    /// The destination of every link and image.
    pub links: Vec<String>,
    /// The first line of every list item, without its bullet.
    pub items: Vec<String>,
}

impl Markdown {
    pub fn parse(text: &str) -> Self {
        let start = frontmatter(text).map_or(0, |(_, end)| end);
        let mut markdown = Self { prose: without_fences(text, start), ..Self::default() };
        markdown.read_structure();
        markdown
    }

    fn read_structure(&mut self) {
        let (mut words, mut row, mut header) = (String::new(), Vec::new(), Vec::new());
        let (mut line, mut counted, mut item_line_end) = (1, 0, 0);
        for (event, range) in
            Parser::new_ext(&self.prose, Options::ENABLE_TABLES).into_offset_iter()
        {
            let source = self.prose.get(range.clone()).unwrap_or_default();
            match event {
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => words.clear(),
                Event::Text(text) | Event::Code(text) | Event::InlineHtml(text)
                    if !text.starts_with("<!--") =>
                {
                    words.push_str(&text);
                }
                // Several lines above a `---` are a paragraph and a rule to everyone but CommonMark.
                Event::End(TagEnd::Heading(level)) if source.lines().count() <= 2 => {
                    line += self
                        .prose
                        .get(counted..range.start)
                        .map_or(0, |gap| gap.matches('\n').count());
                    counted = range.start;
                    let (title, level, body) =
                        (words.trim().into(), level as usize, range.end..self.prose.len());
                    self.sections.push(Section { title, level, line, start: range.start, body });
                }
                Event::Start(Tag::Table(_)) => self.tables.push(Vec::new()),
                Event::End(TagEnd::TableCell) => row.push(words.trim().to_owned()),
                Event::End(TagEnd::TableHead) => {
                    header = row.drain(..).map(|cell| fields::snake_case(&cell)).collect();
                }
                Event::End(TagEnd::TableRow) => {
                    let cells =
                        header.iter().cloned().zip(row.drain(..).map(Value::from)).collect();
                    if let Some(table) = self.tables.last_mut() {
                        table.push(cells);
                    }
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    self.links.push(dest_url.into_string());
                }
                // Items that open on one line are one item, or a line of them would be copied for each.
                Event::Start(Tag::Item) if range.start >= item_line_end => {
                    let first = source.trim_start().lines().next().unwrap_or_default();
                    item_line_end = range.start + first.len();
                    let text = first.split_once(char::is_whitespace).map_or("", |(_, text)| text);
                    self.items.push(text.trim().into());
                }
                _ => {}
            }
        }
        let mut next_at_level = [self.prose.len(); 7];
        for section in self.sections.iter_mut().rev() {
            section.body.end =
                next_at_level.get(section.level).copied().unwrap_or(section.body.end);
            next_at_level.iter_mut().skip(section.level).for_each(|next| *next = section.start);
        }
    }

    pub fn text_of(&self, section: &Section) -> &str {
        self.prose.get(section.body.clone()).unwrap_or_default()
    }

    /// The first section headed `wanted`, which may begin with `#`s to name its level. Case and
    /// spacing do not count.
    pub fn section(&self, wanted: &str) -> Option<&Section> {
        let title = wanted.trim().trim_start_matches('#');
        let level = wanted.trim().len() - title.len();
        let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
        let title = words(title);
        self.sections.iter().find(|s| (level == 0 || level == s.level) && words(&s.title) == title)
    }

    /// A section as conditions see it. A missing one is empty.
    pub fn describe(&self, section: Option<&Section>) -> Value {
        let (exists, missing) = (section.is_some(), Section::default());
        let section = section.unwrap_or(&missing);
        let text = self.text_of(section);
        json!({
            "exists": exists, "title": section.title, "level": section.level, "line": section.line,
            "text": text, "fields": fields::keyed(text),
        })
    }
}

fn without_fences(text: &str, start: usize) -> String {
    let (front, body) = text.split_at_checked(start).unwrap_or(("", text));
    let blank = |text: &str| "\n".repeat(text.matches('\n').count());
    let (mut prose, mut copied) = (blank(front), 0);
    if body.contains("```") || body.contains("~~~") {
        for (event, range) in Parser::new(body).into_offset_iter() {
            if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) {
                prose.push_str(body.get(copied..range.start).unwrap_or_default());
                copied = range.end;
                prose.push_str(&blank(body.get(range).unwrap_or_default()));
            }
        }
    }
    prose.push_str(body.get(copied..).unwrap_or_default());
    prose.replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_nest_and_skip_fenced_code() {
        let text = "---\na: 1\n---\n# Top\n## One\nk: v\n```\n## Fenced\n```\n### Deep\n## Two\n- [x](y.md)\n";
        let markdown = Markdown::parse(text);
        let titles: Vec<_> = markdown.sections.iter().map(|s| (s.title.as_str(), s.line)).collect();
        assert_eq!(titles, [("Top", 4), ("One", 5), ("Deep", 10), ("Two", 11)]);
        assert_eq!(
            markdown.text_of(markdown.section("##  one").unwrap()),
            "k: v\n\n\n\n### Deep\n"
        );
        assert!(markdown.section("# One").is_none());
        assert_eq!(
            (markdown.links, markdown.items),
            (vec!["y.md".to_owned()], vec!["[x](y.md)".to_owned()])
        );
    }

    #[test]
    fn table_rows_are_keyed_by_the_header() {
        let markdown = Markdown::parse("| Task ID | State |\n|---|---|\n| `T-1` | open |\n");
        assert_eq!(json!(markdown.tables), json!([[{"task_id": "T-1", "state": "open"}]]));
    }
}

//! `key: value` lines, as people write them in Markdown.

use serde_json::{Map, Value};

use super::Flaw;

/// Reads `key: value` lines, `- **Key:** value` bullets and the rows of two-column tables. Keys
/// become `snake_case`, and the first of a repeated key wins. Indented and numbered lines
/// continue the value above them.
pub fn keyed(text: &str) -> Map<String, Value> {
    let mut fields = Map::new();
    let mut open: Option<(String, usize)> = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let body = line.trim();
        let indent = line.len() - line.trim_start().len();
        let numbered =
            body.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['.', ')']);
        let continued = open.as_ref().filter(|(_, above)| indent > *above + 1 || numbered);
        if let Some(Value::String(value)) = continued.and_then(|(key, _)| fields.get_mut(key)) {
            value.extend(
                (!value.is_empty() && !body.is_empty()).then_some("\n").into_iter().chain([body]),
            );
        } else if !body.is_empty() {
            let is_header = lines.peek().is_some_and(|next| is_table_rule(next));
            let pair = split(body).filter(|(key, _)| !is_header && !fields.contains_key(key));
            open = pair.as_ref().map(|(key, _)| (key.clone(), indent));
            fields.extend(pair.map(|(key, value)| (key, value.into())));
        }
    }
    fields
}

fn is_table_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: \t".contains(c))
}

fn split(line: &str) -> Option<(String, &str)> {
    let (key, value) = match line.strip_prefix('|') {
        Some(row) => row.strip_suffix('|').unwrap_or(row).split_once('|')?,
        None if line.starts_with(['#', '>', '<']) => return None,
        None => line.split_once(':')?,
    };
    let bold_colon = key.matches("**").count() == 1;
    let value = if bold_colon { value.trim_start_matches('*') } else { value };
    let key = snake_case(key);
    (!key.is_empty() && key.len() <= 64).then(|| (key, unquote(value.trim())))
}

fn unquote(value: &str) -> &str {
    let inside = |quote| {
        value.strip_prefix(quote)?.strip_suffix(quote).filter(|v: &&str| !v.contains(quote))
    };
    ['"', '\'', '`'].into_iter().find_map(inside).unwrap_or(value)
}

/// `Next step`, `next-step` and `nextStep` are all `next_step`.
pub fn snake_case(key: &str) -> String {
    let mut snake = String::with_capacity(key.len());
    let mut last = ' ';
    for c in key.chars() {
        let starts_word = !last.is_alphanumeric() || (last.is_lowercase() && c.is_uppercase());
        if c.is_alphanumeric() {
            snake.extend((starts_word && !snake.is_empty()).then_some('_'));
            snake.extend(c.to_lowercase());
        }
        last = c;
    }
    snake
}

/// Reads frontmatter strictly as `key: value` lines, with keys as written and values unquoted.
pub fn flat(front: &str) -> Result<Value, Flaw> {
    let mut fields = Map::new();
    let lines = front.lines().map(str::trim).zip(2..);
    for (line, at) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let flaw = |cause: String| Flaw::new(cause, Some(at));
        let (key, value) =
            line.split_once(':').ok_or_else(|| flaw("expected `key: value`".into()))?;
        if fields.insert(key.trim().into(), unquote(value.trim()).into()).is_some() {
            return Err(flaw(format!("`{}` is repeated", key.trim())));
        }
    }
    Ok(fields.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bullets_rows_and_plain_lines_are_fields() {
        let text = "| Key | Value |\n|---|---|\n| Phase | `spec` |\n\n- **Next step:** a: b\n\
                    options:\n1. one\n  2. two\nphase: again\n";
        let expected = json!({"phase": "spec", "next_step": "a: b", "options": "1. one\n2. two"});
        assert_eq!(Value::from(keyed(text)), expected);
    }

    #[test]
    fn flat_frontmatter_keeps_what_yaml_would_refuse() {
        assert_eq!(flat("run: a: *b\nn: '3'"), Ok(json!({"run": "a: *b", "n": "3"})));
        assert_eq!(flat("a: 1\na: 2").unwrap_err().line, Some(3));
    }
}

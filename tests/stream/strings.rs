//! Strings are emitted incrementally, never with a partial character or escape sequence.

use serde_json::json;

use super::{assert_no_failures, assert_no_resets, create_parser, create_person_parser, stream_prefix};

fn build_person_json(body: &str) -> String {
    format!(r#"{{"name": "{body}", "age": 1}}"#)
}

#[test]
fn characters_and_escapes_may_be_split() {
    let bodies = [
        "blåbær 漢字 🌲 e\u{301}",
        r"\u00e9 \ud83c\udf32 \u6f22\u0000",
        r#"a\nb\tc\r\n \"d\" \\ \/ \b\f"#,
        r"a\\",
        r"\x41 \d+ \_",
        "two\nlines\tand a tab",
        r#"say "hi" now"#,
        "```json {a: [1]} ``` </think> <think> // /* #",
    ];
    assert_no_resets(&create_person_parser(), bodies.map(build_person_json));
}

#[test]
fn an_escaped_apostrophe_may_be_split() {
    assert_no_resets(&create_person_parser(), [r"{'name': 'it\'s'}", r#"{"name": "it\'s"}"#]);
}

#[test]
fn latex_may_be_split() {
    let bodies =
        [r"$\frac{1}{2} \times \beta$", r"\(\nabla \theta \neq \rho\)", r"\text{a} \underline{b}", r"a\n$\alpha$"];
    assert_no_resets(&create_person_parser(), bodies.map(build_person_json));
}

#[test]
fn math_spans_and_row_breaks_may_be_split() {
    let bodies = [r"$x \to 0$", r"$k \neq 0$", r"$a \ne b$", r"$12^{\rm th}$", "\\[ a \\\\\nb \\]", r"$a\n$b\nexists"];
    assert_no_resets(&create_person_parser(), bodies.map(build_person_json));
}

#[test]
fn windows_paths_may_be_split() {
    let bodies =
        [r"C:\Users\new", r"C:\new\table\Users", r"C:\temp\new", r"see D:\bin\x", r"C:\\temp\\new", r"C:\Users\"];
    assert_no_resets(&create_person_parser(), bodies.map(build_person_json));
}

#[test]
fn incomplete_escape_is_not_emitted() {
    for incomplete_escape in ["\\", r"\u", r"\u00e", r"\ud83c", r"\ud83c\", r"\ud83c\udf3"] {
        assert_eq!(
            stream_prefix(&create_person_parser(), &format!(r#"{{"name": "a{incomplete_escape}"#)),
            json!({"name": "a"}),
            "{incomplete_escape}"
        );
    }
}

#[test]
fn long_string_is_emitted_with_bounded_lag() {
    let fragments = [
        ("word ", "word "),
        ("漢字🌲", "漢字🌲"),
        (r"line\n", "line\n"),
        (r#"a \"b\" "#, "a \"b\" "),
        (r"\u00e9", "é"),
        (r"\ud83c\udf32", "🌲"),
        (r"if (a) { b[0]; }\n\t", "if (a) { b[0]; }\n\t"),
        (r"in C:\\temp\\new and\n", "in C:\\temp\\new and\n"),
        (r"costs $5\nthen ", "costs $5\nthen "),
        (r"if a:\n\top = 1\ne = 2\nexists = 3\n", "if a:\n\top = 1\ne = 2\nexists = 3\n"),
        ("raw\n", "raw\n"),
        (r#"a "b" c "#, "a \"b\" c "),
    ];
    let find_excessive_lag = |(source_text, decoded): (&str, &str)| {
        let mut stream = create_person_parser().stream();
        stream.push(r#"{"name": ""#);
        (1..=300).find_map(|count| {
            super::push_bytewise(&mut stream, source_text);
            let length = super::get_partial_value(&mut stream).unwrap()["name"].as_str().map_or(0, str::len);
            (length + 64 < count * decoded.len())
                .then(|| format!("{count} times {source_text:?}: {length} bytes were emitted"))
        })
    };
    assert_no_failures(fragments.into_iter().filter_map(find_excessive_lag));
}

#[test]
fn string_is_emitted_incrementally_at_any_path() {
    let string = json!({"type": "string"});
    let cases = [
        (string.clone(), r#""Once upon"#, ""),
        (json!({"type": "array", "items": string}), "['Once upon", "/0"),
        (json!({"type": "object", "additionalProperties": string}), r#"{"a/b~": "Once upon"#, "/a~1b~0"),
        (json!({"properties": {"a": {"anyOf": [string, {"type": "null"}]}}}), r#"{"a": "Once upon"#, "/a"),
        (json!({"properties": {"a": {"type": "string", "maxLength": 99}}}), r#"{"a": "Once upon"#, "/a"),
        (json!(true), r#"{"a": [{"b": "Once upon"#, "/a/0/b"),
    ];
    for (schema, prefix, path) in cases {
        assert_eq!(stream_prefix(&create_parser(&schema), prefix).pointer(path), Some(&json!("Once upon")), "{schema}");
    }
}

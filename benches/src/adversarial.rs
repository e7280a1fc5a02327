//! Inputs of any size that maximize the cost of parsing.

use std::fmt::Write;

use sapwood::{Error, Parsed, Parser};
use serde_json::{Map, Value, json};

/// The result of parsing one input.
pub type ParseResult = Result<Parsed<String>, Error>;

/// A pattern of input that is expensive to parse.
pub struct Shape {
    /// A short name for tables.
    pub name: &'static str,
    /// The parser for the input.
    pub parser: Parser,
    /// Whether a model could produce the input, in which case it must parse within the lower memory limit.
    pub is_realistic: bool,
    write: Box<dyn Fn(usize) -> String + Send + Sync>,
}

impl Shape {
    /// Returns an input of about `byte_count` bytes.
    pub fn generate_text(&self, byte_count: usize) -> String {
        (self.write)(byte_count)
    }

    /// Parses `text`, whole or as a stream of chunks of `chunk_size` bytes.
    pub fn parse_text(&self, text: &str, chunk_size: Option<usize>) -> ParseResult {
        let Some(size) = chunk_size else { return self.parser.parse_json(text, None) };
        let mut stream = self.parser.stream_json();
        for chunk in text.as_bytes().chunks(size) {
            std::hint::black_box(stream.push(chunk).count());
        }
        stream.end(None);
        stream.finish()
    }
}

fn create_shape(name: &'static str, parser: &Parser, write: impl Fn(usize) -> String + Send + Sync + 'static) -> Shape {
    Shape { name, parser: parser.clone(), is_realistic: name.starts_with("realistic"), write: Box::new(write) }
}

/// Creates a shape that repeats `unit` between `before` and `after`.
fn repeat_unit(name: &'static str, parser: &Parser, before: &str, unit: &str, after: &str) -> Shape {
    let [before, unit, after] = [before, unit, after].map(String::from);
    create_shape(name, parser, move |byte_count| {
        [before.as_str(), &unit.repeat(byte_count / unit.len()), &after].concat()
    })
}

/// Like `repeat_unit`, but replaces each `#` in `unit` with a counter.
fn repeat_numbered_unit(
    name: &'static str,
    parser: &Parser,
    before: &'static str,
    unit: &'static str,
    after: &'static str,
) -> Shape {
    create_shape(name, parser, move |byte_count| {
        let (mut text, mut count) = (String::from(before), 1_000_000);
        while text.len() < byte_count {
            count += 1;
            let _ = write!(text, "{}", unit.replace('#', &count.to_string()));
        }
        text + after
    })
}

fn create_parser(schema: &Value) -> Parser {
    Parser::from_schema(schema).expect("the schema is valid")
}

fn create_array_parser(items: &Value) -> Parser {
    create_parser(&json!({"type": "array", "items": items}))
}

fn create_record_schema() -> Value {
    let properties = json!({"name": {"type": "string"}, "count": {"type": "integer"}});
    json!({"type": "object", "properties": properties, "required": ["name", "count"]})
}

/// Returns all shapes.
pub fn create_shapes() -> Vec<Shape> {
    [
        create_syntax_shapes(),
        create_candidate_shapes(),
        create_schema_shapes(),
        create_call_shapes(),
        create_unknown_markup_shapes(),
        create_xml_shapes(),
        create_table_shapes(),
        create_label_shapes(),
        create_realistic_shapes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn create_syntax_shapes() -> Vec<Shape> {
    let (schemaless_parser, object_parser, array_parser) =
        (Parser::schemaless(), create_parser(&create_record_schema()), create_array_parser(&create_record_schema()));
    let deep = "[".repeat(250) + &"]".repeat(250) + ",";
    vec![
        repeat_unit("opening-brackets", &schemaless_parser, "", "[", ""),
        repeat_unit("braces", &object_parser, "", "{", ""),
        repeat_unit("nested-keys", &schemaless_parser, "", r#"{"a":"#, ""),
        repeat_unit("deep-elements", &schemaless_parser, "[", &deep, "0]"),
        repeat_unit("closing-brackets", &schemaless_parser, "[1", "}", ""),
        repeat_unit("mixed-delimiters", &array_parser, "[", r#"{"name":["a"},"#, "]"),
        repeat_unit("round-brackets", &schemaless_parser, "[", "(", ""),
        repeat_unit("commas", &schemaless_parser, "[1", ",", "]"),
        repeat_unit("tiny-elements", &schemaless_parser, "[", "1,", "1]"),
        repeat_unit("unquoted-elements", &schemaless_parser, "[", "a,", "a]"),
        repeat_unit("quotes", &object_parser, r#"{"name": "#, "\"", "}"),
        repeat_unit("inner-quotes", &object_parser, r#"{"name": ""#, r#"a" "#, r#"", "count": 1}"#),
        repeat_unit("quotes-and-commas", &schemaless_parser, r#"["x"y"#, r#"", "a"b"#, "]"),
        repeat_unit("keys-in-a-string", &object_parser, r#"{"name": "a"b"#, r#", "count": ""#, "}"),
        repeat_unit("apostrophes", &schemaless_parser, "['", "a'", "]"),
        repeat_unit("curly-quotes", &schemaless_parser, "[", "“", "]"),
        repeat_unit("backslashes", &object_parser, r#"{"count": 1, "name": ""#, "\\", r#"\\"}"#),
        repeat_unit("bad-escapes", &object_parser, r#"{"count": 1, "name": "C:"#, r#"\d\n\""#, r#""}"#),
        repeat_unit("escaped-quotes", &schemaless_parser, r#"[\""#, "a ", ""),
        repeat_unit("concatenation", &schemaless_parser, r#"["a""#, r#" + "a""#, "]"),
        repeat_unit("comments", &schemaless_parser, "[1", "/*", ""),
        repeat_unit("one-comment", &schemaless_parser, "[1 //", "x", "\n]"),
        repeat_unit("spaces", &object_parser, r#"{"name": "a""#, " ", "}"),
        repeat_unit("one-word", &object_parser, r#"{"name": "#, "word ", "}"),
        repeat_unit("repeated-keys", &object_parser, "{", r#""name":"a","#, r#""count":1}"#),
        repeat_numbered_unit("many-keys", &schemaless_parser, "{", r#""k#":1,"#, "}"),
        repeat_unit("huge-integer", &object_parser, r#"{"name":"a","count":"#, "9", "}"),
        repeat_unit("huge-exponent", &object_parser, r#"{"name":"a","count":1e"#, "9", "}"),
        repeat_unit(
            "large-exponents",
            &create_array_parser(&json!({"type": "integer", "multipleOf": 7})),
            "[",
            "7e308,7e99999999,",
            "]",
        ),
        repeat_unit("powers", &create_array_parser(&json!({"type": "number"})), "[", "9**9**9,", "]"),
        repeat_unit("one-sum", &create_parser(&json!({"type": "number"})), "", "(1+", "1"),
    ]
}

fn create_candidate_shapes() -> Vec<Shape> {
    let (object_parser, array_parser) =
        (create_parser(&create_record_schema()), create_array_parser(&create_record_schema()));
    let encoded = |byte_count: usize| {
        let mut text = json!({"name": "a".repeat(byte_count / 2), "count": 1}).to_string();
        while text.len() < byte_count {
            text = Value::from(text).to_string();
        }
        text
    };
    vec![
        repeat_unit("fences", &object_parser, "", "```", ""),
        repeat_unit("labelled-fences", &object_parser, "", "```json\n{\n", ""),
        repeat_unit("tags", &object_parser, "", "<a>", ""),
        repeat_unit("open-tags", &object_parser, "", "<a ", ""),
        repeat_unit("reasoning-blocks", &object_parser, "", "<think></think>x", ""),
        repeat_unit("reasoning-ends", &object_parser, "", "{\"name\": \"\n</think>\n", ""),
        repeat_unit("empty-candidates", &object_parser, "", "{} ", ""),
        repeat_unit("same-candidates", &object_parser, "", r#"{"name":"a","count":1} or "#, ""),
        repeat_numbered_unit("different-candidates", &object_parser, "", r#"{"name":"a","count":#} "#, ""),
        repeat_unit("broken-candidates", &object_parser, "", r#"{"name": ? "#, ""),
        repeat_unit("brackets-in-text", &array_parser, "", "see [a (b ", ""),
        repeat_unit("lines", &object_parser, "", "name: a\n", ""),
        repeat_unit("one-line", &object_parser, "name: a", ", name", ""),
        repeat_unit("bullets", &array_parser, "", "- a: [\n", ""),
        create_shape("repeatedly-encoded", &object_parser, encoded),
    ]
}

fn create_schema_shapes() -> Vec<Shape> {
    let names = || (0..2000).map(|index| format!("property_number_{index:05}"));
    let wide = create_parser(
        &json!({"properties": names().map(|name| (name, json!({"type": "integer"}))).collect::<Map<_, _>>()}),
    );
    let enum_parser = create_array_parser(&json!({"enum": names().collect::<Vec<_>>()}));
    let branch =
        |key: &str, inner: &Value| json!({"type": "object", "properties": {"next": inner, key: {"type": "integer"}}});
    let level = |index: usize| {
        let inner = json!({"$ref": format!("#/$defs/{}", index + 1)});
        (index.to_string(), json!({"anyOf": [branch("a", &inner), branch("b", &inner)]}))
    };
    let levels: Map<_, _> = (0..30).map(level).chain([("30".into(), json!({"type": "integer"}))]).collect();
    let unions = create_parser(&json!({"type": "array", "items": {"$ref": "#/$defs/0"}, "$defs": levels}));
    let nested = |leaf: &str| r#"{"next":"#.repeat(30) + leaf + &"}".repeat(30) + ",";
    let cycle = create_parser(
        &json!({"anyOf": [{"type": "array", "items": {"$ref": "#"}}, {"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}, {"type": "integer"}]}),
    );
    let pattern = |pattern: &str| create_array_parser(&json!({"type": "string", "pattern": pattern}));
    vec![
        repeat_unit("huge-key", &wide, "{\"", "property_", "\":1}"),
        repeat_unit(
            "syntax-errors-under-a-huge-key",
            &Parser::schemaless(),
            &format!("{{\"{}\":[", "k".repeat(100_000)),
            "'a',",
            "]}",
        ),
        repeat_numbered_unit("near-keys", &wide, "{", r#""property_numbar_#":1,"#, "}"),
        repeat_unit("near-enum-values", &enum_parser, "[", r#""property_numbar_00017","#, "]"),
        repeat_unit("phrases", &enum_parser, "[", r#""it is probably the one and only a b c d e f g h","#, "]"),
        repeat_unit("unions-coerced", &unions, "[", &nested("\"1\""), "]"),
        repeat_unit("unions-mismatch", &unions, "[", &nested("\"x\""), "]"),
        repeat_unit("cycle", &cycle, "[", &("[{\"b\":".repeat(60) + "\"x\"" + &"}]".repeat(60) + ","), "]"),
        repeat_numbered_unit(
            "unique-items",
            &create_parser(&json!({"type": "array", "uniqueItems": true})),
            "[",
            "[#],",
            "]",
        ),
        repeat_numbered_unit(
            "unique-by-validator",
            &create_parser(&json!({"uniqueItems": true, "not": {"type": "null"}})),
            "[",
            "[#],",
            "]",
        ),
        repeat_unit("rejected-by-validator", &create_array_parser(&json!({"not": {"const": 1}})), "[", "1,", "1]"),
        repeat_unit(
            "rejected-inside-a-union",
            &create_parser(&json!({"anyOf": [{"items": {"not": {"const": 1}}}, {"type": "null"}]})),
            "[",
            "1,",
            "1]",
        ),
        repeat_unit(
            "objects-by-validator",
            &create_array_parser(&json!({"not": {"const": 1}})),
            "[",
            r#"{"a":1},"#,
            "{}]",
        ),
        repeat_unit("pattern", &pattern("^(a+)+$"), "[\"", "a", "!\"]"),
        repeat_unit("look-around", &pattern("^(?=a)(a|aa)+$"), "[\"", "a", "!\"]"),
        repeat_unit("look-around-often", &pattern(r"^(a|aa)+(?=b)\1"), "[", "\"aaaaaaaaaaaaaaaaaa\",", "]"),
        repeat_unit(
            "missing-fields",
            &create_array_parser(&json!({"type": "object", "required": names().take(200).collect::<Vec<_>>()})),
            "[",
            "{},",
            "]",
        ),
    ]
}

fn create_tool_parser() -> Parser {
    Parser::from_tools(&json!([{"name": "note", "parameters": create_record_schema()}, {"name": "ping"}]))
        .expect("the tools are valid")
}

fn create_call_shapes() -> Vec<Shape> {
    let (tools, text_tools) = (create_tool_parser(), create_tool_parser().text_events(true));
    vec![
        repeat_unit("call-markers", &tools, "", "<tool_call>", ""),
        repeat_unit("call-parentheses", &tools, "", "note(", ""),
        repeat_unit("call-strings", &tools, "", "note(name='", ""),
        repeat_unit("call-braces", &tools, "", "x {", ""),
        repeat_unit("call-brackets", &tools, "", "[", ""),
        repeat_unit("call-signatures", &tools, "", "\nnote(name, count) ", ""),
        repeat_unit("tiny-calls", &tools, "[", "ping(),", "]"),
        repeat_unit("bad-calls", &tools, "[", "note(),", "]"),
        repeat_unit("unknown-calls", &tools, "", "<tool_call>x</tool_call>", ""),
        repeat_unit(
            "discussed-calls",
            &tools,
            "",
            "Shall I run note(name='a', count=1)? The log has note(name='b', count=2). ",
            "",
        ),
        repeat_unit("restated-calls", &tools, "", "ping()\nand\n", ""),
        repeat_unit("open-tag-values", &tools, "", "<function=note>\n<parameter=name>\n", ""),
        repeat_unit("closing-tags-in-a-value", &tools, "<function=note><parameter=name>", "</parameter>x", ""),
        repeat_unit("call-ends-in-a-value", &tools, "", "<function=note>\n<parameter=name>\nx\n</function>\nx", ""),
        repeat_unit("unquoted-inputs", &tools, "", "Action: note\nAction Input: a\n", ""),
        repeat_unit("text-events-calls", &text_tools, "", "Next. <tool_call>{\"name\": \"ping\"}</tool_call>\n", ""),
        repeat_unit("text-events-code", &text_tools, "Code:", "\nf(a b, 1) {x y} [g(1)] ", ""),
        repeat_unit("text-events-blocks", &text_tools, "", "<think>a</think> b </think>", ""),
        repeat_unit("text-events-reasoning", &text_tools, "<think>", "a < b, ping() {", ""),
        repeat_unit("text-events-markup", &text_tools, "", "(*", ""),
        repeat_unit("flat-calls", &tools, "[", "{'tool':'note','name':'a','count':1},", "]"),
    ]
}

fn create_unknown_markup_shapes() -> Vec<Shape> {
    let (tools, text_tools) = (create_tool_parser(), create_tool_parser().text_events(true));
    vec![
        repeat_numbered_unit("unknown-tags", &tools, "", "<tag#>x", ""),
        repeat_unit("unknown-elements", &tools, "", "<step>x</step>", ""),
        repeat_unit("unknown-attributes", &tools, "<step op='note'", " a='b'", ">"),
        repeat_unit("unclosed-tool-tags", &tools, "", "<note>", ""),
        repeat_unit("unclosed-argument-tags", &tools, "", "<note><name>a", ""),
        repeat_unit("unclosed-attribute-calls", &tools, "", "<do op='note'><set id='name'>a\n", ""),
        repeat_unit("unclosed-bracket-calls", &tools, "", "[[run note]][[arg name]]a ", ""),
        repeat_unit("unclosed-json-in-tags", &tools, "", "<|step|>note<|with|>{\"name\": \"", ""),
        repeat_unit("argument-ends-in-a-value", &tools, "<note><count>1</count><name>", "</name>x", "</name></note>"),
        repeat_unit("tool-ends-in-a-value", &tools, "<note><count>1</count><name>", "</note>x", "</name></note>"),
        repeat_unit("both-ends-in-each-value", &tools, "", "<note><name>a</name>x</note>x", ""),
        repeat_unit("repeated-argument-tags", &tools, "<note>", "<name>a</name>", "</note>"),
        repeat_unit("tool-named-elements", &tools, "", "<ping></ping>", ""),
        repeat_unit("open-tokens", &tools, "", "<|open|>", ""),
        repeat_unit(
            "open-tokens-with-names",
            &tools,
            "",
            "<|open|>call tool=\"note\"<|sep|><|open|>argument key=\"name\"<|sep|>",
            "",
        ),
        repeat_unit("angle-brackets", &tools, "", "<", ""),
        repeat_unit("token-brackets", &tools, "", "<|", ""),
        repeat_unit("double-brackets", &tools, "", "[[note ", ""),
        repeat_unit("guillemets", &tools, "", "«", ""),
        repeat_unit("at-signs", &tools, "", "@@", ""),
        repeat_unit("template-brackets", &tools, "", "{% note ", ""),
        repeat_unit("text-events-unknown-tags", &text_tools, "", "a <step>b <note> ", ""),
    ]
}

fn create_xml_shapes() -> Vec<Shape> {
    let (object_parser, array_parser) =
        (create_parser(&create_record_schema()), create_array_parser(&create_record_schema()));
    let recursive_parser = create_parser(&json!({"type": "object", "properties": {"next": {"$ref": "#"}}}));
    vec![
        repeat_unit("xml-unclosed-fields", &object_parser, "", "<name>a", ""),
        repeat_unit("xml-unclosed-records", &array_parser, "<items>", "<item><name>a</name>", ""),
        repeat_unit("xml-nested-elements", &recursive_parser, "", "<next>", ""),
        repeat_unit("xml-unmatched-closing-tags", &object_parser, "<count>1</count><name>", "</b>", "</name>"),
        repeat_unit("xml-markup-in-a-value", &object_parser, "<count>1</count><name>", "<b>a < ", "</name>"),
        repeat_unit("xml-repeated-fields", &object_parser, "<result>", "<name>a</name>", "<count>1</count></result>"),
        repeat_numbered_unit(
            "xml-undeclared-fields",
            &object_parser,
            "<result><name>a</name>",
            "<k#>1</k#>",
            "<count>1</count></result>",
        ),
        repeat_numbered_unit("xml-attributes", &object_parser, "<result name='a' count='1'", " k#='1'", "/>"),
        repeat_unit("xml-unclosed-attributes", &array_parser, "", "<item name='", ""),
        repeat_unit("xml-entities", &object_parser, "<count>1</count><name>", "&amp;&#x41;", "</name>"),
        repeat_unit("xml-unterminated-entities", &object_parser, "<count>1</count><name>", "&#1", "</name>"),
        repeat_unit("xml-unclosed-cdata", &object_parser, "", "<name><![CDATA[", ""),
        repeat_unit("xml-unclosed-comments", &object_parser, "<name>a</name>", "<!--", ""),
        repeat_numbered_unit(
            "xml-records",
            &array_parser,
            "<items>\n",
            "<item><name>oak shelf</name><count>#</count></item>\n",
            "</items>",
        ),
    ]
}

fn create_table_shapes() -> Vec<Shape> {
    let array_parser = create_array_parser(&create_record_schema());
    vec![
        repeat_numbered_unit("table-rows", &array_parser, "| name | count |\n|---|---|\n", "| oak shelf | # |\n", ""),
        repeat_unit("table-ragged-rows", &array_parser, "| name | count |\n|---|---|\n", "| a |\n| a | 1 | 2 |\n", ""),
        repeat_unit("table-headers", &array_parser, "", "| name | count |\n|---|---|\n", ""),
        repeat_unit("table-repeated", &array_parser, "", "| name | count |\n|---|---|\n| a | 1 |\n\ntext\n\n", ""),
        repeat_numbered_unit("table-columns", &array_parser, "| name | count |", " k# |", "\n|---|---|\n| a | 1 |"),
        repeat_unit("table-pipes", &array_parser, "| name | count |\n|---|---|\n", "|", ""),
        repeat_unit("table-escaped-pipes", &array_parser, "| name | count |\n|---|---|\n| ", "\\|", " | 1 |"),
        repeat_numbered_unit("csv-rows", &array_parser, "name,count\n", "oak shelf,#\n", ""),
        repeat_unit("csv-ragged-rows", &array_parser, "name,count\n", "a\na,1,2\n", ""),
        repeat_unit("csv-headers", &array_parser, "", "name,count\n", ""),
        repeat_unit("csv-partial-headers", &array_parser, "", "name;x\n", ""),
        repeat_numbered_unit("csv-columns", &array_parser, "name,count", ",k#", "\na,1"),
        repeat_unit("csv-blank-rows", &array_parser, "name,count\n", ",\n\n", "a,1"),
        repeat_unit("csv-unclosed-quote", &array_parser, "name,count\n\"", "a,1\n", ""),
        repeat_unit("csv-unclosed-quotes", &array_parser, "", "name,count\n\"a,1\n", ""),
        repeat_unit("csv-doubled-quotes", &array_parser, "name,count\n\"", "\"\"", "\",1"),
    ]
}

fn create_label_shapes() -> Vec<Shape> {
    let (object_parser, array_parser) =
        (create_parser(&create_record_schema()), create_array_parser(&create_record_schema()));
    vec![
        repeat_unit("section-markers", &object_parser, "", "[[ ## name ## ]]\n", ""),
        repeat_unit("section-unclosed-markers", &object_parser, "[[ ## name ## ]]\n", "[[ ## ", ""),
        repeat_unit(
            "section-undeclared-markers",
            &object_parser,
            "[[ ## name ## ]]\na\n",
            "[[ ## other ## ]]\nb\n",
            "",
        ),
        repeat_unit("section-unclosed-json", &object_parser, "", "[[ ## count ## ]]\n[{\"a\": \"\n", ""),
        repeat_unit("headings-repeated", &object_parser, "", "## Name\na\n", ""),
        repeat_unit("headings-undeclared", &object_parser, "## Count\n1\n## Name\n", "### Other\na\n", ""),
        repeat_unit("heading-markers", &object_parser, "", "#", " Name"),
        repeat_unit("bold-labels", &object_parser, "", "**Name:** a\n", ""),
        repeat_unit("bold-unclosed-labels", &object_parser, "", "**Name ", ""),
        repeat_unit("continuation-lines", &object_parser, "**Count:** 1\n**Name:** a\n", "more text\n", ""),
        repeat_unit("yaml-nested-sequences", &array_parser, "", "- ", "name: a"),
        repeat_unit("yaml-block-scalar", &object_parser, "count: 1\nname: |\n", "  name: a\n", ""),
        repeat_unit("yaml-unclosed-quotes", &array_parser, "", "- count: 1\n  name: \"a\n", ""),
        repeat_unit("constructor-parentheses", &object_parser, "", "Record(", ""),
        repeat_unit("constructor-nested", &object_parser, "", "Record(name=", ""),
        repeat_unit("constructor-unclosed-strings", &object_parser, "", "Record(name='a\n", ""),
        repeat_numbered_unit("constructor-records", &array_parser, "[", "Record(name='oak shelf', count=#), ", "]"),
    ]
}

fn create_realistic_shapes() -> Vec<Shape> {
    let (object_parser, array_parser) =
        (create_parser(&create_record_schema()), create_array_parser(&create_record_schema()));
    vec![
        repeat_numbered_unit(
            "realistic-clean",
            &array_parser,
            "[\n",
            "  {\"name\": \"oak shelf\", \"count\": #},\n",
            "{\"name\": \"\", \"count\": 0}]",
        ),
        repeat_numbered_unit(
            "realistic-syntax-errors",
            &array_parser,
            "```json\n[\n",
            "  {name: 'oak shelf', \"Count\": \"#\",}, // checked\n",
            "]\n```",
        ),
        repeat_numbered_unit(
            "realistic-inner-quotes",
            &array_parser,
            "[\n",
            "  {\"name\": \"the \"oak\" shelf\", \"count\": #},\n",
            "]",
        ),
        repeat_numbered_unit(
            "realistic-missing-delimiters",
            &array_parser,
            "[\n",
            "  {\"name\": \"oak shelf\", \"count\": #,\n",
            "{\"name\": \"\", \"count\": 0}]",
        ),
        repeat_numbered_unit(
            "realistic-json-lines",
            &array_parser,
            "",
            "{\"name\": \"oak shelf\", \"count\": #}\n",
            "",
        ),
        repeat_numbered_unit("realistic-bullets", &array_parser, "", "- name: oak shelf\n  count: #\n", ""),
        repeat_unit(
            "realistic-long-string",
            &object_parser,
            r#"{"count": 1, "name": ""#,
            r#"Sapwood, \"alburnum\", 边材.\n"#,
            r#""}"#,
        ),
        repeat_numbered_unit(
            "realistic-calls",
            &create_tool_parser(),
            "",
            "<tool_call>\n{\"name\": \"note\", \"arguments\": {\"name\": \"oak shelf\", \"count\": #}}\n</tool_call>\n",
            "",
        ),
    ]
}

//! Each layout of data is read and scored.

use serde_json::{Value, json};

use crate::run::{Folder, verdicts};

fn tool() -> Value {
    let properties = json!({"city": {"type": "string"}, "days": {"type": "float"}});
    json!({"name": "sky.look", "parameters": {"type": "dict", "properties": properties, "required": ["city"]}})
}

fn replies(texts: &[&str]) -> Vec<Value> {
    texts.iter().map(|text| json!({"id": "a", "result": text})).collect()
}

#[test]
fn the_layout_of_2024() {
    let name = "gorilla_openfunctions_v1_test_parallel_function";
    let truth = json!({"sky.look_1": {"city": ["Oslo"]}, "sky.look_2": {"city": ["Rome"], "days": ["", 2]}});
    let texts = ["[sky.look(city='rome', days=2.0), sky.look(city='Oslo')]", "[sky.look(city='Oslo')]", "I cannot."];
    let report = Folder::new()
        .lines(&format!("b/data/{name}.json"), &[json!({"id": "a", "function": tool()})])
        .lines(&format!("b/data/possible_answer/{name}.json"), &[json!({"id": "a", "ground_truth": truth})])
        .lines(&format!("b/result/m/{name}_result.json"), &replies(&texts))
        .lines(&format!("b/sap/m/{name}_result.json"), &replies(&["[{city: 'Oslo'}, {city: 'Rome'}]"]))
        .report(&["b", "--sort", "recorded,sap"]);
    assert_eq!(verdicts(&report, "sapwood"), "right right wrong refused");
    assert_eq!(verdicts(&report, "jsonrepair"), "right - - -");
    assert_eq!(report["sets"][0]["set"], "b: sap values");
}

#[test]
fn the_layout_of_today() {
    let folder = Folder::new();
    let truth = json!([{"sky.look": {"city": ["Oslo"]}}]);
    let mut lines = replies(&[r#"[{"name": "sky.look", "arguments": {"city": "Oslo"}}]"#]);
    lines.push(json!({"id": "a", "result": [{"sky_look": "{}"}]}));
    folder
        .lines("b/bfcl_eval/data/BFCL_v4_simple_python.json", &[json!({"id": "a", "function": [tool()]})])
        .lines(
            "b/bfcl_eval/data/possible_answer/BFCL_v4_simple_python.json",
            &[json!({"id": "a", "ground_truth": truth})],
        )
        .write("b/bfcl_eval/data/BFCL_v4_memory.json", "not read")
        .lines("b/result/m/non_live/BFCL_v4_simple_python_result.json", &lines);
    let report = folder.report(&["b", "--sort", "recorded", "--calls-as-json"]);
    assert_eq!([verdicts(&report, "sapwood"), verdicts(&report, "serde_json")], ["right", "right"]);
    assert_eq!(report["cases"][0]["model"], "m");

    let texts = |seed| {
        let report = folder.report(&["b", "--sort", "damaged", "--only", "sapwood", "--seed", seed]);
        report["cases"].as_array().unwrap().iter().map(|case| case["text"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(texts("1"), texts("1"));
    assert_ne!(texts("1"), texts("2"));
}

#[test]
fn a_log_of_cases() {
    let schema = json!({"type": "array", "items": {"type": "integer"}});
    let lines = [
        json!({"text": "['1']", "schema": schema, "expect": {"value": [1.0]}}),
        json!({"text": "[1, 2", "schema": schema, "expect": {"error": "truncated"}}),
        json!({"text": "[1, 2", "finished": true, "expect": {"one_of": [[1], [1, 2]]}}),
        json!({"text": "[3]", "expect": {"one_of": [[1]], "or_error": true}}),
        json!({"text": "[\"x\"]", "schema": schema, "expect": {"sound": true}}),
    ];
    let report = Folder::new().lines("log", &lines).report(&["log"]);
    assert_eq!(verdicts(&report, "sapwood"), "right right right wrong right");
    assert_eq!(verdicts(&report, "llm_json"), "refused wrong right wrong right");
}

#[test]
fn bad_data_is_named() {
    let folder = Folder::new();
    folder.write("log", "\n{\"text\": \"1\", \"expect\": {}}").write("empty", "");
    assert!(folder.failure(&["log"], 2).contains("log:2: expected `value`"));
    assert!(folder.failure(&["empty"], 2).contains("found none"));
    assert!(folder.failure(&["."], 2).contains("expected `data`"));
}

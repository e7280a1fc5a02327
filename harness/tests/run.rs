//! Runs the harness in a folder of its own.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn lines(&self, name: &str, lines: &[Value]) -> &Self {
        self.write(name, &lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_sapwood-harness")).args(args).current_dir(&self.0).output().unwrap()
    }

    /// Runs `line` in a shell, where `harness` is the harness.
    pub fn shell(&self, line: &str) -> Output {
        let script = format!("harness() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sapwood-harness")]).current_dir(&self.0).output().unwrap()
    }

    /// The JSON report of a run that succeeds.
    pub fn report(&self, args: &[&str]) -> Value {
        let output = self.run(&[args, &["--json", "report.json"]].concat());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_str(&self.read("report.json")).unwrap()
    }

    /// The message of a run that ends with this status.
    pub fn failure(&self, args: &[&str], status: i32) -> String {
        let output = self.run(args);
        assert_eq!(output.status.code(), Some(status));
        String::from_utf8(output.stderr).unwrap()
    }
}

/// One contestant's verdicts in the order of the cases, with `-` where it did not take part.
pub fn verdicts(report: &Value, name: &str) -> String {
    let who = report["contestants"].as_array().unwrap().iter().position(|it| it["name"] == name).unwrap();
    let cases = report["cases"].as_array().unwrap().iter();
    cases.map(|case| case["outcomes"][who]["verdict"].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
}

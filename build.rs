//! Compiles the lexicon's phrases to the tables of `text::automaton`, so that no process builds them at run time.

#[expect(dead_code, reason = "the library uses the rest")]
#[path = "src/text"]
mod text {
    pub(crate) mod automaton;
    pub(crate) mod automaton_builder;
    pub(crate) mod letter;
    #[path = "lexicon/files.rs"]
    pub(crate) mod lexicon_files;
    pub(crate) mod normalize;
}

use std::path::PathBuf;
use std::{env, fs, io};

use text::automaton_builder::build_automaton;
use text::lexicon_files::iter_sections;
use text::normalize::{QUESTION_MARKS, compile_phrase};

fn main() -> io::Result<()> {
    // Cargo also tracks the modules and the included files of this script.
    println!("cargo::rerun-if-changed=build.rs");
    let mut patterns = Vec::from(QUESTION_MARKS.map(|byte| (vec![byte], "question")));
    for (name, phrases) in iter_sections("cue") {
        patterns.extend(phrases.map(|phrase| (compile_phrase(phrase), name)));
    }
    let (states, outputs) = build_automaton(patterns);
    let format_output = |names: &Vec<&str>| {
        let operands: Vec<_> = names.iter().map(|name| format!("Cues::{}.bits()", name.to_uppercase())).collect();
        if operands.is_empty() { "0".to_owned() } else { operands.join(" | ") }
    };
    let expressions: Vec<_> = outputs.iter().map(format_output).collect();
    let directory = PathBuf::from(env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("`OUT_DIR` is not set"))?);
    fs::write(directory.join("phrase_states.bin"), states)?;
    fs::write(directory.join("phrase_outputs.rs"), format!("[{}]", expressions.join(",\n")))
}

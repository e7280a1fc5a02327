//! Each top-level module imports only modules that `src/lib.rs` declares before it, so there is no import cycle.

use std::fs;
use std::path::Path;

/// Returns the name in `line` if it is a declaration of a module that has its own file.
fn parse_module_declaration(line: &str) -> Option<&str> {
    line.trim_start_matches("pub(crate) ").strip_prefix("mod ")?.strip_suffix(';')
}

/// Returns the first segment of each `crate::` path in the module `name` of `directory` and in its submodules.
/// Comments and `#[cfg(test)]` modules are skipped.
fn collect_imports(directory: &Path, name: &str) -> Vec<String> {
    let subdirectory = directory.join(name);
    let source = fs::read_to_string(subdirectory.with_extension("rs"))
        .or_else(|_| fs::read_to_string(subdirectory.join("mod.rs")))
        .unwrap_or_else(|error| panic!("cannot read the module {}: {error}", subdirectory.display()));
    let mut imports = Vec::new();
    let mut lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    while let Some(line) = lines.next() {
        if line == "#[cfg(test)]" {
            lines.find(|line| *line == "}" || !line.starts_with(' ') && line.ends_with(';'));
        } else if let Some(submodule) = parse_module_declaration(line) {
            imports.extend(collect_imports(&subdirectory, submodule));
        } else {
            let paths = line.split("crate::").skip(1);
            imports.extend(paths.map(|path| path.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()));
        }
    }
    imports
}

#[test]
fn modules_import_only_earlier_modules() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let modules: Vec<_> = include_str!("../src/lib.rs").lines().filter_map(parse_module_declaration).collect();
    assert!(modules.contains(&"parser"), "expected the module declarations of src/lib.rs, found {modules:?}");
    let mut violations = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        let mut imports = collect_imports(&source_directory, module);
        imports.retain(|import| !modules[..=index].contains(&import.as_str()));
        violations.extend(imports.iter().map(|import| format!("{module} imports crate::{import}")));
    }
    assert!(violations.is_empty(), "expected imports of earlier modules only, found {violations:#?}");
}

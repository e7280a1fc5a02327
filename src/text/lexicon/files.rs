//! The lexicon's files and their sections. The build script reads them through this module too.

pub(super) const FILES: &[&str] = &[
    include_str!("en.txt"),
    include_str!("de.txt"),
    include_str!("es.txt"),
    include_str!("fr.txt"),
    include_str!("it.txt"),
    include_str!("ja.txt"),
    include_str!("ko.txt"),
    include_str!("nl.txt"),
    include_str!("pt.txt"),
    include_str!("ru.txt"),
    include_str!("zh.txt"),
];

/// Iterates over the sections of all files whose header is `[kind.name]`, as pairs of name and entries.
pub(crate) fn iter_sections(kind: &str) -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str>)> {
    FILES.iter().flat_map(|file| file.split('[').skip(1)).filter_map(move |section| {
        let (name, body) = section.strip_prefix(kind)?.strip_prefix('.')?.split_once(']')?;
        let lines = body.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        Some((name, lines.flat_map(|line| line.split('|')).map(str::trim)))
    })
}

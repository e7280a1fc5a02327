//! Converts the LaTeX source of one scalar to plain text: `\frac{1}{4}` to `1/4`, `1{,}000` to `1,000`.

/// Commands that change only the font of their argument.
const FONT_COMMANDS: [&str; 10] =
    ["text", "textbf", "textit", "textrm", "texttt", "textsf", "mathrm", "mathbf", "mathsf", "mbox"];

/// Returns the offset of the `}` that closes the group whose content begins `text`. Escaped braces do not count.
pub(crate) fn find_group_end(text: &str) -> Option<usize> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => {}
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(offset),
            b'}' => depth -= 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    None
}

/// Splits `text`, which must begin with `{`, into the content of that group and the rest.
fn split_group(text: &str) -> Option<(&str, &str)> {
    let content = text.strip_prefix('{')?;
    find_group_end(content).map(|end| (&content[..end], &content[end + 1..]))
}

/// Splits `text`, which must begin with a backslash, into the letters of the command's name and the rest.
fn split_command(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('\\')?;
    Some(text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len())))
}

/// Returns the text after the `{` of the font command that begins `text`.
pub(crate) fn strip_font_command(text: &str) -> Option<&str> {
    split_command(text).filter(|(name, _)| FONT_COMMANDS.contains(name))?.1.strip_prefix('{')
}

/// Appends the plain text for `source` to `output`. An unknown command is kept.
pub(crate) fn decode_latex(source: &str, output: &mut String) {
    if let Some((sign, numerator, denominator)) = split_fraction(source) {
        output.extend([sign, numerator, "/", denominator]);
        return;
    }
    let (mut rest, mut open_font_count) = (source, 0_usize);
    while let Some(c) = rest.chars().next() {
        if let Some(argument) = strip_font_command(rest) {
            open_font_count += 1;
            rest = argument;
            continue;
        }
        let (replacement, length) = match rest.as_bytes() {
            [b'{', b',' | b'.', b'}', ..] => (&rest[1..2], 3),
            [b'\\', b'%' | b'$' | b'&' | b'_' | b'#' | b' ', ..] => (&rest[1..2], 2),
            [b'\\', b',' | b'!' | b';', ..] => ("", 2),
            [b'}', ..] if open_font_count > 0 => {
                open_font_count -= 1;
                ("", 1)
            }
            _ => (&rest[..c.len_utf8()], c.len_utf8()),
        };
        output.push_str(replacement);
        rest = &rest[length..];
    }
}

/// Returns the sign, the numerator and the denominator of `source` if it is exactly one fraction of two integers.
fn split_fraction(source: &str) -> Option<(&str, &str, &str)> {
    let (sign, fraction) = source.split_at(usize::from(source.starts_with('-')));
    let (_, arguments) = split_command(fraction).filter(|(name, _)| matches!(*name, "frac" | "dfrac" | "tfrac"))?;
    let (numerator, denominator) = if let Some((numerator, rest)) = split_group(arguments) {
        (numerator, split_group(rest).filter(|(_, rest)| rest.is_empty())?.0)
    } else {
        arguments.split_at_checked(1).filter(|_| arguments.len() == 2)?
    };
    let is_integer = |text: &str| text.parse::<i64>().is_ok();
    (is_integer(numerator) && is_integer(denominator)).then_some((sign, numerator, denominator))
}

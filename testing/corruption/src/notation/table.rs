//! Markdown tables and CSV.

use std::{iter, slice};

use fastrand::Rng;
use serde_json::Value;

use super::text::{FieldSchema, contains_control_markup, write_label};
use crate::injector::choose_item;
use crate::schema::SchemaCursor;

/// Returns the unescaped cells of the header and of each row. An object is a table with one row.
fn create_rows(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<Vec<Vec<String>>> {
    let (cursor, records) = match value {
        Value::Array(items) => (cursor.get_element(), items.as_slice()),
        _ => (cursor, slice::from_ref(value)),
    };
    let mut keys: Vec<_> =
        cursor.get_declared_keys().filter(|key| records.iter().any(|record| record.get(key).is_some())).collect();
    rng.shuffle(&mut keys);
    let (is_title_case, null_text) = (rng.bool(), choose_item(rng, &["", "", "null"]));
    let mut rows = vec![keys.iter().map(|key| write_label(key, is_title_case)).collect()];
    for record in records {
        let write_cell = |key: &&str| match record.get(key) {
            None => (!cursor.get_field(key).is_nullable).then(String::new),
            Some(Value::Null) => Some(null_text.to_owned()),
            Some(member) => {
                let field = FieldSchema::from_member(cursor, key, member);
                // In a union, a quoted cell is a string.
                if field.cursor.has_alternative_branches && (member.is_array() || member.is_object()) {
                    return None;
                }
                field.write_text(member).filter(|text| !(text.is_empty() && field.is_optional))
            }
        };
        let cells: Vec<_> = keys.iter().map(write_cell).collect::<Option<_>>()?;
        // A blank row is not a record.
        if cells.iter().all(String::is_empty) {
            return None;
        }
        rows.push(cells);
    }
    Some(rows)
}

pub(super) fn write_markdown_table(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let mut rows = create_rows(cursor, value, rng)?;
    if rows.iter().flatten().any(|cell| cell.contains('\n') || contains_control_markup(cell)) {
        return None;
    }
    // A row without its first cell may continue the row above.
    if rows.iter().any(|cells| cells[0].is_empty()) {
        return None;
    }
    if rng.u8(..6) == 0 {
        rows[0].iter_mut().for_each(|label| *label = format!("**{label}**"));
    }
    let column_count = rows[0].len();
    rows.insert(1, vec![choose_item(rng, &["---", "---", ":---", ":---:", "------:"]).to_owned(); column_count]);
    let has_empty_cell = rows.iter().flatten().any(String::is_empty);
    let has_outer_pipes = column_count == 1 || has_empty_cell || rng.u8(..6) != 0;
    let width = choose_item(rng, &[0, 0, 14]);
    let write_row = |cells: &Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| format!("{:width$}", cell.replace('|', "\\|"))).collect();
        if has_outer_pipes { format!("| {} |", cells.join(" | ")) } else { cells.join(" | ") }
    };
    Some(rows.iter().map(write_row).collect::<Vec<_>>().join("\n"))
}

pub(super) fn write_csv(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    // A single column has no delimiter, so it is indistinguishable from lines of text.
    let rows = create_rows(cursor, value, rng).filter(|rows| rows[0].len() > 1)?;
    let (delimiter, line_break) = (choose_item(rng, &[",", ",", ";", "\t"]), choose_item(rng, &["\n", "\n", "\r\n"]));
    let (quotes_all_cells, has_blank_rows) = (rng.u8(..5) == 0, rng.u8(..5) == 0);
    let write_cell = |cell: &String| {
        let needs_quotes =
            cell.contains(delimiter) || cell.contains(['"', '\n', '\r']) || contains_control_markup(cell);
        if needs_quotes || (quotes_all_cells && !cell.is_empty()) {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell.clone()
        }
    };
    let empty_cells = delimiter.repeat(rows[0].len() - 1);
    let mut lines = Vec::new();
    if rng.u8(..5) == 0 {
        lines.push(["Quarterly export", choose_item(rng, &["", &empty_cells])].concat());
        lines.extend(iter::repeat_n(String::new(), rng.usize(..2)));
    }
    for (index, cells) in rows.iter().enumerate() {
        if index > 0 && has_blank_rows && rng.bool() {
            lines.push(choose_item(rng, &["", &empty_cells]).to_owned());
        }
        lines.push(cells.iter().map(write_cell).collect::<Vec<_>>().join(delimiter));
    }
    Some(lines.join(line_break))
}

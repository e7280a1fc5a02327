//! Checks that the documentation matches the code.

use sapwood::RepairKind;

#[test]
fn documented_cost_table_matches_repair_kinds() {
    let format_row = |kind: &RepairKind| {
        format!("| `{}` | {} | {} | {} |", kind.name(), kind.class().name(), kind.cost(), kind.description())
    };
    let page = include_str!("../docs/repairs.md");
    let documented_rows: Vec<_> = page.lines().skip_while(|line| !line.starts_with("| Kind |")).skip(2).collect();
    assert_eq!(documented_rows, RepairKind::ALL.iter().map(format_row).collect::<Vec<_>>());
}

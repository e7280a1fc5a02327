//! Extracts an invoice while the model writes it, and prints each row of its table as soon as that has closed.
//!
//! Run it with `cargo run --example invoice`.

use sapwood::{Error, Parser};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Invoice {
    number: String,
    due: jiff::civil::Date,
    rows: Vec<Row>,
}

#[derive(Deserialize, JsonSchema)]
struct Row {
    item: String,
    quantity: u32,
    unit_price: f64,
}

const REPLY: &str = r#"<think>Is the number {"number": "41"}? No, that is the order.</think>
Here is the invoice:
```json
{number: 0042, "Due": "March 15, 2027", "rows": [
  {"item": "27" monitor arm", "quantity": "2", "unitPrice": "$1,234.50"},
  {"item": 'Café table', "quantity": 1, "unitPrice": 310}, // on back order
]}
```"#;

fn extract(mut print: impl FnMut(String)) -> Result<(), Error> {
    let mut stream = Parser::<Invoice>::new()?.stream();
    // These chunks stand in for the network, which may cut even a character in two.
    for chunk in REPLY.as_bytes().chunks(7) {
        stream.push(chunk);
        for row in stream.elements("/rows") {
            let Row { item, quantity, unit_price } = row?;
            print(format!("{quantity:>3} x {item:<16} {unit_price:>8.2}"));
        }
    }
    // The rows above are a preview. This is the answer, and it is an error if it contradicts one of them.
    let Invoice { number, due, rows } = stream.finish_with(true)?.value;
    let total: f64 = rows.iter().map(|row| f64::from(row.quantity) * row.unit_price).sum();
    print(format!("invoice {number}: {total:.2}, due {due}"));
    Ok(())
}

fn main() -> Result<(), Error> {
    extract(|line| println!("{line}"))
}

#[test]
fn the_table_comes_before_the_total() {
    let mut lines = Vec::new();
    extract(|line| lines.push(line)).unwrap();
    assert_eq!(
        lines,
        [
            "  2 x 27\" monitor arm   1234.50",
            "  1 x Café table         310.00",
            "invoice 0042: 2779.00, due 2027-03-15"
        ]
    );
}

//! The time to parse each notation into a struct, divided by the time of `serde_json` for the same value as JSON.
//!
//! Command-line arguments select notations by a part of their name.

use std::hint::black_box;

use sapwood_benches::shapes::{SIZES, create_array, write_clean};
use sapwood_benches::timing::time_interleaved;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The value for the notations that can express an array of objects.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Product {
    description: String,
    quantity: u32,
    unit_price: f64,
    in_stock: bool,
}

/// The value for the notations that label the fields of one object.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Review {
    reasoning: String,
    findings: Vec<String>,
    score: u32,
    passed: bool,
}

fn create_products(byte_count: usize) -> Vec<Product> {
    create_array(byte_count, |index| Product {
        description: format!("{} {index}", ["Oak shelf", "Walnut desk", "Zürich bench"][index as usize % 3]),
        quantity: index % 9 + 1,
        unit_price: f64::from(index * 131 % 20_000 + 499) / 100.0,
        in_stock: index.is_multiple_of(2),
    })
}

fn create_review(byte_count: usize) -> Review {
    const SENTENCE: &str = "The response is accurate, but it omits one edge case.";
    Review {
        reasoning: vec![SENTENCE; byte_count / 2 / SENTENCE.len()].join("\n"),
        findings: (0..byte_count / 100).map(|index| format!("Paragraph {index} cites an outdated source")).collect(),
        score: 7,
        passed: true,
    }
}

/// Writes each of `products` by `template`, in which `$1` to `$4` are the fields, between `prefix` and `suffix`.
fn write_products(products: &[Product], [prefix, template, suffix]: [&str; 3]) -> String {
    let write_product = |product: &Product| {
        template
            .replace("$1", &product.description)
            .replace("$2", &product.quantity.to_string())
            .replace("$3", &product.unit_price.to_string())
            .replace("$4", &product.in_stock.to_string())
    };
    let text = [prefix, &products.iter().map(write_product).collect::<String>(), suffix].concat();
    text.replace("=true", "=True").replace("=false", "=False")
}

/// Writes `review` by `template`, in which `$1` to `$4` are the fields, `findings` as JSON or with `$2*` as bullets.
fn write_review(review: &Review, template: &str) -> String {
    template
        .replace("$1", &review.reasoning)
        .replace("$2*", &format!("- {}", review.findings.join("\n- ")))
        .replace("$2", &serde_json::json!(review.findings).to_string())
        .replace("$3", &review.score.to_string())
        .replace("$4", &review.passed.to_string())
}

fn measure_ratio<T>(name: &str, value: &T, text: &str) -> f64
where
    T: Serialize + DeserializeOwned + JsonSchema + PartialEq + 'static,
{
    let parsed_value = sapwood::from_str::<T>(text).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(parsed_value == *value, "{name}: expected the original value");
    let json = write_clean(value);
    let mut parse_notation = || drop(black_box(sapwood::from_str::<T>(black_box(text))));
    let mut parse_json = || drop(black_box(serde_json::from_str::<T>(black_box(&json))));
    let seconds = time_interleaved(&mut [&mut parse_notation, &mut parse_json]);
    seconds[0] / seconds[1]
}

#[rustfmt::skip]
const PRODUCT_TEMPLATES: [(&str, [&str; 3]); 5] = [
    ("XML", [
        "<products>\n",
        "  <product>\n    <description>$1</description>\n    <quantity>$2</quantity>\n    \
         <unit_price>$3</unit_price>\n    <in_stock>$4</in_stock>\n  </product>\n",
        "</products>",
    ]),
    ("Markdown table", ["| description | quantity | unit_price | in_stock |\n|---|---|---|---|\n", "| $1 | $2 | $3 | $4 |\n", ""]),
    ("CSV", ["description,quantity,unit_price,in_stock\n", "$1,$2,$3,$4\n", ""]),
    ("YAML", ["", "- description: $1\n  quantity: $2\n  unit_price: $3\n  in_stock: $4\n", ""]),
    ("Constructor calls", ["[\n", "    Product(description='$1', quantity=$2, unit_price=$3, in_stock=$4),\n", "]"]),
];

const REVIEW_TEMPLATES: [(&str, &str); 3] = [
    (
        "Sections",
        "[[ ## reasoning ## ]]\n$1\n\n[[ ## findings ## ]]\n$2\n\n[[ ## score ## ]]\n$3\n\n[[ ## passed ## ]]\n$4\n\n\
         [[ ## completed ## ]]",
    ),
    ("Headings", "## Reasoning\n$1\n\n## Findings\n$2*\n\n## Score\n$3\n\n## Passed\n$4\n"),
    ("Bold labels", "**Reasoning:** $1\n\n**Findings:**\n$2*\n\n**Score:** $3\n**Passed:** $4\n"),
];

fn main() {
    let filters: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let print_row = |name: &str, measure_size: &dyn Fn(usize) -> f64| {
        if filters.is_empty() || filters.iter().any(|filter| name.to_lowercase().contains(&filter.to_lowercase())) {
            let ratios = SIZES.map(|(_, byte_count)| format!("{:.2}", measure_size(byte_count)));
            println!("| {name} | {} |", ratios.join(" | "));
        }
    };
    println!("| Notation | {} |\n|---|---|---|---|", SIZES.map(|(name, _)| name).join(" | "));
    for (name, template) in PRODUCT_TEMPLATES {
        print_row(name, &|byte_count| {
            let products = create_products(byte_count);
            measure_ratio(name, &products, &write_products(&products, template))
        });
    }
    for (name, template) in REVIEW_TEMPLATES {
        print_row(name, &|byte_count| {
            let review = create_review(byte_count);
            measure_ratio(name, &review, &write_review(&review, template))
        });
    }
}

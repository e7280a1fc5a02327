//! The inputs and measurement functions of the benchmarks.

pub mod adversarial;
pub mod memory;
pub mod shapes;
pub mod timing;

use std::time::Duration;

use criterion::Criterion;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A record of about 300 bytes, with a field of each common shape.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Order {
    id: u64,
    customer: String,
    status: Status,
    paid: bool,
    note: Option<String>,
    tags: Vec<String>,
    items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InTransit,
    Delivered,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Item {
    sku: String,
    quantity: u32,
    price: f64,
}

/// Creates orders whose indented JSON has about `bytes` bytes.
pub fn create_orders(bytes: usize) -> Vec<Order> {
    (0..bytes as u32 / 385).map(create_order).collect()
}

/// Configures short runs, which the command line can override.
pub fn configure_criterion() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600))
        .sample_size(20)
        .nresamples(5_000)
        .configure_from_args()
}

/// Creates the order with the index `n`.
pub fn create_order(n: u32) -> Order {
    const CUSTOMERS: [&str; 4] = ["Ada Okafor", "Zoë Lindqvist", "Rafael Duarte", "林 美咲"];
    const STATUSES: [Status; 3] = [Status::Pending, Status::InTransit, Status::Delivered];
    let item = |k: u32| Item {
        sku: format!("SKU-{:04}", k * 37 % 10_000),
        quantity: k % 9 + 1,
        price: f64::from(k * 131 % 20_000 + 499) / 100.0,
    };
    Order {
        id: 100_000 + u64::from(n),
        customer: CUSTOMERS[n as usize % CUSTOMERS.len()].to_owned(),
        status: STATUSES[n as usize % STATUSES.len()],
        paid: n.is_multiple_of(2),
        note: (n % 3 == 1).then(|| "Ring twice.\nLeave it at the side door.".to_owned()),
        tags: vec!["gift".to_owned()],
        items: vec![item(2 * n), item(2 * n + 1)],
    }
}

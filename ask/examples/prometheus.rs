//! Exports the ladder's counters to Prometheus. The model is a script here, so that it runs without a server.

use metrics_exporter_prometheus::PrometheusBuilder;
use sapwood_ask::{Asker, Provider, Response, Route};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // With that crate's feature `http-listener`, `install` also serves the page.
    let page = PrometheusBuilder::new().install_recorder()?;

    let asker = Asker::<Vec<u32>>::new([Route::new(Provider::VLLM, "qwen3").endpoint("eu-1")])?;
    let mut replies = ["[2, 3.5]", "[2, '3',]"].into_iter();
    let answer = asker.ask("The first two primes.", |_| {
        Response::body(&json!({"choices": [{"message": {"content": replies.next()}, "finish_reason": "stop"}]}))
    })?;
    println!("{:?}\n\n{}", answer.value, page.render());
    Ok(())
}

//! Each shape at each size, as ratios to `serde_json` and the baseline parsers.
//!
//! Command-line arguments select rows, such as `records/5KB`. With `--repeat=COLUMN`, sapwood's job in that
//! column runs for two seconds and nothing is timed, which is for a profiler.

use std::hint::black_box;
use std::time::Instant;

use sapwood::{Event, Parser};
use sapwood_benches::shapes::{self, SIZES, create_array};
use sapwood_benches::timing::time_interleaved;
use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The header of each column, the job that it times, and the job by whose time that is divided.
const COLUMNS: [(&str, &str, &str); 14] = [
    ("clean", "clean", "serde"),
    ("compact", "compact", "serde compact"),
    ("shuffled", "shuffled", "serde shuffled"),
    ("fenced", "fenced", "serde"),
    ("messy", "messy", "serde"),
    ("misaligned", "misaligned", "serde"),
    ("reported", "reported", "serde"),
    ("error", "error", "serde"),
    ("stream", "stream", "serde"),
    ("value", "value", "validated"),
    ("json", "json", "validated"),
    ("once", "once", "validated once"),
    ("baseline", "messy", "baseline"),
    ("sonic", "sonic", "serde"),
];

type Job<'a> = (&'static str, Box<dyn FnMut() + 'a>);

type BaselineParser<T> = fn(&str) -> Option<T>;

trait Workload: Serialize + DeserializeOwned + JsonSchema + PartialEq + 'static {}

impl<T: Serialize + DeserializeOwned + JsonSchema + PartialEq + 'static> Workload for T {}

fn get_baseline_parsers<T: DeserializeOwned>() -> [BaselineParser<T>; 3] {
    [
        |text| serde_json::from_str(&jsonrepair::repair_json(text, &jsonrepair::Options::default()).ok()?).ok(),
        |text| {
            let options = llm_json::RepairOptions { skip_json_loads: true, ensure_ascii: false, ..Default::default() };
            serde_json::from_str(&llm_json::repair_json(text, &options).ok()?).ok()
        },
        |text| tryparse::parse(text).ok(),
    ]
}

/// Creates a job that calls `parse` on `text`.
fn create_job<'a, R>(name: &'static str, text: &'a str, parse: impl Fn(&str) -> R + 'a) -> Job<'a> {
    (name, Box::new(move || drop(black_box(parse(black_box(text))))))
}

/// Parses `text` in chunks of 4 bytes, and formats the path of each event.
fn parse_streamed<T: DeserializeOwned>(parser: &Parser<T>, text: &str) -> T {
    let mut stream = parser.stream();
    for chunk in text.as_bytes().chunks(4) {
        for event in stream.push(chunk) {
            if let Event::Set { path, .. } | Event::Append { path, .. } | Event::Done { path } = &event {
                black_box(&*path.to_pointer());
            }
            black_box(event);
        }
    }
    stream.finish().unwrap().value
}

fn parse_validated(validator: &jsonschema::Validator, text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|value| validator.is_valid(value))
}

#[derive(Default)]
struct Table {
    filters: Vec<String>,
    repeated_job: Option<String>,
    rows: Vec<[f64; COLUMNS.len()]>,
}

impl Table {
    fn measure_shape<T: Workload>(&mut self, shape: &str, create_value: impl Fn(usize) -> T) {
        for (size, byte_count) in SIZES {
            let name = format!("{shape}/{size}");
            if self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter)) {
                self.measure_row(&name, &create_value(byte_count));
            }
        }
    }

    fn measure_row<T: Workload>(&mut self, name: &str, value: &T) {
        let (clean, compact) = (shapes::write_clean(value), serde_json::to_string(value).unwrap());
        let (shuffled, fenced) = (shapes::write_shuffled(&clean), shapes::write_fenced(&clean));
        let (messy, misaligned) = (shapes::write_messy(&clean), shapes::write_misaligned(&clean));
        let truncated = &clean[..clean.floor_char_boundary(clean.len() * 9 / 10)];
        let schema = schema_for!(T).to_value();
        let (untyped_parser, typed_parser) = (Parser::from_schema(&schema).unwrap(), Parser::<T>::new().unwrap());
        let validator = jsonschema::validator_for(&schema).unwrap();
        let texts = [
            ("clean", &clean),
            ("compact", &compact),
            ("shuffled", &shuffled),
            ("fenced", &fenced),
            ("messy", &messy),
            ("misaligned", &misaligned),
        ];
        let mut jobs = Vec::new();
        for (job_name, text) in texts {
            assert!(sapwood::from_str::<T>(text).unwrap() == *value, "{name} {job_name}");
            jobs.push(create_job(job_name, text, sapwood::from_str::<T>));
        }
        assert!(sapwood::from_str::<T>(truncated).is_err(), "{name}");
        assert!(parse_streamed(&typed_parser, &clean) == *value, "{name}");
        for (job_name, text) in [("serde", &clean), ("serde compact", &compact), ("serde shuffled", &shuffled)] {
            jobs.push(create_job(job_name, text, |text| serde_json::from_str::<T>(text).unwrap()));
        }
        jobs.extend([
            create_job("reported", &misaligned, |text| typed_parser.parse(text)),
            create_job("error", truncated, sapwood::from_str::<T>),
            create_job("stream", &clean, |text| parse_streamed(&typed_parser, text)),
            create_job("value", &clean, |text| untyped_parser.parse(text)),
            create_job("json", &clean, |text| untyped_parser.parse_json(text, None)),
            create_job("once", &clean, |text| Parser::from_schema(black_box(&schema)).unwrap().parse(text)),
            create_job("sonic", &clean, |text| sonic_rs::from_str::<T>(text).unwrap()),
            create_job("validated", &clean, |text| parse_validated(&validator, text)),
            create_job("validated once", &clean, |text| {
                parse_validated(&jsonschema::validator_for(black_box(&schema)).unwrap(), text)
            }),
        ]);
        let correct_parsers = get_baseline_parsers().into_iter().filter(|parse| parse(&messy).as_ref() == Some(value));
        jobs.extend(correct_parsers.map(|parse| create_job("baseline", &messy, parse)));
        self.run_jobs(name, jobs);
    }

    fn run_jobs(&mut self, row_name: &str, mut jobs: Vec<Job<'_>>) {
        if let Some(repeated_job) = &self.repeated_job {
            let (_, job) = jobs.iter_mut().find(|(name, _)| name == repeated_job).expect("`--repeat` names a job");
            let start = Instant::now();
            while start.elapsed().as_secs() < 2 {
                (0..10).for_each(|_| job());
            }
            return;
        }
        let mut functions: Vec<&mut dyn FnMut()> = jobs.iter_mut().map(|(_, job)| &mut **job as _).collect();
        let times = time_interleaved(&mut functions);
        let get_min_time = |job_name: &str| {
            jobs.iter().zip(&times).filter(|(job, _)| job.0 == job_name).map(|(_, &time)| time).fold(f64::NAN, f64::min)
        };
        let row = COLUMNS.map(|(_, job_name, reference_name)| get_min_time(job_name) / get_min_time(reference_name));
        print_row(row_name, &row);
        self.rows.push(row);
    }

    fn compute_geometric_mean(&self, column_index: usize) -> f64 {
        let logarithms = self.rows.iter().map(|row| row[column_index].ln()).filter(|logarithm| logarithm.is_finite());
        let (sum, row_count) =
            logarithms.fold((0.0, 0.0), |(sum, row_count), logarithm| (sum + logarithm, row_count + 1.0));
        (sum / row_count).exp()
    }
}

fn print_row(name: &str, ratios: &[f64]) {
    println!("{name:16}{}", ratios.iter().map(|ratio| format!("{ratio:11.2}")).collect::<Vec<_>>().concat());
}

fn main() {
    let mut table = Table::default();
    for argument in std::env::args().skip(1) {
        match argument.strip_prefix("--repeat=") {
            Some(job_name) => table.repeated_job = Some(job_name.into()),
            None if argument.starts_with('-') => {}
            None => table.filters.push(argument),
        }
    }
    println!("{:16}{}", "", COLUMNS.map(|(header, ..)| format!("{header:>11}")).concat());
    table.measure_shape("records", |bytes| create_array(bytes, sapwood_benches::create_order));
    table.measure_shape("strings", |bytes| create_array(bytes, |n| shapes::create_passage(n, (bytes - 60).min(2400))));
    table.measure_shape("numbers", |bytes| {
        create_array(bytes, |n| shapes::create_series(n, (bytes as u32 / 36).min(140)))
    });
    table.measure_shape("wide", |bytes| {
        create_array(bytes, |n| shapes::create_wide(n, |index| index < bytes as u32 / 70 * 3))
    });
    table.measure_shape("sparse", |bytes| create_array(bytes, shapes::create_sparse));
    table.measure_shape("tagged", |bytes| create_array(bytes, shapes::create_tagged));
    table.measure_shape("untagged", |bytes| create_array(bytes, shapes::create_untagged));
    table.measure_shape("enum", |bytes| create_array(bytes, shapes::create_tree));
    let means: Vec<f64> = (0..COLUMNS.len()).map(|column_index| table.compute_geometric_mean(column_index)).collect();
    print_row("geometric mean", &means);
}

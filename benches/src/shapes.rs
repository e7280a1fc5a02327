//! Values of several shapes, each as clean, messy and misaligned text.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// The names and rough sizes of the clean texts.
pub const SIZES: [(&str, usize); 3] = [("300B", 300), ("5KB", 5_000), ("500KB", 500_000)];

/// Long strings with escapes and Chinese text.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Passage {
    source_url: String,
    body_text: String,
}

/// Mostly numbers.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Series {
    sample_counts: Vec<i64>,
    mean_values: Vec<f64>,
}

/// A union discriminated by a tag.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "it is only data")]
pub enum Tagged {
    Click { target_id: u32, is_double: bool },
    Scroll { from_line: u32, to_line: u32 },
    Search { query_text: String, hit_count: u32 },
    Leave { next_page: Option<String> },
}

/// A union discriminated by its keys.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(missing_docs, reason = "it is only data")]
pub enum Untagged {
    Card { card_number: u64, is_credit: bool },
    Transfer { bank_name: String, account_number: u64 },
    Cash { amount_given: f64 },
}

macro_rules! wide {
    ($($number:ident $text:ident $flag:ident)*) => {
        /// An object of 72 fields, which omits absent fields.
        #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct Wide {$(
            #[serde(default, skip_serializing_if = "Option::is_none")] $number: Option<u32>,
            #[serde(default, skip_serializing_if = "Option::is_none")] $text: Option<String>,
            #[serde(default, skip_serializing_if = "Option::is_none")] $flag: Option<bool>,
        )*}

        /// Creates an object with the fields whose index satisfies `is_present`.
        pub fn create_wide(n: u32, mut is_present: impl FnMut(u32) -> bool) -> Wide {
            let mut field_count = 0;
            let mut next = || { field_count += 1; is_present(field_count - 1).then_some(n * 31 + field_count) };
            Wide { $($number: next(), $text: next().map(|n| format!("item {n}")), $flag: next().map(|n| n % 2 == 0),)* }
        }
    };
}

wide! {
    a_count a_label a_known b_count b_label b_known c_count c_label c_known d_count d_label d_known
    e_count e_label e_known f_count f_label f_known g_count g_label g_known h_count h_label h_known
    i_count i_label i_known j_count j_label j_known k_count k_label k_known l_count l_label l_known
    m_count m_label m_known n_count n_label n_known o_count o_label o_known p_count p_label p_known
    q_count q_label q_known r_count r_label r_known s_count s_label s_known t_count t_label t_known
    u_count u_label u_known v_count v_label v_known w_count w_label w_known x_count x_label x_known
}

macro_rules! trees {
    ($($name:ident)*) => {
        /// An enum of 120 values.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[expect(missing_docs, reason = "it is only data")]
        pub enum Tree { $($name,)* }

        const TREES: &[Tree] = &[$(Tree::$name),*];
    };
}

trees! {
    Acacia Alder Almond Apple Apricot Ash Aspen Avocado Balsa Banyan Baobab Basswood Bay Beech Birch BlackCherry
    BlackLocust BlackWalnut Blackthorn BlueSpruce Boxwood Buckeye Buckthorn Butternut Camphor Carob Cashew Catalpa Cedar
    Cherry Chestnut Cinnamon Clove Coconut CorkOak Cottonwood Crabapple Cypress DatePalm Dogwood DouglasFir Ebony Elder
    Elm Eucalyptus FieldMaple Fig Fir Ginkgo Guava Hackberry Hawthorn Hazel Hemlock Hickory Holly HolmOak HoneyLocust
    Hornbeam HorseChestnut Ironwood Jacaranda Juniper Kapok Kauri Laburnum Larch Laurel Lemon Lilac Lime Linden Lychee
    Magnolia Mahogany Mango Mangrove Maple Medlar Mesquite Mulberry Myrtle Neem Nutmeg Oak Olive Orange Papaya Pawpaw
    Peach Pear Pecan Persimmon Pine Pistachio Plane Plum Pomegranate Poplar Quince RedOak Redwood Rosewood Rowan
    Sandalwood Sassafras ScotsPine Sequoia SilverBirch Spruce SugarMaple Sweetgum Sycamore Tamarind Teak Tulip Walnut
    Whitebeam Willow Yew
}

/// Creates an object with a random sixth of its fields, so that no key predicts the next.
pub fn create_sparse(n: u32) -> Wide {
    let mut rng = fastrand::Rng::with_seed(n.into());
    create_wide(n, |_| rng.u8(..6) == 0)
}

/// Returns the enum value for `n`.
pub fn create_tree(n: u32) -> Tree {
    TREES[n as usize * 37 % TREES.len()]
}

/// Creates a passage of about `bytes` bytes.
pub fn create_passage(n: u32, bytes: usize) -> Passage {
    const LINES: [&str; 3] = [
        "The sapwood carries water from the roots to the leaves. Foresters call it \"alburnum\".\n",
        "边材把水分从根部输送到叶片，位于树皮之下。\n",
        "\tIt turns into heartwood as the tree ages; see figure 2\\3 for the rings.\n\n",
    ];
    let lines = LINES.iter().cycle().skip(n as usize % 3).take(bytes / 78);
    Passage { source_url: format!("https://example.com/wood/{n}"), body_text: lines.copied().collect() }
}

/// Creates a series of twice `len` numbers.
pub fn create_series(n: u32, len: u32) -> Series {
    let noise = |k: u32| i32::try_from((n + k).wrapping_mul(2_654_435_761) >> 12).unwrap_or(0) - 300_000;
    Series {
        sample_counts: (0..len).map(|k| noise(k).into()).collect(),
        mean_values: (0..len)
            .map(|k| f64::from(noise(k)) / 1000.0 + 0.0005)
            .map(|mean| (mean * 1e4).round() / 1e4)
            .collect(),
    }
}

/// Creates the branch that `n` selects.
pub fn create_tagged(n: u32) -> Tagged {
    match n % 4 {
        0 => Tagged::Click { target_id: n * 7, is_double: n.is_multiple_of(8) },
        1 => Tagged::Scroll { from_line: n, to_line: n + 40 },
        2 => Tagged::Search { query_text: format!("oak shelf {n}"), hit_count: n % 50 },
        _ => Tagged::Leave { next_page: (n % 8 == 3).then(|| "checkout".into()) },
    }
}

/// Creates the branch that `n` selects.
pub fn create_untagged(n: u32) -> Untagged {
    match n % 3 {
        0 => Untagged::Card { card_number: 4_000_000_000 + u64::from(n), is_credit: n.is_multiple_of(2) },
        1 => Untagged::Transfer { bank_name: "Harbour Savings".into(), account_number: 900_000 + u64::from(n) },
        _ => Untagged::Cash { amount_given: f64::from(n % 90) + 0.5 },
    }
}

/// Creates a non-empty array whose clean text has about `bytes` bytes.
pub fn create_array<T: Serialize>(bytes: usize, value: impl Fn(u32) -> T) -> Vec<T> {
    let sample: Vec<T> = (0..12).map(&value).collect();
    (0..((bytes * 12 + bytes * 2) / write_clean(&sample).len()).max(1) as u32).map(value).collect()
}

/// Returns `value` as strict, indented JSON.
///
/// # Panics
/// If the value does not serialise.
pub fn write_clean(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("workloads serialise")
}

/// Rewrites `clean` with the keys of each object in a random order of its own.
///
/// # Panics
/// If `clean` is not JSON.
pub fn write_shuffled(clean: &str) -> String {
    /// A value whose objects are serialized in an order that depends on the seed.
    struct Shuffled<'a>(&'a Value, u64);

    impl Serialize for Shuffled<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut rng = fastrand::Rng::with_seed(self.1);
            match self.0 {
                Value::Array(elements) => {
                    serializer.collect_seq(elements.iter().map(|element| Self(element, rng.u64(..))))
                }
                Value::Object(map) => {
                    let mut members: Vec<_> = map.iter().map(|(key, value)| (key, Self(value, rng.u64(..)))).collect();
                    rng.shuffle(&mut members);
                    serializer.collect_map(members)
                }
                scalar => scalar.serialize(serializer),
            }
        }
    }

    write_clean(&Shuffled(&serde_json::from_str(clean).expect("`clean` is JSON"), 1))
}

/// Returns `body` after a sentence and in a fence.
pub fn write_fenced(body: &str) -> String {
    format!("Sure, here is the result:\n\n```json\n{}\n```\n", body.trim_end())
}

/// Rewrites the key and the value of each line of clean text. The key has its quotes, colon and space.
fn rewrite_lines(clean: &str, mut line: impl FnMut(&str, &str, &mut String)) -> String {
    let mut text = String::new();
    for source_line in clean.lines() {
        let content = source_line.trim_start();
        text.push_str(&source_line[..source_line.len() - content.len()]);
        let key = content.find("\": ").filter(|&end| !content[1..end].contains(['"', ' '])).map_or(0, |end| end + 3);
        line(&content[..key], &content[key..], &mut text);
        text.push('\n');
    }
    text
}

/// Rewrites `clean` after a sentence and in a fence, with comments, single quotes, trailing commas and Python's constants.
pub fn write_messy(clean: &str) -> String {
    let (mut count, last) = (0, clean.lines().count());
    let body = rewrite_lines(clean, |key, value, text| {
        count += 1;
        let value = match value.trim_end_matches(',') {
            "true" => "True".into(),
            "false" => "False".into(),
            "null" => "None".into(),
            value => value
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
                .map_or(value.into(), |body| format!("'{}'", body.replace("\\\"", "\""))),
        };
        let comma = if value.ends_with(['{', '[']) || count == last { "" } else { "," };
        let _ = write!(
            text,
            "{}{value}{comma}{}",
            key.replace('"', "'"),
            if count % 20 == 4 { " // as of today" } else { "" }
        );
    });
    write_fenced(&body)
}

/// Rewrites `clean` with numbers and booleans as strings, and keys in camel case.
pub fn write_misaligned(clean: &str) -> String {
    rewrite_lines(clean, |key, value, text| {
        let mut words = key.split('_');
        text.extend(words.next());
        text.extend(words.flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()]));
        let literal = value.trim_end_matches(',');
        let is_quoted = matches!(serde_json::from_str(literal), Ok(Value::Number(_) | Value::Bool(_)));
        text.extend(if is_quoted { ["\"", literal, "\"", &value[literal.len()..]] } else { [value, "", "", ""] });
    })
}

//! Validates ISO 8601 dates and times, and normalizes other unambiguous formats.

use std::fmt::Write;
use std::sync::LazyLock;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_while_m_n, take_while1};
use nom::character::complete::{char, digit1, one_of, space0, space1};
use nom::combinator::{all_consuming, opt, recognize, value};
use nom::sequence::{delimited, preceded, terminated};

use super::Parsed;
use crate::cost::align_limit::MIN_DATE_ABBREVIATION_BYTES;
use crate::schema::Format;
use crate::text::lexicon::WordList;
use crate::text::spelling::fold;
use crate::text::vocabulary::{
    AFTERNOON_WORDS, CLOCK_PREPOSITIONS, CLOCK_SUFFIXES, DATE_CONNECTORS, DATE_PREFIXES, MONTHS, MORNING_WORDS,
    ORDINAL_SUFFIXES, WEEKDAYS, YEAR_SUFFIXES,
};

static FOLDED_MONTHS: LazyLock<Vec<String>> = LazyLock::new(|| MONTHS.iter().map(fold).collect());
static FOLDED_WEEKDAYS: LazyLock<Vec<String>> = LazyLock::new(|| WEEKDAYS.iter().map(fold).collect());

/// Year, month and day.
type Date = (u32, u32, u32);

/// Returns whether `text` matches `format` as defined by RFC 3339, except that the time zone is optional.
pub(crate) fn is_valid(format: Format, text: &str) -> bool {
    let date = || {
        (parse_digits(4, 4), char('-'), parse_digits(2, 2), char('-'), parse_digits(2, 2))
            .map_opt(|(year, _, month, _, day)| validate_date((year, month, day)))
    };
    let hour_and_minute = |max_hour: u32| {
        (parse_digits(2, 2), char(':'), parse_digits(2, 2))
            .map_opt(move |(hour, _, minute)| (hour <= max_hour && minute < 60).then_some(()))
    };
    let time = || {
        let second = parse_digits(2, 2).map_opt(|second| (second <= 60).then_some(()));
        (
            hour_and_minute(23),
            char(':'),
            second,
            opt((char('.'), digit1)),
            opt(alt((value((), one_of("Zz")), preceded(one_of("+-"), hour_and_minute(23))))),
        )
    };
    match format {
        Format::Date => all_consuming(date()).parse(text).is_ok(),
        Format::Time => all_consuming(time()).parse(text).is_ok(),
        Format::DateTime => all_consuming((date(), one_of("Tt"), time())).parse(text).is_ok(),
    }
}

/// Converts `text` to `format`. No day, time or time zone is added or dropped.
pub(crate) fn normalize(format: Format, text: &str) -> Option<String> {
    let text = text.trim();
    if let Some(converted_text) = convert_python_call(text) {
        return is_valid(format, &converted_text).then_some(converted_text);
    }
    let date = || parse_date.map(|(year, month, day)| format!("{year:04}-{month:02}-{day:02}"));
    let separator = alt((
        recognize((opt(char(',')), space1, opt((parse_entry(&CLOCK_PREPOSITIONS), space1)))),
        tag_no_case("T"),
        space0,
    ));
    let (_, normalized_text) = match format {
        Format::Date => all_consuming(terminated(date(), opt(char('.')))).parse(text).ok()?,
        Format::Time => all_consuming(parse_time).parse(text).ok()?,
        Format::DateTime => {
            all_consuming((date(), separator, parse_time).map(|(date, _, time)| format!("{date}T{time}")))
                .parse(text)
                .ok()?
        }
    };
    is_valid(format, &normalized_text).then_some(normalized_text)
}

fn parse_digits<'t>(min_count: usize, max_count: usize) -> impl Parser<&'t str, Output = u32, Error = ()> {
    take_while_m_n(min_count, max_count, |c: char| c.is_ascii_digit()).map_opt(|digits: &str| digits.parse().ok())
}

/// Parses the longest entry of `words`.
fn parse_entry<'t>(words: &'static WordList) -> impl Parser<&'t str, Output = (), Error = ()> {
    move |text: &'t str| words.strip_prefix_from(text).map(|rest| (rest, ())).ok_or(nom::Err::Error(()))
}

/// Parses a full or abbreviated name and returns its index modulo `period`, on which all languages must agree.
fn parse_name_index<'t>(names: &'static [String], period: u32) -> impl Parser<&'t str, Output = u32, Error = ()> {
    terminated(take_while1(char::is_alphabetic), opt(char('.'))).map_opt(move |word: &str| {
        let word = Some(fold(word)).filter(|word| word.len() >= MIN_DATE_ABBREVIATION_BYTES)?;
        let mut matches = (0..period).cycle().zip(names).filter(|(_, name)| name.starts_with(&word));
        let (index, _) = matches.next()?;
        matches.all(|(other_index, _)| other_index == index).then_some(index)
    })
}

/// Converts a call of Python's `date`, `time` or `datetime` to ISO 8601, without validating it.
pub(crate) fn convert_python_call(text: &str) -> Option<String> {
    const PARAMETERS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];
    const UTC_NAMES: [&str; 5] = ["timezone.utc", "UTC", "TzInfo(UTC)", "TzInfo(0)", "pytz.UTC"];
    let (callee, arguments) = text.strip_suffix(')')?.split_once('(')?;
    let (has_date, has_time) = match callee.strip_prefix("datetime.").or(callee.strip_prefix("dt.")).unwrap_or(callee) {
        "date" => (true, false),
        "time" => (false, true),
        "datetime" => (true, true),
        _ => return None,
    };
    let indices = if has_date { 0 } else { 3 }..if has_time { PARAMETERS.len() } else { 3 };
    let (mut values, mut zone) = ([None::<u32>; PARAMETERS.len()], "");
    for (index, argument) in (indices.start..).zip(arguments.split(',').map(str::trim)) {
        let (index, digits) = match argument.split_once('=') {
            Some(("tzinfo", name)) if has_time && UTC_NAMES.contains(&name.trim_start_matches("datetime.")) => {
                zone = "Z";
                continue;
            }
            Some((keyword, digits)) => (PARAMETERS.iter().position(|&name| name == keyword)?, digits),
            None => (index, argument),
        };
        if !indices.contains(&index) || values[index].replace(digits.parse().ok()?).is_some() {
            return None;
        }
    }
    let [year, month, day, hour, minute, second, microsecond] = values.map(Option::unwrap_or_default);
    let date = format!("{year:04}-{month:02}-{day:02}");
    let fraction = if microsecond > 0 { format!(".{microsecond:06}") } else { String::new() };
    let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}{zone}");
    (microsecond < 1_000_000 && (year > 0 || !has_date)).then(|| match (has_date, has_time) {
        (true, true) => format!("{date}T{time}"),
        (true, false) => date,
        (false, _) => time,
    })
}

fn validate_date((year, month, day): Date) -> Option<Date> {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let day_count =
        *[31, 28 + u32::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31].get(month.checked_sub(1)? as usize)?;
    (1..=day_count).contains(&day).then_some((year, month, day))
}

/// Returns the day of the week, where Sunday is 0.
fn compute_weekday((year, month, day): Date) -> u32 {
    let year = year + 400 - u32::from(month < 3);
    (year + year / 4 - year / 100 + year / 400 + [0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4][month as usize - 1] + day) % 7
}

fn parse_calendar_date(text: &str) -> Parsed<'_, Date> {
    let separator = || take_while_m_n(1, 3, |c| " ,-/".contains(c));
    let month = || parse_name_index(&FOLDED_MONTHS, 12).map(|index| index + 1);
    let day = || {
        terminated(
            parse_digits(1, 2),
            (opt(char('.')), opt(alt((parse_entry(&ORDINAL_SUFFIXES), value((), one_of("º°")))))),
        )
    };
    let connector = || opt((parse_entry(&DATE_CONNECTORS), space1));
    let year = || parse_digits(4, 4);
    let year_first = (
        year(),
        (alt((one_of("-/."), preceded(space0, one_of("年년")))), space0),
        alt((parse_digits(1, 2), month())),
        (alt((one_of("-/."), preceded(space0, one_of("月월")))), space0),
        parse_digits(1, 2),
        opt(preceded(space0, one_of("日号號일"))),
    );
    // Day and month are unambiguous only if one of them exceeds 12, or they are equal.
    let year_last = (parse_digits(1, 2), one_of("-/."), parse_digits(1, 2), one_of("-/."), year()).map_opt(
        |(first, _, second, _, year)| {
            (first.max(second) > 12 || first == second).then_some((year, first.min(second), first.max(second)))
        },
    );
    let date_formats = alt((
        year_first.map(|(year, _, month, _, day, _)| (year, month, day)),
        (year(), parse_digits(2, 2), parse_digits(2, 2)),
        year_last,
        (month(), separator(), day(), separator(), year()).map(|(month, _, day, _, year)| (year, month, day)),
        (
            opt((parse_entry(&DATE_PREFIXES), space1)),
            day(),
            separator(),
            connector(),
            month(),
            separator(),
            connector(),
            year(),
        )
            .map(|(_, day, _, _, month, _, _, year)| (year, month, day)),
    ));
    terminated(date_formats, opt((space0, parse_entry(&YEAR_SUFFIXES), opt(char('.')))))
        .map_opt(validate_date)
        .parse(text)
}

/// Parses a date with an optional weekday before or after it, which must be that of the date.
fn parse_date(text: &str) -> Parsed<'_, Date> {
    let separator = || take_while_m_n(1, 3, |c| " ,-/".contains(c));
    let weekday = || terminated(parse_name_index(&FOLDED_WEEKDAYS, 7), opt(tag("-feira")));
    let check_weekday = |stated_weekday: Option<u32>, date: Date| {
        stated_weekday.is_none_or(|stated_weekday| stated_weekday == compute_weekday(date)).then_some(date)
    };
    let leading_weekday = delimited(opt((parse_entry(&DATE_PREFIXES), space1)), weekday(), separator());
    let trailing_weekday = preceded(space0, alt((delimited(one_of("(（"), weekday(), one_of(")）")), weekday())));
    // `mar` is both March and a Tuesday, so the date without a weekday is tried too.
    alt((
        (leading_weekday, parse_calendar_date).map_opt(|(weekday, date)| check_weekday(Some(weekday), date)),
        (parse_calendar_date, opt(trailing_weekday)).map_opt(|(date, weekday)| check_weekday(weekday, date)),
    ))
    .parse(text)
}

fn parse_time(text: &str) -> Parsed<'_, String> {
    let seconds = (preceded(char(':'), parse_digits(2, 2)), opt(preceded(one_of(".,"), digit1)));
    let parse_component = |units: &'static str| delimited(space0, parse_digits(1, 2), one_of(units));
    let minutes = alt((
        terminated(
            (preceded(char(':'), parse_digits(2, 2)), opt(seconds)),
            opt((space0, parse_entry(&CLOCK_SUFFIXES))),
        ),
        preceded((space0, char('h'), space0), parse_digits(2, 2)).map(|minute| (minute, None)),
        preceded(
            one_of("時时点點시"),
            opt((parse_component("分분"), opt(parse_component("秒초").map(|second| (second, None))))),
        )
        .map(Option::unwrap_or_default),
        value((0, None), (space0, parse_entry(&CLOCK_SUFFIXES))),
    ));
    let day_period = alt((value('a', parse_entry(&MORNING_WORDS)), value('p', parse_entry(&AFTERNOON_WORDS))));
    let meridiem =
        preceded(space0, terminated(one_of("aApP"), alt((tag_no_case(".m."), tag_no_case(". m."), tag_no_case("m")))));
    let (rest, (day_period, hour, minutes, meridiem, zone)) = (
        opt(terminated(day_period, space0)),
        parse_digits(1, 2),
        opt(minutes),
        opt(meridiem),
        opt(preceded(space0, parse_zone)),
    )
        .parse(text)?;
    // The languages disagree on whether 12 after a word for a.m. or p.m. is noon or midnight.
    if day_period.is_some() && (hour == 12 || meridiem.is_some()) {
        return Err(nom::Err::Error(()));
    }
    let meridiem = meridiem.or(day_period);
    let hour = match meridiem {
        Some(meridiem_letter) if (1..=12).contains(&hour) => {
            hour % 12 + if matches!(meridiem_letter, 'p' | 'P') { 12 } else { 0 }
        }
        None if minutes.is_some() => hour,
        _ => return Err(nom::Err::Error(())),
    };
    let (minute, seconds) = minutes.unwrap_or((0, None));
    let (second, fraction) = seconds.unwrap_or((0, None));
    // `14:30-15:00` is a time range, not a time with a UTC offset.
    if seconds.is_none() && zone.as_ref().is_some_and(|zone| zone.starts_with('-')) {
        return Err(nom::Err::Error(()));
    }
    let mut time = format!("{hour:02}:{minute:02}:{second:02}");
    if let Some(fraction) = fraction {
        let _ = write!(time, ".{fraction}");
    }
    Ok((rest, time + &zone.unwrap_or_default()))
}

fn parse_zone(text: &str) -> Parsed<'_, String> {
    let utc = || alt((tag("UTC"), tag("GMT")));
    let offset = (opt(utc()), one_of("+-"), parse_digits(1, 2), opt(preceded(opt(char(':')), parse_digits(2, 2))));
    let offset = offset.map(|(_, sign, hours, minutes)| format!("{sign}{hours:02}:{:02}", minutes.unwrap_or(0)));
    alt((offset, alt((utc(), tag_no_case("Z"))).map(|_| "Z".into()))).parse(text)
}

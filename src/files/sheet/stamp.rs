//! Dates, times of day and durations, as text.

use chrono::{Datelike, Month, NaiveDate};

pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;

/// The nanoseconds in a unit of time, by any of its usual names.
pub(in crate::files) fn unit_of_time(name: &str) -> Option<i128> {
    Some(match name.to_lowercase().as_str() {
        "ns" | "nsec" | "nanos" | "nanosec" | "nanoseconds" => 1,
        // The last is what remains of µs in a file that is not UTF-8.
        "us" | "µs" | "μs" | "usec" | "micros" | "microsec" | "microseconds" | "\u{fffd}s" => 1000,
        "ms" | "msec" | "millis" | "millisec" | "milliseconds" => 1_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" => SECOND,
        "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600 * SECOND,
        "day" | "days" => DAY,
        _ => return None,
    })
}

/// The day that a date stands for, from 1970, under each order of its fields: day, month or year first.
pub(super) type Readings = [Option<i32>; 3];

/// A point in time, or a length of it. All counts are in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stamp {
    Duration(i128),
    /// A clock with no date, which starts again after `period`.
    Clock {
        time: i128,
        period: i128,
    },
    /// A date, and the time since its midnight in UTC.
    Dated(Readings, i128),
}

impl Stamp {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > 80 {
            return None;
        }
        let Some(colon) = text.find(':') else {
            return date(text).map(|day| Self::Dated(day, 0)).or_else(|| duration(text).map(Self::Duration));
        };
        let before = text[..colon].trim_end_matches(|last: char| last.is_ascii_digit());
        let (time, period) = clock(&text[before.len()..])?;
        match before.trim_end_matches([' ', 'T', ',', '_', '+']) {
            "" => Some(Self::Clock { time, period }),
            "-" => Some(Self::Duration(-time)),
            before => (date(before.trim_end_matches('-')).map(|day| Self::Dated(day, time)))
                .or_else(|| duration(before).map(|days| Self::Duration(days + time))),
        }
    }
}

/// Whether a cell holds a date, a time of day or a duration.
pub(in crate::files) fn is_stamp(text: &str) -> bool {
    Stamp::parse(text).is_some()
}

/// A decimal number times `unit`, exactly.
fn scaled(number: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(18)];
    let part = fraction.parse::<i128>().unwrap_or(0) * unit / 10_i128.pow(fraction.len() as u32);
    Some(i128::from(whole.parse::<u64>().ok()?) * unit + part)
}

/// `13:05`, `13:05:09.5` or `1:05:09 PM +01:00`, and when that clock starts again. `05:09.5` has minutes and seconds.
fn clock(text: &str) -> Option<(i128, i128)> {
    let (digits, rest) =
        text.split_at(text.find(|next| !matches!(next, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len()));
    let mut fields = digits.split(':');
    let (first, second, third) = (fields.next()?, fields.next()?, fields.next());
    let under_sixty = |field, unit| scaled(field, unit).filter(|&time| time < 61 * unit);
    if fields.next().is_some() {
        return None;
    }
    if third.is_none() && second.contains(['.', ',']) {
        let time = scaled(first, 60 * SECOND)? + under_sixty(second, SECOND)?;
        return rest.is_empty().then_some((time, 3600 * SECOND));
    }
    let seconds = third.map_or(Some(0), |seconds| under_sixty(seconds, SECOND))?;
    let mut time = scaled(first, 3600 * SECOND)? + under_sixty(second, 60 * SECOND)? + seconds;
    let mut zone = rest.trim_start();
    if let Some((half, after)) = zone.split_at_checked(2)
        && let Some(half) = ["am", "pm"].iter().position(|name| name.eq_ignore_ascii_case(half))
    {
        (time, zone) = (time % (DAY / 2) + half as i128 * DAY / 2, after.trim_start());
    }
    // A zone's name alone shifts all stamps alike.
    let offset = match zone.trim_matches(|outer: char| outer.is_ascii_uppercase() || outer == ' ') {
        "" => 0,
        offset => {
            let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
            let (hours, minutes) = digits.split_at_checked(2)?;
            let minutes = scaled(hours, 60)? + if minutes.is_empty() { 0 } else { under_sixty(minutes, 1)? };
            (if offset.starts_with('-') { -minutes } else { minutes }) * 60 * SECOND
        }
    };
    Some((time - offset, DAY))
}

/// `2024-12-31`, `31.12.2024`, `31-Dec-2024`, `Dec 31, 2024` or `12/31/24`.
fn date(text: &str) -> Option<Readings> {
    let mut fields = text.split(['-', '/', '.', ' ', ',']).filter(|field| !field.is_empty());
    let (a, b, c) = (fields.next()?, fields.next()?, fields.next()?);
    let is_named = |month: &str| month.starts_with(char::is_alphabetic);
    // Numbers with thousands separators are no dates.
    if fields.next().is_some() || (text.contains([' ', ',']) && !is_named(a) && !is_named(b) && !text.contains(". ")) {
        return None;
    }
    let day = |year: &str, month: &str, day: &str| {
        let year = match (year.len(), year.parse::<u16>().ok()?) {
            (4, year) => year,
            (2, year) => year + if year < 70 { 2000 } else { 1900 },
            _ => return None,
        };
        let month = month.parse().ok().or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
        let date = NaiveDate::from_ymd_opt(year.into(), month, day.parse().ok().filter(|_| day.len() <= 2)?)?;
        Some(date.num_days_from_ce() - chrono::DateTime::UNIX_EPOCH.num_days_from_ce())
    };
    let is_day_first = a.len() <= 2 && (text.contains('.') || is_named(b));
    let readings = if is_day_first { [day(c, b, a), None, None] } else { [day(c, b, a), day(c, a, b), day(a, b, c)] };
    readings.iter().any(Option::is_some).then_some(readings)
}

/// `0.5 sec`, `1m 30s`, `2 days` or `P0DT0H1M30.5S`.
fn duration(text: &str) -> Option<i128> {
    let unsigned = text.trim_start_matches('-');
    let mut rest = unsigned.strip_prefix('P').map_or(unsigned, |rest| rest.trim_start_matches('T'));
    let (mut total, mut parts) = (0, 0);
    while !rest.is_empty() {
        let (count, length) =
            fast_float2::parse_partial::<f64, _>(rest).ok().filter(|_| rest.starts_with(char::is_numeric))?;
        let after = rest[length..].trim_start();
        let (unit, after) = after.split_at(after.find(|next: char| !next.is_alphabetic()).unwrap_or(after.len()));
        let unit = match unit {
            "d" | "D" | "DT" => DAY,
            // Alone, it is more likely metres.
            "m" | "M" if parts > 0 || !after.is_empty() || unsigned.starts_with('P') => 60 * SECOND,
            _ => unit_of_time(unit)?,
        };
        total += (count.min(1e18) * unit as f64).round() as i128;
        (rest, parts) = (after.trim_start(), parts + 1);
    }
    (parts > 0).then_some(if text.starts_with('-') { -total } else { total })
}

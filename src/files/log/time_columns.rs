//! Which column holds the times of another, going by the headings.

use super::names::split_unit;
use crate::files::sheet::unit_of_time;
use crate::files::source::Heading;

/// A column of one of these names is the time, whatever it holds. The first is preferred.
const USUAL: [&str; 9] = ["time", "t", "timestamp", "datetime", "time_s", "time_sec", "t_s", "time_ms", "time_us"];
/// A column with one of these words in its name is the time if it rises.
const WORDS: [&str; 22] = [
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "datetime",
    "date",
    "t",
    "ts",
    "tout",
    "elapsed",
    "millis",
    "micros",
    "seconds",
    "zeit",
    "zeitstempel",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
    "время",
    "时间",
];

/// Why a column may be the time, from the best reason to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TimeClaim {
    /// Among separate arrays, it is named after the signal or a struct around it; the number counts levels outwards.
    OwnArray(usize),
    /// The number is its place among the usual names.
    Usual(usize),
    /// Its whole name means time.
    Word,
    Stamped,
    /// In a table, it is named after the signal.
    OwnColumn(usize),
    /// A part of its name means time.
    Part,
}

impl TimeClaim {
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Usual(_))
    }

    pub fn is_own(self) -> bool {
        matches!(self, Self::OwnArray(_) | Self::OwnColumn(_))
    }
}

/// A name without its unit. An index is no unit.
fn bare(name: &str) -> &str {
    let (bare, unit) = split_unit(name);
    if unit.is_some_and(|unit| unit.parse::<usize>().is_ok()) { name } else { bare }
}

/// The words of `sim_time`, `TimeUS` or `t/ms`. A capital T stays one, as it is a temperature.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in bare(name).chars() {
        spaced.extend((letter.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| if word == "T" { word.into() } else { word.to_lowercase() }).collect()
}

fn usual_place(name: &str) -> Option<usize> {
    USUAL.iter().position(|usual| usual.eq_ignore_ascii_case(bare(name)))
}

/// Whether several columns may have this name, each for the signals beside it.
pub(super) fn is_usual_time(name: &str) -> bool {
    usual_place(name).is_some() || name == "X_Value"
}

/// The nanoseconds in the unit that a heading states.
pub(super) fn stated_unit(heading: &Heading) -> Option<i128> {
    let in_row = heading.unit.as_deref().map(|unit| unit.trim_matches(['(', ')', '[', ']']));
    let (in_brackets, words) = (split_unit(&heading.name).1, words(&heading.name));
    [in_brackets, in_row, words.last().map(String::as_str)]
        .into_iter()
        .flatten()
        .find_map(|unit| unit_of_time(unit.trim()))
}

/// By how many words the name of `signal` goes beyond that of a time which is named after it, as `run.time` is after
/// `run.signals.values`, and `t_u` or `tu` after `u`.
fn levels_out(time: &str, signal: &str) -> Option<usize> {
    let (mut owner, signal) = (words(time), words(signal));
    owner.pop_if(|last| unit_of_time(last).is_some());
    let is_word = |word: &String| WORDS.contains(&word.as_str());
    match &owner[..] {
        [only] => owner = vec![only.strip_prefix('t').filter(|_| !is_word(only))?.to_owned()],
        _ if owner.iter().any(is_word) => owner.retain(|word| !is_word(word)),
        _ => return None,
    }
    (!owner.is_empty() && signal.starts_with(&owner)).then(|| signal.len() - owner.len())
}

fn claim(headings: &[Heading], time: usize, signal: usize) -> Option<TimeClaim> {
    let (Heading { name, is_stamped, rows, .. }, words) = (&headings[time], words(&headings[time].name));
    let is_word = |word: &String| WORDS.contains(&word.as_str());
    let unit = split_unit(name).1;
    let is_temperature = bare(name) == "T" && unit.and_then(unit_of_time).is_none();
    let levels = levels_out(name, &headings[signal].name);
    match usual_place(name) {
        // In MATLAB, and in a table's first column, it is as often the time.
        _ if is_temperature => (rows.is_some() || (time == 0 && unit.is_none())).then_some(TimeClaim::Part),
        _ if rows.is_some() && levels.is_some() => levels.map(TimeClaim::OwnArray),
        Some(place) => Some(TimeClaim::Usual(2 * place)),
        // An index, as pandas writes it.
        None if time == 0 && name.is_empty() && *is_stamped => Some(TimeClaim::Usual(1)),
        None if name == "X_Value" => Some(TimeClaim::Word),
        None if words.first().is_some_and(is_word)
            && words.iter().all(|word| is_word(word) || unit_of_time(word).is_some()) =>
        {
            Some(TimeClaim::Word)
        }
        None if *is_stamped => Some(TimeClaim::Stamped),
        None if levels.is_some() => levels.map(TimeClaim::OwnColumn),
        None => {
            let is_numbered =
                |word: &String| rows.is_some() && WORDS.contains(&word.trim_end_matches(char::is_numeric));
            let says_time = |word: &String| (is_word(word) && (word.len() > 2 || rows.is_some())) || is_numbered(word);
            words.iter().any(says_time).then_some(TimeClaim::Part)
        }
    }
}

/// By how many rows two columns differ.
pub(super) fn misfit(headings: &[Heading], column: usize, other: usize) -> usize {
    headings[column].rows.unwrap_or(0).abs_diff(headings[other].rows.unwrap_or(0))
}

/// The columns that may hold the times of `signal`, from the likeliest to the first that is certain.
pub(super) fn candidates(headings: &[Heading], signal: usize, excluded: &[usize]) -> Vec<(usize, TimeClaim)> {
    const MOST: usize = 4;
    let misfit = |time: usize| misfit(headings, time, signal);
    let possible = (0..headings.len()).filter(|&time| misfit(time) <= 1 && !excluded.contains(&time));
    let mut found: Vec<_> = possible.filter_map(|time| Some((time, claim(headings, time, signal)?))).collect();
    found.sort_by_key(|&(time, claim)| (misfit(time), claim, headings[time].name.starts_with(char::is_uppercase)));
    found
        .truncate(found.iter().position(|(_, claim)| claim.is_certain()).map_or(MOST, |certain| MOST.min(certain + 1)));
    found
}

/// The columns whose names join a word for time to others, as `u_time` does.
pub(super) fn compounds(headings: &[Heading], excluded: &[usize]) -> Vec<usize> {
    let is_compound = |words: Vec<String>| words.len() > 1 && words.iter().any(|word| WORDS.contains(&word.as_str()));
    (0..headings.len()).filter(|&time| is_compound(words(&headings[time].name)) && !excluded.contains(&time)).collect()
}

/// Of the columns `among`, the one that is most closely named after `signal`.
pub(super) fn named_after(headings: &[Heading], signal: usize, among: &[usize]) -> Option<(usize, TimeClaim)> {
    let levels = |&time: &usize| Some((levels_out(&headings[time].name, &headings[signal].name)?, time));
    among.iter().filter_map(levels).min().map(|(levels, time)| (time, TimeClaim::OwnColumn(levels)))
}

/// Of the columns that share the name of `time`, the one that stands with `signal`. pandas, R and MATLAB tell such
/// names apart by a number.
pub(super) fn beside(headings: &[Heading], time: usize, signal: usize) -> usize {
    let unnumbered = |column: usize| {
        let name = headings[column].name.as_str();
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let is_numbered = stem.len() < name.len() && (stem.ends_with('.') || (stem.ends_with('_') && stem.len() > 2));
        if is_numbered { stem.trim_end_matches(['.', '_']) } else { name }
    };
    let stem = unnumbered(time);
    let mut twins: Vec<usize> = (0..headings.len()).filter(|&column| unnumbered(column) == stem).collect();
    // MATLAB counts its copies from 1, so a `time_2` alone beside `time` is somebody's second clock.
    let copies = twins.len() - usize::from(twins.iter().any(|&twin| headings[twin].name == stem));
    let number = |twin: usize| headings[twin].name[stem.len()..].strip_prefix('_')?.parse::<usize>().ok();
    twins.retain(|&twin| number(twin).is_none_or(|number| number <= copies));
    // Columns that stand side by side have no signals of their own.
    if !twins.contains(&time) || twins.array_windows().all(|[before, after]| before + 1 == *after) {
        return time;
    }
    let stands_after = twins[0] > 0 && twins.last() == Some(&(headings.len() - 1));
    let nearest = match stands_after {
        true => twins.iter().find(|&&twin| twin >= signal),
        false => twins.iter().rfind(|&&twin| twin <= signal),
    };
    if headings[time].name.is_empty() { time } else { *nearest.unwrap_or(&twins[0]) }
}

/// The column with the nanoseconds that go with the whole seconds in `time`, as ROS splits its stamps.
pub(super) fn nanoseconds_of(headings: &[Heading], time: usize) -> Option<usize> {
    let name = &headings[time].name;
    let stem = name.strip_suffix("secs").or_else(|| name.strip_suffix("sec"))?;
    let is_rest = |heading: &Heading| matches!(heading.name.strip_prefix(stem), Some("nanosec" | "nsec" | "nsecs"));
    headings.iter().position(is_rest)
}

//! NumPy's `.npy` and `.npz` files.

use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use super::variable::{Array, Variable, entry_count};
use crate::files::packed::{self, check_numbers};
use crate::files::{Column, MAX_NESTING, Problem};

const FORMAT: &str = "NumPy data";

fn invalid(error: impl ToString) -> Problem {
    Problem::Syntax { format: FORMAT, reason: error.to_string() }
}

/// The arrays of an `.npz` file. Only the `wanted` are unpacked.
pub(super) fn variables(bytes: &[u8], wanted: fn(&str) -> bool) -> Result<Vec<(String, Variable)>, Problem> {
    let mut archive = packed::archive(bytes, FORMAT)?;
    let (mut found, mut numbers) = (Vec::new(), 0);
    for index in 0..archive.len() {
        let name = archive.by_index_raw(index).map_err(invalid)?.name().map_err(invalid)?.into_owned();
        let Some(name) = name.strip_suffix(".npy") else { continue };
        let mut variable = Variable::Other("not needed".into());
        if wanted(name) {
            let mut bytes = Vec::new();
            packed::unpack(&mut archive, index, &mut bytes).map_err(invalid)?;
            variable = array(&bytes, &mut numbers)?;
        }
        found.push((name.to_owned(), variable));
    }
    Ok(found)
}

/// The array of an `.npy` file. Its entries add to `numbers`.
pub(super) fn array(mut bytes: &[u8], numbers: &mut usize) -> Result<Variable, Problem> {
    check_header(bytes)?;
    let header = NpyHeader::from_reader(&mut bytes).map_err(invalid)?;
    if header.uses_pickled_array() {
        return Ok(Variable::Other("of pickled Python objects".into()));
    }
    let shape: Vec<usize> = header.shape().iter().map(|&side| side as usize).collect();
    let size = header.dtype().num_bytes().filter(|_| shape.len() <= MAX_NESTING);
    let data = size.zip(entry_count(&shape)).and_then(|(size, count)| bytes.get(..size.checked_mul(count)?));
    let (data, size) = data.zip(size).ok_or_else(|| invalid("the file is damaged or cut short"))?;
    if data.is_empty() {
        return Ok(Variable::Other("empty".into()));
    }
    Stored { data, size, shape, is_fortran: header.order() == Order::Fortran }.field(&header.dtype(), 0, numbers)
}

/// `npyz` takes twice as long or more to parse a header for each level of brackets in it.
fn check_header(bytes: &[u8]) -> Result<(), Problem> {
    const DEEPEST: usize = 6;
    const LONGEST: usize = 1 << 16;
    let (length, text) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, ref text @ ..]) => (u16::from_le_bytes([low, high]).into(), text),
        Some(&[_, _, a, b, c, d, ref text @ ..]) => (u32::from_le_bytes([a, b, c, d]) as usize, text),
        _ => return Err(invalid("it does not start as an .npy file does")),
    };
    if length > LONGEST {
        return Err(Problem::TooLarge { what: "KiB in an array's header", limit: LONGEST as u64 >> 10 });
    }
    let (mut depth, mut quote, mut text) = (0_usize, None, text.iter().take(length));
    while let Some(&byte) = text.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(text.next()),
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'{' | b'[' | b'(') if depth == DEEPEST => {
                return Err(Problem::TooLarge {
                    what: "levels of brackets in an array's header",
                    limit: DEEPEST as u64,
                });
            }
            (None, b'{' | b'[' | b'(') => depth += 1,
            (None, b'}' | b']' | b')') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// An array's bytes, in entries of `size` each.
struct Stored<'a> {
    data: &'a [u8],
    size: usize,
    shape: Vec<usize>,
    is_fortran: bool,
}

impl Stored<'_> {
    /// What stands `offset` bytes into each entry.
    fn field(&self, kind: &DType, mut offset: usize, numbers: &mut usize) -> Result<Variable, Problem> {
        let size = |kind: &DType| kind.num_bytes().unwrap_or(0);
        *numbers += 16;
        check_numbers(*numbers)?;
        let mut next = |kind: &DType| {
            offset += size(kind);
            self.field(kind, offset - size(kind), numbers)
        };
        Ok(match kind {
            _ if size(kind) == 0 => Variable::Other("empty".into()),
            DType::Array(count, inner) => Variable::List((0..*count).map(|_| next(inner)).collect::<Result<_, _>>()?),
            DType::Record(fields) => {
                let fields = fields.iter().map(|field| Ok((field.name.clone(), next(&field.dtype)?)));
                Variable::Fields(fields.collect::<Result<_, Problem>>()?)
            }
            DType::Plain(plain) => {
                // A string takes the room of several numbers.
                let is_text = matches!(plain.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr);
                *numbers += self.data.len() / self.size * if is_text { 8 } else { 1 };
                check_numbers(*numbers)?;
                match entries(plain, self.data.chunks(self.size).map(|entry| &entry[offset..][..size(kind)])) {
                    Ok(Column::Text(mut texts)) if texts.len() == 1 => Variable::Text(texts.remove(0)),
                    Ok(entries) => Variable::Array(Array {
                        is_logical: plain.type_char() == TypeChar::Bool,
                        ..Array::new(&self.shape, self.is_fortran, entries)
                    }),
                    Err(what) => Variable::Other(what.into()),
                }
            }
        })
    }
}

/// The values of `cells`, or else what they are, in words.
fn entries<'a>(kind: &TypeStr, cells: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Column, &'static str> {
    let bits = |cell: &[u8]| {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if kind.endianness() == Endianness::Big {
            cell.iter().fold(0, shift_in)
        } else {
            cell.iter().rev().fold(0, shift_in)
        }
    };
    let signed = |cell: &[u8]| (bits(cell) << (64 - 8 * cell.len())) as i64 >> (64 - 8 * cell.len());
    Ok(match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => Column::Numbers(cells.map(|cell| f64::from_bits(bits(cell))).collect()),
        (TypeChar::Float, 4) => Column::Numbers(cells.map(|cell| f32::from_bits(bits(cell) as u32).into()).collect()),
        (TypeChar::Int, ..=8) => Column::Whole(cells.map(signed).collect()),
        (TypeChar::Uint, 8) if cells.clone().any(|cell| signed(cell) < 0) => {
            Column::Numbers(cells.map(|cell| bits(cell) as f64).collect())
        }
        (TypeChar::Uint | TypeChar::Bool, ..=8) => Column::Whole(cells.map(|cell| bits(cell) as i64).collect()),
        (TypeChar::DateTime | TypeChar::TimeDelta, 8) => {
            let unit: i64 = match kind.time_units() {
                Some(TimeUnits::Nanosecond) => 1,
                Some(TimeUnits::Microsecond) => 1000,
                Some(TimeUnits::Millisecond) => 1_000_000,
                Some(TimeUnits::Second) => 1_000_000_000,
                Some(TimeUnits::Minute) => 60_000_000_000,
                Some(TimeUnits::Hour) => 3_600_000_000_000,
                Some(TimeUnits::Day) => 86_400_000_000_000,
                _ => return Err("of times in a unit outside nanoseconds to days"),
            };
            let times = cells.map(|cell| signed(cell).checked_mul(unit).unwrap_or(i64::MIN)).collect();
            if kind.type_char() == TypeChar::DateTime { Column::Stamps(times) } else { Column::Durations(times) }
        }
        (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => {
            let width = if kind.type_char() == TypeChar::ByteStr { 1 } else { 4 };
            let text = |cell: &[u8]| {
                cell.chunks(width)
                    .filter_map(|code| char::from_u32(bits(code) as u32).filter(|&code| code != '\0'))
                    .collect()
            };
            Column::Text(cells.map(text).collect())
        }
        (TypeChar::Complex, _) => return Err("complex"),
        _ => return Err("not of a float32, float64 or integer type"),
    })
}

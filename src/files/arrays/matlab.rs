//! MATLAB's level 5 `.mat` files (`save -v6` and `-v7`). The crates for them drop what they cannot read without naming
//! it, or do not bound what they unpack.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::variable::{Array, Variable, entry_count};
use crate::control::MAX_STATES;
use crate::files::packed::{check_numbers, check_unpacked};
use crate::files::source::CellType;
use crate::files::{Column, MAX_NESTING, Problem};

const HEADER_BYTES: usize = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// Enough of a variable for its name.
const NAME_BYTES: u64 = 1024;
/// What a value costs in memory besides its entries, in numbers.
const VALUE_COST: usize = 16;

fn invalid(reason: &str) -> Problem {
    Problem::Syntax { format: "MATLAB data", reason: reason.to_owned() }
}

fn damaged() -> Problem {
    invalid("the file is damaged or cut short")
}

/// The variables of the file `name`. Of those that are compressed, only the `wanted` are unpacked.
pub(super) fn variables(
    bytes: &[u8],
    name: &str,
    wanted: fn(&str) -> bool,
) -> Result<Vec<(String, Variable)>, Problem> {
    let version = bytes.get(HEADER_BYTES - 4..HEADER_BYTES);
    if version != Some(b"\x00\x01IM") {
        let found = match version {
            _ if bytes.starts_with(b"# Created by Octave") => "it is in Octave's text format",
            Some(b"\x00\x02IM") => "version 7.3 is HDF5, which is not read",
            _ => "expected a little-endian file of version 5 to 7",
        };
        let remedy = format!("s = load('{}'); save('v7.mat', '-struct', 's', '-v7')", name.replace('\'', "''"));
        return Err(invalid(&format!("{found}. In MATLAB or Octave, convert it with: {remedy}")));
    }

    // Every size is known before anything large is unpacked.
    let (mut elements, mut numbers) = (Elements(&bytes[HEADER_BYTES..]), 0);
    let (mut found, mut packed) = (Vec::new(), Vec::new());
    while !elements.0.is_empty() {
        if !elements.0.starts_with(&COMPRESSED.to_le_bytes()) {
            found.push(elements.variable(0, &mut numbers)?);
            continue;
        }
        let data = elements.next()?.1;
        let start = unpack(data, NAME_BYTES)?;
        let mut start = Elements(&start);
        let size = start.word().and_then(|_| start.word())?;
        let name = start.prelude()?.name;
        if wanted(&name) && !name.is_empty() {
            packed.push((found.len(), data, u64::from(size) + 8));
        }
        found.push((name, Variable::Other("not needed".into())));
    }
    check_unpacked(packed.iter().map(|&(.., size)| size))?;
    for (place, data, size) in packed {
        // One byte more reaches the checksum.
        found[place] = Elements(&unpack(data, size + 1)?).variable(0, &mut numbers)?;
    }
    // MATLAB keeps the insides of objects in a last variable with no name.
    found.retain(|(name, _)| !name.is_empty());
    Ok(found)
}

fn unpack(data: &[u8], most: u64) -> Result<Vec<u8>, Problem> {
    let mut unpacked = Vec::new();
    ZlibDecoder::new(data).take(most).read_to_end(&mut unpacked).map_err(|_| damaged())?;
    Ok(unpacked)
}

/// What stands before a variable's contents.
struct Prelude {
    class: u8,
    is_complex: bool,
    is_logical: bool,
    shape: Vec<usize>,
    name: String,
}

mod class {
    pub const CELL: u8 = 1;
    pub const STRUCT: u8 = 2;
    pub const OBJECT: u8 = 3;
    pub const CHAR: u8 = 4;
    pub const SPARSE: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const UINT64: u8 = 15;
    pub const OPAQUE: u8 = 17;
}

/// A sequence of elements, each a type, a length and that many bytes.
struct Elements<'a>(&'a [u8]);

impl<'a> Elements<'a> {
    fn word(&mut self) -> Result<u32, Problem> {
        let (word, rest) = self.0.split_first_chunk().ok_or_else(damaged)?;
        self.0 = rest;
        Ok(u32::from_le_bytes(*word))
    }

    fn next(&mut self) -> Result<(u32, &'a [u8]), Problem> {
        let tag = self.word()?;
        // Up to four bytes are packed with their length into the tag's eight.
        let (kind, length, room) = match (tag >> 16) as usize {
            0 => {
                let length = self.word()? as usize;
                (tag, length, if tag == COMPRESSED { length } else { length.next_multiple_of(8) })
            }
            length => (tag & 0xffff, length, 4),
        };
        let data = self.0.get(..length).ok_or_else(damaged)?;
        self.0 = self.0.get(room..).unwrap_or_default();
        Ok((kind, data))
    }

    fn text(&mut self) -> Result<String, Problem> {
        Ok(String::from_utf8_lossy(self.next()?.1).into_owned())
    }

    /// MATLAB stores numbers in the smallest type that holds them, whatever their class. They add to `count`.
    fn numbers(&mut self, count: &mut usize) -> Result<Column, Problem> {
        let (kind, data) = self.next()?;
        macro_rules! widened {
            ($type:ty, $variant:ident) => {{
                let cells = data.as_chunks().0;
                *count += cells.len();
                check_numbers(*count)?;
                Column::$variant(cells.iter().map(|&bytes| <$type>::from_le_bytes(bytes) as _).collect())
            }};
        }
        Ok(match kind {
            1 => widened!(i8, Whole),
            2 | 16 => widened!(u8, Whole),
            3 => widened!(i16, Whole),
            4 | 17 => widened!(u16, Whole),
            5 => widened!(i32, Whole),
            6 | 18 => widened!(u32, Whole),
            7 => widened!(f32, Numbers),
            9 => widened!(f64, Numbers),
            13 if data.as_chunks::<8>().0.iter().any(|bytes| bytes[7] >= 0x80) => widened!(u64, Numbers),
            12 | 13 => widened!(i64, Whole),
            _ => return Err(damaged()),
        })
    }

    fn counts(&mut self, count: &mut usize) -> Result<Vec<usize>, Problem> {
        let Column::Whole(counts) = self.numbers(count)? else { return Err(damaged()) };
        counts.into_iter().map(|count| usize::try_from(count).map_err(|_| damaged())).collect()
    }

    fn prelude(&mut self) -> Result<Prelude, Problem> {
        let &[class, flags, ..] = self.next()?.1 else { return Err(damaged()) };
        let shape = if class == class::OPAQUE { Vec::new() } else { self.counts(&mut 0)? };
        if shape.len() > MAX_NESTING {
            return Err(damaged());
        }
        Ok(Prelude { class, is_complex: flags & 0x08 != 0, is_logical: flags & 0x02 != 0, shape, name: self.text()? })
    }

    /// The next variable. It ends where its contents do, since Octave overstates the length of some with text in them.
    fn variable(&mut self, depth: usize, numbers: &mut usize) -> Result<(String, Variable), Problem> {
        let (MATRIX, length) = (self.word()?, self.word()? as usize) else { return Err(damaged()) };
        *numbers += VALUE_COST;
        check_numbers(*numbers)?;
        if length == 0 {
            return Ok((String::new(), Variable::Other("empty".into())));
        }
        let after = self.0.get(length..).unwrap_or_default();
        let prelude = self.prelude()?;
        let count = entry_count(&prelude.shape).ok_or_else(damaged)?;
        let what = match prelude.class {
            _ if depth == MAX_NESTING => "nested too deeply".into(),
            _ if count == 0 => "empty".into(),
            _ if prelude.is_complex => "complex".into(),
            class::CELL => {
                let cells = (0..count).map(|_| Ok(self.variable(depth + 1, numbers)?.1));
                return Ok((prelude.name, Variable::List(cells.collect::<Result<_, Problem>>()?)));
            }
            class::STRUCT => return Ok((prelude.name, self.structs(count, depth, numbers)?)),
            class::CHAR => {
                let codes = self.numbers(numbers)?.read(CellType::Number)?.values;
                return Ok((
                    prelude.name,
                    Variable::Text(codes.iter().filter_map(|&code| char::from_u32(code as u32)).collect()),
                ));
            }
            class::DOUBLE..=class::UINT64 => {
                let entries =
                    Some(self.numbers(numbers)?).filter(|entries| entries.len() == count).ok_or_else(damaged)?;
                let array = Array { is_logical: prelude.is_logical, ..Array::new(&prelude.shape, true, entries) };
                return Ok((prelude.name, Variable::Array(array)));
            }
            class::SPARSE => {
                let full = self.sparse(&prelude, numbers);
                self.0 = after;
                return Ok((prelude.name, full.map_or_else(|| Variable::Other("sparse".into()), Variable::Array)));
            }
            class::OBJECT => format!("a {} object", self.text()?),
            class::OPAQUE => format!("a {} object", self.text().and_then(|_| self.text())?),
            _ => "an object".into(),
        };
        self.0 = after;
        Ok((prelude.name, Variable::Other(what)))
    }

    fn structs(&mut self, count: usize, depth: usize, numbers: &mut usize) -> Result<Variable, Problem> {
        let &[room] = &self.counts(numbers)?[..] else { return Err(damaged()) };
        let name =
            |padded: &'a [u8]| String::from_utf8_lossy(padded.split(|&byte| byte == 0).next().unwrap_or_default());
        let names = self.next()?.1.chunks(room.max(1));
        let mut structs = Vec::new();
        for _ in 0..if names.len() == 0 { 0 } else { count } {
            *numbers += names.len() * room / 8;
            let fields =
                names.clone().map(|padded| Ok((name(padded).into_owned(), self.variable(depth + 1, numbers)?.1)));
            structs.push(Variable::Fields(fields.collect::<Result<_, Problem>>()?));
        }
        Ok(if structs.len() == 1 { structs.remove(0) } else { Variable::List(structs) })
    }

    /// A sparse matrix of a model's size, in full.
    fn sparse(&mut self, prelude: &Prelude, numbers: &mut usize) -> Option<Array> {
        let &[rows @ ..=MAX_STATES, cols @ ..=MAX_STATES] = &prelude.shape[..] else { return None };
        *numbers += rows * cols;
        let (row_of, starts) = (self.counts(numbers).ok()?, self.counts(numbers).ok()?);
        let values = self.numbers(numbers).ok()?.read(CellType::Number).ok()?.values;
        let mut entries = vec![0.0; rows * cols];
        for col in 0..cols {
            for at in *starts.get(col)?..*starts.get(col + 1)? {
                *entries[col * rows..][..rows].get_mut(*row_of.get(at)?)? = *values.get(at)?;
            }
        }
        Some(Array { is_logical: prelude.is_logical, ..Array::new(&prelude.shape, true, Column::Numbers(entries)) })
    }
}

//! MATLAB's level 5 `.mat` files (`save -v6` and `-v7`). The `matfile` crate drops what it cannot read without
//! naming it, and a model that silently lacks a sparse weight would give a wrong answer.

use std::io::Read;

use super::Variable;
use crate::files::Problem;
use crate::linalg::Matrix;

const HEADER_BYTES: usize = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// Enough for the largest matrix that is read; of a larger variable only the name and the shape matter.
const UNPACKED_BYTES: u64 = 4 << 20;

pub(super) fn variables(bytes: &[u8]) -> Result<Vec<(String, Variable)>, Problem> {
    let invalid = |reason: &str| Problem::Syntax { format: "MATLAB data", reason: reason.to_owned() };
    match bytes.get(HEADER_BYTES - 4..HEADER_BYTES) {
        Some(b"\x00\x01IM") => {}
        Some(b"\x00\x02IM") => return Err(invalid("version 7.3 is HDF5; save it with save(file, '-v7')")),
        _ => return Err(invalid("expected a little-endian file from save(file, '-v7')")),
    }
    let (mut elements, mut found) = (Elements(&bytes[HEADER_BYTES..]), Vec::new());
    while !elements.0.is_empty() {
        found.push(next_variable(&mut elements).ok_or_else(|| invalid("the file is damaged or cut short"))?);
    }
    // MATLAB keeps the insides of objects in a last variable with no name.
    found.retain(|(name, _)| !name.is_empty());
    Ok(found)
}

/// A sequence of elements, each a type, a length and that many bytes.
struct Elements<'a>(&'a [u8]);

impl<'a> Elements<'a> {
    fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_le_bytes(*word))
    }

    fn next(&mut self) -> Option<(u32, &'a [u8])> {
        let tag = self.word()?;
        // Up to four bytes are packed with their length into the tag's eight.
        let (kind, length, room) = match (tag >> 16) as usize {
            0 => {
                let length = self.word()? as usize;
                (tag, length, if tag == COMPRESSED { length } else { length.next_multiple_of(8) })
            }
            length => (tag & 0xffff, length, 4),
        };
        let data = self.0.get(..length)?;
        self.0 = self.0.get(room..).unwrap_or_default();
        Some((kind, data))
    }
}

fn next_variable(elements: &mut Elements) -> Option<(String, Variable)> {
    match elements.next()? {
        (MATRIX, data) => array(Elements(data)),
        (COMPRESSED, data) => {
            let mut unpacked = Vec::new();
            flate2::read::ZlibDecoder::new(data).take(UNPACKED_BYTES).read_to_end(&mut unpacked).ok()?;
            array(Elements(unpacked.get(8..)?))
        }
        _ => None,
    }
}

fn array(mut parts: Elements) -> Option<(String, Variable)> {
    const OPAQUE: u8 = 17;
    let &[class, flags, ..] = parts.next()?.1 else { return None };
    let sides = if class == OPAQUE { Vec::new() } else { numbers(parts.next()?)? };
    let name = String::from_utf8_lossy(parts.next()?.1).into_owned();
    let shape = Variable::matrix_shape(&sides.iter().map(|&side| side as u64).collect::<Vec<_>>());
    let variable = match (class, shape) {
        (1, _) => Variable::Other("a cell array"),
        (2, _) => Variable::Other("a struct"),
        (5, _) => Variable::Other("sparse"),
        (0 | 3 | 16.., _) => Variable::Other("an object"),
        _ if flags & 0x08 != 0 => Variable::Other("complex"),
        (_, Err(other)) => other,
        (4, _) => {
            Variable::Text(numbers(parts.next()?)?.iter().filter_map(|&code| char::from_u32(code as u32)).collect())
        }
        (_, Ok((rows, cols))) => {
            let entries = numbers(parts.next()?).filter(|entries| entries.len() == rows * cols)?;
            Variable::Numbers(Matrix::from_flat(cols, rows, entries).t())
        }
    };
    Some((name, variable))
}

/// MATLAB stores numbers in the smallest type that holds them, whatever their class.
fn numbers((kind, data): (u32, &[u8])) -> Option<Vec<f64>> {
    macro_rules! widened {
        ($type:ty) => {
            data.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes) as f64).collect()
        };
    }
    Some(match kind {
        1 => widened!(i8),
        2 | 16 => widened!(u8),
        3 => widened!(i16),
        4 | 17 => widened!(u16),
        5 => widened!(i32),
        6 | 18 => widened!(u32),
        7 => widened!(f32),
        9 => widened!(f64),
        12 => widened!(i64),
        13 => widened!(u64),
        _ => return None,
    })
}

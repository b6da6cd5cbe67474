//! Binary files that may be compressed, and the limits on what they unpack to.

use std::io::{self, Cursor, Read};
use std::path::Path;

use zip::ZipArchive;

use super::{MAX_NUMBERS, MAX_UNPACKED_BYTES, Problem, opened, read_up_to};

/// All of a file.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    let file = opened::open(path)?;
    check_unpacked([file.metadata()?.len()])?;
    read_up_to(file, MAX_UNPACKED_BYTES)
}

/// Refuses parts of these sizes, in bytes, if they are too large together.
pub(super) fn check_unpacked(sizes: impl IntoIterator<Item = u64>) -> Result<(), Problem> {
    if sizes.into_iter().fold(0, u64::saturating_add) > MAX_UNPACKED_BYTES {
        return Err(Problem::TooLarge { what: "MiB in a file, unpacked", limit: MAX_UNPACKED_BYTES >> 20 });
    }
    Ok(())
}

/// Refuses a count of numbers past the limit.
pub(super) fn check_numbers(count: usize) -> Result<(), Problem> {
    if count > MAX_NUMBERS {
        return Err(Problem::TooLarge { what: "numbers in a log", limit: MAX_NUMBERS as u64 });
    }
    Ok(())
}

/// A zip archive whose members declare sizes within the limit. `format` names it in errors.
pub(super) fn archive<'a>(bytes: &'a [u8], format: &'static str) -> Result<ZipArchive<Cursor<&'a [u8]>>, Problem> {
    let invalid = |error: zip::result::ZipError| Problem::Syntax { format, reason: error.to_string() };
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(invalid)?;
    let sizes = (0..archive.len()).map(|index| Ok(archive.by_index_raw(index)?.size()));
    check_unpacked(sizes.collect::<Result<Vec<_>, _>>().map_err(invalid)?)?;
    Ok(archive)
}

/// Unpacks a member into `sink`, and refuses one that holds more than it declares.
pub(super) fn unpack(
    archive: &mut ZipArchive<Cursor<&[u8]>>,
    index: usize,
    sink: &mut impl io::Write,
) -> io::Result<()> {
    let member = archive.by_index(index)?;
    let declared = member.size();
    if io::copy(&mut member.take(declared + 1), sink)? > declared {
        return Err(io::Error::other("a part unpacks to more than its stated size"));
    }
    Ok(())
}

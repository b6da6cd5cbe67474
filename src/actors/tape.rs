//! Rows of numbers that are written once and read in order, and need not fit in memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::linalg::Vector;

/// A tape with a folder holds at most about this many bytes in memory.
const HELD: usize = 1 << 20;

#[derive(Debug, Clone, Default)]
pub(crate) struct Tape {
    pub rows: usize,
    width: usize,
    folder: Option<PathBuf>,
    /// The early rows, in a file without a name, or why they are lost.
    spilt: Option<Result<Arc<File>, Arc<io::Error>>>,
    latest: Vec<u8>,
}

impl Tape {
    /// A tape in memory or, once it is long, on the file system that is to hold `folder`.
    pub fn new(folder: Option<&Path>) -> Self {
        Self { folder: folder.and_then(|folder| std::path::absolute(folder).ok()), ..Self::default() }
    }

    /// Adds a row, given in parts. All rows are of one length.
    #[inline]
    pub fn push(&mut self, parts: &[&[f64]]) {
        (self.rows, self.width) = (self.rows + 1, parts.iter().map(|part| part.len()).sum());
        parts.iter().copied().flatten().for_each(|value| self.latest.extend_from_slice(&value.to_ne_bytes()));
        if let Some(folder) = self.folder.as_ref().filter(|_| self.latest.len() >= HELD) {
            let create = || tempfile::tempfile_in(folder.ancestors().find(|path| path.is_dir()).unwrap_or(folder));
            let file = self.spilt.take().unwrap_or_else(|| Ok(create()?.into()));
            self.spilt = Some(file.and_then(|mut file| Ok(file.write_all(&self.latest).map(|()| file)?)));
            self.latest.clear();
        }
    }

    /// The rows. If some could not be written, each is that error.
    pub fn read(&self) -> impl Iterator<Item = io::Result<Vector>> {
        let mut bytes = BufReader::with_capacity(1 << 16, Playback(self, 0).chain(&self.latest[..]));
        let mut row = vec![[0; 8]; self.width];
        (0..self.rows).map(move |_| {
            bytes.read_exact(row.as_flattened_mut())?;
            Ok(Vector::from_fn(row.len(), |i| f64::from_ne_bytes(row[i])))
        })
    }
}

/// A place of its own in a tape's file, which several may read at once.
struct Playback<'a>(&'a Tape, u64);

impl Read for Playback<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.0.spilt {
            None => Ok(0),
            Some(Ok(file)) => file.read_at(buffer, self.1).inspect(|&count| self.1 += count as u64),
            Some(Err(cause)) => Err(io::Error::new(cause.kind(), cause.clone())),
        }
    }
}

//! Writes a result's files without destroying anyone else's, and without leaving one half written.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::{OutputError, RESULT_FILE};

const LEDGER_FILE: &str = ".limbic-report.json";
/// How the names of files begin until they are whole.
const STAGED: &str = ".limbic-partial-";
const LEDGER_VERSION: u32 = 1;

/// Which files of a folder limbic wrote, so that it can tell them from a user's files of the same names.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    format_version: u32,
    command: String,
    /// Names with the digests of their contents.
    files: BTreeSet<(String, u64)>,
}

/// Writes one file, so that none has to be whole in memory.
pub(super) type Contents<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

pub(super) fn write(
    folder: &Path,
    command: &str,
    files: Vec<(String, Contents)>,
    inputs: &[&Path],
) -> Result<(), OutputError> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    // Commands that share a folder take turns. Some network file systems have no locks, and are written without.
    let turn = File::open(folder).and_then(|handle| handle.lock().map(|()| handle));
    // What an interrupted command left half written may be gigabytes.
    for entry in turn.iter().flat_map(|_| fs::read_dir(folder)).flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }

    let earlier = earlier_files(folder, command)?;
    let read = inputs.iter().map(|path| path.to_path_buf()).chain(crate::files::opened());
    let inputs: Vec<_> = read.filter_map(|path| path.canonicalize().ok()).collect();
    let is_input = |path: &Path| path.canonicalize().is_ok_and(|path| inputs.contains(&path));
    let (mut staged, mut written) = (Vec::new(), BTreeSet::new());
    for (name, contents) in files {
        let path = folder.join(&name);
        if is_input(&path) {
            return Err(OutputError::WouldReplaceInput(path));
        }
        let (file, digest) = stage(folder, contents).map_err(at(&path))?;
        let is_ours = earlier.iter().any(|(earlier, _)| *earlier == name);
        if !is_ours && path.symlink_metadata().is_ok() && digest_of_file(&path) != Some(digest) {
            return Err(OutputError::Occupied(path));
        }
        staged.push((file, path));
        written.insert((name, digest));
    }

    // The ledger goes first and lists the old contents too, so it is true wherever the renaming is cut short.
    let ledger = Ledger { format_version: LEDGER_VERSION, command: command.to_owned(), files: &earlier | &written };
    let path = folder.join(LEDGER_FILE);
    let (file, _) = stage(folder, Box::new(|file| Ok(serde_json::to_writer(file, &ledger)?))).map_err(at(&path))?;
    for (file, path) in [(file, path)].into_iter().chain(staged) {
        file.persist(&path).map_err(|failure| at(&path)(failure.error))?;
    }

    // A plot that the new result lacks would pass for one of its own.
    let stale = earlier.iter().filter(|(old, _)| written.iter().all(|(new, _)| new != old));
    let mut stale = stale.map(|(name, _)| folder.join(name)).filter(|path| !is_input(path));
    stale.try_for_each(|path| fs::remove_file(&path).map_err(at(&path)))
}

/// The files that `command` wrote in the folder, and that are as it left them.
fn earlier_files(folder: &Path, command: &str) -> Result<BTreeSet<(String, u64)>, OutputError> {
    let path = folder.join(LEDGER_FILE);
    let mut ledger = match fs::read(&path) {
        Ok(bytes) => serde_json::from_slice::<Ledger>(&bytes)
            .ok()
            .filter(|ledger| ledger.format_version == LEDGER_VERSION)
            .ok_or(OutputError::Occupied(path))?,
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ledger::default(),
        Err(cause) => return Err(at(&path)(cause)),
    };
    // A ledger may come with someone else's folder, so its names must not lead out of it.
    let is_inside = |name: &str| Path::new(name).file_name().is_some_and(|file| file == name);
    ledger.files.retain(|(name, digest)| is_inside(name) && digest_of_file(&folder.join(name)) == Some(*digest));
    if ledger.command != command && ledger.files.iter().any(|(name, _)| name == RESULT_FILE) {
        return Err(OutputError::OtherResult { folder: folder.to_owned(), command: ledger.command });
    }
    Ok(ledger.files)
}

/// A temporary file with the contents, and with the permissions of any new file rather than private ones; and its
/// digest.
fn stage(folder: &Path, contents: Contents) -> io::Result<(TempPath, u64)> {
    let (file, path) =
        tempfile::Builder::new().prefix(STAGED).make_in(folder, |path| File::create_new(path))?.into_parts();
    Ok((path, digest(file, contents)?))
}

/// `None` for anything but a plain file: a link or a pipe is never limbic's.
fn digest_of_file(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    digest(io::sink(), Box::new(|sink| io::copy(&mut File::open(path)?, sink).map(drop))).ok()
}

/// Writes the contents, and gives their FNV-1a, which unlike the standard library's hash is the same in every release.
fn digest(file: impl Write, contents: Contents) -> io::Result<u64> {
    struct Digesting<W>(W, u64);

    impl<W: Write> Write for Digesting<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1 = bytes.iter().fold(self.1, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
            self.0.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut writer = BufWriter::with_capacity(1 << 16, Digesting(file, 0xcbf2_9ce4_8422_2325));
    contents(&mut writer)?;
    Ok(writer.into_inner()?.1)
}

fn at(path: &Path) -> impl Fn(io::Error) -> OutputError {
    move |cause| OutputError::Io { path: path.to_owned(), cause }
}

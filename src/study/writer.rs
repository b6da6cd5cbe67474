//! Writing a study's folder, also where the file system has no locks.
//!
//! A writer appends to a copy of `trials.csv` that it has put in the old file's place. So no file ever has two
//! writers, whatever becomes of the lock, and one that finds its file displaced gives up.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use tempfile::NamedTempFile;

use super::StudyError;
use super::folder::{ROWS, StoredStudy};
use super::manifest::{MANIFEST, Manifest};

/// Without locks, a writer shows that it is alive by changing the lock file at this period.
const PULSE: Duration = Duration::from_millis(200);
/// A writer that has missed so many pulses is taken for dead.
const MISSED_PULSES: u32 = 10;

/// A claim on a folder, which lapses however the process ends.
pub(super) struct Claim {
    file: File,
    /// When the next pulse is due, if the file system has no locks.
    due: Option<Instant>,
}

impl Claim {
    /// Claims a folder that must still be as it was found, and saves the manifest in it.
    pub fn new(folder: &Path, found: Option<&StoredStudy>, manifest: &Manifest) -> Result<Self, StudyError> {
        let (path, record, busy) = (folder.join(".study.lock"), folder.join(MANIFEST), StudyError::Busy(folder.into()));
        fs::create_dir_all(folder).map_err(StudyError::io(folder))?;
        let file =
            File::options().create(true).write(true).truncate(false).open(&path).map_err(StudyError::io(&path))?;
        let due = match file.try_lock() {
            Ok(()) => None,
            Err(TryLockError::WouldBlock) => return Err(busy),
            Err(TryLockError::Error(_)) => Some(Instant::now()),
        };
        let last_pulse = || fs::read(&path).unwrap_or_default();
        let seen = last_pulse();
        let has_pulse = |_| {
            std::thread::sleep(PULSE);
            last_pulse() != seen
        };
        let length = || fs::metadata(folder.join(ROWS)).map_or(0, |metadata| metadata.len());
        if !seen.is_empty() && (0..MISSED_PULSES).any(has_pulse)
            || found.map_or(record.exists(), |found| found.length != length())
        {
            return Err(busy);
        }
        let mut claim = Self { file, due };
        claim.pulse();

        let draft = draft(&record, |file| file.write_all(&serde_json::to_vec_pretty(manifest)?));
        // Of two studies that start in one folder at once, only one may get to say what it holds.
        let is_race = found.is_none() && due.is_some();
        let saved =
            draft.and_then(|(new, place)| Ok(if is_race { new.persist_noclobber(place) } else { new.persist(place) }?));
        match saved {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(busy),
            saved => saved.map(|_| claim).map_err(StudyError::io(&record)),
        }
    }

    fn pulse(&mut self) {
        if self.due.is_some_and(|due| due <= Instant::now()) {
            self.due = Some(Instant::now() + PULSE);
            // A lost pulse only lets another writer take over.
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            let _ = self.file.write_all_at(time.to_string().as_bytes(), 0).and_then(|()| self.file.sync_data());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
    }
}

/// A temporary file that is safely on disk, and where to put it to replace `path`. That keeps its permissions, and
/// stays a link if it is one.
fn draft(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<(NamedTempFile, PathBuf)> {
    let place = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = place.parent().expect("it is in a study's folder");
    let mut draft = tempfile::Builder::new().prefix(".study-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(&place) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file_mut())?;
    draft.as_file().sync_data()?;
    Ok((draft, place))
}

/// Adds rows to a folder.
pub(super) struct Writer {
    folder: PathBuf,
    file: File,
    claim: Claim,
}

impl Writer {
    /// Starts a study, or goes on after the whole rows that were `found`.
    pub fn open(folder: &Path, found: Option<StoredStudy>, manifest: &Manifest) -> Result<Self, StudyError> {
        let (claim, path) = (Claim::new(folder, found.as_ref(), manifest)?, folder.join(ROWS));
        let copy = draft(&path, |file| match found.filter(|found| found.rows() > 0) {
            Some(found) => io::copy(&mut File::open(&path)?.take(found.whole), file).map(drop),
            None => file.write_all(manifest.design.header().as_bytes()),
        });
        let file = copy.and_then(|(copy, place)| Ok(copy.persist(place)?)).map_err(StudyError::io(&path))?;
        Ok(Self { folder: folder.to_owned(), file, claim })
    }

    /// Call it often, with or without rows: it also keeps the claim alive.
    pub fn append(&mut self, rows: &[u8]) -> Result<(), StudyError> {
        let path = self.folder.join(ROWS);
        let [ours, current] = [self.file.metadata(), fs::metadata(&path)].map(|found| found.map(|found| found.ino()));
        if ours.ok() != Some(current.map_err(StudyError::io(&path))?) {
            return Err(StudyError::Busy(self.folder.clone()));
        }
        self.claim.pulse();
        self.file.write_all(rows).map_err(StudyError::io(&path))
    }

    /// Reads back what was written, so that a resumed or merged study is summarised exactly as a fresh one.
    pub fn finish(mut self) -> Result<StoredStudy, StudyError> {
        self.file.sync_data().map_err(StudyError::io(&self.folder.join(ROWS)))?;
        let stored = StoredStudy::read(&self.folder)?;
        self.append(&[]).map(|()| stored)
    }
}

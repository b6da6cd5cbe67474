//! Which files a piece of work has read. A model or a scenario can name others, which no caller knows of.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

thread_local! {
    /// `None` while nobody asks.
    static OPENED: RefCell<Option<Vec<PathBuf>>> = const { RefCell::new(None) };
}

/// Puts back the list of the enclosing call, also after a panic.
struct Enclosing(Option<Vec<PathBuf>>);

impl Drop for Enclosing {
    fn drop(&mut self) {
        OPENED.set(self.0.take());
    }
}

/// Runs `work` while noting the files that it reads on this thread. [Saving](crate::report::Report::save) a result
/// within it replaces none of them.
pub fn noting_opened<T>(work: impl FnOnce() -> T) -> T {
    let _enclosing = Enclosing(OPENED.replace(Some(opened())));
    work()
}

/// The files read so far within [`noting_opened`].
pub fn opened() -> Vec<PathBuf> {
    OPENED.with_borrow(|paths| paths.clone().unwrap_or_default())
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    OPENED.with_borrow_mut(|paths| paths.iter_mut().for_each(|paths| paths.extend(std::path::absolute(path))));
    File::open(path)
}

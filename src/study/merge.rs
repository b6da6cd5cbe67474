//! Joining shards.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::folder::{ROWS, StoredStudy};
use super::manifest::{Handover, Manifest};
use super::writer::Writer;
use super::{Shard, StudyError, StudyResult};
use crate::runtime::Executor;
use crate::scenario::{Loader, RunOptions};

/// Joins every shard of one study into `out`, which then is as if the study had run there. The shards are only read.
///
/// Unless one version of limbic has made rows in all of them, this build must reproduce rows of each. It runs those
/// with the `loader`'s kinds.
pub fn merge(loader: &Loader, folders: &[PathBuf], out: &Path) -> Result<StudyResult, StudyError> {
    let mut shards = folders.iter().map(|folder| StoredStudy::read(folder)).collect::<Result<Vec<_>, _>>()?;
    shards.sort_by_key(|shard| shard.manifest.shard.index);
    let mut whole = check(&shards)?;
    reconcile_versions(&shards, &mut whole, loader)?;

    let (found, groups) = (StoredStudy::find(out, &whole)?, whole.design.groups.len() as u64);
    let finished = found.as_ref().map_or(0, StoredStudy::rows);
    let is_merged = |found: &StoredStudy, row: u64| {
        let (count, replicate) = (shards.len() as u64, row / groups);
        let score = shards[(replicate % count) as usize].trials.score(replicate / count * groups + row % groups);
        whole.design.deviation(&found.trials.score(row), &score).is_none()
    };
    if found.as_ref().is_some_and(|found| {
        found.manifest.design != whole.design
            || finished > whole.rows()
            || !(0..finished).all(|row| is_merged(found, row))
    }) {
        return Err(StudyError::Foreign { folder: out.to_owned(), what: "trials that the shards do not".to_owned() });
    }
    let shards: Vec<PathBuf> = shards.into_iter().map(|shard| shard.folder).collect();
    let mut writer = Writer::open(out, found, &whole)?;
    // A round of this many rows takes one replicate from each shard. Going by batches of rounds keeps one file open.
    let rounds = (100_000 / (groups * shards.len() as u64)).max(1);
    let (mut offsets, mut row) = (vec![0; shards.len()], 0);
    while row < whole.rows() {
        let mut batches = Vec::new();
        for (folder, offset) in shards.iter().zip(&mut offsets) {
            let path = folder.join(ROWS);
            batches.push(read_rows(&path, offset, rounds * groups).map_err(StudyError::io(&path))?.into_iter());
        }
        let mut bytes = Vec::new();
        for _ in 0..(whole.rows() - row).min(rounds * groups * shards.len() as u64) {
            let shard = (row / groups) as usize % shards.len();
            let line = batches[shard]
                .next()
                .ok_or_else(|| StudyError::Shards(format!("{} changed meanwhile", shards[shard].display())))?;
            bytes.extend(if row >= finished { &line[..] } else { &[] });
            row += 1;
        }
        writer.append(&bytes)?;
    }
    Ok(StudyResult::of(&whole, writer.finish()?.trials, vec![out.display().to_string()]))
}

/// Sees to it that the shards' rows are of one kind, and records in `whole` who made which.
fn reconcile_versions(shards: &[StoredStudy], whole: &mut Manifest, loader: &Loader) -> Result<(), StudyError> {
    let filled = || shards.iter().filter(|shard| shard.rows() > 0);
    if !whole.versions().iter().any(|version| filled().all(|shard| shard.manifest.versions().contains(version))) {
        let options = RunOptions { executor: Executor::Inline, ..RunOptions::default() };
        let check = || {
            let study = whole.study(loader, &shards[0].folder)?;
            filled().try_for_each(|shard| shard.reproduce(&study, &options))
        };
        check().map_err(|error| StudyError::Shards(format!("the shards are from different versions, and {error}")))?;
    }
    whole.handovers.clear();
    for Manifest { limbic_version, shard, handovers, .. } in filled().map(|shard| shard.manifest.clone()) {
        let is_other = limbic_version != whole.limbic_version;
        whole.handovers.extend(is_other.then_some(Handover { limbic_version, shard, first_trial: 0 }));
        whole.handovers.extend(handovers);
    }
    Ok(())
}

/// Up to `count` rows from `offset`, which is moved past them. The header is skipped.
fn read_rows(path: &Path, offset: &mut i64, count: u64) -> std::io::Result<Vec<Vec<u8>>> {
    let mut reader = BufReader::new(File::open(path)?);
    reader.seek_relative(*offset)?;
    if *offset == 0 {
        *offset = reader.skip_until(b'\n')? as i64;
    }
    let lines = reader.split(b'\n').take(count as usize).map(|line| line.map(|line| [line, vec![b'\n']].concat()));
    let rows = lines.collect::<Result<Vec<_>, _>>()?;
    *offset += rows.iter().map(Vec::len).sum::<usize>() as i64;
    Ok(rows)
}

/// The manifest of the whole study, if these are all its shards, each once and finished. They come sorted.
fn check(shards: &[StoredStudy]) -> Result<Manifest, StudyError> {
    let refuse = |reason: String| Err(StudyError::Shards(reason));
    let Some(StoredStudy { manifest: first, folder: first_folder, .. }) = shards.first() else {
        return refuse("no folder is given".to_owned());
    };
    for StoredStudy { manifest, folder, .. } in shards {
        let study = (manifest.design != first.design).then(|| manifest.contrast(first));
        let split =
            (manifest.shard.count != first.shard.count).then(|| format!("shard {}, of another split", manifest.shard));
        let size = (manifest.replicates != first.replicates)
            .then(|| format!("{} replicates, and not {}", manifest.replicates, first.replicates));
        if let Some(what) = study.or(split).or(size) {
            return refuse(format!(
                "{} does not go with {}: it holds {what}",
                folder.display(),
                first_folder.display()
            ));
        }
    }
    if let Some([one, other]) = shards.array_windows().find(|[one, other]| one.manifest.shard == other.manifest.shard) {
        let (shard, one, other) = (one.manifest.shard, one.folder.display(), other.folder.display());
        return refuse(format!("shard {shard} is given twice, as {one} and {other}. Leave one out"));
    }
    let all = (0..first.shard.count).map(|index| Shard { index, ..first.shard });
    let missing: Vec<_> = all
        .filter(|shard| shards.iter().all(|given| given.manifest.shard != *shard))
        .take(20)
        .map(String::from)
        .collect();
    if !missing.is_empty() {
        return refuse(format!(
            "shard {} is missing. Run it with `shard=`, and give its folder too",
            missing.join(", ")
        ));
    }
    if let Some(shard) = shards.iter().find(|shard| shard.rows() != shard.manifest.rows()) {
        let (folder, found, needed) = (shard.folder.display(), shard.rows(), shard.manifest.rows());
        return refuse(format!("{folder} has {found} of its {needed} trials. Run its command again to finish it"));
    }
    Ok(Manifest { shard: Shard::default(), ..first.clone() })
}

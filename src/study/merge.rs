//! Joining shards.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::folder::{Manifest, ROWS, Writer};
use super::{Shard, StudyError, StudyResult};

/// Joins every shard of one study into `out`, which then is as if the study had run there. The shards are only read.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<StudyResult, StudyError> {
    let mut shards =
        folders.iter().map(|folder| Ok((Manifest::read(folder)?, folder))).collect::<Result<Vec<_>, StudyError>>()?;
    shards.sort_by_key(|(manifest, _)| manifest.shard.index);
    let whole = check(&shards)?;

    let mut writer = Writer::open(out, whole.clone())?;
    if writer.manifest.replicates > whole.replicates {
        let what = "more trials of this study than the shards do".to_owned();
        return Err(StudyError::Foreign { folder: out.to_owned(), what, remedy: "Choose another `out=`" });
    }
    // A round of this many rows takes one replicate from each shard. Going by batches of rounds keeps one file open.
    let groups = whole.design.groups.len() as u64;
    let rounds = (100_000 / (groups * shards.len() as u64)).max(1);
    let (mut offsets, mut row) = (vec![0; shards.len()], 0);
    while row < whole.rows() {
        let mut batches = Vec::new();
        for ((_, folder), offset) in shards.iter().zip(&mut offsets) {
            let path = folder.join(ROWS);
            batches.push(read_rows(&path, offset, rounds * groups).map_err(StudyError::io(&path))?.into_iter());
        }
        let mut bytes = Vec::new();
        for _ in 0..(whole.rows() - row).min(rounds * groups * shards.len() as u64) {
            let shard = (row / groups) as usize % shards.len();
            let line = batches[shard]
                .next()
                .ok_or_else(|| StudyError::Shards(format!("{} changed meanwhile", shards[shard].1.display())))?;
            bytes.extend(if row >= writer.finished { &line[..] } else { &[] });
            row += 1;
        }
        writer.append(&bytes)?;
    }
    let (manifest, trials) = writer.finish()?;
    Ok(StudyResult::of(&manifest, trials, vec![out.display().to_string()]))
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
fn check(shards: &[(Manifest, &PathBuf)]) -> Result<Manifest, StudyError> {
    let refuse = |reason: String| Err(StudyError::Shards(reason));
    let Some((first, first_folder)) = shards.first() else { return refuse("no folder is given".to_owned()) };
    for (manifest, folder) in shards {
        let split =
            (manifest.shard.count != first.shard.count).then(|| format!("shard {}, of another split", manifest.shard));
        let size = (manifest.replicates != first.replicates)
            .then(|| format!("{} replicates, and not {}", manifest.replicates, first.replicates));
        if let Some(what) = first.difference(manifest).or(split).or(size) {
            return refuse(format!(
                "{} does not go with {}: it holds {what}",
                folder.display(),
                first_folder.display()
            ));
        }
    }
    if let Some([(doubled, one), (_, other)]) = shards.windows(2).find(|pair| pair[0].0.shard == pair[1].0.shard) {
        return refuse(format!(
            "shard {} is given twice, as {} and {}. Leave one out",
            doubled.shard,
            one.display(),
            other.display()
        ));
    }
    let all = (0..first.shard.count).map(|index| Shard { index, ..first.shard });
    let missing: Vec<_> = all
        .filter(|shard| shards.iter().all(|(manifest, _)| manifest.shard != *shard))
        .take(20)
        .map(String::from)
        .collect();
    if !missing.is_empty() {
        return refuse(format!(
            "shard {} is missing. Run it with `shard=`, and give its folder too",
            missing.join(", ")
        ));
    }
    for (manifest, folder) in shards {
        let (found, needed) = (manifest.read_trials(folder)?.0.statuses.len() as u64, manifest.rows());
        if found != needed {
            return refuse(format!(
                "{} has {found} of its {needed} trials. Run its command again to finish it",
                folder.display()
            ));
        }
    }
    Ok(Manifest { shard: Shard::default(), ..first.clone() })
}

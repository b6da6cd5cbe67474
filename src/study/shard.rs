//! Splitting a study over machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Part K of N, counted from 1: the replicates that leave K − 1 when divided by N. It parses from `K/N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(super) index: u64,
    pub(super) count: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl Shard {
    /// How many of a study's replicates fall to this shard.
    pub(super) fn share(self, replicates: u64) -> u64 {
        replicates.saturating_sub(self.index).div_ceil(self.count)
    }

    /// The trial in one of its rows. Trials go group by group within a replicate, so more replicates only append.
    pub(super) fn trial(self, row: u64, groups: u64) -> u64 {
        (row / groups * self.count + self.index) * groups + row % groups
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| Some((k.trim().parse::<u32>().ok()?, n.trim().parse::<u32>().ok()?)));
        let (k, n) =
            numbers.filter(|&(k, n)| (1..=n).contains(&k)).ok_or("expected K/N with K from 1 to N, such as 2/8")?;
        Ok(Self { index: (k - 1).into(), count: n.into() })
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index + 1, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

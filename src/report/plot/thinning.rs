//! A long series in few points, with no peak lost.

use super::Point;

/// A long series keeps the extremes of this many stretches, which is about one per pixel.
const STRETCHES: usize = 500;

/// Takes a series point by point. Of a long one it keeps the ends, and each stretch's lowest and highest point.
#[derive(Clone, Default)]
pub(in crate::report) struct Thinner {
    length: usize,
    seen: usize,
    /// The stretches that have begun, and where the last of them ends.
    begun: (usize, usize),
    /// Points with their indices. In a long series, the last two are the present stretch's lowest and highest.
    kept: Vec<(usize, Point)>,
}

impl Thinner {
    pub fn new(length: usize) -> Self {
        Self { length, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, point: Point) {
        let entry = (self.seen, point);
        if self.length > 2 * STRETCHES && self.seen == self.begun.1 {
            self.begun = (self.begun.0 + 1, (self.begun.0 + 1) * self.length / STRETCHES);
            self.kept.extend(std::iter::repeat_n(entry, if self.seen == 0 { 3 } else { 2 }));
        } else if self.length > 2 * STRETCHES && point.1.is_finite() {
            let [lowest, highest] = self.kept.last_chunk_mut().expect("a stretch has begun");
            *lowest = if point.1 < lowest.1.1 || !lowest.1.1.is_finite() { entry } else { *lowest };
            *highest = if point.1 > highest.1.1 || !highest.1.1.is_finite() { entry } else { *highest };
        }
        self.seen += 1;
        if self.length <= 2 * STRETCHES || self.seen == self.length {
            self.kept.push(entry);
        }
    }

    pub fn finish(mut self) -> Vec<Point> {
        self.kept.sort_by_key(|&(index, _)| index);
        self.kept.dedup_by_key(|&mut (index, _)| index);
        self.kept.into_iter().map(|(_, point)| point).collect()
    }
}

/// The series through `point(index)`, thinned.
pub(in crate::report) fn thinned(length: usize, point: impl Fn(usize) -> Point) -> Vec<Point> {
    let mut thinner = Thinner::new(length);
    (0..length).for_each(|k| thinner.push(point(k)));
    thinner.finish()
}

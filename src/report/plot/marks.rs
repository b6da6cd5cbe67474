//! Draws the data.

use plotters::style::text_anchor::HPos;
use plotters::style::{BLACK, Color, RGBColor, WHITE};

use super::canvas::{Canvas, Frame, text_width};
use super::{Interval, Layer, Mark, Point};

/// Stands for a coordinate that says nothing about an axis's range.
const ANY: f64 = f64::NAN;

impl Mark {
    /// Points that the axes must hold.
    pub(super) fn extent(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Reference(points) | Self::Dots(points) | Self::Crosses(points) => points.clone(),
            Self::Intervals(all) => {
                all.iter().flat_map(|one| [one.low, one.value, one.high].map(|x| (x, ANY))).collect()
            }
            Self::Rule(x) => vec![(*x, ANY)],
            Self::Shade(spans) | Self::Bars(_, spans) => spans.iter().flat_map(|s| [(s.0, ANY), (s.1, ANY)]).collect(),
            Self::Tiles(tiles) => tiles.iter().map(|&(column, row, _)| (column as f64, row as f64)).collect(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.extent().is_empty()
    }
}

fn is_finite(point: &Point) -> bool {
    point.0.is_finite() && point.1.is_finite()
}

impl Layer {
    pub(super) fn draw(&self, canvas: &Canvas, frame: &Frame) {
        match &self.mark {
            Mark::Line(points) | Mark::Reference(points) => {
                let pieces = points.split(|point| !is_finite(point)).filter(|piece| !piece.is_empty());
                pieces.for_each(|piece| self.stroke(canvas, piece.iter().map(|&point| frame.place(point)).collect()));
            }
            Mark::Dots(points) | Mark::Crosses(points) => {
                points.iter().filter(|point| is_finite(point)).for_each(|&at| self.draw_swatch(canvas, frame.place(at)))
            }
            Mark::Intervals(intervals) => intervals.iter().for_each(|interval| self.interval(canvas, frame, interval)),
            Mark::Rule(x) => self.stroke(canvas, vec![(frame.x(*x), frame.top), (frame.x(*x), frame.bottom)]),
            Mark::Shade(spans) => self.spans(canvas, frame, spans, (frame.top, frame.bottom)),
            Mark::Bars(row, spans) => {
                self.spans(canvas, frame, spans, (frame.y(*row as f64 - 0.36), frame.y(*row as f64 + 0.36)));
            }
            Mark::Tiles(tiles) => tiles.iter().for_each(|&tile| self.tile(canvas, frame, tile)),
        }
    }

    /// The mark in small: its key in the legend, and for dots and crosses the mark itself.
    pub(super) fn draw_swatch(&self, canvas: &Canvas, (x, y): Point) {
        match self.mark {
            Mark::Line(_) | Mark::Reference(_) | Mark::Rule(_) => self.stroke(canvas, vec![(x - 7.0, y), (x + 7.0, y)]),
            Mark::Intervals(ref all) if all.iter().all(|one| one.value.is_nan()) => {
                self.stroke(canvas, vec![(x - 7.0, y), (x + 7.0, y)]);
            }
            Mark::Dots(_) | Mark::Intervals(_) => canvas.dot((x, y), 3.5, self.colour),
            Mark::Crosses(_) => {
                canvas.line([(x - 4.0, y - 4.0), (x + 4.0, y + 4.0)], self.colour, 1.5);
                canvas.line([(x - 4.0, y + 4.0), (x + 4.0, y - 4.0)], self.colour, 1.5);
            }
            Mark::Shade(_) | Mark::Bars(..) | Mark::Tiles(_) => {
                self.fill(canvas, (x - 7.0, y - 5.0), (x + 7.0, y + 5.0))
            }
        }
    }

    fn stroke(&self, canvas: &Canvas, points: Vec<Point>) {
        match self.mark {
            Mark::Reference(_) => canvas.line(points, self.colour.mix(0.35), 4.0),
            _ if points.len() == 1 => canvas.dot(points[0], 2.0, self.colour),
            _ => canvas.line(points, self.colour, 1.25),
        }
    }

    fn fill(&self, canvas: &Canvas, corner: Point, opposite: Point) {
        let opacity = if matches!(self.mark, Mark::Shade(_)) { 0.25 } else { 1.0 };
        canvas.rectangle(corner, opposite, self.colour.mix(opacity));
    }

    /// Ascending spans. Each stays visible however short it is, and those that touch are joined, which bounds the
    /// file's size.
    fn spans(&self, canvas: &Canvas, frame: &Frame, spans: &[(f64, f64)], (top, bottom): (f64, f64)) {
        let mut joined: Vec<(f64, f64)> = Vec::new();
        for &(start, end) in spans {
            let (start, end) = (frame.x(start), frame.x(end).max(frame.x(start) + 0.5));
            match joined.last_mut() {
                Some(last) if start <= last.1 => last.1 = end.max(last.1),
                _ => joined.push((start, end)),
            }
        }
        joined.into_iter().for_each(|(start, end)| self.fill(canvas, (start, top), (end, bottom)));
    }

    fn interval(&self, canvas: &Canvas, frame: &Frame, interval: &Interval) {
        let y = frame.y(interval.row);
        if !interval.low.is_nan() && !interval.high.is_nan() {
            canvas.line([(frame.x(interval.low), y), (frame.x(interval.high), y)], self.colour, 1.5);
            for end in [interval.low, interval.high] {
                let x = frame.x(end);
                let back = if end.is_infinite() { x - 6.0 * end.signum() } else { x };
                canvas.line([(back, y - 4.0), (x, y), (back, y + 4.0)], self.colour, 1.5);
            }
        }
        if interval.value.is_finite() {
            self.draw_swatch(canvas, (frame.x(interval.value), y));
        }
    }

    /// One hue from pale to full, so that the order survives any colour blindness and a grey print.
    fn tile(&self, canvas: &Canvas, frame: &Frame, (column, row, share): (usize, usize, f64)) {
        let at = |offset: f64| frame.place((column as f64 + offset, row as f64 + offset));
        let channel = |full: u8| (245.0 + share * (f64::from(full) - 245.0)) as u8;
        let RGBColor(red, green, blue) = self.colour;
        canvas.rectangle(at(-0.48), at(0.48), RGBColor(channel(red), channel(green), channel(blue)));
        let label = format!("{:.0}", 100.0 * share);
        if text_width("100") < at(0.48).0 - at(-0.48).0 {
            canvas.text(&label, at(0.0), HPos::Center, if share > 0.7 { WHITE } else { BLACK });
        }
    }
}

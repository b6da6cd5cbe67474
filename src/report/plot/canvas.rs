//! Lays a plot out, and draws its legend and axes.
//!
//! The SVG backend cannot measure text, so margins come from an estimate that errs on the wide side.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::scale::Scale;
use super::{AxisKind, Layer, Plot, Point};
use crate::report::text::{printable, shortened, width};

/// Lengths are in CSS pixels. At this width the lettering suits one column of a paper, and a phone.
const WIDTH: f64 = 480.0;
const FONT: f64 = 13.0;
const LINE: f64 = 18.0;
const SWATCH: f64 = 22.0;
/// The backend has whole coordinates only, so it draws this much larger than the picture is shown.
const ZOOM: f64 = 4.0;
const INK: RGBColor = RGBColor(30, 30, 30);
const GRID: RGBColor = RGBColor(228, 228, 228);

pub(super) fn text_width(text: &str) -> f64 {
    let wide = text.chars().filter(|c| !c.is_ascii() || c.is_uppercase() || "mw%@<>=+".contains(*c)).count();
    let narrow = text.chars().filter(|c| " ,.:'-()fijlrt".contains(*c)).count();
    (0.6 * width(text) as f64 + 0.3 * wide as f64 - 0.22 * narrow as f64) * FONT
}

/// Text that is shortened until it fits.
fn fitted(text: &str, room: f64) -> String {
    let shorter = |limit| shortened(text, limit);
    (2..=64).rev().map(shorter).find(|text| text_width(text) <= room).unwrap_or_else(|| shorter(1))
}

/// A surface in CSS pixels.
pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

fn zoomed((x, y): Point) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

impl Canvas<'_> {
    pub fn line(&self, points: impl IntoIterator<Item = Point>, colour: impl Color, thickness: f64) {
        let mut points: Vec<_> = points.into_iter().map(zoomed).collect();
        points.dedup();
        // A path from a point to itself shows as a dot.
        points.resize(points.len().max(2), points[0]);
        drawn(self.0.draw(&PathElement::new(points, colour.stroke_width((thickness * ZOOM) as u32))));
    }

    pub fn rectangle(&self, corner: Point, opposite: Point, colour: impl Color) {
        drawn(self.0.draw(&Rectangle::new([zoomed(corner), zoomed(opposite)], colour.filled())));
    }

    pub fn dot(&self, centre: Point, radius: f64, colour: impl Color) {
        drawn(self.0.draw(&Circle::new(zoomed(centre), (radius * ZOOM) as i32, colour.filled())));
    }

    pub fn text(&self, text: &str, at: Point, anchor: HPos, colour: RGBColor) {
        self.turned_text(text, at, anchor, colour, FontTransform::None);
    }

    fn turned_text(&self, text: &str, at: Point, anchor: HPos, colour: RGBColor, turn: FontTransform) {
        // The backend divides sizes by 1.24.
        let font = ("Helvetica, Arial, sans-serif", FONT * ZOOM * 1.24).into_font().transform(turn);
        let style = font.color(&colour).pos(Pos::new(anchor, VPos::Center));
        drawn(self.0.draw(&Text::new(printable(text), zoomed(at), style)));
    }
}

fn drawn<E: std::fmt::Debug>(outcome: Result<(), E>) {
    outcome.expect("drawing into a string cannot fail");
}

/// The rectangle inside the axes.
pub(super) struct Frame<'a> {
    x: Scale<'a>,
    y: Scale<'a>,
    rows_run_down: bool,
    /// The rows of labels under it.
    label_rows: usize,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Frame<'_> {
    pub fn x(&self, value: f64) -> f64 {
        self.left + self.x.position(value) * (self.right - self.left)
    }

    pub fn y(&self, value: f64) -> f64 {
        let position = self.y.position(value);
        self.top + if self.rows_run_down { position } else { 1.0 - position } * (self.bottom - self.top)
    }

    pub fn place(&self, (x, y): Point) -> Point {
        (self.x(x), self.y(y))
    }
}

impl Plot {
    /// The chart as an SVG document, without title and caption, which a paper sets itself.
    pub(in crate::report) fn svg(&self) -> String {
        let legend = self.legend();
        let frame = self.frame(legend.last().map_or(0.0, |(_, _, (_, y))| y + LINE / 2.0) + 10.0);
        let size = (WIDTH, (frame.bottom + (1.5 + frame.label_rows as f64) * LINE).ceil());
        let (across, down) = zoomed(size);
        let mut svg = String::new();
        {
            let canvas = Canvas(SVGBackend::with_string(&mut svg, (across as u32, down as u32)).into_drawing_area());
            canvas.rectangle((0.0, 0.0), size, WHITE);
            self.draw_axes(&canvas, &frame);
            self.layers.iter().for_each(|layer| layer.draw(&canvas, &frame));
            for (layer, label, (x, y)) in legend {
                layer.draw_swatch(&canvas, (x + SWATCH / 2.0 - 2.0, y));
                canvas.text(&label, (x + SWATCH, y), HPos::Left, INK);
            }
            drawn(canvas.0.present());
        }
        let shown = format!(r#"width="{}" height="{}" stroke-linejoin="round" stroke-linecap="round""#, size.0, size.1);
        svg.replacen(&format!(r#"width="{across}" height="{down}""#), &shown, 1)
    }

    /// Each named layer once, with its label and its place in the rows above the chart.
    fn legend(&self) -> Vec<(&Layer, String, Point)> {
        let mut entries: Vec<(&Layer, String, Point)> = Vec::new();
        let (mut x, mut y) = (8.0, LINE / 2.0 + 2.0);
        for layer in self.layers.iter().filter(|layer| !layer.label.is_empty() && !layer.mark.is_empty()) {
            if entries.iter().all(|(earlier, ..)| earlier.label != layer.label) {
                let label = fitted(&layer.label, WIDTH - 2.0 * SWATCH);
                let room = SWATCH + text_width(&label) + 8.0;
                if x + room > WIDTH {
                    (x, y) = (8.0, y + LINE);
                }
                entries.push((layer, label, (x, y)));
                x += room;
            }
        }
        entries
    }

    fn frame(&self, top: f64) -> Frame<'_> {
        let extent: Vec<Point> = self.layers.iter().flat_map(|layer| layer.mark.extent()).collect();
        let mut x = Scale::new(&self.x, extent.iter().map(|point| point.0));
        let y = Scale::new(&self.y, extent.iter().map(|point| point.1));
        let (rows_run_down, height) = match &self.y.kind {
            AxisKind::Names(names) => (true, (LINE + 2.0) * names.len() as f64 + 60.0),
            _ => (false, 230.0),
        };
        let labels = y.ticks(6).iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max);
        let left = self.y_label_room() + labels.min(0.45 * WIDTH) + 10.0;
        let right = WIDTH - 12.0;
        if self.is_square {
            x.widen((right - left) / height, &y);
        }
        let is_crowded = matches!(&self.x.kind, AxisKind::Names(names)
            if names.iter().any(|name| (text_width(name) + 4.0) * names.len() as f64 > right - left));
        Frame { x, y, rows_run_down, label_rows: 1 + usize::from(is_crowded), left, right, top, bottom: top + height }
    }

    fn y_label_room(&self) -> f64 {
        if self.y.label.is_empty() { 0.0 } else { LINE + 2.0 }
    }

    fn draw_axes(&self, canvas: &Canvas, frame: &Frame) {
        let &Frame { left, right, top, bottom, .. } = frame;
        for (value, label) in frame.y.ticks(6) {
            let y = frame.y(value);
            canvas.line([(left - 3.0, y), (right, y)], GRID, 0.75);
            canvas.text(&fitted(&label, left - 9.0 - self.y_label_room()), (left - 6.0, y), HPos::Right, INK);
        }
        // Names that are too wide for one row alternate between two. Of numbers, one that has no room is left out.
        let (ticks, mut free_from) = (frame.x.ticks(7), [0.0; 2]);
        let room = (frame.label_rows as f64 * (right - left) / ticks.len() as f64 - 4.0).max(4.0 * FONT);
        for (index, (value, label)) in ticks.into_iter().enumerate() {
            let label = if matches!(self.x.kind, AxisKind::Names(_)) { fitted(&label, room) } else { label };
            let (x, half, row) = (frame.x(value), text_width(&label) / 2.0, index % frame.label_rows);
            canvas.line([(x, top), (x, bottom + 3.0 + row as f64 * LINE)], GRID, 0.75);
            let centre = x.min(WIDTH - half).max(half);
            if centre - half >= free_from[row] {
                canvas.text(&label, (centre, bottom + (0.75 + row as f64) * LINE), HPos::Center, INK);
                free_from[row] = centre + half + 3.0;
            }
        }
        canvas.line([(left, top), (left, bottom), (right, bottom)], INK, 0.75);

        let label = fitted(&self.x.label, WIDTH - 8.0);
        let centre = ((left + right) / 2.0).min(WIDTH - 4.0 - text_width(&label) / 2.0);
        canvas.text(&label, (centre, bottom + (0.8 + frame.label_rows as f64) * LINE), HPos::Center, INK);
        let label = fitted(&self.y.label, bottom + 2.0 * LINE);
        let centre = ((top + bottom) / 2.0).max(text_width(&label) / 2.0);
        canvas.turned_text(&label, (LINE / 2.0, centre), HPos::Center, INK, FontTransform::Rotate270);
    }
}

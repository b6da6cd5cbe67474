//! Plots: what they show, apart from how they are drawn.

mod canvas;
mod marks;
mod scale;
mod thinning;

use plotters::style::RGBColor;
pub(super) use thinning::{Thinner, thinned};

/// Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow that fades on white.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
pub(super) const GREY: RGBColor = RGBColor(150, 150, 150);
/// How many series can have a colour and a name of their own.
pub(super) const COLOURS: usize = PALETTE.len();
/// How many series are drawn at most.
const SERIES: usize = 50;

/// The colour of the series with this index; grey once the palette is used up.
pub(super) fn colour(index: usize) -> RGBColor {
    PALETTE.get(index).copied().unwrap_or(GREY)
}

pub(super) type Point = (f64, f64);

/// A chart, with the words that go around it on a page.
pub struct Plot {
    /// The file's name, without the extension.
    pub(super) name: String,
    pub(super) title: String,
    pub(super) caption: String,
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
    /// Whether a unit is as long on one axis as on the other.
    is_square: bool,
}

pub(super) struct Axis {
    label: String,
    kind: AxisKind,
}

enum AxisKind {
    Linear,
    /// Linear, with ticks at whole numbers only.
    Count,
    /// Values that are not positive are drawn at its lower end.
    Log,
    /// Linear up to this power of ten on both sides of zero, and logarithmic beyond.
    SignedLog(f64),
    /// Name i stands at the value i, counted from the left or the top.
    Names(Vec<String>),
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: AxisKind::Linear }
    }

    pub fn count(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: AxisKind::Count }
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: AxisKind::Log }
    }

    /// Logarithmic if none of the values is negative, and they span more than two decades.
    pub fn fitting(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let sizes = values.into_iter().filter(|value| value.is_finite() && *value != 0.0);
        let (low, high) = sizes.fold((f64::INFINITY, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        if low > 0.0 && high > 100.0 * low { Self::log(label) } else { Self::linear(label) }
    }

    /// Linear, unless the largest of the values would press the typical one against zero.
    pub fn signed(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let mut sizes: Vec<f64> = values.into_iter().map(f64::abs).filter(|size| size.is_normal()).collect();
        sizes.sort_by(f64::total_cmp);
        match sizes.last().map(|&largest| (sizes[sizes.len() / 4].max(1e-100 * largest), largest)) {
            Some((typical, largest)) if largest > 100.0 * typical => {
                Self { label: label.into(), kind: AxisKind::SignedLog(10.0_f64.powf(typical.log10().floor())) }
            }
            _ => Self::linear(label),
        }
    }

    pub fn names(label: impl Into<String>, names: Vec<String>) -> Self {
        Self { label: label.into(), kind: AxisKind::Names(names) }
    }
}

struct Layer {
    /// The name in the legend; empty for none.
    label: String,
    colour: RGBColor,
    mark: Mark,
}

pub(super) enum Mark {
    /// A line, broken at points that are not finite.
    Line(Vec<Point>),
    /// A wide, pale line: the truth or the target, with which thin lines are compared.
    Reference(Vec<Point>),
    Dots(Vec<Point>),
    Crosses(Vec<Point>),
    Intervals(Vec<Interval>),
    /// A vertical line.
    Rule(f64),
    /// Stretches of the horizontal axis, shaded from top to bottom.
    Shade(Vec<(f64, f64)>),
    /// Stretches of the horizontal axis, as bars on one row.
    Bars(usize, Vec<(f64, f64)>),
    /// Per column and row, a share from 0 to 1 that is shown as a shade and as text.
    Tiles(Vec<(usize, usize, f64)>),
}

/// An estimate on a row. An infinite end is drawn as an arrow.
pub(super) struct Interval {
    pub row: f64,
    pub low: f64,
    pub value: f64,
    pub high: f64,
}

impl Plot {
    pub(super) fn new(name: impl Into<String>, title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let (name, title) = (name.into(), title.into());
        Self { name, title, caption: String::new(), x, y, layers: Vec::new(), is_square: false }
    }

    pub(super) fn square(self) -> Self {
        Self { is_square: true, ..self }
    }

    pub(super) fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    pub(super) fn with(mut self, label: impl Into<String>, colour: RGBColor, mark: Mark) -> Self {
        self.layers.push(Layer { label: label.into(), colour, mark });
        self
    }

    /// One line per name, through `point(series, index)`.
    pub(super) fn with_lines(self, names: &[String], length: usize, point: impl Fn(usize, usize) -> Point) -> Self {
        self.with_thinned(names, (0..names.len()).map(|j| thinned(length, |k| point(j, k))))
    }

    /// One line per name. Of many, those that reach farthest get the colours.
    pub(super) fn with_thinned(mut self, names: &[String], lines: impl IntoIterator<Item = Vec<Point>>) -> Self {
        let mut lines: Vec<_> = names.iter().zip(lines).collect();
        if lines.len() > COLOURS {
            let reach = |line: &[Point]| line.iter().fold(0.0, |reach, point| point.1.abs().max(reach));
            lines.sort_by(|a, b| reach(&b.1).total_cmp(&reach(&a.1)));
            lines.truncate(SERIES);
            let label = format!("the next {} of {} by size", lines.len() - COLOURS, names.len());
            self = lines.drain(COLOURS..).fold(self, |plot, (_, line)| plot.with(&label, GREY, Mark::Line(line)));
        }
        lines.into_iter().enumerate().fold(self, |plot, (j, (name, line))| plot.with(name, colour(j), Mark::Line(line)))
    }
}

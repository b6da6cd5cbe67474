//! A page as self-contained HTML.

use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::page::Page;
use super::plot::Plot;

const TABLE_ROWS: usize = 300;
const MATRIX_SIDE: usize = 50;

/// The page with its plots, whose SVG text is in `drawings`.
pub(super) fn render(page: &Page, plots: &[Plot], drawings: &[String]) -> String {
    let figure = |(plot, svg): (&Plot, &String)| {
        context! { title => plot.title.as_str(), caption => plot.caption.as_str(), svg => svg.as_str() }
    };
    let tables: Vec<_> = page.tables.iter().map(|table| table.excerpt(TABLE_ROWS, MATRIX_SIDE)).collect();
    let values = context! {
        command => page.command,
        version => env!("CARGO_PKG_VERSION"),
        verdict => page.verdict.as_str(),
        warnings => Serde(&page.warnings),
        facts => Serde(&page.facts),
        figures => plots.iter().zip(drawings).map(figure).collect::<Vec<_>>(),
        tables => Serde(&tables),
    };
    // The name's extension turns escaping on.
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), values)
        .expect("the built-in template is valid")
}

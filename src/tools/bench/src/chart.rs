//! The ratios as an SVG heat map: a line for each operation, and a column for each matrix.

use std::fmt::{self, Display, Formatter};

use crate::report::{Report, Summary};

const LEFT: usize = 170;
const TOP: usize = 170;
const WIDTH: usize = 36;
const HEIGHT: usize = 17;

/// A win is blue and a loss red, which most colour-blind readers tell apart too. Each comes with
/// the ratio at which it is full.
const WIN: ([f64; 3], f64) = ([74.0, 150.0, 220.0], 8.0);
const LOSS: ([f64; 3], f64) = ([235.0, 90.0, 60.0], 0.5);

const STYLE: &str = "text{font:11px sans-serif;fill:#111;text-anchor:middle} \
    .start{text-anchor:start} .end{text-anchor:end} .mean{font-weight:bold} rect{stroke:#fff}";

pub struct Chart<'a>(pub &'a Report);

/// White at 1, and deeper with the logarithm.
fn colour(ratio: f64) -> String {
    let (full, at) = if ratio < 1.0 { LOSS } else { WIN };
    let [r, g, b] = full.map(|x| (255.0 + (x - 255.0) * ratio.log(at).min(1.0)).round() as u8);
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace(char::is_control, " ")
}

fn write_cell(f: &mut Formatter<'_>, column: usize, ratio: f64, class: &str) -> fmt::Result {
    let (x, fill, digits) =
        (LEFT + WIDTH * column, colour(ratio), if ratio < 9.995 { 2 } else { 0 });
    write!(f, r#"<rect x="{x}" width="{WIDTH}" height="{HEIGHT}" fill="{fill}"/>"#)?;
    write!(f, r#"<text{class} x="{}" y="12">{ratio:.digits$}</text>"#, x + WIDTH / 2)
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Report { setup, tables, .. }, matrices) = (self.0, self.0.shared_matrices());
        let lines: Vec<_> = tables.iter().filter_map(|t| Some((t, t.summary.as_ref()?))).collect();
        let (width, height) =
            ((LEFT + WIDTH * (matrices.len() + 4)).max(720), TOP + HEIGHT * (lines.len() + 1));
        let peer = setup.peer.as_deref().and_then(|peer| peer.split(" (").next());
        let (peer, device) = (escaped(peer.unwrap_or("the peer")), escaped(&setup.device));
        let overall = Summary::of(tables.iter().flat_map(|table| &table.matrices));
        let overall = overall.map_or("No ratio was measured.".into(), |all| {
            format!("The geometric mean of all {} is {:.2}.", all.count, all.geometric_mean)
        });
        writeln!(
            f,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">
<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>
<text class="start" x="10" y="18">The time of {peer} over ours, on {device}.</text>
<text class="start" x="10" y="34">Ours is faster in blue cells, and slower in red. {overall}</text>"##
        )?;
        for (column, name) in matrices.iter().chain(&["mean"]).enumerate() {
            let place =
                format!("translate({} {}) rotate(-55)", LEFT + WIDTH * column + WIDTH / 2, TOP - 5);
            writeln!(f, r#"<text class="start" transform="{place}">{}</text>"#, escaped(name))?;
        }
        for (line, (table, summary)) in lines.into_iter().enumerate() {
            write!(f, r#"<g transform="translate(0 {})">"#, TOP + HEIGHT * line)?;
            write!(f, r#"<text class="end" x="{}" y="12">{}</text>"#, LEFT - 8, table.operation)?;
            for (column, name) in matrices.iter().enumerate() {
                if let Some(ratio) = table.row(name).and_then(|row| row.ratio) {
                    write_cell(f, column, ratio, "")?;
                }
            }
            write_cell(f, matrices.len(), summary.geometric_mean, r#" class="mean""#)?;
            writeln!(f, "</g>")?;
        }
        writeln!(f, "</svg>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_is_white_and_outliers_keep_the_full_colours() {
        let expected = ["#eb5a3c", "#eb5a3c", "#ffffff", "#c3dcf3", "#4a96dc"];
        assert_eq!([0.01, 0.5, 1.0, 2.0, 900.0].map(colour), expected);
    }
}

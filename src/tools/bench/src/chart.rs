//! The ratios as an SVG chart: a line for each operation, and a dot for each matrix.

use std::fmt::{self, Display, Formatter};

use crate::report::{LARGE_ENTRIES, Report};

/// The axis runs between these powers of two. A dot beyond stands at its end.
const POWERS: [i32; 2] = [-2, 6];
const PIXELS_PER_POWER: f64 = 70.0;
const LEFT: f64 = 190.0;
const TOP: usize = 56;
const LINE: usize = 20;

const STYLE: &str = "text{font:12px sans-serif;fill:#222} .label{text-anchor:end} \
    .tick{text-anchor:middle} line{stroke:#ddd} .even{stroke:#222} .mean{stroke:#000;stroke-width:2} \
    circle{fill:none;stroke:currentColor} .large{fill:currentColor} \
    .win{color:#1f6fb4} .loss{color:#d0452b}";

pub struct Chart<'a>(pub &'a Report);

fn x_of(ratio: f64) -> f64 {
    let [first, last] = POWERS.map(f64::from);
    (LEFT + PIXELS_PER_POWER * (ratio.log2().clamp(first, last) - first)).round()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { setup, tables, .. } = self.0;
        let lines: Vec<_> = tables.iter().filter_map(|t| Some((t, t.summary.as_ref()?))).collect();
        let (right, bottom) = (x_of(f64::INFINITY), TOP + LINE * lines.len());
        let (width, height) = (right + 60.0, bottom + LINE);
        let peer = setup.peer.as_deref().and_then(|peer| peer.split(" (").next());
        let (peer, device) = (escaped(peer.unwrap_or("The peer")), escaped(&setup.device));
        writeln!(
            f,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">
<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="18">The time of {peer} over ours, on {device}.</text>
<text x="10" y="34">A dot is a matrix, filled if it has over 4 M entries. A bar is the geometric mean.</text>"##
        )?;
        for ratio in (POWERS[0]..=POWERS[1]).map(|power| 2f64.powi(power)) {
            let (x, class) = (x_of(ratio), if ratio == 1.0 { "even" } else { "" });
            let (top, below) = (TOP - LINE / 2, bottom + LINE / 2);
            write!(
                f,
                r#"<line class="{class}" x1="{x}" x2="{x}" y1="{top}" y2="{}"/>"#,
                bottom - 4
            )?;
            writeln!(f, r#"<text class="tick" x="{x}" y="{below}">{ratio}</text>"#)?;
        }
        for (k, (table, summary)) in lines.into_iter().enumerate() {
            writeln!(f, r#"<g transform="translate(0 {})">"#, TOP + LINE * k)?;
            write!(
                f,
                r#"<text class="label" x="{}" y="4">{}</text>"#,
                LEFT - 10.0,
                table.operation
            )?;
            for (row, ratio) in table.matrices.iter().filter_map(|row| Some((row, row.ratio?))) {
                let side = if ratio < 1.0 { "loss" } else { "win" };
                let size = if row.shape.entries > LARGE_ENTRIES { " large" } else { "" };
                write!(f, r#"<circle class="{side}{size}" cx="{}" r="3"/>"#, x_of(ratio))?;
            }
            let (mean, x) = (summary.geometric_mean, x_of(summary.geometric_mean));
            write!(f, r#"<line class="mean" x1="{x}" x2="{x}" y1="-7" y2="7"/>"#)?;
            writeln!(f, r#"<text x="{}" y="4">{mean:.2}</text></g>"#, right + 14.0)?;
        }
        writeln!(f, "</svg>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_is_logarithmic_and_keeps_outliers_at_its_ends() {
        assert_eq!([0.01, 0.25, 1.0, 2.0, 900.0].map(x_of), [190.0, 190.0, 330.0, 400.0, 750.0]);
    }
}

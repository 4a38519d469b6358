//! The instructions that move values between lanes or registers, or that know their lane.

use super::scalar::Source;
use super::syntax::{Line, Place, number};
use super::{Decoded, step};
use crate::machine::wave::{M0, Wave, lanes};
use std::array;

/// Sets `to` in each active lane. All lanes read before any writes.
fn each_lane(to: usize, value: impl Fn(&Wave, usize) -> u32 + Send + Sync + 'static) -> Decoded {
    step(move |wave, _| {
        let mut values = wave.vectors[to];
        lanes(wave.exec()).for_each(|lane| values.as_flattened_mut()[lane] = value(wave, lane));
        wave.vectors[to] = values;
        Ok(())
    })
}

fn is_active(wave: &Wave, lane: usize) -> bool {
    wave.exec() >> lane & 1 == 1
}

/// An inactive lane's registers read as zero.
fn from_active(wave: &Wave, register: usize, lane: usize) -> u32 {
    if is_active(wave, lane) { wave.get(register, lane) } else { 0 }
}

pub fn decode(line: &mut Line) -> Decoded {
    use Place::{Scalar, Vector};
    let source = |place| Source::new(place, false);
    match (line.name, &line.places()?[..]) {
        ("v_readfirstlane_b32", &[Scalar(to, 1), Vector(from, 1)]) => step(move |wave, _| {
            wave.scalars[to] = wave.get(from, lanes(wave.exec()).next().unwrap_or(0));
            Ok(())
        }),
        ("v_readlane_b32", &[Scalar(to, 1), Vector(from, 1), lane]) => {
            let lane = source(lane)?;
            step(move |wave, _| {
                wave.scalars[to] = wave.get(from, lane.read(wave, 0) as usize % wave.size);
                Ok(())
            })
        }
        ("v_writelane_b32", &[Vector(to, 1), value, lane]) => {
            let (value, lane) = (source(value)?, source(lane)?);
            step(move |wave, _| {
                wave.set(to, lane.read(wave, 0) as usize % wave.size, value.read(wave, 0) as u32);
                Ok(())
            })
        }
        ("v_swap_b32", &[Vector(a, 1), Vector(b, 1)]) => step(move |wave, _| {
            for lane in lanes(wave.exec()) {
                let (first, second) = (wave.get(a, lane), wave.get(b, lane));
                wave.set(a, lane, second);
                wave.set(b, lane, first);
            }
            Ok(())
        }),
        ("v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32", &[Vector(to, 1), mask, base]) => {
            let (mask, base) = (source(mask)?, source(base)?);
            let shift = if line.name.contains("_hi_") { 32 } else { 0 };
            each_lane(to, move |wave, lane| {
                let before = mask.read(wave, lane) << shift & ((1 << lane) - 1);
                before.count_ones().wrapping_add(base.read(wave, lane) as u32)
            })
        }
        (
            "ds_bpermute_b32" | "ds_permute_b32",
            &[Vector(to, 1), Vector(address, 1), Vector(from, 1)],
        ) => {
            let offset = line.number("offset").unwrap_or(0) as usize;
            let other = move |wave: &Wave, lane| {
                ((wave.get(address, lane) as usize + offset) / 4) & (wave.size - 1)
            };
            if line.name == "ds_bpermute_b32" {
                return each_lane(to, move |wave, lane| from_active(wave, from, other(wave, lane)));
            }
            each_lane(to, move |wave, lane| {
                let sender =
                    lanes(wave.exec()).filter(|&sender| other(wave, sender) == lane).last();
                sender.map_or(0, |sender| wave.get(from, sender))
            })
        }
        ("ds_swizzle_b32", &[Vector(to, 1), Vector(from, 1)]) => {
            let sources = line.take("offset", swizzle)?;
            each_lane(to, move |wave, lane| from_active(wave, from, sources[lane]))
        }
        (
            "v_permlane16_b32" | "v_permlanex16_b32",
            &[Vector(to, 1), Vector(from, 1), low, high],
        ) => {
            let (low, high) = (source(low)?, source(high)?);
            let across = if line.name == "v_permlanex16_b32" { 16 } else { 0 };
            let flags = line.list("op_sel").unwrap_or(vec![0, 0]);
            let (reads_inactive, writes_zero) = (*flags.first()? == 1, *flags.get(1)? == 1);
            each_lane(to, move |wave, lane| {
                let selectors = high.read(wave, 0) << 32 | low.read(wave, 0);
                let other = (lane & !15 ^ across) + (selectors >> (4 * (lane % 16)) & 15) as usize;
                if reads_inactive || is_active(wave, other) {
                    wave.get(from, other)
                } else if writes_zero {
                    0
                } else {
                    wave.get(to, lane)
                }
            })
        }
        _ => None,
    }
}

/// The lane that each lane reads, from `swizzle(MODE,...)`.
fn swizzle(text: &str) -> Option<[usize; 64]> {
    let words: Vec<_> = text.strip_prefix("swizzle(")?.strip_suffix(')')?.split(',').collect();
    let numbers: Vec<_> =
        words[1..].iter().filter_map(|word| Some(number(word)? as usize)).collect();
    let bits = |letters: &str| {
        words[1].bytes().fold(0, |bits, letter| match letter {
            b'"' => bits,
            _ => bits << 1 | usize::from(letters.contains(char::from(letter))),
        })
    };
    Some(match (words[0], &numbers[..]) {
        ("QUAD_PERM", [_, _, _, _]) => array::from_fn(|lane| lane & !3 | numbers[lane % 4]),
        ("SWAP", &[size]) => array::from_fn(|lane| lane ^ size),
        ("REVERSE", &[size]) => array::from_fn(|lane| lane ^ (size - 1)),
        ("BROADCAST", &[size, from]) => array::from_fn(|lane| lane & !(size - 1) | from),
        // Each of five bits is 0, 1, preserved or inverted.
        ("BITMASK_PERM", []) => array::from_fn(|lane| lane & (32 | bits("pi")) ^ bits("1i")),
        _ => return None,
    })
}

/// Which operand of a move has M0 added to its register number.
#[derive(Clone, Copy, PartialEq)]
pub enum Indexed {
    Source,
    Destination,
}

/// Arrays in registers. gfx942 has a mode for them, which LLVM turns on around single moves.
pub fn decode_indexing(line: &mut Line, mode: &mut Option<Indexed>) -> Decoded {
    let places = line.places()?;
    let indexed = match line.name {
        "s_set_gpr_idx_on" => {
            let modes =
                [("gpr_idx(SRC0)", Indexed::Source), ("gpr_idx(DST)", Indexed::Destination)];
            *mode = Some(modes.into_iter().find(|(name, _)| line.flag(name))?.1);
            let index = Source::new(*places.first()?, false)?;
            return step(move |wave, _| {
                wave.scalars[M0] = index.read(wave, 0) as u32 & 0xff;
                Ok(())
            });
        }
        "s_set_gpr_idx_off" => {
            *mode = None;
            return step(|_, _| Ok(()));
        }
        "v_movrels_b32" => Indexed::Source,
        "v_movreld_b32" => Indexed::Destination,
        "v_mov_b32" => (*mode)?,
        _ => return None,
    };
    let &[Place::Vector(to, 1), from] = &places[..] else { return None };
    let from = Source::new(from, false)?;
    step(move |wave, _| {
        let index = wave.scalars[M0] as usize;
        let (to, from) = match (indexed, from) {
            (Indexed::Source, Source::Vector(first, _)) => {
                // As on the hardware, a read beyond the last register gives the first.
                let register =
                    Some(first + index).filter(|&register| register < wave.vectors.len());
                (to, Source::Vector(register.unwrap_or(0), false))
            }
            _ => (to + index, from),
        };
        for lane in lanes(if to < wave.vectors.len() { wave.exec() } else { 0 }) {
            wave.set(to, lane, from.read(wave, lane) as u32);
        }
        Ok(())
    })
}

/// Data-parallel primitives: the first operand comes from another lane.
pub struct Dpp {
    sources: [Option<usize>; 64],
    /// The lanes that the row and bank masks let write.
    enabled: u64,
    /// Whether a lane with no source reads zero, rather than sit out.
    reads_zero: bool,
    reads_inactive: bool,
}

impl Dpp {
    pub fn decode(line: &mut Line) -> Option<Dpp> {
        type Pattern = fn(usize, usize) -> Option<usize>;
        const PATTERNS: [(&str, Pattern); 13] = [
            ("row_shl", |lane, n| (lane % 16 + n < 16).then(|| lane + n)),
            ("row_shr", |lane, n| (lane % 16 >= n).then(|| lane - n)),
            ("row_ror", |lane, n| Some((lane & !15) + (lane + 16 - n) % 16)),
            ("row_mirror", |lane, _| Some(lane ^ 15)),
            ("row_half_mirror", |lane, _| Some(lane ^ 7)),
            ("row_xmask", |lane, n| Some(lane ^ n)),
            ("row_share", |lane, n| Some(lane & !15 | n)),
            ("row_newbcast", |lane, n| Some(lane & !15 | n)),
            // Lane 15 of each row to the next row, or lane 31 to the last two.
            ("row_bcast", |lane, n| (lane & !n).checked_sub(1)),
            ("wave_shl", |lane, _| (lane < 63).then(|| lane + 1)),
            ("wave_shr", |lane, _| lane.checked_sub(1)),
            ("wave_rol", |lane, _| Some((lane + 1) % 64)),
            ("wave_ror", |lane, _| Some((lane + 63) % 64)),
        ];
        let eight = line.list("dpp8");
        let sources = if let Some(list) = eight.clone().or_else(|| line.list("quad_perm")) {
            array::from_fn(|lane| Some(lane - lane % list.len() + list[lane % list.len()]))
        } else {
            let (pattern, n) = PATTERNS.into_iter().find_map(|(name, pattern)| {
                Some((pattern, line.number(name).or_else(|| line.flag(name).then_some(0))?))
            })?;
            array::from_fn(|lane| pattern(lane, n as usize))
        };
        let [rows, banks] =
            ["row_mask", "bank_mask"].map(|name| line.number(name).unwrap_or(15) as u64);
        Some(Dpp {
            sources,
            enabled: (0..64)
                .map(|lane| (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane)
                .sum(),
            reads_zero: line.number("bound_ctrl").is_some() || eight.is_some(),
            reads_inactive: line.number("fi") == Some(1),
        })
    }

    /// Fills `to` from the other lanes' `from`, and gives the lanes that take part.
    pub fn gather(&self, wave: &mut Wave, from: usize, to: usize) -> u64 {
        let mut taking_part = 0;
        for lane in lanes(wave.exec() & self.enabled) {
            let source =
                self.sources[lane].filter(|&other| self.reads_inactive || is_active(wave, other));
            wave.set(to, lane, source.map_or(0, |other| wave.get(from, other)));
            taking_part |= u64::from(source.is_some() || self.reads_zero) << lane;
        }
        taking_part
    }
}

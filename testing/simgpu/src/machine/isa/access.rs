//! Loads, stores and atomic operations, in every address space and in both targets' spellings.

use super::lanewise::Field;
use super::scalar::Source;
use super::syntax::{Line, Place, type_of};
use super::{Decoded, Event, Outcome, step};
use crate::machine::reach::{Access, Reach, Space};
use crate::machine::wave::{Wave, lanes};

/// The sum of a vector part, a scalar part and an offset, any of which may be missing.
#[derive(Clone, Copy)]
struct Address {
    /// The first register, and whether it is a pair.
    vector: Option<(usize, bool)>,
    scalar: Source,
    offset: u64,
}

impl Address {
    fn new(vector: Place, scalar: Option<&Place>, line: &mut Line) -> Option<Address> {
        let vector = match vector {
            Place::Vector(first, count) => Some((first, count == 2)),
            Place::Nothing => None,
            _ => return None,
        };
        let scalar = *scalar.unwrap_or(&Place::Nothing);
        let offset = line.number("offset").unwrap_or(0) as u64;
        Some(Address { vector, scalar: Source::new(scalar, true)?, offset })
    }

    /// Where this process finds what each active lane accesses.
    #[target_feature(enable = "avx2")]
    fn resolve_all(
        self,
        wave: &mut Wave,
        reach: &mut Reach,
        access: Access,
        to: &mut [usize; 64],
    ) -> Outcome {
        let (base, to) =
            (self.scalar.read(wave, 0).wrapping_add(self.offset), &mut to[..wave.size]);
        let bits = if matches!(access.space, Space::Shared | Space::Private) {
            u32::MAX.into()
        } else {
            u64::MAX
        };
        let row = |register: Option<usize>| {
            register.map_or(&[0; 64][..], |it| wave.vectors[it].as_flattened())
        };
        let (low, high) = (
            row(self.vector.map(|it| it.0)),
            row(self.vector.filter(|it| it.1).map(|it| it.0 + 1)),
        );
        for ((to, &low), &high) in to.iter_mut().zip(low).zip(high) {
            *to = (base.wrapping_add(u64::from(high) << 32 | u64::from(low)) & bits) as usize;
        }
        reach.resolve(wave, to, wave.exec(), access)
    }

    #[inline(always)]
    fn resolve(
        self,
        wave: &mut Wave,
        reach: &mut Reach,
        access: Access,
        to: &mut [usize; 64],
    ) -> Outcome {
        // SAFETY: `Code::new` has checked for the feature.
        unsafe { self.resolve_all(wave, reach, access, to) }
    }
}

/// What a load or store moves, from the words of its name.
#[derive(Clone, Copy)]
struct Shape {
    bytes: usize,
    signed: bool,
    /// The half of the register that it uses, if only one.
    half: Option<Field>,
}

impl Shape {
    fn new(words: &[&str]) -> Option<Shape> {
        let (mut sized, mut half) = (None, None);
        for &word in words {
            match word {
                "d16" | "hi" => half = Some(Field::half(word == "hi", false)),
                "byte" | "ubyte" | "sbyte" => sized = Some((1, word == "sbyte")),
                "short" | "ushort" | "sshort" => sized = Some((2, word == "sshort")),
                "dword" => sized = Some((4, false)),
                _ => {
                    sized = Some(match word.strip_prefix("dwordx") {
                        Some(count) => (4 * count.parse::<usize>().ok()?, false),
                        None => type_of(word)
                            .map(|(letter, bits)| (bits as usize / 8, letter == 'i'))?,
                    })
                }
            }
        }
        sized.map(|(bytes, signed)| Shape { bytes, signed, half })
    }

    /// # Safety
    /// Each active lane's place has this many bytes.
    unsafe fn transfer(self, wave: &mut Wave, first: usize, places: &[usize; 64], writes: bool) {
        let (Shape { bytes, signed, half }, exec) = (self, wave.exec());
        for (k, register) in wave.vectors[first..][..bytes.div_ceil(4)].iter_mut().enumerate() {
            let values = register.as_flattened_mut();
            for lane in lanes(exec) {
                let (value, memory) = (&mut values[lane], (places[lane] + 4 * k) as *mut u8);
                // SAFETY: the caller's promise.
                unsafe {
                    match (writes, bytes >= 4) {
                        (false, true) => *value = memory.cast::<u32>().read_unaligned(),
                        (true, true) => memory.cast::<u32>().write_unaligned(*value),
                        (false, false) => {
                            let part = Field { shift: 0, width: 8 * bytes as u32, signed };
                            let new = part.extract(read(memory, bytes) as u32);
                            *value = half.map_or(new, |half| half.insert(new, Some(*value)));
                        }
                        (true, false) => {
                            let new = half.unwrap_or(Field::WORD).extract(*value);
                            memory.copy_from(new.to_le_bytes().as_ptr(), bytes);
                        }
                    }
                }
            }
        }
    }
}

pub fn decode(line: &mut Line) -> Decoded {
    let name = line.name.replace("_2addr_stride64", "2st64").replace("_2addr", "2");
    let words: Vec<_> = name.split('_').collect();
    let space = match words[0] {
        "s" if words[1] == "load" => return scalar_load(line, Shape::new(&words[2..])?),
        "global" => Space::Global,
        "flat" => Space::Flat,
        "scratch" => Space::Private,
        "ds" => Space::Shared,
        _ => return None,
    };
    // sc0 and glc also ask an atomic operation for the old value, which its operands show.
    let [coherent, ..] = ["sc1", "sc0", "nt", "glc", "slc", "dlc"].map(|name| line.flag(name));
    let verb = |verbs: [&str; 2]| verbs.iter().find_map(|verb| words[1].strip_prefix(verb));
    let (writes, pairing) = match (verb(["load", "read"]), verb(["store", "write"])) {
        (Some(pairing), _) => (false, pairing),
        (_, Some(pairing)) if pairing != "xchg" => (true, pairing),
        _ => return atomic(line, space, &words[if words[1] == "atomic" { 2 } else { 1 }..]),
    };
    let shape = Shape::new(&words[2..])?;
    let access = Access { space, size: shape.bytes, reads: !writes, writes, coherent };
    let places = line.places()?;
    let (data, address) =
        (places.get(usize::from(writes))?.vector()?, *places.get(usize::from(!writes))?);

    let stride = match pairing {
        "" => {
            let address = Address::new(address, places.get(2), line)?;
            return transfer(address, access, shape, [(data, 0)]);
        }
        "2" => shape.bytes,
        "2st64" => 64 * shape.bytes,
        _ => return None,
    };
    let second = if writes { places.get(2)?.vector()? } else { data + shape.bytes / 4 };
    let [near, far] =
        ["offset0", "offset1"].map(|name| line.number(name).unwrap_or(0) as u64 * stride as u64);
    transfer(Address::new(address, None, line)?, access, shape, [(data, near), (second, far)])
}

/// Moves each part between its first register and memory at its offset.
fn transfer<const N: usize>(
    address: Address,
    access: Access,
    shape: Shape,
    parts: [(usize, u64); N],
) -> Decoded {
    step(move |wave, reach| {
        // A load may overwrite the registers with its address.
        let mut places = [[0; 64]; N];
        for (places, (_, offset)) in places.iter_mut().zip(parts) {
            let offset = address.offset.wrapping_add(offset);
            Address { offset, ..address }.resolve(wave, reach, access, places)?;
        }
        for (places, (register, _)) in places.iter().zip(parts) {
            // SAFETY: `resolve` has checked these bytes, and nothing else runs meanwhile.
            unsafe { shape.transfer(wave, register, places, access.writes) };
        }
        let wrote = access.writes && wave.exec() != 0;
        reach.progress |= wrote;
        if wrote && access.coherent { Err(Event::Yield) } else { Ok(()) }
    })
}

/// # Safety
/// There are that many bytes, and at most eight.
unsafe fn read(memory: *const u8, bytes: usize) -> u64 {
    // SAFETY: the caller's promise.
    (0..bytes).rfold(0, |value, k| value << 8 | u64::from(unsafe { *memory.add(k) }))
}

fn scalar_load(line: &mut Line, Shape { bytes, .. }: Shape) -> Decoded {
    let &[Place::Scalar(to, count), Place::Scalar(base, 2), ref offset] = &line.places()?[..]
    else {
        return None;
    };
    (bytes == 4 * count).then_some(())?;
    let Address { scalar, offset, .. } = Address::new(Place::Nothing, Some(offset), line)?;
    let access =
        Access { space: Space::Global, size: bytes, reads: true, writes: false, coherent: false };
    step(move |wave, reach| {
        let address =
            wave.scalar(base, true).wrapping_add(scalar.read(wave, 0)).wrapping_add(offset);
        let mut place = [address as usize & !3];
        reach.resolve(wave, &mut place, 1, access)?;
        let memory = place[0] as *const u8;
        // SAFETY: `resolve` has checked these bytes.
        unsafe { memory.copy_to(wave.scalars[to..to + count].as_mut_ptr().cast(), bytes) };
        Ok(())
    })
}

/// The new value, from the old one, the operand and what a compare-and-swap expects.
type Update = fn(u64, u64, u64) -> u64;

fn update(verb: &str, letter: char, wide: bool) -> Option<Update> {
    fn single(bits: u64) -> f32 {
        f32::from_bits(bits as u32)
    }
    Some(match (verb, letter, wide) {
        ("add", 'f', false) => |old, a, _| (single(old) + single(a)).to_bits().into(),
        ("min", 'f', false) => |old, a, _| single(old).min(single(a)).to_bits().into(),
        ("max", 'f', false) => |old, a, _| single(old).max(single(a)).to_bits().into(),
        ("add", 'f', true) => |old, a, _| (f64::from_bits(old) + f64::from_bits(a)).to_bits(),
        ("min", 'f', true) => |old, a, _| f64::from_bits(old).min(f64::from_bits(a)).to_bits(),
        ("max", 'f', true) => |old, a, _| f64::from_bits(old).max(f64::from_bits(a)).to_bits(),
        (_, 'f', _) => return None,
        ("smin", _, false) | ("min", 'i', false) => {
            |old, a, _| (old as i32).min(a as i32) as u32 as u64
        }
        ("smax", _, false) | ("max", 'i', false) => {
            |old, a, _| (old as i32).max(a as i32) as u32 as u64
        }
        ("smin", _, true) | ("min", 'i', true) => |old, a, _| (old as i64).min(a as i64) as u64,
        ("smax", _, true) | ("max", 'i', true) => |old, a, _| (old as i64).max(a as i64) as u64,
        ("umin" | "min", ..) => |old, a, _| old.min(a),
        ("umax" | "max", ..) => |old, a, _| old.max(a),
        ("add", ..) => |old, a, _| old.wrapping_add(a),
        ("sub", ..) => |old, a, _| old.wrapping_sub(a),
        ("inc", ..) => |old, a, _| if old >= a { 0 } else { old + 1 },
        ("dec", ..) => |old, a, _| if old == 0 || old > a { a } else { old - 1 },
        ("and", ..) => |old, a, _| old & a,
        ("or", ..) => |old, a, _| old | a,
        ("xor", ..) => |old, a, _| old ^ a,
        ("swap" | "wrxchg" | "storexchg", ..) => |_, a, _| a,
        ("cmpswap" | "cmpst" | "cmpstore", ..) => {
            |old, a, expected| if old == expected { a } else { old }
        }
        _ => return None,
    })
}

fn atomic(line: &mut Line, space: Space, words: &[&str]) -> Decoded {
    let (verb, (letter, bits)) = match *words {
        [verb] => (verb, ('b', 32)),
        [verb, "x2"] => (verb, ('b', 64)),
        [verb, suffix] | [verb, "rtn", suffix] => (verb, type_of(suffix)?),
        _ => return None,
    };
    let (wide, size) = (bits == 64, bits as usize / 8);
    let update = update(verb, letter, wide)?;

    // The operands are [old value,] address, data [, more data] [, scalar base].
    let mut places = line.places()?;
    let base = if space == Space::Global { places.pop() } else { None };
    let two_operands = space == Space::Shared && verb.starts_with("cmp");
    let returns = places.len() == 3 + usize::from(two_operands);
    let result = if returns { Some(places.remove(0).vector()?) } else { None };
    let (address, first) =
        (Address::new(places[0], base.as_ref(), line)?, places.get(1)?.vector()?);
    let (data, expected) = match verb {
        "cmpswap" => (first, first + size / 4),
        "cmpstore" => (first, places.get(2)?.vector()?),
        "cmpst" => (places.get(2)?.vector()?, first),
        _ => (first, first),
    };

    let access = Access { space, size, reads: true, writes: true, coherent: true };
    step(move |wave, reach| {
        let (mut places, mut changed) = ([0; 64], false);
        address.resolve(wave, reach, access, &mut places)?;
        for lane in lanes(wave.exec()) {
            if !places[lane].is_multiple_of(size) {
                return Err(Event::fault(lane, "a misaligned atomic operation".into()));
            }
            let memory = places[lane] as *mut u8;
            // SAFETY: `resolve` has checked these bytes, and nothing else runs meanwhile.
            let old = unsafe { read(memory, size) };
            let new = update(old, wave.vector(data, wide, lane), wave.vector(expected, wide, lane));
            // SAFETY: as above.
            unsafe { memory.copy_from(new.to_le_bytes().as_ptr(), size) };
            changed |= new != old;
            if let Some(to) = result {
                (0..size / 4).for_each(|k| wave.set(to + k, lane, (old >> (32 * k)) as u32));
            }
        }
        if changed { Err(Event::Yield) } else { Ok(()) }
    })
}

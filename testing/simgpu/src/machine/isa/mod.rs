//! The instruction sets of gfx942 and gfx1100, after AMD's CDNA 3 and RDNA 3 manuals.
//!
//! Whatever is not understood is an error: an opcode, an operand or a modifier.

mod access;
mod arithmetic;
mod control;
mod crosslane;
mod lanewise;
mod scalar;
mod syntax;
mod vector;

pub use lanewise::Workbench;

use super::reach::Reach;
use super::wave::Wave;
use syntax::Line;

/// Why a wave's turn ends.
pub enum Event {
    /// It has done something that others may be waiting to see.
    Yield,
    Sleep,
    Barrier,
    End,
    Fault(Box<Fault>),
}

pub struct Fault {
    pub lane: usize,
    pub cause: String,
}

impl Event {
    #[cold]
    pub fn fault(lane: usize, cause: String) -> Event {
        Event::Fault(Box::new(Fault { lane, cause }))
    }
}

type Outcome = Result<(), Event>;
type Step = Box<dyn Fn(&mut Wave, &mut Reach) -> Outcome + Send + Sync>;

/// `None` if the line is not understood.
type Decoded = Option<Step>;

fn step(run: impl Fn(&mut Wave, &mut Reach) -> Outcome + Send + Sync + 'static) -> Decoded {
    Some(Box::new(run))
}

pub struct Code {
    steps: Vec<Step>,
    /// The address and text of each.
    lines: Vec<(u64, String)>,
    pub entry: usize,
    /// How many vector registers it needs, with a spare one.
    pub registers: usize,
}

impl Code {
    pub fn new(mut lines: Vec<(u64, String)>, entry: u64) -> Result<Code, String> {
        if !is_x86_feature_detected!("avx2") || !is_x86_feature_detected!("fma") {
            return Err("interpreting machine code needs a processor with AVX2 and FMA".into());
        }
        control::check_write_backs(lines.iter().map(|line| line.1.as_str()))?;
        lines.retain(|(_, text)| {
            !control::only_affects_timing(text) && !control::follows_a_trap(text)
        });
        lines.sort();
        let addresses = control::Addresses::new(lines.iter().map(|line| line.0).collect());

        let mut parsed: Vec<_> = lines.iter().map(|(_, text)| Line::parse_pair(text)).collect();
        let all = parsed.iter().flat_map(|(line, second)| [Some(line), second.as_ref()]).flatten();
        let spare = all.map(Line::vector_registers).max().unwrap_or(0).max(1);

        let (mut steps, mut unknown, mut indexing) = (Vec::new(), Vec::new(), None);
        for ((line, second), (address, text)) in parsed.iter_mut().zip(&lines) {
            let decoded = match second {
                Some(second) => vector::decode_dual(line, second),
                None => (control::decode(line, *address, &addresses))
                    .or_else(|| crosslane::decode_indexing(line, &mut indexing))
                    .or_else(|| crosslane::decode(line))
                    .or_else(|| access::decode(line))
                    .or_else(|| scalar::decode(line))
                    .or_else(|| vector::decode(line, spare)),
            };
            match decoded
                .filter(|_| line.is_used_up() && second.as_ref().is_none_or(Line::is_used_up))
            {
                Some(step) => steps.push(step),
                None if unknown.len() < 10 => unknown.push(text.as_str()),
                None => {}
            }
        }
        if !unknown.is_empty() {
            return Err(format!("unknown instruction:\n    {}", unknown.join("\n    ")));
        }
        Ok(Code { steps, entry: addresses.step_at(entry), lines, registers: spare + 1 })
    }

    /// Runs a wave until something happens, or for `limit` steps.
    pub fn run(&self, wave: &mut Wave, reach: &mut Reach, limit: usize) -> Option<Event> {
        (0..limit).find_map(|_| {
            let step = &self.steps[wave.next];
            wave.next += 1;
            step(wave, reach).err()
        })
    }

    /// A step's place, on a line of its own.
    pub fn describe(&self, step: usize) -> String {
        let (address, text) = &self.lines[step];
        format!("\n    at {:+#x}: {text}", address.wrapping_sub(self.lines[self.entry].0) as i64)
    }
}

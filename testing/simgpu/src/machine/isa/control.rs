//! Branches, calls, barriers and cache operations.

use super::syntax::{Line, Place};
use super::{Decoded, Event, step};
use crate::machine::wave::{VCC, Wave};
use std::sync::Arc;

/// Every instruction here is complete before the next starts, so these have nothing to do.
pub fn only_affects_timing(text: &str) -> bool {
    const NAMES: [&str; 8] = [
        "s_clause",
        "s_delay_alu",
        "s_nop",
        "s_set_inst_prefetch_distance",
        "s_setprio",
        "s_waitcnt",
        "s_waitcnt_depctr",
        "s_waitcnt_vscnt",
    ];
    NAMES.contains(&text.split(' ').next().unwrap_or_default())
        || text == "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
}

/// gfx1100 has more code after `s_trap`, to stop the wave if that did not. Here it always does.
pub fn follows_a_trap(text: &str) -> bool {
    ["MSG_RTN_GET_DOORBELL", "ttmp2", "MSG_INTERRUPT", "s_sethalt"]
        .iter()
        .any(|word| text.contains(word))
}

/// One wait is checked nonetheless, because LLVM drops it: a release is not complete until its
/// write-back is, so nothing may be published between the two.
pub fn check_write_backs<'a>(lines: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let mut in_flight = false;
    for line in lines {
        in_flight = line.starts_with("buffer_wbl2") || in_flight && !line.contains("vmcnt(0)");
        if in_flight && (line.contains("_store_") || line.contains("_atomic_")) {
            return Err(format!("a release does not wait for its write-back before `{line}`"));
        }
    }
    Ok(())
}

/// The address of each step.
#[derive(Clone)]
pub struct Addresses(Arc<[u64]>);

impl Addresses {
    pub fn new(addresses: Arc<[u64]>) -> Addresses {
        Addresses(addresses)
    }

    /// The first step at or after `address`.
    pub fn step_at(&self, address: u64) -> usize {
        self.0.partition_point(|&step| step < address)
    }
}

pub fn decode(line: &mut Line, address: u64, addresses: &Addresses) -> Decoded {
    // All of those that use it are one word long.
    let following = address + 4;
    let places = line.places()?;
    let branch = |taken: fn(&Wave) -> bool| {
        let words = places.first()?.constant(false)? as i16;
        let target = addresses.step_at(following.wrapping_add_signed(4 * i64::from(words)));
        step(move |wave, _| {
            wave.next = if taken(wave) { target } else { wave.next };
            Ok(())
        })
    };
    // Saves the following address, and jumps to one in registers.
    let call = |link: Option<usize>, target: Option<usize>| {
        let addresses = addresses.clone();
        step(move |wave, _| {
            if let Some(target) = target {
                wave.next = addresses.step_at(wave.scalar(target, true));
            }
            if let Some(link) = link {
                wave.set_scalar(link, true, following);
            }
            Ok(())
        })
    };
    match (line.name, &places[..]) {
        ("s_branch", _) => branch(|_| true),
        ("s_cbranch_scc0", _) => branch(|wave| !wave.scc),
        ("s_cbranch_scc1", _) => branch(|wave| wave.scc),
        ("s_cbranch_vccz", _) => branch(|wave| wave.mask(VCC) == 0),
        ("s_cbranch_vccnz", _) => branch(|wave| wave.mask(VCC) != 0),
        ("s_cbranch_execz", _) => branch(|wave| wave.exec() == 0),
        ("s_cbranch_execnz", _) => branch(|wave| wave.exec() != 0),
        ("s_getpc_b64", &[Place::Scalar(link, 2)]) => call(Some(link), None),
        ("s_setpc_b64", &[Place::Scalar(target, 2)]) => call(None, Some(target)),
        ("s_swappc_b64", &[Place::Scalar(link, 2), Place::Scalar(target, 2)]) => {
            call(Some(link), Some(target))
        }
        ("s_barrier", _) => step(|_, _| Err(Event::Barrier)),
        ("s_sleep", _) => step(|_, _| Err(Event::Sleep)),
        ("s_endpgm", _) => step(|_, _| Err(Event::End)),
        ("s_trap", _) => step(|wave, _| {
            Err(Event::fault(wave.exec().trailing_zeros() as usize % 64, "trap".into()))
        }),
        ("buffer_gl0_inv" | "buffer_gl1_inv", _) => step(|_, _| Ok(())),
        ("buffer_wbl2" | "buffer_inv", _) => {
            // sc0 alone is the scope of a block; with sc1 it is that of the system.
            let (_, whole_device) = (line.flag("sc0"), line.flag("sc1"));
            let releases = line.name == "buffer_wbl2";
            step(move |wave, reach| {
                match (whole_device, releases) {
                    (true, true) => reach.ledger.release(&mut reach.block, &mut wave.observer),
                    (true, false) => reach.ledger.acquire(&mut wave.observer),
                    (false, _) => {}
                }
                Ok(())
            })
        }
        _ => None,
    }
}

//! When to try a shortcut that pays only on some matrices.

/// The most turns between two tries.
const LONGEST: u32 = 32;

/// The more often in a row the shortcut has failed, the later comes the next try.
#[derive(Default)]
pub struct Backoff {
    pause: u32,
    failures: u32,
}

impl Backoff {
    /// Lets the turns before the next try pass, and returns their number.
    #[inline(always)]
    pub fn take_pause(&mut self) -> usize {
        std::mem::take(&mut self.pause) as usize
    }

    /// Whether this turn has a try, and it succeeds.
    #[inline(always)]
    pub fn attempt(&mut self, shortcut: impl FnOnce() -> bool) -> bool {
        if self.pause > 0 {
            self.pause -= 1;
            return false;
        }
        let succeeds = shortcut();
        self.failures = if succeeds { 0 } else { (self.failures + 1).min(2 * LONGEST) };
        // Pauses of changing lengths cannot keep missing a pattern that has a period.
        self.pause = (self.failures / 2).saturating_sub(1);
        self.failures -= 8 * u32::from(self.failures == 2 * LONGEST);
        succeeds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortcut_that_fails_is_seldom_tried_and_soon_taken_up_again() {
        let (mut backoff, mut tries) = (Backoff::default(), 0);
        for _ in 0..1000 {
            backoff.attempt(|| {
                tries += 1;
                false
            });
        }
        assert!((40..80).contains(&tries), "{tries}");
        let taken = (0..100).filter(|_| backoff.attempt(|| true)).count();
        assert!(taken >= 100 - LONGEST as usize);
    }
}

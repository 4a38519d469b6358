//! The thresholds of the GPU's sampled products, measured on an H100.

/// By entries: enough for a cache line of packs. Each lane holds a partial sum for every lane's entry.
pub const MOST_LANES: usize = 8;
/// By rows: a lane's packs of a dot product at a time. With fewer the exchanges cost more, and with
/// more the registers hold too few entries.
pub const MOST_PACKS: usize = 2;
/// By rows: those that a team takes in turn.
pub const MOST_TURNS: usize = 4;

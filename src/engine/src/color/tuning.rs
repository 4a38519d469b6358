use crate::runtime::gpu::Device;

/// The lanes for a vertex: each takes about one batch of a mean row's neighbours.
pub fn lanes(device: &Device, mean_degree: usize) -> usize {
    (mean_degree / 4).clamp(1, device.wave).next_power_of_two()
}

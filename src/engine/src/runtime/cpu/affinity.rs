//! The processors that the job was given, which may be more than the calling thread's.
//!
//! An OpenMP runtime that binds its threads narrows the first one to a single place, often before
//! `main`. Threads that we start would inherit that, and all share one core.

use std::env;
use std::num::NonZero;

use libloading::os::unix::Library;

use crate::runtime::process::mapped_files;

/// Any of these may make an OpenMP runtime bind threads.
const BINDING: [&str; 4] = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];

#[derive(Clone, Copy)]
pub struct Processors(libc::cpu_set_t);

impl Processors {
    /// Those of the calling thread, of the process's first thread, and of OpenMP's places. `None`
    /// if the machine has more than a set can hold.
    pub fn of_the_job() -> Option<Self> {
        let own = Self::of(0)?;
        // SAFETY: it has no preconditions.
        let mut all = Self::of(unsafe { libc::getpid() })?;
        (0..libc::CPU_SETSIZE as usize).filter(|k| own.has(*k)).for_each(|k| all.add(k));
        if BINDING.iter().any(|name| env::var_os(name).is_some()) {
            openmp_runtimes().for_each(|runtime| _ = all.add_places(&runtime));
        }
        Some(all)
    }

    /// How many threads can run on them at once, within the control group's quota.
    pub fn parallelism(&self) -> Option<NonZero<usize>> {
        // std knows the quota, but counts only the processors of the thread that asks.
        let own = Self::of(0)?;
        // SAFETY: both are whole sets, and the calling thread is alive.
        unsafe {
            if libc::CPU_EQUAL(&self.0, &own.0) {
                return std::thread::available_parallelism().ok();
            }
            self.bind(libc::pthread_self());
            let count = std::thread::available_parallelism().ok();
            own.bind(libc::pthread_self());
            count
        }
    }

    /// # Safety
    /// The thread must be alive.
    pub unsafe fn bind(&self, thread: libc::pthread_t) {
        // SAFETY: the caller's promise, and the set has the stated size.
        unsafe { libc::pthread_setaffinity_np(thread, size_of_val(&self.0), &self.0) };
    }

    fn of(thread: libc::pid_t) -> Option<Self> {
        // SAFETY: zeros are the empty set, which has the stated size.
        unsafe {
            let mut set = std::mem::zeroed();
            (libc::sched_getaffinity(thread, size_of_val(&set), &mut set) == 0).then_some(Self(set))
        }
    }

    fn has(&self, processor: usize) -> bool {
        // SAFETY: it checks its bounds.
        unsafe { libc::CPU_ISSET(processor, &self.0) }
    }

    fn add(&mut self, processor: usize) {
        if processor < libc::CPU_SETSIZE as usize {
            // SAFETY: within the set.
            unsafe { libc::CPU_SET(processor, &mut self.0) }
        }
    }

    fn add_places(&mut self, openmp: &Library) -> Result<(), libloading::Error> {
        // SAFETY: OpenMP 4.5 gives the functions these types, and each list has the size it asks for.
        unsafe {
            let places = openmp.get::<unsafe extern "C" fn() -> i32>(b"omp_get_num_places")?;
            let size =
                openmp.get::<unsafe extern "C" fn(i32) -> i32>(b"omp_get_place_num_procs")?;
            let list =
                openmp.get::<unsafe extern "C" fn(i32, *mut i32)>(b"omp_get_place_proc_ids")?;
            for place in 0..places() {
                let mut processors = vec![0; size(place).max(0) as usize];
                list(place, processors.as_mut_ptr());
                processors.into_iter().for_each(|processor| self.add(processor as usize));
            }
        }
        Ok(())
    }
}

/// The program's own, and those that Python's wheels load privately, under names of their own.
fn openmp_runtimes() -> impl Iterator<Item = Library> {
    let files = mapped_files().into_iter().filter(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        ["libgomp", "libomp", "libiomp", "libnvomp"].iter().any(|stem| name.starts_with(stem))
    });
    // SAFETY: nothing is loaded, so no initialiser runs.
    let open =
        |file| unsafe { Library::open(Some(file), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
    files.filter_map(open).chain([Library::this()])
}

//! The order of work, and when its results may be used.

use crate::harness::*;
use simgpu::api::*;
use std::thread;

/// Starts to copy 42 from the device to the host.
fn start_readback(stream: usize) -> *mut i64 {
    let host = Box::into_raw(Box::new(0));
    // SAFETY: the destination is never freed.
    ok(unsafe { hipMemcpyDtoHAsync(host as usize, upload(&[42_i64]), 8, stream) });
    host
}

fn read(host: *const i64) -> i64 {
    // SAFETY: the tests pass memory that the host may touch.
    unsafe { host.read_volatile() }
}

fn has_watchpoints() -> bool {
    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap();
    let mut targets = descriptors.filter_map(|entry| entry.ok()?.path().read_link().ok());
    targets.any(|target| target.to_string_lossy().contains("perf_event"))
}

cases! {
    a_result_may_be_read_after_synchronising {
        let stream = new_stream();
        let host = start_readback(stream);
        ok(hipStreamSynchronize(stream));
        assert_eq!(read(host), 42);
    }

    synchronising_after_the_read => ["hipMemcpyDtoHAsync", "before the stream was synchronised"] {
        let stream = new_stream();
        assert!(f64::from_bits(read(start_readback(stream)) as u64).is_nan());
        // Without watchpoints, only a copy that is never waited for can be reported.
        if has_watchpoints() {
            ok(hipStreamSynchronize(stream));
        }
    }

    synchronising_the_wrong_stream => ["hipMemcpyDtoHAsync", "before the stream was synchronised"] {
        let host = start_readback(new_stream());
        ok(hipStreamSynchronize(new_stream()));
        assert_ne!(read(host), 42);
    }

    reusing_the_destination_of_a_pending_copy => ["the host used the result before"] {
        // SAFETY: the pointer is valid.
        unsafe { start_readback(NULL_STREAM).write_volatile(7) };
        ok(hipDeviceSynchronize());
    }

    a_result_may_be_passed_on_within_its_stream {
        let (stream, device) = (new_stream(), allocate(8));
        let host = start_readback(stream);
        // SAFETY: both have eight bytes.
        ok(unsafe { hipMemcpyHtoDAsync(device, host as usize, 8, stream) });
        assert_eq!(download::<i64>(device, 1), [42]);
    }

    a_pageable_source_may_change_once_the_call_returns {
        let (mut host, device) = (5_i64, allocate(8));
        // SAFETY: both have eight bytes.
        unsafe {
            ok(hipMemcpyHtoDAsync(device, &raw const host as usize, 8, NULL_STREAM));
            (&raw mut host).write_volatile(6);
        }
        assert_eq!(download::<i64>(device, 1), [5]);
    }

    a_stream_waits_for_what_hip_orders_before_it_and_nothing_else {
        let (kernel, x) = (append_digit(), get(|out| hipHostMalloc(out, 8, 0)));
        let (a, b) = (new_stream(), new_stream());
        let apart = get(|out| hipStreamCreateWithFlags(out, 1));
        for (stream, digit) in [(apart, 1), (a, 2), (NULL_STREAM, 3), (a, 4), (b, 5)] {
            kernel.launch(ONE_THREAD, stream, &[x, digit]);
        }
        assert_eq!(read(x as _), 0);
        for (stream, digits) in [(b, 235), (NULL_STREAM, 2354), (apart, 23541)] {
            ok(hipStreamSynchronize(stream));
            assert_eq!(read(x as _), digits);
        }
    }

    using_a_destroyed_stream => ["hipStreamSynchronize: stream", "was destroyed"] {
        let stream = new_stream();
        ok(hipStreamDestroy(stream));
        hipStreamSynchronize(stream);
    }

    many_host_threads_share_the_device {
        let kernel = append_digit();
        let work = move |digit: usize| {
            let stream = new_stream();
            for _ in 0..200 {
                let (x, mut host) = (get(|out| hipMallocAsync(out, 8, stream)), 0);
                ok(hipMemsetD8Async(x, 0, 8, stream));
                (0..3).for_each(|_| kernel.launch(ONE_THREAD, stream, &[x, digit]));
                // SAFETY: `host` outlives the copy.
                ok(unsafe { hipMemcpyDtoHAsync(&raw mut host as usize, x, 8, stream) });
                ok(hipFreeAsync(x, stream));
                ok(hipStreamSynchronize(stream));
                assert_eq!(host, 111 * digit);
                ok(hipFree(allocate(100)));
            }
        };
        thread::scope(|scope| (1..9).for_each(|digit| drop(scope.spawn(move || work(digit)))));
    }
}

//! Graph capture.

use crate::harness::*;
use simgpu::api::*;

const RELAXED: i32 = 2;

fn begin_capture() -> usize {
    let stream = new_stream();
    ok(hipStreamBeginCapture(stream, 0));
    stream
}

cases! {
    a_graph_runs_at_each_launch_and_not_before {
        let (kernel, x) = (append_digit(), upload(&[0_i64]));
        let stream = begin_capture();
        assert_eq!(get(|out| hipStreamIsCapturing(stream, out)), 1);
        (1..3).for_each(|digit| kernel.launch(ONE_THREAD, stream, &[x, digit]));
        let graph = get(|out| hipStreamEndCapture(stream, out));
        let executable = get(|out| hipGraphInstantiate(out, graph, 0, 0, 0));
        ok(hipGraphDestroy(graph));
        for digits in [0, 12, 1212] {
            assert_eq!(download::<i64>(x, 1), [digits]);
            // SAFETY: the graph names no host memory.
            ok(unsafe { hipGraphLaunch(executable, stream) });
        }
    }

    a_relaxed_thread_may_allocate {
        begin_capture();
        let mut mode = RELAXED;
        ok(hipThreadExchangeStreamCaptureMode(Some(&mut mode)));
        assert_eq!(mode, 0);
        assert_ne!(allocate(8), 0);
    }

    allocating => ["hipMalloc during graph capture"] {
        begin_capture();
        allocate(8);
    }

    freeing => ["hipFree during graph capture"] {
        let device = allocate(8);
        begin_capture();
        hipFree(device);
    }

    allocating_on_the_stream => ["hipMallocAsync on a stream during graph capture"] {
        hipMallocAsync(Some(&mut 0), 8, begin_capture());
    }

    freeing_on_the_stream => ["hipFreeAsync on a stream during graph capture"] {
        hipFreeAsync(allocate(8), begin_capture());
    }

    synchronising_the_stream => ["hipStreamSynchronize on a stream during graph capture"] {
        hipStreamSynchronize(begin_capture());
    }

    synchronising_the_device => ["hipDeviceSynchronize during graph capture"] {
        begin_capture();
        hipDeviceSynchronize();
    }

    launching_on_the_null_stream => ["hipModuleLaunchKernel uses the null stream during"] {
        let (kernel, x) = (append_digit(), allocate(8));
        begin_capture();
        kernel.launch(ONE_THREAD, NULL_STREAM, &[x, 1]);
    }
}

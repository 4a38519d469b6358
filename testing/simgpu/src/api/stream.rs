//! Streams and graphs. Their handles are numbers, not pointers.

use super::{CAPTURE_IMPLICIT, ILLEGAL_STATE, INVALID_VALUE, SUCCESS, Status, answer, refuse};
use crate::capture::{Capture, Graph, Mode, THREAD_MODE, UserObject};
use crate::queue::{self, NULL_STREAM, Queue};
use std::sync::Arc;

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreate(out: Option<&mut usize>) -> Status {
    hipStreamCreateWithFlags(out, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreateWithFlags(out: Option<&mut usize>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    answer(out, queue::lock().create_stream(flags & NON_BLOCKING == 0))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamDestroy(stream: usize) -> Status {
    if stream == NULL_STREAM {
        return refuse(INVALID_VALUE);
    }
    queue::lock().destroy_stream("hipStreamDestroy", stream);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize(stream: usize) -> Status {
    queue::lock().synchronize("hipStreamSynchronize", stream);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamIsCapturing(stream: usize, out: Option<&mut i32>) -> Status {
    let mut queue = queue::lock();
    if stream == NULL_STREAM && queue.null_stream_is_entangled() {
        return refuse(CAPTURE_IMPLICIT);
    }
    let stream = queue.stream("hipStreamIsCapturing", stream);
    answer(out, stream.is_some_and(|stream| stream.capture.is_some()).into())
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo(
    stream: usize,
    out: Option<&mut i32>,
    id: Option<&mut u64>,
) -> Status {
    let status = hipStreamIsCapturing(stream, out);
    let mut queue = queue::lock();
    let stream = queue.stream("hipStreamGetCaptureInfo", stream);
    if let (Some(capture), Some(id)) = (stream.and_then(|stream| stream.capture.as_ref()), id) {
        *id = capture.id;
    }
    status
}

/// The graph's handle is the capture's number, and serves only to give it user objects.
#[unsafe(no_mangle)]
pub extern "C" fn hipStreamGetCaptureInfo_v2(
    stream: usize,
    out: Option<&mut i32>,
    id: Option<&mut u64>,
    graph: Option<&mut u64>,
    _nodes: usize,
    _count: usize,
) -> Status {
    let mut number = 0;
    let status = hipStreamGetCaptureInfo(stream, out, Some(&mut number));
    [id, graph].into_iter().flatten().for_each(|place| *place = number);
    status
}

/// It has one reference, which must be moved to a graph that is being captured.
#[unsafe(no_mangle)]
pub extern "C" fn hipUserObjectCreate(
    out: Option<&mut *mut UserObject>,
    data: usize,
    destroy: Option<extern "C" fn(usize)>,
    references: u32,
    flags: u32,
) -> Status {
    let (Some(destroy), 1, 1) = (destroy, references, flags) else { return refuse(INVALID_VALUE) };
    answer(out, Box::into_raw(Box::new(UserObject { destroy, data })))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphRetainUserObject(
    graph: u64,
    object: *mut UserObject,
    references: u32,
    flags: u32,
) -> Status {
    let mut queue = queue::lock();
    let (Some(capture), 1, 1) = (queue.capture(graph), references, flags) else {
        return refuse(INVALID_VALUE);
    };
    // SAFETY: the caller gives up the reference that `hipUserObjectCreate` gave it.
    capture.graph.objects.push(Arc::from(unsafe { Box::from_raw(object) }));
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hipThreadExchangeStreamCaptureMode(mode: Option<&mut i32>) -> Status {
    match mode.as_deref().copied().and_then(Mode::decode) {
        Some(new) => answer(mode, THREAD_MODE.replace(new) as i32),
        None => refuse(INVALID_VALUE),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamBeginCapture(stream: usize, mode: i32) -> Status {
    match (queue::lock().stream("hipStreamBeginCapture", stream), Mode::decode(mode)) {
        (Some(stream), Some(mode)) if stream.capture.is_none() => {
            stream.capture = Some(Capture::new(mode));
            SUCCESS
        }
        (Some(_), Some(_)) => refuse(ILLEGAL_STATE),
        _ => refuse(INVALID_VALUE),
    }
}

fn keep(queue: &mut Queue, graph: Graph, out: Option<&mut usize>) -> Status {
    let handle = queue.new_handle();
    queue.graphs.insert(handle, graph);
    answer(out, handle)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamEndCapture(stream: usize, out: Option<&mut usize>) -> Status {
    let mut queue = queue::lock();
    match queue.stream("hipStreamEndCapture", stream).and_then(|stream| stream.capture.take()) {
        Some(capture) => keep(&mut queue, capture.graph, out),
        None => refuse(ILLEGAL_STATE),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphInstantiate(
    out: Option<&mut usize>,
    graph: usize,
    _error_node: usize,
    _log: usize,
    _log_size: usize,
) -> Status {
    let mut queue = queue::lock();
    let Some(graph) = queue.graphs.get(&graph).cloned() else { return refuse(INVALID_VALUE) };
    keep(&mut queue, graph, out)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipGraphLaunch(graph: usize, stream: usize) -> Status {
    let mut queue = queue::lock();
    let Some(graph) = queue.graphs.get(&graph).cloned() else { return refuse(INVALID_VALUE) };
    for work in graph.work {
        // SAFETY: host memory that a graph names must outlive its launches.
        unsafe { queue.submit(stream, work) };
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphDestroy(graph: usize) -> Status {
    queue::lock().graphs.remove(&graph).map_or_else(|| refuse(INVALID_VALUE), |_| SUCCESS)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGraphExecDestroy(graph: usize) -> Status {
    hipGraphDestroy(graph)
}

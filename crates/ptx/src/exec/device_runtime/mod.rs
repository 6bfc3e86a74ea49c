//! The device runtime, through which kernels launch kernels.
//!
//! The toolkit's own library reaches the driver by private calls, so these take the place of its public functions.
//! Each is given the words of its arguments, with a `dim3` as three.

mod launch;
mod query;
mod stream;
mod transfer;

use lanes::{Mask, Row};
use machine::fault::{Access, Cause};
use machine::memory::Poison;
use machine::nested::{Deed, Refusal, Runtime};

use super::builtin::{Builtin, Caller, Outcome};
use crate::warp::Request;

const SUCCESS: u64 = 0;
const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
const INVALID_FUNCTION: u32 = 98;
const INVALID_HANDLE: u32 = 400;

/// Each with the number of words that it reads.
pub(super) const FUNCTIONS: &[(&str, usize, Builtin)] = &[
    ("cudaGetParameterBuffer", 2, launch::plain_buffer),
    ("cudaGetParameterBufferV2", 8, launch::configured_buffer),
    ("cudaLaunchDevice", 10, launch::launch_plain),
    ("cudaLaunchDeviceV2", 2, launch::launch_configured),
    ("cudaStreamCreateWithFlags", 2, stream::create_stream),
    ("cudaStreamDestroy", 1, stream::destroy_stream),
    ("cudaStreamWaitEvent", 2, stream::await_event),
    ("cudaEventCreateWithFlags", 2, stream::create_event),
    ("cudaEventDestroy", 1, stream::destroy_event),
    ("cudaEventRecord", 2, stream::record_event),
    ("cudaEventRecordWithFlags", 2, stream::record_event),
    ("cudaMalloc", 2, transfer::allocate),
    ("cudaFree", 1, super::builtin::free),
    ("cudaMemcpyAsync", 5, transfer::copy),
    ("cudaMemcpy2DAsync", 8, transfer::copy_rows),
    ("cudaMemcpy3DAsync", 2, transfer::copy_volume),
    ("cudaMemsetAsync", 4, transfer::fill),
    ("cudaMemset2DAsync", 6, transfer::fill_rows),
    ("cudaMemset3DAsync", 9, transfer::fill_volume),
    // A conditional handle is the address of its value.
    ("cudaGraphSetConditional", 2, |caller, words| caller.give(words[0], 4, words[1])),
    ("cudaGetLastError", 0, |caller, _| Ok(std::mem::take(caller.last_error()).into())),
    ("cudaPeekAtLastError", 0, |caller, _| Ok((*caller.last_error()).into())),
    ("cudaGetDevice", 1, query::device),
    ("cudaGetDeviceCount", 1, query::device_count),
    ("cudaRuntimeGetVersion", 1, query::version),
    ("cudaDeviceGetAttribute", 3, query::attribute),
    ("cudaDeviceGetLimit", 2, query::limit),
    ("cudaFuncGetAttributes", 2, query::kernel_attributes),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessor", 4, query::occupancy),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", 4, query::occupancy),
];

/// The function that a symbol stands for, and whether its null stream is the calling thread's own.
pub(super) fn find(symbol: &str) -> Option<(usize, Builtin, bool)> {
    let name = symbol.strip_prefix("__cudaCDP2").or(symbol.strip_prefix("cuda"))?;
    let (name, is_per_thread) = name.strip_suffix("_ptsz").map_or((name, false), |name| (name, true));
    let found = FUNCTIONS.iter().find(|(known, ..)| known.strip_prefix("cuda") == Some(name));
    found.map(|&(_, words, function)| (words, function, is_per_thread))
}

/// What the runtime keeps for a warp.
#[derive(Clone, Default)]
pub struct Session {
    last_errors: Row<u32>,
    /// How many streams and events its lanes have made.
    handles: u32,
}

impl<'a> Caller<'_, 'a> {
    fn session(&mut self) -> &mut Session {
        self.exec.warp.session.get_or_insert_default()
    }

    fn last_error(&mut self) -> &mut u32 {
        let lane = self.lane;
        &mut self.session().last_errors[lane]
    }

    fn runtime(&self) -> Outcome<&'a dyn Runtime> {
        let runtime = self.exec.context.running.domain.runtime();
        runtime.ok_or_else(|| Cause::Unsupported("the device runtime, with no API to serve it".into()).into())
    }

    /// Ends a call with an error.
    fn fail(&mut self, code: u32, reason: impl Into<String>) -> Outcome<u64> {
        *self.last_error() = code;
        self.exec.context.refuse(&self.origin(), &Refusal { code, reason: reason.into() });
        Ok(code.into())
    }

    /// Stores a result, and ends a call with success.
    fn give(&mut self, address: u64, size: u32, value: u64) -> Outcome<u64> {
        let request = Request::new(None, Access::Write, size);
        self.exec.access(self.op, request, self.lane, address, |place| {
            place.write(&value.to_le_bytes());
            place.set_poison(0, size, Poison::NONE);
        })?;
        if self.exec.is_watched()
            && let Some(place) = self.exec.tracked_place(self.op, request, address)
        {
            place.set_poison(0, size, Poison::NONE);
        }
        Ok(SUCCESS)
    }

    /// Ends a call by adding to a stream.
    fn enqueue(&mut self, stream: u64, deed: impl FnOnce() -> Option<Deed>) -> Outcome<u64> {
        let Some(queue) = self.queue(stream) else {
            return self.fail(INVALID_HANDLE, format!("{stream:#x} is not a stream that a kernel has made"));
        };
        if let Some(ticket) = self.exec.context.enqueue(queue, deed) {
            self.exec.observe(self.op, Mask::only(self.lane), |observer, at| observer.enqueue(at, ticket));
        }
        Ok(SUCCESS)
    }
}

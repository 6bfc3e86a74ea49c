//! Events.

use super::constants::{EVENT_FLAGS, EVENT_RECORD_FLAGS};
use super::require;
use crate::api::{Call, Out, entry_points};
use crate::gpu::{Context, Error, Event, Handle, Operation, Result, Stream};

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
const ALL_FLAGS: u32 = 7;

/// Reads the flags of a record or a wait. The one flag asks a capture for a node, and is invalid outside one.
pub fn is_external(call: &Call, stream: &Stream, flags: u32) -> Result<bool> {
    require(flags <= 1)?;
    if flags == 1 && call.is_cuda() && !stream.is_captured() {
        return Err(Error::IllegalState
            .because("the flag for external events needs a stream that is being captured".into()));
    }
    Ok(flags == 1)
}

entry_points!(
    const TOPIC: &str = "Events";

    #[names(cudart(cudaEventCreate), hip(hipEventCreate))]
    fn create(call: &Call, event: Out<Handle<Event>>) -> Result<()> {
        create_with_flags(call, event, 0)
    }

    /// An event that may be shared between processes is an ordinary one until it is shared.
    #[names(cuda(cuEventCreate), cudart(cudaEventCreateWithFlags))]
    pub fn create_with_flags(
        call: &Call,
        event: Out<Handle<Event>>,
        #[shown(of(&EVENT_FLAGS))] flags: u32,
    ) -> Result<()> {
        let timed = flags & DISABLE_TIMING == 0;
        require(flags <= ALL_FLAGS && !(timed && flags & INTERPROCESS != 0))?;
        event.check()?.set(call.context()?.create_event(timed).handle)
    }

    #[names(cuda(cuEventDestroy, cuEventDestroy_v2), cudart(cudaEventDestroy), hip(hipEventDestroy))]
    fn destroy(call: &Call, event: Handle<Event>) -> Result<()> {
        call.gpu()?.events.remove(event)?.context.check_usable()
    }

    #[names(cuda(cuEventRecord(ptsz)), cudart(cudaEventRecord(ptsz)), hip(hipEventRecord(spt)))]
    pub fn record(call: &Call, event: Handle<Event>, stream: Handle<Stream>) -> Result<()> {
        record_with_flags(call, event, stream, 0)
    }

    #[names(
        cuda(cuEventRecordWithFlags(ptsz)),
        cudart(cudaEventRecordWithFlags(ptsz)),
        hip(hipEventRecordWithFlags)
    )]
    fn record_with_flags(
        call: &Call,
        event: Handle<Event>,
        stream: Handle<Stream>,
        #[shown(of(&EVENT_RECORD_FLAGS))] flags: u32,
    ) -> Result<()> {
        let (event, stream) = (call.gpu()?.events.get(event)?, call.stream(stream)?);
        if event.context.id != stream.context.id {
            return Err(Error::InvalidHandle);
        }
        stream.enqueue(Operation::Record { event, external: is_external(call, &stream, flags)? })
    }

    #[names(cuda(cuCtxRecordEvent))]
    fn record_context(call: &Call, context: Handle<Context>, event: Handle<Event>) -> Result<()> {
        call.context_or_current(context)?.record(&*call.gpu()?.events.get(event)?)
    }

    #[names(cuda(cuCtxWaitEvent))]
    fn hold_context(call: &Call, context: Handle<Context>, event: Handle<Event>) -> Result<()> {
        call.context_or_current(context)?.hold_until(&*call.gpu()?.events.get(event)?)
    }

    #[names(cuda(cuEventQuery), cudart(cudaEventQuery), hip(hipEventQuery))]
    fn query(call: &Call, event: Handle<Event>) -> Result<()> {
        call.gpu()?.events.get(event)?.query()
    }

    #[names(cuda(cuEventSynchronize), cudart(cudaEventSynchronize), hip(hipEventSynchronize))]
    fn synchronize(call: &Call, event: Handle<Event>) -> Result<()> {
        call.gpu()?.events.get(event)?.synchronize()
    }

    #[names(
        cuda(cuEventElapsedTime, cuEventElapsedTime_v2),
        cudart(cudaEventElapsedTime),
        cudart12(cudaEventElapsedTime_v2),
        hip(hipEventElapsedTime)
    )]
    fn elapsed(call: &Call, milliseconds: Out<f32>, start: Handle<Event>, end: Handle<Event>) -> Result<()> {
        let events = &call.gpu()?.events;
        milliseconds.check()?.set((events.get(end)?.seconds_since(&*events.get(start)?)? * 1e3) as f32)
    }
);

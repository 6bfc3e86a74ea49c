//! Streams and the host functions that run in them.

use std::ffi::c_void;
use std::sync::Arc;

use super::caller::Ordinal;
use super::constants::{EVENT_WAIT_FLAGS, LAUNCH_ATTRIBUTE, STREAM_FLAGS};
use super::launch_attribute::{self, Value};
use super::require;
use crate::api::{Call, In, Out, Type, entry_points, shown};
use crate::gpu::{Context, Error, Event, Handle, HostFunction, Operation, Result, Stream};

const NON_BLOCKING: u32 = 1;

/// The program's `void *`, which is only handed back to it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

shown!(UserData = Type::Opaque);

// SAFETY: the API says that callbacks run on another thread; the pointer is never followed here.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

pub type HostFn = Option<extern "C" fn(UserData)>;
type StreamCallback = Option<extern "C" fn(Handle<Stream>, u32, UserData)>;

/// A `cudaHostFn_t`, which is not called once a kernel has faulted.
pub fn host_function(function: HostFn, data: UserData) -> Result<HostFunction> {
    let function = function.ok_or(Error::InvalidValue)?;
    let run = Arc::new(move |outcome: Result<()>| {
        if outcome.is_ok() {
            function(data);
        }
    });
    Ok(HostFunction { run, address: function as usize, data: data.0.addr() })
}

entry_points!(
    const TOPIC: &str = "Streams";

    #[names(cudart(cudaStreamCreate), hip(hipStreamCreate))]
    fn create(call: &Call, stream: Out<Handle<Stream>>) -> Result<()> {
        create_with_flags(call, stream, 0)
    }

    #[names(cuda(cuStreamCreate), cudart(cudaStreamCreateWithFlags), hip(hipStreamCreateWithFlags))]
    fn create_with_flags(
        call: &Call,
        stream: Out<Handle<Stream>>,
        #[shown(of(&STREAM_FLAGS))] flags: u32,
    ) -> Result<()> {
        create_with_priority(call, stream, flags, Stream::LEAST_PRIORITY)
    }

    #[names(
        cuda(cuStreamCreateWithPriority),
        cudart(cudaStreamCreateWithPriority),
        hip(hipStreamCreateWithPriority)
    )]
    fn create_with_priority(
        call: &Call,
        stream: Out<Handle<Stream>>,
        #[shown(of(&STREAM_FLAGS))] flags: u32,
        priority: i32,
    ) -> Result<()> {
        require(flags <= NON_BLOCKING)?;
        stream.check()?.set(call.context()?.create_stream(flags != NON_BLOCKING, priority).handle)
    }

    /// Work that is already in the stream still runs.
    #[names(cuda(cuStreamDestroy, cuStreamDestroy_v2), cudart(cudaStreamDestroy), hip(hipStreamDestroy))]
    fn destroy(call: &Call, stream: Handle<Stream>) -> Result<()> {
        let stream = call.gpu()?.streams.remove(stream)?;
        stream.abandon_capture();
        stream.context.check_usable()
    }

    #[names(
        cuda(cuStreamSynchronize(ptsz)),
        cudart(cudaStreamSynchronize(ptsz)),
        hip(hipStreamSynchronize(spt))
    )]
    fn synchronize(call: &Call, stream: Handle<Stream>) -> Result<()> {
        call.stream(stream)?.synchronize()
    }

    #[names(cuda(cuStreamQuery(ptsz)), cudart(cudaStreamQuery(ptsz)), hip(hipStreamQuery(spt)))]
    fn query(call: &Call, stream: Handle<Stream>) -> Result<()> {
        call.stream(stream)?.query()
    }

    #[names(cuda(cuStreamWaitEvent(ptsz)), cudart(cudaStreamWaitEvent(ptsz)), hip(hipStreamWaitEvent(spt)))]
    fn wait_for_event(
        call: &Call,
        stream: Handle<Stream>,
        event: Handle<Event>,
        #[shown(of(&EVENT_WAIT_FLAGS))] flags: u32,
    ) -> Result<()> {
        let (event, stream) = (call.gpu()?.events.get(event)?, call.stream(stream)?);
        stream.enqueue(Operation::Wait { event, external: super::event::is_external(call, &stream, flags)? })
    }

    #[names(cuda(cuLaunchHostFunc(ptsz)), cudart(cudaLaunchHostFunc(ptsz)), hip(hipLaunchHostFunc(spt)))]
    fn launch_host_function(
        call: &Call,
        stream: Handle<Stream>,
        function: HostFn,
        data: UserData,
    ) -> Result<()> {
        call.stream(stream)?.enqueue(Operation::Host(host_function(function, data)?))
    }

    /// The mode says whether the thread that runs the function blocks or spins meanwhile.
    #[names(cuda(cuLaunchHostFunc_v2(ptsz)), cudart13(cudaLaunchHostFunc_v2(ptsz)))]
    fn launch_host_function_in_mode(
        call: &Call,
        stream: Handle<Stream>,
        function: HostFn,
        data: UserData,
        mode: u32,
    ) -> Result<()> {
        require(mode <= 1)?;
        launch_host_function(call, stream, function, data)
    }

    /// Unlike a host function, a callback is called after a fault too, and is told of it.
    #[names(
        cuda(cuStreamAddCallback(ptsz)),
        cudart(cudaStreamAddCallback(ptsz)),
        hip(hipStreamAddCallback(spt))
    )]
    fn add_callback(
        call: &Call,
        stream: Handle<Stream>,
        callback: StreamCallback,
        data: UserData,
        flags: u32,
    ) -> Result<()> {
        require(flags == 0)?;
        let callback = callback.ok_or(Error::InvalidValue)?;
        let call = *call;
        let run = Arc::new(move |outcome: Result<()>| {
            callback(stream, outcome.map_or_else(|error| call.code(&error), |()| 0), data);
        });
        let stream = call.stream(stream)?;
        stream.forbid_capture()?;
        stream.enqueue(Operation::Host(HostFunction { run, address: callback as usize, data: data.0.addr() }))
    }

    #[names(cuda(cuStreamGetFlags(ptsz)), cudart(cudaStreamGetFlags(ptsz)), hip(hipStreamGetFlags(spt)))]
    fn get_flags(
        call: &Call,
        stream: Handle<Stream>,
        #[shown(of(&STREAM_FLAGS))] flags: Out<u32>,
    ) -> Result<()> {
        flags.set(if call.stream(stream)?.is_blocking() { 0 } else { NON_BLOCKING })
    }

    #[names(
        cuda(cuStreamGetPriority(ptsz)),
        cudart(cudaStreamGetPriority(ptsz)),
        hip(hipStreamGetPriority(spt))
    )]
    fn get_priority(call: &Call, stream: Handle<Stream>, priority: Out<i32>) -> Result<()> {
        priority.set(call.stream(stream)?.hints.lock().priority)
    }

    #[names(cuda(cuStreamGetId(ptsz)), cudart(cudaStreamGetId(ptsz)), hip(hipStreamGetId))]
    fn get_id(call: &Call, stream: Handle<Stream>, id: Out<u64>) -> Result<()> {
        id.set(call.stream(stream)?.handle.id())
    }

    #[names(cuda(cuStreamGetDevice(ptsz)), cudart(cudaStreamGetDevice(ptsz)), hip(hipStreamGetDevice))]
    fn get_device(call: &Call, stream: Handle<Stream>, device: Out<Ordinal>) -> Result<()> {
        device.set(call.stream(stream)?.context.device.ordinal)
    }

    #[names(cuda(cuStreamGetCtx(ptsz)))]
    fn get_context(call: &Call, stream: Handle<Stream>, context: Out<Handle<Context>>) -> Result<()> {
        context.set(call.stream(stream)?.context.handle)
    }

    #[names(cuda(cuStreamGetCtx_v2(ptsz)))]
    fn get_contexts(
        call: &Call,
        stream: Handle<Stream>,
        context: Out<Handle<Context>>,
        green_context: Out<u64>,
    ) -> Result<()> {
        context.offer(call.stream(stream)?.context.handle);
        green_context.offer(0);
        Ok(())
    }

    #[names(
        cuda(cuStreamGetAttribute(ptsz)),
        cudart(cudaStreamGetAttribute(ptsz)),
        hip(hipStreamGetAttribute)
    )]
    fn get_attribute(
        call: &Call,
        stream: Handle<Stream>,
        #[shown(of(&LAUNCH_ATTRIBUTE))] number: u32,
        value: Out<Value>,
    ) -> Result<()> {
        let hints = *call.stream(stream)?.hints.lock();
        value.set(launch_attribute::stream_hint(hints, number)?)
    }

    #[names(
        cuda(cuStreamSetAttribute(ptsz)),
        cudart(cudaStreamSetAttribute(ptsz)),
        hip(hipStreamSetAttribute)
    )]
    fn set_attribute(
        call: &Call,
        stream: Handle<Stream>,
        #[shown(of(&LAUNCH_ATTRIBUTE))] number: u32,
        value: In<Value>,
    ) -> Result<()> {
        launch_attribute::set_stream_hint(&mut call.stream(stream)?.hints.lock(), number, value.get()?)
    }

    #[names(
        cuda(cuStreamCopyAttributes(ptsz)),
        cudart(cudaStreamCopyAttributes(ptsz)),
        hip(hipStreamCopyAttributes)
    )]
    fn copy_attributes(call: &Call, destination: Handle<Stream>, source: Handle<Stream>) -> Result<()> {
        let (destination, source) = (call.stream(destination)?, call.stream(source)?);
        require(destination.context.id == source.context.id)?;
        let hints = *source.hints.lock();
        *destination.hints.lock() = hints;
        Ok(())
    }
);

//! Contexts: primary and created ones, the thread's stack of them, their limits and their peers.

use std::sync::atomic::Ordering::Relaxed;

use super::caller::{self, Ordinal, with_context_stack};
use super::constants::{BANK_SIZE, CACHE_PREFERENCE, CONTEXT_FLAGS, LIMIT};
use super::require;
use crate::api::{Call, In, Out, entry_points, shown};
use crate::gpu::{Context, Error, Handle, Limit, Result, Stream};

const SCHEDULE_MASK: u32 = 0x07;
const MAP_HOST: u32 = 0x08;
const CORE_DUMPS: u32 = 0x60;
pub const SYNC_MEMOPS: u32 = 0x80;

/// What `cuCtxGetApiVersion` says of any context made through the current interface.
const CONTEXT_API_VERSION: u32 = 3020;

/// `CUctxCreateParams`.
#[repr(C)]
#[derive(Clone, Copy)]
struct CreateParameters {
    affinities: In<u8>,
    affinity_count: i32,
    graphics: In<u8>,
}

shown!(CreateParameters { affinities, affinity_count, graphics });

/// How the host waits and how local memory is kept change no result, so they are only remembered.
fn checked_flags(flags: u32) -> Result<u32> {
    require(flags <= 0xff && (flags & SCHEDULE_MASK).count_ones() <= 1)?;
    if flags & CORE_DUMPS != 0 {
        return Err(Error::unsupported("the core dump flags"));
    }
    Ok(flags)
}

pub fn limit(number: u32) -> Result<Limit> {
    Ok(match number {
        0 => Limit::StackSize,
        1 => Limit::PrintBufferSize,
        2 => Limit::HeapSize,
        3 => Limit::SynchronisationDepth,
        4 => Limit::PendingLaunches,
        5 => Limit::FetchGranularity,
        6 => Limit::PersistingCacheSize,
        7..=10 => return Err(Error::UnsupportedLimit),
        _ => return Err(Error::InvalidValue),
    })
}

entry_points!(
    const TOPIC: &str = "Contexts";

    #[names(cuda(cuCtxCreate, cuCtxCreate_v2), hip(hipCtxCreate))]
    fn create(
        call: &Call,
        context: Out<Handle<Context>>,
        #[shown(of(&CONTEXT_FLAGS))] flags: u32,
        device: Ordinal,
    ) -> Result<()> {
        context.check()?;
        let created = call.gpu()?.create_context(call.device(device)?, checked_flags(flags)?);
        with_context_stack(|stack| stack.push(created.handle));
        context.set(created.handle)
    }

    #[names(cuda(cuCtxCreate_v3))]
    fn create_with_affinity(
        call: &Call,
        context: Out<Handle<Context>>,
        _affinities: In<u8>,
        affinity_count: i32,
        #[shown(of(&CONTEXT_FLAGS))] flags: u32,
        device: Ordinal,
    ) -> Result<()> {
        if affinity_count != 0 {
            return Err(Error::unsupported("execution affinity"));
        }
        create(call, context, flags, device)
    }

    #[names(cuda(cuCtxCreate_v4))]
    fn create_with_parameters(
        call: &Call,
        context: Out<Handle<Context>>,
        parameters: In<CreateParameters>,
        #[shown(of(&CONTEXT_FLAGS))] flags: u32,
        device: Ordinal,
    ) -> Result<()> {
        match parameters.get() {
            Ok(given) if !given.graphics.is_null() => Err(Error::unsupported("sharing with graphics")),
            Ok(given) => {
                create_with_affinity(call, context, given.affinities, given.affinity_count, flags, device)
            }
            Err(_) => create(call, context, flags, device),
        }
    }

    #[names(cuda(cuCtxDestroy, cuCtxDestroy_v2), hip(hipCtxDestroy))]
    fn destroy(call: &Call, context: Handle<Context>) -> Result<()> {
        require(!context.is_null())?;
        call.gpu()?.destroy_context(context)?;
        with_context_stack(|stack| stack.pop_if(|current| *current == context));
        Ok(())
    }

    #[names(cuda(cuCtxAttach))]
    fn attach(call: &Call, context: Out<Handle<Context>>, flags: u32) -> Result<()> {
        require(flags == 0)?;
        let current = call.any_context()?;
        context.set(current.handle)?;
        current.attachments.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Making a context counts as its first attachment.
    #[names(cuda(cuCtxDetach))]
    fn detach(call: &Call, context: Handle<Context>) -> Result<()> {
        let current = call.any_context()?;
        if current.handle != context {
            return Err(Error::InvalidContext.because("only the current context can be detached".into()));
        }
        let left = current.attachments.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        if left.is_ok() { Ok(()) } else { destroy(call, context) }
    }

    #[names(cuda(cuCtxPushCurrent, cuCtxPushCurrent_v2), hip(hipCtxPushCurrent))]
    fn push(call: &Call, context: Handle<Context>) -> Result<()> {
        require(!context.is_null())?;
        call.gpu()?.device_of(context).map_err(|_| Error::InvalidContext)?;
        with_context_stack(|stack| stack.push(context));
        Ok(())
    }

    #[names(cuda(cuCtxPopCurrent, cuCtxPopCurrent_v2), hip(hipCtxPopCurrent))]
    fn pop(call: &Call, context: Out<Handle<Context>>) -> Result<()> {
        call.gpu()?;
        context.offer(with_context_stack(Vec::pop).ok_or(Error::InvalidContext)?);
        Ok(())
    }

    #[names(cuda(cuCtxSetCurrent), hip(hipCtxSetCurrent))]
    fn set_current(call: &Call, context: Handle<Context>) -> Result<()> {
        let gpu = call.gpu()?;
        if !context.is_null() {
            gpu.device_of(context).map_err(|_| Error::InvalidContext)?;
        }
        caller::make_current(context);
        Ok(())
    }

    #[names(cuda(cuCtxGetCurrent), hip(hipCtxGetCurrent))]
    fn get_current(call: &Call, context: Out<Handle<Context>>) -> Result<()> {
        call.gpu()?;
        context.set(caller::current_handle().unwrap_or_default())
    }

    #[names(cuda(cuCtxGetDevice_v2))]
    fn get_device(call: &Call, device: Out<Ordinal>, context: Handle<Context>) -> Result<()> {
        device.set(call.context_or_current(context)?.device.ordinal)
    }

    #[names(cuda(cuCtxGetId))]
    fn get_id(call: &Call, context: Handle<Context>, id: Out<u64>) -> Result<()> {
        id.set(call.context_or_current(context)?.id)
    }

    #[names(cuda(cuCtxGetApiVersion), hip(hipCtxGetApiVersion))]
    fn api_version(call: &Call, context: Handle<Context>, version: Out<u32>) -> Result<()> {
        call.context_or_current(context)?;
        version.set(CONTEXT_API_VERSION)
    }

    /// The runtime always maps pinned memory, and says so.
    #[names(cuda(cuCtxGetFlags), cudart(cudaGetDeviceFlags), hip(hipGetDeviceFlags, hipCtxGetFlags))]
    fn get_flags(call: &Call, #[shown(of(&CONTEXT_FLAGS))] flags: Out<u32>) -> Result<()> {
        flags.set(call.any_context()?.preferences.lock().flags | if call.is_runtime() { MAP_HOST } else { 0 })
    }

    #[names(cuda(cuCtxSetFlags), cudart(cudaSetDeviceFlags), hip(hipSetDeviceFlags))]
    fn set_flags(call: &Call, #[shown(of(&CONTEXT_FLAGS))] flags: u32) -> Result<()> {
        call.any_context()?.preferences.lock().flags = checked_flags(flags)?;
        Ok(())
    }

    #[names(
        cuda(cuCtxSynchronize),
        cudart(cudaDeviceSynchronize),
        cudart12(cudaThreadSynchronize),
        hip(hipDeviceSynchronize, hipCtxSynchronize)
    )]
    fn synchronize(call: &Call) -> Result<()> {
        synchronize_named(call, Handle::NULL)
    }

    #[names(cuda(cuCtxSynchronize_v2))]
    fn synchronize_named(call: &Call, context: Handle<Context>) -> Result<()> {
        let context = call.context_or_current(context)?;
        context.forbid_capture()?;
        context.synchronize()
    }

    #[names(cuda(cuDevicePrimaryCtxRetain), hip(hipDevicePrimaryCtxRetain))]
    fn retain_primary(call: &Call, context: Out<Handle<Context>>, device: Ordinal) -> Result<()> {
        context.check()?.set(call.device(device)?.retain_primary(call.gpu()?).handle)
    }

    #[names(cuda(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2), hip(hipDevicePrimaryCtxRelease))]
    fn release_primary(call: &Call, device: Ordinal) -> Result<()> {
        call.device(device)?.release_primary(call.gpu()?)
    }

    #[names(cuda(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2), hip(hipDevicePrimaryCtxReset))]
    fn reset_primary(call: &Call, device: Ordinal) -> Result<()> {
        call.device(device)?.reset_primary(call.gpu()?)
    }

    #[names(cudart(cudaDeviceReset), cudart12(cudaThreadExit), hip(hipDeviceReset))]
    fn reset(call: &Call) -> Result<()> {
        // A context that the program made through the driver is not the runtime's to destroy.
        let current = caller::current_handle().and_then(|handle| call.gpu().ok()?.context(handle).ok());
        if current.is_none_or(|context| context.is_primary()) || !call.is_cuda() {
            reset_primary(call, call.current_device()?.ordinal)?;
        }
        super::status::forget_last_error();
        Ok(())
    }

    #[names(
        cuda(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2),
        hip(hipDevicePrimaryCtxSetFlags)
    )]
    fn set_primary_flags(
        call: &Call,
        device: Ordinal,
        #[shown(of(&CONTEXT_FLAGS))] flags: u32,
    ) -> Result<()> {
        call.device(device)?.set_primary_flags(checked_flags(flags)?);
        Ok(())
    }

    #[names(cuda(cuDevicePrimaryCtxGetState), hip(hipDevicePrimaryCtxGetState))]
    fn primary_state(
        call: &Call,
        device: Ordinal,
        #[shown(of(&CONTEXT_FLAGS))] flags: Out<u32>,
        active: Out<i32>,
    ) -> Result<()> {
        let state = call.device(device)?.primary_state();
        flags.set(state.flags)?;
        active.set(state.active.into())
    }

    #[names(cudart(cudaInitDevice))]
    fn initialize_device(
        call: &Call,
        device: Ordinal,
        #[shown(of(&CONTEXT_FLAGS))] device_flags: u32,
        flags: u32,
    ) -> Result<()> {
        const DEVICE_FLAGS_ARE_VALID: u32 = 1;
        require(flags <= DEVICE_FLAGS_ARE_VALID)?;
        if flags == DEVICE_FLAGS_ARE_VALID {
            set_primary_flags(call, device, device_flags)?;
        }
        call.device(device)?.implicit_primary(call.gpu()?);
        Ok(())
    }

    #[names(
        cuda(cuCtxGetLimit),
        cudart(cudaDeviceGetLimit),
        cudart12(cudaThreadGetLimit),
        hip(hipDeviceGetLimit)
    )]
    fn get_limit(call: &Call, value: Out<u64>, #[shown(of(&LIMIT))] number: u32) -> Result<()> {
        let (context, limit) = (call.context()?, limit(number)?);
        context.require_limit(limit)?;
        value.set(context.limit(limit))
    }

    #[names(
        cuda(cuCtxSetLimit),
        cudart(cudaDeviceSetLimit),
        cudart12(cudaThreadSetLimit),
        hip(hipDeviceSetLimit)
    )]
    fn set_limit(call: &Call, #[shown(of(&LIMIT))] number: u32, value: u64) -> Result<()> {
        call.context()?.set_limit(limit(number)?, value)
    }

    #[names(
        cuda(cuCtxGetCacheConfig),
        cudart(cudaDeviceGetCacheConfig),
        cudart12(cudaThreadGetCacheConfig),
        hip(hipDeviceGetCacheConfig, hipCtxGetCacheConfig)
    )]
    fn get_cache_preference(call: &Call, #[shown(of(&CACHE_PREFERENCE))] preference: Out<u32>) -> Result<()> {
        preference.set(call.context()?.preferences.lock().cache)
    }

    #[names(
        cuda(cuCtxSetCacheConfig),
        cudart(cudaDeviceSetCacheConfig),
        cudart12(cudaThreadSetCacheConfig),
        hip(hipDeviceSetCacheConfig, hipCtxSetCacheConfig)
    )]
    fn set_cache_preference(call: &Call, #[shown(of(&CACHE_PREFERENCE))] preference: u32) -> Result<()> {
        require(preference <= super::function::LAST_CACHE_PREFERENCE)?;
        call.context()?.preferences.lock().cache = preference;
        Ok(())
    }

    /// Banks are four bytes wide on every device that is modelled, whatever is asked for.
    #[names(
        cuda(cuCtxGetSharedMemConfig),
        cudart(cudaDeviceGetSharedMemConfig),
        hip(hipDeviceGetSharedMemConfig, hipCtxGetSharedMemConfig)
    )]
    fn get_bank_size(call: &Call, #[shown(of(&BANK_SIZE))] configuration: Out<u32>) -> Result<()> {
        const FOUR_BYTES: u32 = 1;
        call.context()?;
        configuration.set(FOUR_BYTES)
    }

    #[names(
        cuda(cuCtxSetSharedMemConfig),
        cudart(cudaDeviceSetSharedMemConfig),
        hip(hipDeviceSetSharedMemConfig, hipCtxSetSharedMemConfig)
    )]
    fn set_bank_size(call: &Call, #[shown(of(&BANK_SIZE))] configuration: u32) -> Result<()> {
        call.context()?;
        require(configuration <= super::function::LAST_BANK_SIZE)
    }

    /// No line of the cache ever persists.
    #[names(cuda(cuCtxResetPersistingL2Cache), cudart(cudaCtxResetPersistingL2Cache))]
    fn reset_persisting_cache(call: &Call) -> Result<()> {
        call.context().map(drop)
    }

    #[names(
        cuda(cuCtxGetStreamPriorityRange),
        cudart(cudaDeviceGetStreamPriorityRange),
        hip(hipDeviceGetStreamPriorityRange)
    )]
    fn priority_range(call: &Call, least: Out<i32>, greatest: Out<i32>) -> Result<()> {
        call.context()?;
        least.offer(Stream::LEAST_PRIORITY);
        greatest.offer(Stream::GREATEST_PRIORITY);
        Ok(())
    }

    #[names(cuda(cuCtxEnablePeerAccess), hip(hipCtxEnablePeerAccess))]
    fn enable_peer_context(call: &Call, peer: Handle<Context>, flags: u32) -> Result<()> {
        let (own, peer) = (call.context()?, call.gpu()?.context(peer)?);
        if own.id == peer.id {
            return Err(Error::InvalidContext);
        } else if own.device.ordinal == peer.device.ordinal {
            return Err(Error::PeerAccessUnsupported);
        }
        enable_peer(call, peer.device.ordinal, flags)
    }

    #[names(cuda(cuCtxDisablePeerAccess), hip(hipCtxDisablePeerAccess))]
    fn disable_peer_context(call: &Call, peer: Handle<Context>) -> Result<()> {
        disable_peer(call, call.gpu()?.context(peer)?.device.ordinal)
    }

    #[names(cudart(cudaDeviceEnablePeerAccess), hip(hipDeviceEnablePeerAccess))]
    fn enable_peer(call: &Call, peer: Ordinal, flags: u32) -> Result<()> {
        require(flags == 0)?;
        call.context()?.enable_peer(call.device(peer)?)
    }

    #[names(cudart(cudaDeviceDisablePeerAccess), hip(hipDeviceDisablePeerAccess))]
    fn disable_peer(call: &Call, peer: Ordinal) -> Result<()> {
        call.context()?.disable_peer(call.device(peer)?)
    }
);

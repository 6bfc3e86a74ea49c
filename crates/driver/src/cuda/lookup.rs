//! Entry points that hand out other entry points.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::LazyLock;

use super::constants::{LOOKUP_FLAGS, LOOKUP_STATUS};
use super::{DRIVER_VERSION, require};
use crate::api::{self, Call, Effect, In, Library, Out, Plain, Shown, Text, entry_points};
use crate::gpu::{Error, Result};

/// For each name with later versions, the CUDA releases that brought `_v2`, `_v3` and so on.
/// A `_v2` that is not listed came with release 4.0 or before, in the move to 64-bit sizes.
#[rustfmt::skip]
const REVISIONS: &[(&[u32], &[&str])] = &[
    (&[3020, 4010], &["cuTexRefSetAddress2D"]),
    (&[3020, 11040, 12050], &["cuCtxCreate"]),
    (&[6050], &[
        "cuGLGetDevices", "cuGraphicsResourceSetMapFlags", "cuLinkAddData", "cuLinkAddFile", "cuLinkCreate",
        "cuMemHostRegister",
    ]),
    (&[10010], &["cuStreamBeginCapture"]),
    (&[11000], &[
        "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxSetFlags",
        "cuGraphInstantiate", "cuIpcOpenMemHandle",
    ]),
    (&[11030, 12030], &["cuStreamGetCaptureInfo"]),
    (&[11040], &["cuDeviceGetUuid"]),
    (&[11070], &[
        "cuStreamBatchMemOp", "cuStreamWaitValue32", "cuStreamWaitValue64", "cuStreamWriteValue32",
        "cuStreamWriteValue64",
    ]),
    (&[12000], &[
        "cuGetProcAddress", "cuGraphAddKernelNode", "cuGraphExecKernelNodeSetParams", "cuGraphExecUpdate",
        "cuGraphKernelNodeGetParams", "cuGraphKernelNodeSetParams",
    ]),
    (&[12020], &["cuMemAdvise", "cuMemPrefetchAsync"]),
    (&[12030], &[
        "cuGraphAddDependencies", "cuGraphGetEdges", "cuGraphNodeGetDependencies",
        "cuGraphNodeGetDependentNodes", "cuGraphRemoveDependencies", "cuStreamUpdateCaptureDependencies",
    ]),
    (&[12030, 13040], &["cuGraphAddNode"]),
    (&[12050], &["cuStreamGetCtx"]),
    (&[12080], &["cuEventElapsedTime"]),
    (&[13000], &["cuCtxGetDevice", "cuCtxSynchronize", "cuMemcpy3DBatchAsync", "cuMemcpyBatchAsync"]),
    (&[13010], &["cuLaunchHostFunc", "cuMulticastBindAddr", "cuMulticastBindMem"]),
    (&[13040], &["cuGraphNodeSetParams"]),
];

const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

const FOUND: u32 = 0;
const SYMBOL_NOT_FOUND: u32 = 1;
const VERSION_NOT_SUFFICIENT: u32 = 2;

/// The release in which a name first appeared. The list has each release after 2.0, followed by its names.
pub fn first_release(name: &str) -> u32 {
    const EARLIEST: u32 = 2000;
    static RELEASES: LazyLock<HashMap<&str, u32>> = LazyLock::new(|| {
        let mut release = EARLIEST;
        let dated = |word: &'static str| {
            release = word.parse().unwrap_or(release);
            (word, release)
        };
        include_str!("releases.txt").split_whitespace().map(dated).collect()
    });
    RELEASES.get(name).copied().unwrap_or(EARLIEST)
}

/// The driver entry points that a program built for `version` may mean by `name`, the likeliest first.
pub fn candidates(name: &str, version: u32, per_thread: bool) -> Vec<String> {
    let listed = REVISIONS.iter().find(|(_, names)| names.contains(&name));
    let releases = listed.map_or(&[3020][..], |&(releases, _)| releases);
    let newest = 1 + releases.iter().filter(|&&release| release <= version).count();
    let revisions = (2..=newest).rev().map(|number| format!("{name}_v{number}")).chain([name.to_owned()]);
    let suffixes: &[&str] = if per_thread { &["_ptsz", "_ptds", ""] } else { &[""] };
    revisions.flat_map(|revision| suffixes.iter().map(move |suffix| format!("{revision}{suffix}"))).collect()
}

pub fn select(name: &str, version: u32, per_thread: bool) -> Option<String> {
    candidates(name, version, per_thread)
        .into_iter()
        .find(|candidate| api::lookup(Library::Cuda, candidate).is_some())
}

/// Without a flag, the look-up gives the variant that it is itself.
pub fn wants_per_thread(flags: u64, is_per_thread: bool) -> bool {
    flags == PER_THREAD_STREAM || (flags != LEGACY_STREAM && is_per_thread)
}

/// Stores the entry point or null, and gives the status.
fn find(call: &Call, name: Text, entry: Out<*const c_void>, version: u32, flags: u64) -> Result<u32> {
    require(flags <= PER_THREAD_STREAM && version <= DRIVER_VERSION)?;
    let (name, per_thread) = (name.get()?, wants_per_thread(flags, call.per_thread()));
    let found = select(name, version, per_thread).and_then(|chosen| api::lookup(Library::Cuda, &chosen));
    let (address, status) = match found {
        Some(address) if first_release(name) <= version => (address, FOUND),
        Some(_) => (std::ptr::null(), VERSION_NOT_SUFFICIENT),
        None => (std::ptr::null(), SYMBOL_NOT_FOUND),
    };
    entry.set(address).map(|()| status)
}

entry_points!(
    const TOPIC: &str = "Entry point look-up";

    #[names(cuda(cuGetProcAddress))]
    #[shown(effect(Effect::Lookup))]
    fn address(
        call: &Call,
        name: Text,
        entry: Out<*const c_void>,
        version: u32,
        #[shown(of(&LOOKUP_FLAGS))] flags: u64,
    ) -> Result<()> {
        if find(call, name, entry, version, flags)? == FOUND { Ok(()) } else { Err(Error::NotFound) }
    }

    /// An unknown name is a success, with a null entry point and a status that says why.
    #[names(cuda(cuGetProcAddress_v2), cudart(cudaGetDriverEntryPointByVersion(ptsz)))]
    #[shown(effect(Effect::Lookup))]
    fn address_with_status(
        call: &Call,
        name: Text,
        entry: Out<*const c_void>,
        version: u32,
        #[shown(of(&LOOKUP_FLAGS))] flags: u64,
        #[shown(of(&LOOKUP_STATUS))] status: Out<u32>,
    ) -> Result<()> {
        status.offer(find(call, name, entry, version, flags)?);
        Ok(())
    }

    #[names(cudart(cudaGetDriverEntryPoint(ptsz)))]
    #[shown(effect(Effect::Lookup))]
    fn address_for_runtime(
        call: &Call,
        name: Text,
        entry: Out<*const c_void>,
        #[shown(of(&LOOKUP_FLAGS))] flags: u64,
        #[shown(of(&LOOKUP_STATUS))] status: Out<u32>,
    ) -> Result<()> {
        address_with_status(call, name, entry, call.library.release(), flags, status)
    }

    /// The runtime's private look-up, which finds nothing in NVIDIA's own static runtime either.
    #[names(cudart13(__cudaGetProcAddress))]
    fn private_address(_: &Call) -> Result<Plain<usize>> {
        Ok(Plain(0))
    }

    /// The tables are NVIDIA's private interfaces. Callers such as NVRTC carry on when refused.
    #[names(cuda(cuGetExportTable), cudart(cudaGetExportTable))]
    fn export_table(
        _: &Call,
        table: Out<*const c_void>,
        #[shown(like(<In<[u8; 16]>>::TYPE), hexadecimal())] _identifier: In<u8>,
    ) -> Result<()> {
        table.offer(std::ptr::null());
        crate::attach::export_table_requested();
        Err(Error::NotFound)
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_and_stream_flag_choose_the_variant() {
        for (name, version, per_thread, expected) in [
            ("cuMemAlloc", 12000, false, "cuMemAlloc_v2"),
            ("cuCtxCreate", 11030, false, "cuCtxCreate_v2"),
            ("cuCtxCreate", 12040, false, "cuCtxCreate_v3"),
            ("cuCtxCreate", 13000, true, "cuCtxCreate_v4"),
            ("cuCtxSynchronize", 12090, false, "cuCtxSynchronize"),
            ("cuMemcpyHtoD", 12000, true, "cuMemcpyHtoD_v2_ptds"),
            ("cuLaunchKernel", 12000, true, "cuLaunchKernel_ptsz"),
            ("cuMemPrefetchAsync", 12010, true, "cuMemPrefetchAsync_ptsz"),
        ] {
            assert_eq!(select(name, version, per_thread).as_deref(), Some(expected));
        }
        assert_eq!(select("cuNoSuchFunction", 13000, false), None);
    }
}

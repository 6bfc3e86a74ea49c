//! Host call chains, kept as raw return addresses until a finding needs them.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use report::{CodeAddress, Frame};

/// The frames of Python code and of a capture's call chains. Each stands in a stack as its index with [`RECORDED_BIT`], which no code has.
static RECORDED: Mutex<Vec<Frame>> = Mutex::new(Vec::new());
const RECORDED_BIT: usize = 1 << 63;

/// Return addresses, innermost first. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostStack(pub Arc<[usize]>);

impl HostStack {
    /// The calling thread's stack, and after it any Python frames. The command leaves out this library's own frames.
    pub fn capture() -> Self {
        let mut addresses = super::unwind::return_addresses();
        super::python::add_frames(&mut addresses, record);
        Self(addresses.into())
    }

    /// The same without Python's frames, which a signal handler cannot ask for.
    pub fn capture_native() -> Self {
        Self(super::unwind::afresh().into())
    }

    /// A stack of a process that has gone.
    pub fn recorded(frames: impl IntoIterator<Item = Frame>) -> Self {
        Self(frames.into_iter().map(record).collect())
    }

    pub fn frames(&self) -> Vec<Frame> {
        report::host_frames(&self.0)
    }
}

fn record(frame: Frame) -> usize {
    let mut recorded = RECORDED.lock();
    recorded.push(frame);
    (recorded.len() - 1) | RECORDED_BIT
}

/// Rewrites addresses in this process as offsets in files, which mean something to the command.
pub fn resolve_objects(frames: &mut Vec<Frame>) {
    frames.retain_mut(|frame| match &frame.address {
        Some(CodeAddress { object: None, offset }) if *offset as usize & RECORDED_BIT != 0 => {
            let recorded = RECORDED.lock().get(*offset as usize & !RECORDED_BIT).cloned();
            recorded.map(|recorded| *frame = recorded).is_some()
        }
        Some(CodeAddress { object: None, offset }) => {
            frame.address = locate(*offset as usize);
            frame.address.is_some()
        }
        _ => true,
    });
}

/// The head of the loader's `struct link_map`, which `<link.h>` makes public.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const libc::c_char,
}

/// The loaded object that holds `address`, and the offset in it.
pub fn locate(address: usize) -> Option<CodeAddress> {
    const RTLD_DL_LINKMAP: c_int = 2;
    let mut info = std::mem::MaybeUninit::uninit();
    let mut map: *mut c_void = std::ptr::null_mut();
    // SAFETY: the address is only compared, and both outputs are valid for writes.
    let found =
        unsafe { libc::dladdr1(address as *const c_void, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP) };
    if found == 0 || map.is_null() {
        return None;
    }
    // SAFETY: the loader has just returned this entry, whose name is always a C string.
    let (bias, name) = unsafe {
        let map = &*map.cast::<LinkMap>();
        (map.bias, CStr::from_ptr(map.name))
    };
    let path: PathBuf = match name.to_bytes() {
        b"" => executable()?,
        name => std::path::absolute(OsStr::from_bytes(name)).ok()?,
    };
    // A path that is not UTF-8 cannot travel as JSON, and must not take the finding down with it.
    let object = path.to_string_lossy().into_owned().into();
    Some(CodeAddress { object: Some(object), offset: address.wrapping_sub(bias) as u64 })
}

/// The file of the main program, which the loader leaves unnamed.
pub fn executable() -> Option<PathBuf> {
    // SAFETY: `getauxval` has no preconditions.
    let [loader, headers] = [libc::AT_BASE, libc::AT_PHDR].map(|entry| unsafe { libc::getauxval(entry) });
    // After `ld.so PROGRAM` the kernel takes the loader for the executable.
    if loader == 0 {
        linux::memory::file_mapped_at(headers).map(PathBuf::from)
    } else {
        std::fs::read_link(linux::own_proc_file("exe")).ok()
    }
}

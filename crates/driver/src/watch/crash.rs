//! Explaining a crash of host code on a device pointer. The program then crashes as it would have.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use machine::Address;
use report::Site;

use crate::gpu::Gpu;
use crate::launcher::{self, HostStack};

/// What the program had asked for. If it installs a handler later, that one replaces ours.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

pub fn explain_crashes() {
    // SAFETY: the actions are plain data, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
        if PREVIOUS.set(action).is_ok() {
            action.sa_sigaction = on_fault as extern "C" fn(_, _, _) as usize;
            action.sa_flags |= libc::SA_SIGINFO;
            libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the kernel passes a valid description of the signal.
    let (is_fault, address) = unsafe { ((*info).si_code > 0, (*info).si_addr().addr() as u64) };
    if is_fault && super::unmapped::recover(address) {
        return;
    }
    if let Ok(gpu) = Gpu::running()
        && is_fault
        && gpu.machine.memory().is_device_address(Address(address))
        && !REPORTED.swap(true, SeqCst)
    {
        let stack = HostStack::capture_native();
        // SAFETY: the kernel passes the interrupted thread's registers.
        let pc = unsafe { program_counter(&*context.cast()) };
        // This may be a small signal stack, so another thread does the work.
        let report = move || explain(gpu, address, pc, &stack);
        _ = std::thread::Builder::new().spawn(report).map(std::thread::JoinHandle::join);
    }
    let Some(previous) = PREVIOUS.get() else { return };
    // SAFETY: a handler that the program installed has the signature that its flags say.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault happens again on return. A signal that was sent does not.
                libc::sigaction(signal, previous, std::ptr::null_mut());
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(
                    handler,
                )(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

fn program_counter(context: &libc::ucontext_t) -> usize {
    #[cfg(target_arch = "x86_64")]
    return context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    return context.uc_mcontext.pc as usize;
}

fn explain(gpu: &Gpu, address: u64, pc: usize, stack: &HostStack) {
    let callers = stack.0.iter().copied().skip_while(|&frame| frame != pc).skip(1);
    // Frames are return addresses, which lie just after the instruction that they stand for.
    let frames: Vec<usize> = std::iter::once(pc + 1).chain(callers).collect();
    let finding = check::host::crash(address, &super::identify(gpu, address));
    launcher::report(finding.with_site(Site::host(report::host_frames(&frames))));
}

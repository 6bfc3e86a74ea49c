//! Whether the program's own threads can still do anything, as Linux tells it.
//!
//! A thread is blocked if it waits for unfinished device work, or sleeps with no timeout on something that only
//! another thread of the process can signal: a mutex, a condition variable or a join. Once all are, none wakes.

use std::fs;

use libc::pid_t;
use linux::memory::Mapping;
use parking_lot::Mutex;

use crate::{Address, Task};

/// The names of Warpglass's threads that never run the program's code, as the kernel cuts them short.
const OWN_THREADS: [&str; 5] =
    ["warpglass-gpu", "warpglass-statu", "warpglass-debug", "warpglass-halt", "warpglass-exit"];

/// The threads that wait for a task with no timeout. They are known even where the system hides its threads' calls.
static WAITERS: Mutex<Vec<(pid_t, Task)>> = Mutex::new(Vec::new());

/// Runs `wait`, which returns only once `task` has finished.
pub(crate) fn waiting_for(task: &Task, wait: impl FnOnce()) {
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::gettid() };
    WAITERS.lock().push((thread, task.clone()));
    wait();
    WAITERS.lock().retain(|(waiter, _)| *waiter != thread);
}

/// Whether every thread of the program is blocked. No task may finish meanwhile, and the caller must hold no lock.
pub(crate) fn is_blocked() -> bool {
    // One thread could wake another and go back to sleep between two reads, but not without being switched to.
    sleepers().is_some_and(|before| sleepers() == Some(before))
}

/// If all of the program's threads are blocked, each with the counts of its context switches.
fn sleepers() -> Option<Vec<(pid_t, String)>> {
    let number = |entry: std::io::Result<fs::DirEntry>| entry.ok()?.file_name().to_str()?.parse().ok();
    let threads: Vec<pid_t> = fs::read_dir("/proc/self/task").ok()?.map(number).collect::<Option<_>>()?;
    let mut sleepers = Vec::new();
    for &thread in &threads {
        let read = |file: &str| fs::read_to_string(format!("/proc/self/task/{thread}/{file}")).ok();
        if OWN_THREADS.contains(&read("comm")?.trim_end()) {
            continue;
        }
        let awaits_device =
            WAITERS.lock().iter().any(|(waiter, task)| *waiter == thread && !task.is_finished());
        if !awaits_device && !sleeps_for_good(&read("syscall")?, &threads) {
            return None;
        }
        sleepers
            .push((thread, read("status")?.lines().filter(|line| line.contains("ctxt_switches")).collect()));
    }
    Some(sleepers)
}

/// `call` is a system call's number and arguments, as `/proc` gives them.
fn sleeps_for_good(call: &str, threads: &[pid_t]) -> bool {
    let number = |field: &str| match field.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => field.parse().ok(),
    };
    let fields: Vec<u64> = call.split_whitespace().map_while(number).collect();
    let [call, _, operation, expected, timeout, ..] = fields[..] else { return false };
    let operation = operation as i32;
    let command = operation & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    // Another process can signal a futex that is not private, except the one that holds a joined thread's number.
    let is_local = operation & libc::FUTEX_PRIVATE_FLAG != 0 || threads.contains(&(expected as pid_t));
    call == libc::SYS_futex as u64
        && matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
        && timeout == 0
        && is_local
}

/// Whether another process may be able to write any of these host addresses.
pub(crate) fn shares_any(addresses: &[Address]) -> bool {
    let holds_one = |mapping: &Mapping| {
        mapping.is_shared && addresses.iter().any(|address| mapping.range.contains(&address.0))
    };
    !addresses.is_empty() && linux::memory::mappings().map_or(true, |all| all.iter().any(holds_one))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_untimed_wait_on_the_process_itself_is_for_good() {
        let futex = |operation: &str, expected: &str, timeout: &str| {
            let call =
                format!("{} 0x7f00 {operation} {expected} {timeout} 0x0 0x0 0x7ffc 0x7f10", libc::SYS_futex);
            sleeps_for_good(&call, &[100, 0x65])
        };
        assert!(futex("0x80", "0x1", "0x0"), "a mutex");
        assert!(futex("0x189", "0x0", "0x0"), "a condition variable");
        assert!(futex("0x109", "0x65", "0x0"), "a join");
        assert!(!futex("0x189", "0x0", "0x7ffd"), "a timed wait");
        assert!(!futex("0x109", "0x0", "0x0"), "a semaphore between processes");
        assert!(!sleeps_for_good("running", &[]));
        assert!(!sleeps_for_good(&format!("{} 0x0 0x80 0x1 0x0 0x0 0x0", libc::SYS_read), &[]));
    }
}

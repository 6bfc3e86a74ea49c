//! Finds, signals and waits for the processes beneath this one.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::{fs, io, process};

use libc::{c_int, pid_t};

/// A process, as the kernel describes it at one moment.
#[derive(Clone, PartialEq, Eq)]
pub struct Process {
    pub id: pid_t,
    pub name: String,
    parent: pid_t,
    /// Whether it is running, or waiting for a processor or a disk.
    pub is_active: bool,
    /// The processor time that it has used.
    ticks: u64,
}

impl Process {
    fn read(id: pid_t) -> Option<Self> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        let (&[state, parent, ..], &[user, system]) = (&fields[..], fields.get(11..13)?) else { return None };
        Some(Self {
            id,
            name: name.into(),
            parent: parent.parse().ok()?,
            is_active: matches!(state, "R" | "D"),
            ticks: user.parse::<u64>().ok()? + system.parse::<u64>().ok()?,
        })
    }

    /// Whether it has mapped a file from this folder.
    pub fn maps_from(&self, folder: &Path) -> bool {
        let (Some(name), Ok(maps)) = (folder.file_name(), fs::read(format!("/proc/{}/maps", self.id))) else {
            return false;
        };
        memchr::memmem::find(&maps, name.as_encoded_bytes()).is_some()
    }
}

/// Starts a child that dies if this process does.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    // SAFETY: the closure makes only a system call, as it must after a fork.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    command.spawn()
}

/// Every process on the machine, unless this one has no child.
fn all_if_parent() -> Vec<Process> {
    // SAFETY: any bytes make a valid record, and the flags leave every child as it is.
    let has_children = unsafe {
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), flags) == 0
    };
    let entries = has_children.then(|| fs::read_dir("/proc").ok()).flatten().into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn children() -> Vec<pid_t> {
    let this = process::id().cast_signed();
    all_if_parent().iter().filter(|process| process.parent == this).map(|process| process.id).collect()
}

/// Parents come before their children.
pub fn descendants() -> Vec<Process> {
    let (mut others, mut found) = (all_if_parent(), Vec::new());
    let mut parents = vec![process::id().cast_signed()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}

/// Says whether it was allowed.
pub fn signal(process: pid_t, signal: c_int) -> bool {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process, signal) == 0 }
}

pub fn signal_descendants(number: c_int) {
    descendants().iter().for_each(|process| _ = signal(process.id, number));
}

/// Kills every process beneath this one, and waits for them.
pub fn end_descendants() {
    end_descendants_sparing(&[]);
}

pub fn end_descendants_sparing(spared: &[pid_t]) {
    // The children of each round's dead are adopted, and so are the next round's.
    loop {
        let mut killed = children();
        killed.retain(|child| !spared.contains(child) && signal(*child, libc::SIGKILL));
        if killed.is_empty() {
            return;
        }
        // SAFETY: no status is asked for. The number of a child that has not been waited for is still its own.
        killed.into_iter().for_each(|child| _ = unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) });
    }
}

pub struct Reaped {
    /// How the child that was asked about has ended, if it has just now.
    pub status: Option<ExitStatus>,
    pub some_are_left: bool,
}

/// Collects every child that has ended, adopted ones too.
pub fn reap_ended(wanted: pid_t) -> Reaped {
    let mut status = None;
    loop {
        let mut raw = 0;
        // SAFETY: the pointer is to a live integer.
        match unsafe { libc::waitpid(-1, &mut raw, libc::WNOHANG) } {
            child if child == wanted => status = Some(ExitStatus::from_raw(raw)),
            1.. => {}
            result => return Reaped { status, some_are_left: result == 0 },
        }
    }
}

/// A line of what the kernel says of a process.
pub fn status_field(process: pid_t, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

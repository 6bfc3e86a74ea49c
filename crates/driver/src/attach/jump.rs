//! Overwrites the starts of functions with jumps.
//!
//! A far jump reaches anywhere, but does not fit in the shortest functions. Those get a near jump
//! to a far one, which is placed in the body of a long function that can no longer run.

use std::io;

#[derive(Clone, Copy)]
pub(super) struct Redirect {
    pub address: usize,
    /// How many bytes at `address` may be overwritten.
    pub room: usize,
    pub target: usize,
}

#[derive(Clone, Copy)]
enum Machine {
    X86_64,
    Aarch64,
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("Warpglass runs on x86-64 and AArch64");

const HOST: Machine = if cfg!(target_arch = "x86_64") { Machine::X86_64 } else { Machine::Aarch64 };

/// Space for a far jump on either machine.
const SLOT: usize = 16;

impl Machine {
    /// Both use a register that their calling convention lets a linker's veneer clobber.
    fn far_jump(self, target: usize) -> Vec<u8> {
        let target = &(target as u64).to_le_bytes()[..];
        match self {
            // movabs r11, target; jmp r11
            Self::X86_64 => [&[0x49, 0xbb], target, &[0x41, 0xff, 0xe3]].concat(),
            // ldr x16, .+8; br x16; .quad target
            Self::Aarch64 => [&0x5800_0050u32.to_le_bytes(), &0xd61f_0200u32.to_le_bytes(), target].concat(),
        }
    }

    fn near_jump(self, from: usize, to: usize) -> Option<Vec<u8>> {
        let distance = i32::try_from(to.wrapping_sub(from).cast_signed()).ok()?;
        match self {
            Self::X86_64 => Some([&[0xe9][..], &distance.checked_sub(5)?.to_le_bytes()].concat()),
            Self::Aarch64 => (-(1 << 27)..1 << 27)
                .contains(&distance)
                .then(|| (0x1400_0000 | (distance >> 2) & 0x03ff_ffff).to_le_bytes().to_vec()),
        }
    }

    /// The bytes to write, by address. A function too short for any jump is left as it is.
    fn plan(self, redirects: &[Redirect]) -> Vec<(usize, Vec<u8>)> {
        let mut spare_slots = redirects
            .iter()
            .flat_map(|long| (1..long.room / SLOT).map(move |index| long.address + index * SLOT));
        let mut writes = Vec::new();
        for redirect in redirects {
            let far = self.far_jump(redirect.target);
            if far.len() <= redirect.room {
                writes.push((redirect.address, far));
            } else if let Some(slot) = spare_slots.next()
                && let Some(near) = self.near_jump(redirect.address, slot)
                && near.len() <= redirect.room
            {
                writes.extend([(slot, far), (redirect.address, near)]);
            }
        }
        writes
    }
}

/// Writes the jumps, unless they are already there. Code is mapped privately, so no file changes.
///
/// # Safety
///
/// Each redirect must cover a function in one stretch of mapped code, and none may be running.
pub(super) unsafe fn install(redirects: &[Redirect]) -> io::Result<()> {
    let mut writes = HOST.plan(redirects);
    // SAFETY: the plan stays within the functions, which are mapped.
    writes
        .retain(|(at, bytes)| unsafe { std::slice::from_raw_parts(*at as *const u8, bytes.len()) } != bytes);
    let starts = writes.iter().map(|(at, _)| *at);
    let ends = writes.iter().map(|(at, bytes)| at + bytes.len());
    let (Some(start), Some(end)) = (starts.min(), ends.max()) else {
        return Ok(());
    };
    // SAFETY: the range is code, and is as executable as before by the time that anything in it runs.
    unsafe {
        let writable = libc::PROT_READ | libc::PROT_WRITE;
        protect(start, end, writable | libc::PROT_EXEC).or_else(|_| protect(start, end, writable))?;
        for (at, bytes) in &writes {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), *at as *mut u8, bytes.len());
        }
        #[cfg(target_arch = "aarch64")]
        __clear_cache(start, end);
        protect(start, end, libc::PROT_READ | libc::PROT_EXEC)
    }
}

#[cfg(target_arch = "aarch64")]
unsafe extern "C" {
    fn __clear_cache(start: usize, end: usize);
}

pub(super) unsafe fn protect(start: usize, end: usize, protection: libc::c_int) -> io::Result<()> {
    let first_page = linux::memory::page_of(start);
    // SAFETY: the caller vouches for the range and for its new protection.
    let result = unsafe { libc::mprotect(first_page as *mut _, end - first_page, protection) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_jumps_match_the_manuals_in_both_directions() {
        let jump = |machine: Machine, to| machine.near_jump(0x1000, to).unwrap();
        assert_eq!(jump(Machine::X86_64, 0x1010), [0xe9, 0x0b, 0, 0, 0]);
        assert_eq!(jump(Machine::X86_64, 0x0ff0), [0xe9, 0xeb, 0xff, 0xff, 0xff]);
        assert_eq!(jump(Machine::Aarch64, 0x1010), 0x1400_0004u32.to_le_bytes());
        assert_eq!(jump(Machine::Aarch64, 0x0ff0), 0x17ff_fffcu32.to_le_bytes());
        assert_eq!(Machine::Aarch64.near_jump(0, 1 << 27), None);
    }

    #[test]
    fn short_and_long_functions_reach_their_targets_and_spare_their_neighbours() {
        extern "C" fn double(x: u32) -> u32 {
            2 * x
        }
        extern "C" fn square(x: u32) -> u32 {
            x * x
        }
        let mut code = memmap2::MmapMut::map_anon(4096).unwrap();
        code.fill(0xcc);
        let short = Redirect { address: code.as_ptr().addr(), room: 8, target: double as *const () as usize };
        let long = Redirect { address: short.address + 16, room: 32, target: square as *const () as usize };
        // SAFETY: both ranges are in the mapping, and are called only once they hold jumps.
        let call = |redirect: Redirect| unsafe {
            install(&[short, long]).unwrap();
            std::mem::transmute::<usize, extern "C" fn(u32) -> u32>(redirect.address)(7)
        };
        assert_eq!((call(short), call(long)), (14, 49));
        assert!(code[8..16].iter().chain(&code[48..]).all(|&byte| byte == 0xcc));
    }
}

//! Keeps LeakSanitizer, which comes with AddressSanitizer, from blaming the program for Warpglass's memory.

// Stable Rust cannot declare a weak import, and `dlsym` would disturb the program's `dlerror`.
std::arch::global_asm!(
    ".weak __lsan_disable, __lsan_enable",
    ".pushsection .data.rel.ro, \"aw\"",
    ".balign 8",
    ".globl warpglass_lsan_switches",
    ".hidden warpglass_lsan_switches",
    "warpglass_lsan_switches: .quad __lsan_disable, __lsan_enable",
    ".popsection",
);

// SAFETY: the table is defined above, and its functions take nothing. They are null in a program with no sanitizer.
unsafe extern "C" {
    #[link_name = "warpglass_lsan_switches"]
    safe static SWITCHES: [Option<extern "C" fn()>; 2];
}

/// What `action` takes from the C library's heap on this thread never counts as a leak.
pub fn unwatched<T>(action: impl FnOnce() -> T) -> T {
    let [Some(disable), Some(enable)] = SWITCHES else { return action() };
    disable();
    let result = action();
    enable();
    result
}

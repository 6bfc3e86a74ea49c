//! Lets a target go on past a panic, so that one run collects every kind that it can reach.

use std::collections::{HashMap, HashSet};
use std::panic::{self, PanicHookInfo};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use libfuzzer_sys::Corpus;

/// One place can fail for several reasons, above all a place in the standard library.
const MOST_FOR_A_PLACE: usize = 8;

/// Where findings go. Without it, a panic ends the fuzzer as usual.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = std::env::var_os("WARPGLASS_FUZZ_FINDINGS")?;
    panic::set_hook(Box::new(note));
    Some(folder.into())
});
/// The messages that each place has panicked with, without their numbers.
static SEEN: LazyLock<Mutex<HashMap<String, HashSet<String>>>> = LazyLock::new(Mutex::default);
/// The account of the last panic, if it was a new one.
static NEW: Mutex<Option<String>> = Mutex::new(None);

/// Defines the fuzzer's entry point as a function of the input.
#[macro_export]
macro_rules! target {
    ($function:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| -> libfuzzer_sys::Corpus {
            $crate::findings::attempt($function, input)
        });
    };
}

pub fn attempt(target: fn(&[u8]), input: &[u8]) -> Corpus {
    let folder = FOLDER.as_deref();
    let is_sound = panic::catch_unwind(|| target(input)).is_ok();
    // A panic counts even if the product has caught it.
    if let Some((folder, account)) = folder.zip(NEW.lock().unwrap().take()) {
        save(folder, input, &account);
    }
    if is_sound { Corpus::Keep } else { Corpus::Reject }
}

fn note(panic: &PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let message = panic.payload_as_str().unwrap_or_default();
    let gist = message.chars().filter(|character| character.is_alphabetic()).take(24).collect();
    let mut seen = SEEN.lock().unwrap();
    let known = seen.entry(place).or_default();
    if known.len() < MOST_FOR_A_PLACE && known.insert(gist) {
        *NEW.lock().unwrap() = Some(format!("{panic}\n{}", std::backtrace::Backtrace::force_capture()));
    }
}

fn save(folder: &Path, input: &[u8], account: &str) {
    let path = folder.join(format!("panic-{:08x}", crc32fast::hash(input)));
    std::fs::write(&path, input).unwrap();
    std::fs::write(path.with_extension("txt"), account).unwrap();
}

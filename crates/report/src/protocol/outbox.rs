//! Where a process leaves findings when it cannot reach the socket, as when it has run out of descriptors.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};

use super::{Message, SharedPage};

const CAPACITY: usize = 64 << 10;

/// The command reads it once the processes have ended.
#[repr(C)]
pub struct Outbox {
    /// It grows even for a message that does not fit.
    length: AtomicUsize,
    lines: [AtomicU8; CAPACITY],
}

// SAFETY: it holds only atomic integers.
unsafe impl SharedPage for Outbox {
    const FILE_NAME: &str = "outbox";
}

impl Outbox {
    pub fn leave(&self, message: &Message) {
        let Ok(json) = serde_json::to_vec(message) else { return };
        // The break comes first, so that a line which its process did not finish spoils no other.
        let line = [b"\n", &json[..]].concat();
        let start = self.length.fetch_add(line.len(), SeqCst);
        let room = self.lines.get(start..start + line.len()).unwrap_or_default();
        room.iter().zip(line).for_each(|(place, byte)| place.store(byte, SeqCst));
    }

    pub fn messages(&self) -> Vec<Message> {
        let written = self.lines.iter().take(self.length.load(SeqCst)).map(|byte| byte.load(SeqCst));
        let text: Vec<u8> = written.filter(|&byte| byte != 0).collect();
        text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub fn has_overflowed(&self) -> bool {
        self.length.load(SeqCst) > CAPACITY
    }
}

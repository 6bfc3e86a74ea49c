//! Changes text a word at a time, since most changes of a byte only make a syntax error.

use std::ops::Range;

/// Numbers at which arithmetic and indexing tend to go wrong.
const NUMBERS: &str = "0 1 3 -1 32 33 64 65 128 256 65536 2147483647 -2147483648 4294967295 4294967296 \
    281474976710656 9223372036854775807 -9223372036854775808 18446744073709551615 1e308";

/// Puts an extreme number in place of a number, or one of `words`, which spaces divide, in place of another word. A
/// word that starts with a dot stands for another such. Half of the changes are left to libFuzzer.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32, words: &str) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let changed = with_one_replaced(&buffer[..size], words, &mut random);
    match changed.filter(|text| text.len() <= most && random.bool()) {
        Some(text) => {
            buffer[..text.len()].copy_from_slice(&text);
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    }
}

fn with_one_replaced(text: &[u8], words: &str, random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let old = word_from(text, random.usize(..text.len().max(1)))?;
    let first = text[old.start];
    let choices =
        if first.is_ascii_digit() || (first != b'.' && random.u8(..4) == 0) { NUMBERS } else { words };
    let alike = choices.split_ascii_whitespace().filter(|word| word.starts_with('.') == (first == b'.'));
    let new = random.choice(Vec::from_iter(alike))?;
    Some([&text[..old.start], new.as_bytes(), &text[old.end..]].concat())
}

/// The word at a place, or else the next one.
fn word_from(text: &[u8], place: usize) -> Option<Range<usize>> {
    let is_within = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%$".contains(byte);
    let inside = place + text[place..].iter().position(is_within)?;
    let start = match text[..inside].iter().rposition(|byte| !is_within(byte)) {
        Some(dot) if text[dot] == b'.' => dot,
        before => before.map_or(0, |before| before + 1),
    };
    Some(start..inside + text[inside..].iter().take_while(|byte| is_within(byte)).count())
}

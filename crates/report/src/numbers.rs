//! How messages write numbers.

/// `4,000`
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 warp`, `2 warps`
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// `0-3` and `7`, for numbers in rising order.
pub fn runs(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(numbers).chunk_by(|a, b| a + 1 == *b).map(run).collect()
}

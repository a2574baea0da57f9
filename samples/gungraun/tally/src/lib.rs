//! Two small jobs to benchmark. With `--features slow`, one of them gets slower.

#[inline(never)]
pub fn count_words(text: &str) -> usize {
    #[cfg(not(feature = "slow"))]
    return text.split(' ').count();
    #[cfg(feature = "slow")]
    return text.split(' ').map(String::from).collect::<Vec<_>>().len();
}

#[inline(never)]
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, &byte| sum.rotate_left(5) ^ u64::from(byte))
}

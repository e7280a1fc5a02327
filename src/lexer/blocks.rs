//! SIMD scan of long strings in 64-byte blocks. With one mask bit per byte, common escapes need no branch.

use wide::u8x16;

use crate::steps::count_steps;

const BLOCK_BYTES: usize = 64;

/// Returns a bit mask of the bytes in `block` that satisfy `predicate`. The first byte is the least significant bit.
#[inline(always)]
fn compute_mask(block: &[u8; BLOCK_BYTES], predicate: impl Fn(u8x16) -> u8x16) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().rev();
    lanes.fold(0, |mask, lane| mask << 16 | u64::from(predicate(u8x16::from_array(*lane)).to_bitmask()))
}

#[inline(always)]
pub(super) fn match_byte(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub(super) fn match_control(lane: u8x16) -> u8x16 {
    lane.min(u8x16::splat(0x1f)).simd_eq(lane)
}

/// Returns the number of JSON whitespace bytes at the start of `block`, or `None` if it has no other byte.
#[inline(always)]
pub(super) fn count_leading_whitespace(block: &[u8; 16]) -> Option<usize> {
    let lane = u8x16::from_array(*block);
    let whitespace =
        match_byte(lane, b' ') | match_byte(lane, b'\n') | match_byte(lane, b'\r') | match_byte(lane, b'\t');
    let other_mask = whitespace.to_bitmask() ^ 0xFFFF;
    (other_mask != 0).then(|| other_mask.trailing_zeros() as usize)
}

/// Skips text and the most common JSON escapes from `offset`, which must not be inside an escape. Returns an offset at
/// or before the next `closing_quote`, control character or other escape, and never inside an escape.
#[inline(never)]
pub(crate) fn skip_common_escapes(bytes: &[u8], mut offset: usize, closing_quote: u8) -> usize {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    while let Some(block) = bytes[offset..].first_chunk() {
        count_steps(BLOCK_BYTES);
        let backslash_mask = compute_mask(block, |lane| match_byte(lane, b'\\'));
        // The subtraction borrows through each run of backslashes, which marks every second one from its start.
        let alternating_bits = ((backslash_mask << 1 | ODD_BITS).wrapping_sub(backslash_mask)) ^ ODD_BITS;
        let escape_starts = alternating_bits & backslash_mask;
        let escaped_mask = alternating_bits ^ backslash_mask;
        let common_escapes = compute_mask(block, |lane| {
            match_byte(lane, b'n') | match_byte(lane, b't') | match_byte(lane, b'u') | match_byte(lane, closing_quote)
        });
        let terminators = compute_mask(block, |lane| match_byte(lane, closing_quote) | match_control(lane));
        let stop_mask = (terminators & !escaped_mask) | (escaped_mask & !(common_escapes | backslash_mask)) >> 1;
        if stop_mask != 0 {
            return offset + stop_mask.trailing_zeros() as usize;
        }
        offset += BLOCK_BYTES - (escape_starts >> 63) as usize;
    }
    offset
}

/// An iterator over the offsets of the bytes that satisfy `predicate`, which must be false for a space.
pub(super) struct Matches<'a, F> {
    bytes: &'a [u8],
    predicate: F,
    /// The end offset of the block that `mask` describes.
    end: usize,
    mask: u64,
}

impl<'a, F: Fn(u8x16) -> u8x16> Matches<'a, F> {
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], predicate: F) -> Self {
        Self { bytes, predicate, end: 0, mask: 0 }
    }
}

impl<F: Fn(u8x16) -> u8x16> Iterator for Matches<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = self.bytes.get(self.end..).filter(|rest| !rest.is_empty())?;
            self.mask = match (rest.first_chunk(), self.bytes.last_chunk()) {
                (Some(block), _) => compute_mask(block, &self.predicate),
                (None, Some(last_block)) => compute_mask(last_block, &self.predicate) >> (BLOCK_BYTES - rest.len()),
                (None, None) => {
                    let mut block = [b' '; BLOCK_BYTES];
                    block[..rest.len()].copy_from_slice(rest);
                    compute_mask(&block, &self.predicate)
                }
            };
            self.end += BLOCK_BYTES;
        }
        let offset = self.end - BLOCK_BYTES + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(offset)
    }
}

/// Returns the offsets of the bytes that JSON must escape.
#[inline(always)]
pub(crate) fn find_bytes_to_escape(text: &str) -> impl Iterator<Item = usize> {
    Matches::new(text.as_bytes(), |lane| match_byte(lane, b'"') | match_byte(lane, b'\\') | match_control(lane))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_scan_matches_scalar_scan() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let fragments = ["abc", "\\\\", "\\n", "\\\"", "\\\\\\\\", "tu", "é", "\\d", "\"", "\n", "\\\n"];
            let text: String = (0..rng.usize(..120))
                .map(|_| {
                    let choice_count = if rng.u8(..20) == 0 { 11 } else { 7 };
                    fragments[rng.usize(..choice_count)]
                })
                .collect();
            let bytes = text.as_bytes();
            let mut offset = 0;
            let mut boundaries = vec![0];
            loop {
                offset += match bytes[offset..] {
                    [b'\\', b'n' | b't' | b'u' | b'"' | b'\\', ..] => 2,
                    [] | [b'\\' | b'"' | b'\n', ..] => break,
                    _ => 1,
                };
                boundaries.push(offset);
            }
            let skipped_offset = skip_common_escapes(bytes, 0, b'"');
            assert!(
                skipped_offset == offset
                    || boundaries.contains(&skipped_offset) && bytes.len() - skipped_offset < BLOCK_BYTES,
                "{text:?}"
            );
            let escaped_offsets = (0..bytes.len()).filter(|&offset| b"\"\\\n".contains(&bytes[offset]));
            assert!(find_bytes_to_escape(&text).eq(escaped_offsets), "{text:?}");
        }
    }
}

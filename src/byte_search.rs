//! Searches for any of a few constant bytes or characters.
//!
//! The functions are inlined and take any number of needles. On a line or a sentence they are faster than `memchr`,
//! which dispatches on each call, and than the standard library, which decodes each character.

use std::num::NonZero;

use wide::u8x16;

const BLOCK_BYTES: usize = 16;

/// Returns a mask with the bit `i` set if `block[i]` is one of `needles`.
#[inline(always)]
fn match_block<const N: usize>(block: &[u8; BLOCK_BYTES], needles: [u8; N]) -> u32 {
    let (block, mut matches) = (u8x16::from_array(*block), u8x16::splat(0));
    for needle in needles {
        matches |= block.simd_eq(u8x16::splat(needle));
    }
    matches.to_bitmask()
}

#[inline(always)]
fn is_needle<const N: usize>(byte: u8, needles: [u8; N]) -> bool {
    let mut is_match = false;
    for needle in needles {
        is_match |= byte == needle;
    }
    is_match
}

/// Returns the offset of the first of `needles` in `bytes`.
#[inline(always)]
pub(crate) fn find_byte<const N: usize>(bytes: &[u8], needles: [u8; N]) -> Option<usize> {
    let Some(last_block) = bytes.last_chunk() else {
        let (Some(&head), Some(&tail)) = (bytes.first_chunk(), bytes.last_chunk()) else {
            return bytes.iter().position(|&byte| is_needle(byte, needles));
        };
        // The two halves of the block overlap in `bytes`.
        let block = u128::from(u64::from_le_bytes(head)) | u128::from(u64::from_le_bytes(tail)) << u64::BITS;
        let index = NonZero::new(match_block(&block.to_le_bytes(), needles))?.trailing_zeros() as usize;
        return Some(if index < head.len() { index } else { index + bytes.len() - BLOCK_BYTES });
    };
    let mut offset = 0;
    for block in bytes.as_chunks().0 {
        let mask = match_block(block, needles);
        if mask != 0 {
            return Some(offset + mask.trailing_zeros() as usize);
        }
        offset += BLOCK_BYTES;
    }
    let mask = match_block(last_block, needles);
    (mask != 0).then(|| bytes.len() - BLOCK_BYTES + mask.trailing_zeros() as usize)
}

/// Returns the offset of the last of `needles` in `bytes`.
#[inline(always)]
pub(crate) fn find_last_byte<const N: usize>(bytes: &[u8], needles: [u8; N]) -> Option<usize> {
    let Some(first_block) = bytes.first_chunk() else {
        return bytes.iter().rposition(|&byte| is_needle(byte, needles));
    };
    let mut offset = bytes.len();
    for block in bytes.as_rchunks().1.iter().rev() {
        offset -= BLOCK_BYTES;
        if let Some(index) = match_block(block, needles).checked_ilog2() {
            return Some(offset + index as usize);
        }
    }
    match_block(first_block, needles).checked_ilog2().map(|index| index as usize)
}

/// Returns the offset of the first of `needles` in `text`, and that character.
#[inline(always)]
pub(crate) fn find_char<const N: usize>(text: &str, needles: [char; N]) -> Option<(usize, char)> {
    let mut initials = [0; N];
    for (initial, needle) in initials.iter_mut().zip(needles) {
        *initial = needle.encode_utf8(&mut [0; 4]).as_bytes()[0];
    }
    let mut offset = 0;
    loop {
        offset += find_byte(&text.as_bytes()[offset..], initials)?;
        let byte = text.as_bytes()[offset];
        if byte.is_ascii() {
            return Some((offset, char::from(byte)));
        }
        if let Some(c) = text[offset..].chars().next().filter(|c| needles.contains(c)) {
            return Some((offset, c));
        }
        offset += 1;
    }
}

/// Iterates over the offsets in `text` of `needles`, each with its character.
#[inline(always)]
pub(crate) fn iter_chars<const N: usize>(text: &str, needles: [char; N]) -> impl Iterator<Item = (usize, char)> {
    let mut end = 0;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (distance, c) = find_char(&text[end..], needles)?;
            end += distance + c.len_utf8();
            Some((end - c.len_utf8(), c))
        },
    )
}

/// Returns the part of `text` after its last line break.
pub(crate) fn get_last_line(text: &str) -> &str {
    &text[find_last_byte(text.as_bytes(), *b"\n").map_or(0, |offset| offset + 1)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_agree_with_the_standard_library() {
        let source = "a.bcdefghijklmnopqrstuvwxyz0123456789あいう。ABCDEFGHIJKLMNOPQRSTUVWXYZ\nabcdefghijklmnopq.";
        let ranges = (0..=source.len()).flat_map(|start| (start..=source.len()).map(move |end| start..end));
        for text in ranges.filter_map(|range| source.get(range)) {
            assert_eq!(find_byte(text.as_bytes(), *b".\n"), text.find(['.', '\n']), "{text}");
            assert_eq!(find_last_byte(text.as_bytes(), *b".\n"), text.rfind(['.', '\n']), "{text}");
            assert_eq!(find_char(text, ['.', '。']), text.char_indices().find(|(_, c)| ".。".contains(*c)), "{text}");
        }
    }
}

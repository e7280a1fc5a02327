//! Caches the field that each variant spelling of a key resolves to, so that it is normalized once.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::RandomState;

/// The low bits of a slot store a field index; the other bits store the hash of the key.
const INDEX_MASK: u64 = 0xFFF;

/// With several slots for a hash, two frequent keys do not evict each other.
type Bucket = [AtomicU64; 4];

/// A lock-free cache shared between threads. Its seed is random, so no input can force a collision.
#[derive(Debug, Default)]
pub(crate) struct NormalizedKeyCache(OnceLock<(RandomState, Box<[Bucket]>)>);

impl NormalizedKeyCache {
    #[inline]
    pub(crate) fn get(&self, key: &[u8]) -> Option<usize> {
        let (seed, buckets) = self.0.get()?;
        let hash = seed.hash_one(key);
        let mut entries = get_bucket(buckets, hash).iter().map(|slot| slot.load(Ordering::Relaxed));
        entries.find(|entry| entry & !INDEX_MASK == hash & !INDEX_MASK).map(|entry| (entry & INDEX_MASK) as usize)
    }

    /// Records that `key` resolves to the field `index` of `field_count`.
    pub(crate) fn set(&self, key: &[u8], index: usize, field_count: usize) {
        if field_count as u64 <= INDEX_MASK {
            let bucket_count = (field_count * 4).next_power_of_two();
            let create_table = || (RandomState::default(), (0..bucket_count).map(|_| Bucket::default()).collect());
            let (seed, buckets) = self.0.get_or_init(create_table);
            let hash = seed.hash_one(key);
            let bucket = get_bucket(buckets, hash);
            let slot = bucket.iter().find(|slot| slot.load(Ordering::Relaxed) == 0).unwrap_or(&bucket[0]);
            slot.store(hash & !INDEX_MASK | index as u64, Ordering::Relaxed);
        }
    }
}

#[inline]
fn get_bucket(buckets: &[Bucket], hash: u64) -> &Bucket {
    &buckets[hash as usize & (buckets.len() - 1)]
}

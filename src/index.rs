//! Typed indices into the syntax tape and the value tape.

use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Sub, SubAssign};

/// An index in 4 bytes, for storage in compact structs. The input limit keeps indices within `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Packed<I>(u32, PhantomData<I>);

impl<I: Copy> Packed<I> {
    #[inline(always)]
    pub(crate) fn from_raw(index: u32) -> Self {
        Self(index, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn to_raw(self) -> u32 {
        self.0
    }
}

macro_rules! define_index {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(usize);

        impl $name {
            pub(crate) const ROOT: Self = Self(0);
            /// A sentinel that is greater than every valid index.
            pub(crate) const MAX: Self = Self(usize::MAX);

            #[inline(always)]
            pub(crate) fn new(index: usize) -> Self {
                Self(index)
            }

            #[inline(always)]
            pub(crate) fn get(self) -> usize {
                self.0
            }

            #[inline(always)]
            pub(crate) fn pack(self) -> Packed<Self> {
                Packed::from_raw(self.to_raw())
            }

            #[inline(always)]
            pub(crate) fn to_raw(self) -> u32 {
                self.0 as u32
            }

            /// Returns the indices from `self` up to, and excluding, `end`.
            #[inline(always)]
            pub(crate) fn iter_until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
                (self.0..end.0).map(Self)
            }
        }

        impl Packed<$name> {
            #[inline(always)]
            pub(crate) fn unpack(self) -> $name {
                $name(self.0 as usize)
            }
        }

        impl Add<usize> for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, count: usize) -> Self {
                Self(self.0 + count)
            }
        }

        impl AddAssign<usize> for $name {
            #[inline(always)]
            fn add_assign(&mut self, count: usize) {
                self.0 += count;
            }
        }

        impl Sub<usize> for $name {
            type Output = Self;

            #[inline(always)]
            fn sub(self, count: usize) -> Self {
                Self(self.0 - count)
            }
        }

        impl SubAssign<usize> for $name {
            #[inline(always)]
            fn sub_assign(&mut self, count: usize) {
                self.0 -= count;
            }
        }

        impl Sub for $name {
            type Output = usize;

            #[inline(always)]
            fn sub(self, start: Self) -> usize {
                self.0 - start.0
            }
        }
    };
}

define_index! {
    /// An index into the syntax tape.
    NodeIndex
}

define_index! {
    /// An index into the value tape, or into the partial value of a stream.
    ItemIndex
}

/// Makes `$index` an index into slices and vectors of `$element`.
macro_rules! impl_tape_index {
    ($index:ty, $element:ty) => {
        impl $index {
            /// Returns the index after the last element of `tape`.
            #[inline(always)]
            pub(crate) fn from_end(tape: &[$element]) -> Self {
                Self::new(tape.len())
            }
        }

        $crate::index::impl_tape_index!($index, $element, [$element]);
        $crate::index::impl_tape_index!($index, $element, Vec<$element>);
    };
    ($index:ty, $element:ty, $tape:ty) => {
        impl std::ops::Index<$index> for $tape {
            type Output = $element;

            #[inline(always)]
            fn index(&self, index: $index) -> &$element {
                &self[index.get()]
            }
        }

        impl std::ops::IndexMut<$index> for $tape {
            #[inline(always)]
            fn index_mut(&mut self, index: $index) -> &mut $element {
                &mut self[index.get()]
            }
        }
    };
}

pub(crate) use impl_tape_index;

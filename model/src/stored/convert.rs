//! Conversions between a type of the model and a frozen one that is still just like it.

use smol_str::SmolStr;

use crate::{FieldSelector, Key, LabelSelector, Labels};

/// Like `Into`, but it also reaches into containers.
pub(super) trait Convert<T> {
    fn convert(self) -> T;
}

/// Has a type of the model read and written as a frozen one.
macro_rules! stored_as {
    ($own:ty, $frozen:ty) => {
        impl serde::Serialize for $own {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Convert::<$frozen>::convert(self.clone()).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $own {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$frozen>::deserialize(deserializer).map(Convert::convert)
            }
        }
    };
}

/// The same for two types of one name that have just these fields or variants. It stops compiling
/// as soon as they differ.
macro_rules! alike {
    ($form:tt $file:ident::$name:ident $parts:tt) => {
        alike!(@$form crate::$name, $file::$name, $parts);
        alike!(@$form $file::$name, crate::$name, $parts);
        stored_as!(crate::$name, $file::$name);
    };
    (@struct $from:ty, $to:ty, { $($field:ident),* $(,)? }) => {
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                type To = $to;
                let Self { $($field),* } = self;
                To { $($field: $field.convert()),* }
            }
        }
    };
    (@enum $from:ty, $to:ty, {
        $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)?
    }) => {
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                type To = $to;
                match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        To::$variant $(($($item.convert()),*))? $({ $($field: $field.convert()),* })?
                    }
                )*}
            }
        }
    };
}

pub(super) use {alike, stored_as};

macro_rules! unchanged {
    ($($shared:ty),*) => {$(
        impl Convert<$shared> for $shared {
            fn convert(self) -> $shared {
                self
            }
        }
    )*};
}

unchanged!(bool, u16, u32, u64, usize, String, SmolStr, Key, Labels, LabelSelector, FieldSelector);

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(Convert::convert)
    }
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(Convert::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<Box<B>> for Box<A> {
    fn convert(self) -> Box<B> {
        Box::new((*self).convert())
    }
}

impl<A: Convert<C>, B: Convert<D>, C, D> Convert<(C, D)> for (A, B) {
    fn convert(self) -> (C, D) {
        (self.0.convert(), self.1.convert())
    }
}

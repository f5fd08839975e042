//! How a server writes its versions. The model and its traces always count in plain numbers.

use smol_str::{SmolStr, format_smolstr};

use crate::Version;

/// A wide version is this, and then a plain one padded to [`WIDE_DIGITS`].
const WIDE_LEAD: char = '1';
const WIDE_DIGITS: usize = 39;
const OPAQUE_LEAD: char = 'v';

/// What versions look like on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Numerals {
    /// etcd's revision, in decimal.
    #[default]
    Plain,
    /// Forty decimal digits, which no machine integer holds.
    Wide,
    /// Text that is no number, and sorts in no useful order.
    Opaque,
}

impl Numerals {
    /// The text of a version.
    pub fn write(self, version: Version) -> SmolStr {
        match self {
            Self::Plain => itoa::Buffer::new().format(version).into(),
            Self::Wide => format_smolstr!("{WIDE_LEAD}{version:0WIDE_DIGITS$}"),
            Self::Opaque => format_smolstr!("{OPAQUE_LEAD}{:x}", version.reverse_bits()),
        }
    }

    /// The version that this text stands for.
    pub fn read(self, text: &str) -> Option<Version> {
        let version = match self {
            // Every server takes this one, as "any version".
            _ if text == "0" => return Some(0),
            // Unlike Rust's, a server's parser takes no sign.
            Self::Plain => return text.parse().ok().filter(|_| !text.starts_with('+')),
            Self::Wide => text.strip_prefix(WIDE_LEAD)?.parse().ok()?,
            Self::Opaque => {
                Version::from_str_radix(text.strip_prefix(OPAQUE_LEAD)?, 16).ok()?.reverse_bits()
            }
        };
        (self.write(version) == text).then_some(version)
    }

    /// The same for a subject's report. No text has two meanings among the numerals.
    pub fn read_any(text: &str) -> Option<Version> {
        [Self::Plain, Self::Wide, Self::Opaque].into_iter().find_map(|numerals| numerals.read(text))
    }
}

#[cfg(test)]
mod tests {
    use super::Numerals::{self, Opaque, Plain, Wide};

    #[test]
    fn each_text_is_read_by_its_own_numerals_alone() {
        for version in [1, 2, 10, 1 << 62] {
            for numerals in [Plain, Wide, Opaque] {
                let text = numerals.write(version);
                assert_eq!(Numerals::read_any(&text), Some(version));
                let readers = [Plain, Wide, Opaque].map(|other| other.read(&text).is_some());
                assert_eq!(readers, [Plain, Wide, Opaque].map(|other| other == numerals));
            }
        }
        assert_eq!(Wide.write(7).len(), 40);
        assert!(Opaque.write(2) < Opaque.write(1) && Opaque.write(2) < Opaque.write(3));
        assert_eq!([Wide.read("17"), Wide.read("1e+39"), Opaque.read("v+8")], [None; 3]);
    }
}

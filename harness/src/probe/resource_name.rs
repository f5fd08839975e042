//! The name of a resource, as the user gives it.

use std::fmt;
use std::str::FromStr;

/// A resource as kubectl spells it: `PLURAL`, `PLURAL.GROUP` or `PLURAL.VERSION.GROUP`.
/// The core group is empty, as in `configmaps.v1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceName {
    pub(super) plural: String,
    pub(super) version: Option<String>,
    pub(super) group: String,
}

impl FromStr for ResourceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if !text.split('.').all(is_dns_label) {
            return Err("expected PLURAL[.VERSION.GROUP], such as deployments.v1.apps".to_owned());
        }
        let (plural, rest) = text.split_once('.').unwrap_or((&text, ""));
        let (first, others) = rest.split_once('.').unwrap_or((rest, ""));
        let is_version = first
            .strip_prefix('v')
            .is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
        let (version, group) = if is_version { (Some(first), others) } else { (None, rest) };
        Ok(Self { plural: plural.into(), version: version.map(Into::into), group: group.into() })
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.plural, self.version.as_deref().unwrap_or_default(), &self.group];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        f.write_str(&parts.join("."))
    }
}

pub(super) fn is_dns_label(text: &str) -> bool {
    let legal = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(legal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_of_a_resource() {
        for (text, version, group) in [
            ("things", None, ""),
            ("things.v1", Some("v1"), ""),
            ("things.v1.", Some("v1"), ""),
            ("things.velero.io", None, "velero.io"),
            ("things.v1beta2.a.b", Some("v1beta2"), "a.b"),
        ] {
            let resource: ResourceName = text.parse().unwrap();
            assert_eq!(resource.plural, "things");
            assert_eq!((resource.version.as_deref(), resource.group.as_str()), (version, group));
        }
        for text in ["", "a/b", "a..b", "../a", "a?watch=1"] {
            assert!(text.parse::<ResourceName>().is_err(), "{text}");
        }
    }
}

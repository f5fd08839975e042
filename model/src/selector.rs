//! Which objects a request is about. Selectors that mean the same compare equal, however spelled.

mod fields;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::object::{is_dns_name, is_label_name, is_label_value};
use crate::{Key, Labels, Object};
pub use fields::FieldSelector;

/// A namespace, or all of them, with both selectors.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// `None` is every namespace.
    pub namespace: Option<SmolStr>,
    /// The `labelSelector`.
    pub labels: LabelSelector,
    /// The `fieldSelector`.
    pub fields: FieldSelector,
}

impl Scope {
    /// Whether the object belongs to the collection that this scope picks out.
    pub fn contains(&self, object: &Object) -> bool {
        self.covers(&object.key)
            && self.fields.matches(&object.key)
            && self.labels.matches(&object.labels)
            && !(object.details.moved && self.selects_content())
    }

    /// Whether the key lies in the namespace, selectors aside.
    pub fn covers(&self, key: &Key) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| namespace == key.namespace())
    }

    /// Whether it selects by one of the kind's own fields.
    pub fn selects_content(&self) -> bool {
        self.fields.content_fields().next().is_some()
    }

    /// Whether either selector is set.
    pub(crate) fn has_selector(&self) -> bool {
        !self.labels.is_empty() || !self.fields.is_empty()
    }
}

/// A label selector in Kubernetes syntax: `=`, `==`, `!=`, `in`, `notin`, `>`, `<`, `name`, `!name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LabelSelector(Vec<(SmolStr, Test)>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Test {
    Is(SmolStr),
    IsNot(SmolStr),
    In(Vec<SmolStr>),
    NotIn(Vec<SmolStr>),
    Above(i64),
    Below(i64),
    Present,
    Absent,
}

impl LabelSelector {
    /// Parses as a server does. That is stricter than `parse`, which must go on reading stored files.
    pub fn from_request(text: &str) -> Result<Self, String> {
        let selector: Self = text.parse()?;
        let mut prefixes = selector.0.iter().filter_map(|(name, _)| Some(name.split_once('/')?.0));
        // A bound is a label's value too, so it has no sign.
        let mut bounds = text.split(['<', '>']).skip(1).map(str::trim_start);
        match prefixes.all(is_dns_name) && !bounds.any(|bound| bound.starts_with(['+', '-'])) {
            true => Ok(selector),
            false => Err(format!("unable to parse requirement {:?}", text.trim())),
        }
    }

    /// Whether it selects everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the labels meet every requirement.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(name, test)| {
            let value = labels.get(name);
            let among = |values: &[SmolStr]| values.iter().any(|v| Some(v.as_str()) == value);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Is(wanted) => value == Some(wanted),
                Test::IsNot(unwanted) => value != Some(unwanted),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
            }
        })
    }
}

impl FromStr for LabelSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        let mut requirements = terms
            .map(|term| {
                requirement(term.trim())
                    .ok_or_else(|| format!("unable to parse requirement {:?}", term.trim()))
            })
            .collect::<Result<Vec<_>, _>>()?;
        requirements.sort_unstable();
        requirements.dedup();
        Ok(Self(requirements))
    }
}

fn requirement(term: &str) -> Option<(SmolStr, Test)> {
    let (name, test) = match term.strip_prefix('!') {
        Some(name) => (name.trim_start(), Test::Absent),
        None => {
            let ends_name = |c: char| "=!<>".contains(c) || c.is_whitespace();
            let (name, rest) = term.split_at(term.find(ends_name).unwrap_or(term.len()));
            (name, test(rest.trim_start())?)
        }
    };
    is_label_name(name).then(|| (name.into(), test))
}

fn test(text: &str) -> Option<Test> {
    let value = |text: &str| is_label_value(text.trim()).then(|| SmolStr::from(text.trim()));
    let set = |text: &str, one: fn(SmolStr) -> Test, many: fn(Vec<SmolStr>) -> Test| {
        let inner = text.trim().strip_prefix('(')?.strip_suffix(')')?;
        let mut values = inner.split(',').map(value).collect::<Option<Vec<_>>>()?;
        values.sort_unstable();
        values.dedup();
        Some(if values.len() == 1 { one(values.pop()?) } else { many(values) })
    };
    if text.is_empty() {
        Some(Test::Present)
    } else if let Some(rest) = text.strip_prefix("!=") {
        value(rest).map(Test::IsNot)
    } else if let Some(rest) = text.strip_prefix("==").or_else(|| text.strip_prefix('=')) {
        value(rest).map(Test::Is)
    } else if let Some(rest) = text.strip_prefix('>') {
        rest.trim().parse().ok().map(Test::Above)
    } else if let Some(rest) = text.strip_prefix('<') {
        rest.trim().parse().ok().map(Test::Below)
    } else if let Some(rest) = text.strip_prefix("notin") {
        set(rest, Test::IsNot, Test::NotIn)
    } else {
        set(text.strip_prefix("in")?, Test::Is, Test::In)
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, test)) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match test {
                Test::Is(value) => write!(f, "{name}={value}"),
                Test::IsNot(value) => write!(f, "{name}!={value}"),
                Test::In(values) => write!(f, "{name} in ({})", values.join(",")),
                Test::NotIn(values) => write!(f, "{name} notin ({})", values.join(",")),
                Test::Above(bound) => write!(f, "{name}>{bound}"),
                Test::Below(bound) => write!(f, "{name}<{bound}"),
                Test::Present => write!(f, "{name}"),
                Test::Absent => write!(f, "!{name}"),
            }?;
        }
        Ok(())
    }
}

impl TryFrom<String> for LabelSelector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<LabelSelector> for String {
    fn from(selector: LabelSelector) -> Self {
        selector.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_label_operator_selects_and_rejects() {
        let labels: Labels = "app=web,rank=5".parse().unwrap();
        for (text, expected) in [
            ("", true),
            ("app=web", true),
            ("app==db", false),
            ("app!=db", true),
            ("app!=web", false),
            ("tier!=x", true),
            ("app in (db, web)", true),
            ("tier in (a,b)", false),
            ("app notin (db,web)", false),
            ("tier notin (a,b)", true),
            ("rank>4,rank<6", true),
            ("rank>5", false),
            ("app<9", false),
            ("app,!tier", true),
            ("tier", false),
            ("!app", false),
        ] {
            let selector: LabelSelector = text.parse().unwrap();
            assert_eq!(selector.matches(&labels), expected, "{text}");
            assert_eq!(selector.to_string().parse(), Ok(selector), "{text}");
        }
    }

    #[test]
    fn spelling_does_not_change_a_selector() {
        let parse = |text: &str| text.parse::<LabelSelector>().unwrap();
        assert_eq!(parse("b in (y,x), a==1"), parse("a in (1),b in (x,y)"));
        assert_ne!(parse("a=1"), parse("a!=1"));
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in [",", "a=1,", "a in x", "a in (x", "a=b=c", "=b", "a b", "a>x", "!a=b"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_request_is_held_to_more_than_a_stored_file() {
        for text in ["a>-1", "a<+1", "-a/b", "a-/b", "a..b/c", "a.-b/c"] {
            assert!(LabelSelector::from_request(text).is_err(), "{text}");
            assert!(text.parse::<LabelSelector>().is_ok(), "{text}");
        }
        assert!(LabelSelector::from_request("a-1.b/c>01").is_ok());
        assert!(FieldSelector::try_from(r"metadata.name=a\b".to_owned()).is_ok());
    }
}

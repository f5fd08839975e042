//! Field selectors.
//!
//! The model knows an object's key, but not its content. The terms on that, such as `spec.nodeName=n1`,
//! are held against the resource's sample. They fail for an object that has [moved](crate::Details::moved).

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::Key;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";
/// Ends the stored text of a selector whose terms on content do not hold. No selector can end so.
const UNMET: &str = ",(unmet)";
/// What a value holds only after a backslash.
const ESCAPED: [char; 3] = ['\\', ',', '='];

/// A field selector in Kubernetes syntax: `=`, `==` and `!=`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldSelector {
    terms: Vec<Term>,
    /// Whether the objects' content fails one of the terms.
    unmet: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Term {
    field: Field,
    equal: bool,
    value: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Field {
    Namespace,
    Name,
    Content(SmolStr),
}

impl FieldSelector {
    /// Whether it has no terms.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether the object under this key meets every term. Those on content count as met until
    /// [`held_against`](Self::held_against) says otherwise.
    pub fn matches(&self, key: &Key) -> bool {
        !self.unmet
            && self.terms.iter().all(|term| match term.field {
                Field::Namespace => term.accepts(key.namespace()),
                Field::Name => term.accepts(key.name()),
                Field::Content(_) => true,
            })
    }

    /// Whether it has a term on `metadata.namespace`.
    pub fn names_namespace(&self) -> bool {
        self.terms.iter().any(|term| term.field == Field::Namespace)
    }

    /// The fields that it names beside `metadata.name` and `metadata.namespace`.
    pub fn content_fields(&self) -> impl Iterator<Item = &str> {
        self.content_terms().map(|(field, _)| field)
    }

    /// The selector for objects whose content has these values. An error is passed on.
    pub fn held_against<E>(&self, value_of: impl Fn(&str) -> Result<String, E>) -> Result<Self, E> {
        let mut unmet = false;
        for (field, term) in self.content_terms() {
            unmet |= !term.accepts(&value_of(field)?);
        }
        Ok(Self { terms: self.terms.clone(), unmet })
    }

    /// Adds a term that allows only this name.
    pub(crate) fn require_name(&mut self, name: &str) {
        self.require(Field::Name, name);
    }

    /// Adds a term that allows only this namespace.
    #[doc(hidden)]
    pub fn require_namespace(&mut self, namespace: &str) {
        self.require(Field::Namespace, namespace);
    }

    fn require(&mut self, field: Field, value: &str) {
        let term = Term { field, equal: true, value: value.into() };
        if let Err(place) = self.terms.binary_search(&term) {
            self.terms.insert(place, term);
        }
    }

    /// The one namespace that it allows, if it requires one.
    pub(crate) fn only_namespace(&self) -> Option<&str> {
        self.required(&Field::Namespace)
    }

    /// The one name that it allows, if it requires one.
    pub(crate) fn only_name(&self) -> Option<&str> {
        self.required(&Field::Name)
    }

    fn required(&self, field: &Field) -> Option<&str> {
        let term = self.terms.iter().find(|term| term.field == *field && term.equal)?;
        Some(&term.value)
    }

    fn content_terms(&self) -> impl Iterator<Item = (&str, &Term)> {
        self.terms.iter().filter_map(|term| match &term.field {
            Field::Content(field) => Some((field.as_str(), term)),
            Field::Namespace | Field::Name => None,
        })
    }
}

impl Term {
    fn accepts(&self, value: &str) -> bool {
        (value == self.value) == self.equal
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (field, value) = text
            .split_once('=')
            .ok_or_else(|| format!("invalid field selector: can't understand {text:?}"))?;
        let (field, equal, value) = match field.strip_suffix('!') {
            Some(field) => (field, false, value),
            None => (field, true, value.strip_prefix('=').unwrap_or(value)),
        };
        let field = match field {
            NAMESPACE => Field::Namespace,
            NAME => Field::Name,
            other => Field::Content(other.into()),
        };
        Ok(Self { field, equal, value: unescape(value)?.into() })
    }
}

fn unescape(text: &str) -> Result<String, String> {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        value.push(match c {
            '\\' => chars.next().filter(|c| ESCAPED.contains(c)).ok_or_else(|| {
                format!("invalid field selector: invalid escape sequence in {text:?}")
            })?,
            '=' => return Err(format!("invalid field selector: unescaped character in {text:?}")),
            _ => c,
        });
    }
    Ok(value)
}

impl FromStr for FieldSelector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut escaped = false;
        let terms = text.split(|c| {
            let splits = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            splits
        });
        let terms = terms.filter(|term| !term.is_empty()).map(Term::parse);
        let mut terms = terms.collect::<Result<Vec<_>, _>>()?;
        terms.sort_unstable();
        terms.dedup();
        Ok(Self { terms, unmet: false })
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Term { field, equal, value }) in self.terms.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            f.write_str(match field {
                Field::Namespace => NAMESPACE,
                Field::Name => NAME,
                Field::Content(field) => field,
            })?;
            f.write_str(if *equal { "=" } else { "!=" })?;
            for c in value.chars() {
                f.write_str(if ESCAPED.contains(&c) { "\\" } else { "" })?;
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

/// A trace does not hold the objects' content, so the stored text says what it was found to be.
impl From<FieldSelector> for String {
    fn from(selector: FieldSelector) -> Self {
        selector.to_string() + if selector.unmet { UNMET } else { "" }
    }
}

impl TryFrom<String> for FieldSelector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // Before the mark, an escaped comma leaves a lone backslash, which does not parse.
        let marked = text.strip_suffix(UNMET).and_then(|terms| terms.parse::<Self>().ok());
        match marked.filter(|selector| selector.content_fields().next().is_some()) {
            Some(selector) => Ok(Self { unmet: true, ..selector }),
            // In a stored file, a backslash that escapes nothing stands for itself.
            None => {
                text.parse().or_else(|error| text.replace('\\', r"\\").parse().map_err(|_| error))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> FieldSelector {
        text.parse().unwrap()
    }

    fn on_node(text: &str, node: &str) -> FieldSelector {
        parse(text).held_against(|_| Ok::<_, ()>(node.into())).unwrap()
    }

    #[test]
    fn it_looks_at_name_and_namespace() {
        let selector = parse("metadata.name==x,metadata.namespace!=b");
        assert!(selector.matches(&Key::new("a", "x")));
        assert!(!selector.matches(&Key::new("b", "x")));
        assert!(!selector.matches(&Key::new("a", "y")));
        assert_eq!(selector.only_name(), Some("x"));
    }

    #[test]
    fn terms_on_content_hold_for_all_objects_or_none() {
        let key = Key::new("a", "x");
        assert!(on_node("spec.nodeName=n1,metadata.name=x", "n1").matches(&key));
        assert!(!on_node("spec.nodeName=n1,metadata.name=y", "n1").matches(&key));
        assert!(!on_node("spec.nodeName=n1,spec.nodeName!=n3", "n2").matches(&key));
        assert!(on_node("spec.nodeName!=", "n2").matches(&key));
    }

    #[test]
    fn values_are_unescaped() {
        let text = r"metadata.name=a\,b\=c\\,type=\=";
        assert_eq!(parse(text).only_name(), Some(r"a,b=c\"));
        assert_eq!(parse(text).to_string(), text);
        for text in ["metadata.name", "metadata.name=a=b", r"metadata.name=a\b", r"type=a\"] {
            assert!(text.parse::<FieldSelector>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_stored_text_keeps_what_the_content_was_found_to_be() {
        for (text, node) in
            [("a=b", "b"), ("a=b", "c"), (r"a=\\", "c"), (r"a=\,(unmet)", ",(unmet)")]
        {
            let selector = on_node(text, node);
            assert_eq!(selector.to_string(), text);
            assert_eq!(String::from(selector.clone()).try_into(), Ok(selector));
        }
        assert!("a=b,(unmet)".parse::<FieldSelector>().is_err());
        assert!(FieldSelector::try_from("metadata.name=x,(unmet)".to_owned()).is_err());
    }
}

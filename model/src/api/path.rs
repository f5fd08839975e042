//! What a URL's path names.

/// `PREFIX[/watch][/namespaces/NAMESPACE]/PLURAL[/NAME[/SUBRESOURCE]]`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ApiPath<'a> {
    /// `/api/VERSION` or `/apis/GROUP/VERSION`.
    pub(crate) prefix: &'a str,
    /// Whether it is under `/watch/`, which is deprecated but still served.
    pub(crate) watch: bool,
    pub(crate) namespace: Option<&'a str>,
    pub(crate) plural: &'a str,
    pub(crate) name: Option<&'a str>,
    pub(crate) subresource: Option<&'a str>,
}

impl<'a> ApiPath<'a> {
    /// `None` if it names no resource.
    pub(crate) fn parse(path: &'a str) -> Option<Self> {
        let path = path.strip_suffix('/').unwrap_or(path);
        let versioned = match path.strip_prefix("/api/") {
            Some(versioned) => versioned,
            None => first_part(path.strip_prefix("/apis/")?).1?,
        };
        let rest = first_part(versioned).1?;
        let prefix = &path[..path.len() - rest.len() - 1];
        let watched = rest.strip_prefix("watch/");
        let rest = watched.unwrap_or(rest);
        let (namespace, rest) = match rest.strip_prefix("namespaces/").map(first_part) {
            Some((namespace, Some(inside))) => (Some(namespace), inside),
            // That is a namespace itself.
            _ => (None, rest),
        };
        let (plural, object) = first_part(rest);
        let (name, subresource) = object.map(first_part).unzip();
        let subresource = subresource.flatten();
        Some(Self { prefix, watch: watched.is_some(), namespace, plural, name, subresource })
    }

    /// Whether a GET of it is a list or a watch.
    pub(crate) fn is_collection(&self) -> bool {
        self.watch || self.name.is_none()
    }
}

/// What comes before the first slash, and what follows it.
fn first_part(text: &str) -> (&str, Option<&str>) {
    match text.bytes().position(|byte| byte == b'/') {
        Some(slash) => (&text[..slash], Some(&text[slash + 1..])),
        None => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_path_is_found() {
        let core = ApiPath { prefix: "/api/v1", plural: "pods", ..ApiPath::default() };
        let one = ApiPath { namespace: Some("a"), name: Some("x"), ..core };
        for (path, expected) in [
            ("/api/v1/pods/", Some(core)),
            ("/apis/g/v2/pods", Some(ApiPath { prefix: "/apis/g/v2", ..core })),
            ("/api/v1/namespaces/a/pods/x", Some(one)),
            ("/api/v1/watch/namespaces/a/pods/x", Some(ApiPath { watch: true, ..one })),
            ("/api/v1/namespaces/a/pods/x/log", Some(ApiPath { subresource: Some("log"), ..one })),
            (
                "/api/v1/namespaces/x",
                Some(ApiPath { plural: "namespaces", namespace: None, ..one }),
            ),
            ("/api/v1", None),
            ("/apis/g/v2/", None),
            ("/version", None),
        ] {
            assert_eq!(ApiPath::parse(path), expected, "{path}");
        }
    }
}

//! From the query of a list or a watch to the model's request.

use super::path::ApiPath;
use super::resource::Resource;
use super::token;
use crate::{
    FieldSelector, LabelSelector, NO_VERSION, Numerals, Request, Status, Token, VersionMatch,
    VersionParam,
};

pub(super) fn decode(
    resource: &Resource,
    numerals: Numerals,
    path: ApiPath,
    query: &str,
) -> Request {
    decode_with(numerals, path, query, |fields| resource.select(fields))
}

/// Unknown parameters are ignored, and of a repeated one the first counts, as on a real server.
/// `select` gives the field selector as it applies to the kind, or says why it cannot.
pub(crate) fn decode_with(
    numerals: Numerals,
    path: ApiPath,
    query: &str,
    select: impl FnOnce(&FieldSelector) -> Result<FieldSelector, String>,
) -> Request {
    let mut request = Request::default();
    request.scope.namespace = path.namespace.map(Into::into);
    let (mut seen, mut problems) = ([false; PARAMETERS.len()], Vec::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let Some(index) = PARAMETERS.iter().position(|(known, _)| *known == name) else { continue };
        if !seen[index]
            && let Err(problem) = PARAMETERS[index].1(&mut request, &value, numerals)
        {
            problems.push((name, problem));
        }
        seen[index] = true;
    }
    request.watch |= path.watch;
    for (name, problem) in problems {
        refuse(&mut request, &name, problem);
    }
    if let Some(name) = path.name {
        select_by_name(&mut request, name);
    }
    if !request.scope.fields.is_empty() {
        match select(&std::mem::take(&mut request.scope.fields)) {
            Ok(fields) => request.scope.fields = fields,
            // A server looks at the fields before it reads the version or the token.
            Err(problem) => request.unusable = Some(Status::bad_request(problem)),
        }
    }
    if !request.watch {
        request.timeout.take_if(|seconds| *seconds == 0);
    }
    request
}

/// A name in the path stands for a field selector, and must agree with one that is given.
fn select_by_name(request: &mut Request, name: &str) {
    let fields = &mut request.scope.fields;
    if fields.is_empty() {
        fields.require_name(name);
    } else if fields.only_name() != Some(name) {
        let message = "fieldSelector metadata.name doesn't match requested name";
        request.malformed.get_or_insert_with(|| Status::bad_request(message));
    }
}

/// Notes a parameter that could not be decoded. Validation still sees that it was given.
fn refuse(request: &mut Request, name: &str, problem: String) {
    let mut status = Status::bad_request(problem);
    match name {
        "continue" => {
            request.token = Some(Token { version: NO_VERSION, after: None });
            if !request.watch {
                request.unusable.get_or_insert(status);
            }
        }
        "resourceVersion" => {
            request.version = VersionParam::At(NO_VERSION);
            if request.watch {
                status = Status::new(500, "", status.message);
            }
            request.unusable.get_or_insert(status);
        }
        _ => _ = request.malformed.get_or_insert(status),
    }
}

type Setter = fn(&mut Request, &str, Numerals) -> Result<(), String>;

const PARAMETERS: [(&str, Setter); 10] = [
    ("watch", |request, value, _| set(&mut request.watch, flag(value))),
    ("resourceVersion", |request, value, numerals| {
        set(&mut request.version, version(value, numerals)?)
    }),
    ("timeoutSeconds", |request, value, _| set(&mut request.timeout, timeout(value)?)),
    ("allowWatchBookmarks", |request, value, _| set(&mut request.bookmarks, flag(value))),
    ("limit", |request, value, _| set(&mut request.limit, positive(value)?)),
    ("labelSelector", |request, value, _| {
        set(&mut request.scope.labels, LabelSelector::from_request(value)?)
    }),
    ("fieldSelector", |request, value, _| set(&mut request.scope.fields, value.parse()?)),
    ("sendInitialEvents", |request, value, _| set(&mut request.initial_events, Some(flag(value)))),
    ("resourceVersionMatch", |request, value, _| set(&mut request.version_match, matching(value))),
    ("continue", |request, value, _| match value {
        "" => Ok(()),
        _ => set(&mut request.token, Some(token::decode(value).ok_or("invalid continue token")?)),
    }),
];

fn set<T>(field: &mut T, value: T) -> Result<(), String> {
    *field = value;
    Ok(())
}

/// A real server takes anything but these two for true.
fn flag(value: &str) -> bool {
    value != "0" && !value.eq_ignore_ascii_case("false")
}

fn number(value: &str) -> Result<i64, String> {
    value.parse().map_err(|_| format!("{value:?} is not a whole number"))
}

fn positive(value: &str) -> Result<Option<u64>, String> {
    Ok(u64::try_from(number(value)?).ok().filter(|number| *number > 0))
}

/// Zero asks for the server's default. Less than that is a time that has already run out.
fn timeout(value: &str) -> Result<Option<u64>, String> {
    let seconds = number(value)?;
    Ok((seconds != 0).then(|| seconds.try_into().unwrap_or(0)))
}

fn version(value: &str, numerals: Numerals) -> Result<VersionParam, String> {
    match numerals.read(value) {
        Some(0) => Ok(VersionParam::Any),
        Some(version) => Ok(VersionParam::At(version)),
        None if value.is_empty() => Ok(VersionParam::Unset),
        None => Err(format!("invalid resource version: {value:?}")),
    }
}

fn matching(value: &str) -> Option<VersionMatch> {
    match value {
        "" => None,
        "NotOlderThan" => Some(VersionMatch::NotOlderThan),
        "Exact" => Some(VersionMatch::Exact),
        other => Some(VersionMatch::Unknown(other.into())),
    }
}

//! Reads manifests as `kubectl apply -f` does.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_saphyr::Spanned;
use watchcheck_model::cluster::{Manifest, Sample};

use crate::{read_text, yaml};

const MEBIBYTES_MAX: u64 = 64;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// One document, with its own line and those of its items.
struct Document {
    value: Value,
    line: u64,
    item_lines: Vec<u64>,
}

#[derive(Deserialize)]
struct Items<T> {
    #[serde(default = "Vec::new")]
    items: Vec<T>,
}

/// The objects of a file, or of the manifests directly in a folder. An error names its file and line.
pub fn read_manifests(path: &Path) -> Result<Vec<Sample>, String> {
    let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
    let mut samples = Vec::new();
    for file in files(path).map_err(|error| unreadable(path, error))? {
        let text = read_text(&file, MEBIBYTES_MAX).map_err(|error| unreadable(&file, error))?;
        let place = |line: u64| format!("{}:{line}", file.display());
        let documents = parse(&text).map_err(|(line, problem)| match line {
            Some(line) => format!("{}: {problem}", place(line)),
            None => format!("{}: {problem}", file.display()),
        })?;
        for Document { value, line, item_lines } in documents {
            let lines = item_lines.into_iter().chain(std::iter::repeat(line));
            for (object, line) in objects(value).into_iter().zip(lines) {
                samples.push(checked(Sample { object, place: Some(place(line)) })?);
            }
        }
    }
    match samples.is_empty() {
        true if path.is_dir() => {
            Err(format!("{} has no .yaml, .yml or .json file with an object", path.display()))
        }
        true => Err(format!("{} has no object", path.display())),
        false => Ok(samples),
    }
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let is_manifest = |file: &Path| {
        file.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
    };
    files.retain(|file| is_manifest(file) && !file.is_dir());
    files.sort();
    Ok(files)
}

/// JSON objects may follow each other with nothing between them, which is no YAML.
fn parse(text: &str) -> Result<Vec<Document>, (Option<u64>, String)> {
    match json_documents(text) {
        Ok(documents) => Ok(documents),
        Err(_) => yaml_documents(text),
    }
}

fn json_documents(text: &str) -> serde_json::Result<Vec<Document>> {
    let (mut counted, mut line) = (0, 1);
    let mut line_of = |part: &RawValue| {
        let start = part.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
        line
    };
    let parts = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let documents = parts.map(|part| {
        let part = part?;
        let (mut value, line) = (serde_json::from_str(part.get())?, line_of(part));
        yaml::make_whole_numbers_integers(&mut value);
        let items = serde_json::from_str::<Items<&RawValue>>(part.get()).map(|it| it.items);
        let items = items.into_iter().flatten().filter(|_| is_list(&value));
        Ok(Document { item_lines: items.map(&mut line_of).collect(), value, line })
    });
    documents.collect()
}

fn yaml_documents(text: &str) -> Result<Vec<Document>, (Option<u64>, String)> {
    let values = yaml::parse::<Spanned<Value>>(text).map_err(|error| yaml::mistake(&error))?;
    // If some `items` is no list, every item goes by its document's line.
    let lists = yaml::parse::<Items<Spanned<IgnoredAny>>>(text).unwrap_or_default();
    let lists = lists.into_iter().map(|list| list.items).chain(std::iter::repeat_with(Vec::new));
    let documents =
        values.into_iter().zip(lists).map(|(Spanned { mut value, defined, .. }, items)| {
            yaml::make_whole_numbers_integers(&mut value);
            let items = items.iter().filter(|_| is_list(&value));
            let item_lines = items.map(|item| item.referenced.line()).collect();
            Document { value, line: defined.line(), item_lines }
        });
    Ok(documents.collect())
}

fn is_list(document: &Value) -> bool {
    document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
        && document.get("items").is_some()
}

/// The items of a list such as `PodList` need not say what they are.
fn objects(mut document: Value) -> Vec<Value> {
    if !is_list(&document) {
        return Vec::from_iter(Some(document).filter(|it| !it.is_null()));
    }
    let mut items: Vec<Value> =
        serde_json::from_value(document["items"].take()).unwrap_or_default();
    let kind = document["kind"]
        .as_str()
        .and_then(|kind| kind.strip_suffix("List"))
        .filter(|it| !it.is_empty());
    for (item, kind) in items.iter_mut().filter_map(|item| item.as_object_mut().zip(kind)) {
        item.entry("kind").or_insert(kind.into());
        item.entry("apiVersion").or_insert(document["apiVersion"].clone());
    }
    items
}

fn checked(sample: Sample) -> Result<Sample, String> {
    let object = &sample.object;
    let needed = [
        ("apiVersion", object["apiVersion"].as_str().unwrap_or_default()),
        ("kind", object["kind"].as_str().unwrap_or_default()),
        ("metadata.name", object.name()),
    ];
    match needed.iter().find(|(_, value)| value.is_empty()) {
        Some(_) if !object.is_object() => Err(sample.blame("this is no Kubernetes object".into())),
        Some((field, _)) => Err(sample.blame(format!("this object needs `{field}`, as text"))),
        None => Ok(sample),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each object's name and line, or the error.
    fn read(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let bare = |text: String| text.replace(&format!("{}/", folder.path().display()), "");
        let samples = read_manifests(folder.path()).map_err(bare)?;
        Ok(samples.iter().map(|it| bare(it.blame(it.name()))).collect())
    }

    #[test]
    fn documents_lists_and_folders_give_each_object_with_its_line() {
        let several = "# a comment\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\n---\n# nothing\n---\n\
                       apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: b}}\n\
                       - apiVersion: v1\n  kind: Pod\n  metadata: {name: c, namespace: o}\n---\n";
        let stream = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "d"}}
            {"apiVersion": "v1", "kind": "PodList", "items": [
                {"metadata": {"name": "e"}}]}"#;
        assert_eq!(
            read(&[("2.json", stream), ("1.yml", several), ("README.md", "# no manifest")])
                .unwrap(),
            [
                "1.yml:3: Secret a",
                "1.yml:12: Pod b",
                "1.yml:13: Pod o/c",
                "2.json:1: Pod d",
                "2.json:3: Pod e"
            ]
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_file_and_line() {
        for (text, error) in [
            ("a: 1\nb: c: d\n", "x.yaml:2: it is neither YAML nor JSON"),
            ("\n\napiVersion: v1\nmetadata: {name: a}\n", "x.yaml:3: this object needs `kind`"),
            (
                "apiVersion: v1\nkind: Pod\nmetadata: {name: 1}\n",
                "x.yaml:1: this object needs `metadata.name`",
            ),
            (
                "apiVersion: v1\nkind: List\nitems:\n- words\n",
                "x.yaml:4: this is no Kubernetes object",
            ),
            ("# nothing\n", "has no .yaml, .yml or .json file with an object"),
        ] {
            let found = read(&[("x.yaml", text)]).unwrap_err();
            assert!(found.contains(error), "{found}");
        }
    }
}

//! Finds and reads kubeconfigs as kubectl does.

use std::io::ErrorKind;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::read_text;
use crate::yaml::explain_yaml;

const MEBIBYTES_MAX: u64 = 16;

/// The settings of one context, and its name. `path` is a file, or a list as in `KUBECONFIG`.
pub(super) async fn load(path: &Path, context: Option<&str>) -> Result<(Config, String), String> {
    let merged = read_all(path)?;
    let context = context.map(str::to_owned).or_else(|| merged.current_context.clone());
    let options = KubeConfigOptions { context: context.clone(), ..Default::default() };
    let config = Config::from_custom_kubeconfig(merged, &options).await;
    Ok((config.map_err(|error| explain(path, error))?, context.unwrap_or_default()))
}

/// The first file to set a value wins, and a list may name files that do not exist.
fn read_all(path: &Path) -> Result<Kubeconfig, String> {
    let mut files: Vec<PathBuf> = std::env::split_paths(path).collect();
    files.retain(|file| !file.as_os_str().is_empty() && !is_absent(file));
    if files.is_empty() || !is_absent(path) {
        files = vec![path.into()];
    }
    files.iter().try_fold(Kubeconfig::default(), |merged, file| {
        read(file).and_then(|next| merged.merge(next)).map_err(|error| explain(file, error))
    })
}

fn is_absent(path: &Path) -> bool {
    // A list, taken for one path, leads through a file or is too long.
    let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::InvalidFilename];
    path.metadata().is_err_and(|error| absent.contains(&error.kind()))
}

/// kube's own reader has no limit on size, and panics on UTF-16 that is cut short.
fn read(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let text = read_text(path, MEBIBYTES_MAX)
        .map_err(|error| KubeconfigError::ReadConfig(error, path.into()))?;
    let mut file = Kubeconfig::from_yaml(&text)?;
    // kubectl writes an empty name for none.
    file.current_context.take_if(|name| name.is_empty());
    // As with kubectl, the files that it names are relative to it.
    let resolve = |name: &mut String| *name = path.with_file_name(&*name).display().to_string();
    let clusters = file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut());
    clusters.filter_map(|cluster| cluster.certificate_authority.as_mut()).for_each(resolve);
    for user in file.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        let command = user.exec.as_mut().and_then(|exec| exec.command.as_mut());
        let files = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
        let plugin = command.filter(|command| command.contains(MAIN_SEPARATOR));
        files.into_iter().flatten().chain(plugin).for_each(resolve);
    }
    Ok(file)
}

fn explain(path: &Path, error: KubeconfigError) -> String {
    let cause = match error {
        KubeconfigError::Parse(error) => {
            format!("it is not a valid kubeconfig: {}", explain_yaml(&error))
        }
        KubeconfigError::LoadContext(name) => format!("it has no context {name:?}"),
        KubeconfigError::CurrentContextNotSet => "it has no current-context".to_owned(),
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        other => other.to_string(),
    };
    format!("cannot use the kubeconfig {}: {cause}", path.display())
}

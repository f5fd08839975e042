//! A scenario's client settings in kube's terms.

/// Turns a `&ClientConfig` into a `watcher::Config`, leaving out the namespace. It is a macro so
/// that it names the caller's own kube release.
#[doc(hidden)]
#[macro_export]
macro_rules! watcher_config {
    ($config:expr) => {{
        let config: &$crate::ClientConfig = $config;
        // kube's own setters, as users call them. None of them turns paging off.
        let mut settings = ::kube::runtime::watcher::Config::default();
        match config.page_size {
            Some(size) => settings = settings.page_size(size),
            None => settings.page_size = None,
        }
        if !config.labels.is_empty() {
            settings = settings.labels(&config.labels.to_string());
        }
        if !config.fields.is_empty() {
            settings = settings.fields(&config.fields.to_string());
        }
        if let Some(seconds) = config.timeout {
            settings = settings.timeout(seconds);
        }
        if !config.bookmarks {
            settings = settings.disable_bookmarks();
        }
        if config.consistency == $crate::Consistency::Any {
            settings = settings.any_semantic();
        }
        if config.streaming {
            settings = settings.streaming_lists();
        }
        settings
    }};
}

//! Labels and keys that are accepted come back whole, and need no escaping in JSON.
#![no_main]

use watchcheck_model::{Key, LabelSelector, Labels};

fn is_plain(text: &str) -> bool {
    serde_json::to_string(text).unwrap() == format!("\"{text}\"")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(labels) = text.parse::<Labels>() {
        let written = labels.to_string();
        assert!(is_plain(&written));
        assert_eq!(labels.iter().count(), text.matches('=').count());
        assert!(labels.iter().all(|(name, value)| labels.get(name) == Some(value)));
        assert!(written.parse::<LabelSelector>().unwrap().matches(&labels));
        assert_eq!(written.parse(), Ok(labels));
    }
    if let Ok(key) = text.parse::<Key>() {
        assert!(is_plain(text) && key.as_str() == text);
        assert_eq!(Key::new(key.namespace(), key.name()), key);
    }
});

//! A selector that is accepted is written back with its meaning, and a comma means "and".
#![no_main]

use watchcheck_model::{FieldSelector, Key, LabelSelector, Labels};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(selector) = text.parse::<LabelSelector>() {
        assert_eq!(selector.to_string().parse(), Ok(selector.clone()));
        if !selector.is_empty() {
            let labels: Labels = "a=1,b=c".parse().unwrap();
            let matches =
                |more| format!("{text},{more}").parse::<LabelSelector>().unwrap().matches(&labels);
            assert_eq!((matches("a"), matches("!a")), (selector.matches(&labels), false));
        }
    }
    if let Ok(selector) = text.parse::<FieldSelector>() {
        assert_eq!(selector.to_string().parse(), Ok(selector.clone()));
        let key = Key::new("a", "b");
        let matches =
            |more| format!("{text},{more}").parse::<FieldSelector>().unwrap().matches(&key);
        assert_eq!(matches("metadata.name=b"), selector.matches(&key));
        assert!(!matches("metadata.namespace!=a"));
    }
});

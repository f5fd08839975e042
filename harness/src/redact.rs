//! Keeps credentials out of the text that is quoted from a server, which may echo them.

use std::sync::{Mutex, PoisonError};

const HIDDEN: &str = "[redacted]";
const QUOTE_CHARS_MAX: usize = 240;
const TOKEN_CHARS_MIN: usize = 16;

pub(crate) struct Redactor {
    secrets: Mutex<Vec<String>>,
    /// An `auth-provider`'s token is never shown to us, so everything of that shape has to go.
    hide_long_words: bool,
}

impl Redactor {
    pub(crate) fn new(mut secrets: Vec<String>, hide_long_words: bool) -> Self {
        secrets.retain(|secret| !secret.is_empty());
        Self { secrets: Mutex::new(secrets), hide_long_words }
    }

    /// From now on hides this too.
    pub(crate) fn hide(&self, secret: &str) {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        if !secret.is_empty() && secrets.iter().all(|known| known != secret) {
            secrets.push(secret.to_owned());
            // A secret that is part of another must not leave the rest of that one to be seen.
            secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// The start of a text, without credentials or control characters.
    pub(crate) fn clean(&self, text: &str) -> String {
        let secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        let text = secrets.iter().fold(text.to_owned(), |text, s| text.replace(s, HIDDEN));
        let mut clean = String::new();
        let mut after_scheme = false;
        for piece in text.split_inclusive(|c| !is_token_char(c)).take(QUOTE_CHARS_MAX) {
            let word = piece.trim_end_matches(|c| !is_token_char(c));
            let long = self.hide_long_words && word.len() >= TOKEN_CHARS_MIN;
            clean.push_str(if !word.is_empty() && (after_scheme || long) { HIDDEN } else { word });
            clean.push_str(&piece[word.len()..]);
            after_scheme = self.hide_long_words && piece.eq_ignore_ascii_case("bearer ");
        }
        let printable = clean.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
        printable.take(QUOTE_CHARS_MAX).collect()
    }
}

fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~+/=".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_a_known_secret_even_where_the_quote_ends() {
        let redactor = Redactor::new(vec!["s3cret-token".to_owned()], false);
        assert_eq!(redactor.clean("bad: s3cret-token\n"), "bad: [redacted]");
        let cut = redactor.clean(&format!("{}s3cret-token", "x".repeat(QUOTE_CHARS_MAX - 6)));
        assert!(cut.ends_with("x[redac"), "{cut}");
    }

    #[test]
    fn hides_what_could_be_a_providers_token() {
        let redactor = Redactor::new(Vec::new(), true);
        assert_eq!(redactor.clean("got Bearer abc, sorry"), "got Bearer [redacted], sorry");
        assert_eq!(redactor.clean("\"eyJhbGciOi.JSUzI1NiIs\" is old"), "\"[redacted]\" is old");
    }
}

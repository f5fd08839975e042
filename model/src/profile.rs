//! How badly the server may behave.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What the server may do. Each profile includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// What a real kube-apiserver does, with several replicas and a network in between.
    Apiserver,
    /// Also what the API's documentation permits, and what other servers and proxies do.
    Contract,
    /// Also breaches of the protocol that have been met in the field.
    Broken,
}

impl Profile {
    /// Mildest first.
    pub const ALL: [Self; 3] = [Self::Apiserver, Self::Contract, Self::Broken];

    /// The name used in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Apiserver => "apiserver",
            Self::Contract => "contract",
            Self::Broken => "broken",
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|profile| profile.name() == text).ok_or_else(|| {
            format!("no profile is called {text:?}; choose apiserver, contract or broken")
        })
    }
}

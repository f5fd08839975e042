//! The options that every judging command shares, and how a report becomes an exit code.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
pub(crate) use watchcheck::shell_word as quoted;
use watchcheck::{Finding, KnownFile, KnownFindings, Report, Verdict, printable};
use watchcheck_model::Trace;

use crate::{colour, misspelt};

pub(crate) const BAD_INPUT: u8 = 2;
const DEFAULT_OUT: &str = "watchcheck-out";
const DEFAULT_KNOWN: &str = "watchcheck-known.toml";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Junit,
    Markdown,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// What to print on stdout
    #[arg(long, value_enum, default_value = "text")]
    pub(crate) format: Format,
    /// Where to save report.html, report.json, junit.xml and each finding's files [default:
    /// watchcheck-out; none for replay and judge]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Known findings to use instead of the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) known: Vec<PathBuf>,
    /// Add the new findings to the last --known file, or else to watchcheck-known.toml
    #[arg(long)]
    pub(crate) accept: bool,
    /// Show known and inherited findings in full, and count each situation
    #[arg(long, short)]
    pub(crate) verbose: bool,
    /// What the files of known findings held when the run began.
    #[arg(skip)]
    loaded: OnceLock<KnownFindings>,
}

impl Output {
    /// The known findings that `--known` or `--accept` names, if they name any.
    pub(crate) fn known(&self) -> Result<Option<KnownFindings>> {
        let mut all = self.accepting().map(|file| file.load()).transpose()?;
        let others = self.known.len().saturating_sub(self.accept.into());
        for path in &self.known[..others] {
            all.get_or_insert_default().extend(KnownFindings::load(path)?);
        }
        if let Some(all) = &all {
            self.loaded.get_or_init(|| all.clone());
        }
        Ok(if cfg!(feature = "bundled") { all } else { all.map(KnownFindings::for_another_kube) })
    }

    /// The file that `--accept` adds to. The default one keeps the built-in list in force.
    fn accepting(&self) -> Option<KnownFile> {
        let path = *self.known_paths().last().filter(|_| self.accept)?;
        Some(KnownFile::new(path, self.known.is_empty()))
    }

    fn known_paths(&self) -> Vec<&Path> {
        match self.known.is_empty() && self.accept {
            true => vec![Path::new(DEFAULT_KNOWN)],
            false => self.known.iter().map(PathBuf::as_path).collect(),
        }
    }

    fn known_options(&self) -> String {
        self.known_paths().iter().map(|path| format!(" --known {}", argument(path))).collect()
    }

    /// Fails if saving the results would replace this report, which the command reads.
    pub(crate) fn refuse_to_replace(&self, input: &Path) -> Result<()> {
        let ours = fs::canonicalize(self.folder().join("report.json")).ok();
        ensure!(
            ours.is_none() || ours != fs::canonicalize(input).ok(),
            "saving to {} would replace {}; name another folder with --out",
            self.folder().display(),
            input.display()
        );
        Ok(())
    }

    /// Checks that the options make sense for `--list`.
    #[cfg(all(feature = "bundled", unix))]
    pub(crate) fn check_listing(&self) -> Result<()> {
        ensure!(matches!(self.format, Format::Text | Format::Json), "--list prints text or json");
        ensure!(!self.accept, "--list judges nothing, so there is nothing to --accept");
        Ok(())
    }

    /// Checks that the results can be saved. Call it before the run.
    pub(crate) fn prepare(&self) -> Result<()> {
        Ok(Report::prepare_folder(self.folder())?)
    }

    /// Like [`prepare`](Self::prepare), for a command that saves nothing without `--out`.
    pub(crate) fn prepare_if_asked(&self) -> Result<()> {
        self.out.as_ref().map_or(Ok(()), |_| self.prepare())
    }

    /// Saves and prints a report. A scenario's replay command is `program replay FILE suffix`.
    pub(crate) fn finish(&self, report: Report, program: &str, suffix: &str) -> Result<ExitCode> {
        let reproduce = |path: &Path| self.replay_command(program, path, suffix);
        self.conclude(report, Some(self.folder()), reproduce)
    }

    /// Like [`finish`](Self::finish), for a command whose input is in a file already.
    pub(crate) fn finish_if_asked(
        &self,
        report: Report,
        program: &str,
        suffix: &str,
    ) -> Result<ExitCode> {
        let reproduce = |path: &Path| self.replay_command(program, path, suffix);
        self.conclude(report, self.out.as_deref(), reproduce)
    }

    fn replay_command(&self, program: &str, scenario: &Path, suffix: &str) -> String {
        format!("{program} replay {}{}{suffix}", argument(scenario), self.known_options())
    }

    fn conclude(
        &self,
        mut report: Report,
        folder: Option<&Path>,
        reproduce: impl Fn(&Path) -> String,
    ) -> Result<ExitCode> {
        let warnings = self.loaded.get().map(|known| misspelt::warnings(known, &report));
        let accepted = self.accept(&mut report);
        self.mention_unread_file(&mut report);
        // These may be in the output folder.
        let scenarios = self.loaded.get().into_iter().flat_map(KnownFindings::scenario_files);
        scenarios.for_each(|path| report.keep_input(path));
        let saved = folder.map(|folder| report.save(folder, reproduce).map(|()| folder));
        // The findings are printed even if they could not be saved.
        let code = self.print(&report)?;
        warnings.iter().flatten().for_each(|warning| tell(&format!("warning: {warning}")));
        accepted?;
        if let Some(folder) = saved.transpose()?
            && self.format == Format::Text
        {
            tell(&format!("report: {}", folder.join("report.html").display()));
        }
        Ok(code)
    }

    fn accept(&self, report: &mut Report) -> Result<()> {
        let Some(file) = self.accepting() else { return Ok(()) };
        let count = file.accept(report)?;
        let (ending, options) = (if count == 1 { "" } else { "s" }, self.known_options());
        report
            .notes
            .push(format!("accepted {count} finding{ending}; from now on run with{options}"));
        Ok(())
    }

    /// Whoever has accepted findings expects them to be known from then on.
    fn mention_unread_file(&self, report: &mut Report) {
        let has_news = report.findings.iter().any(|finding| !finding.known);
        let note = format!("{DEFAULT_KNOWN} was not read; to use it, add --known {DEFAULT_KNOWN}");
        let is_unread = self.known_paths().is_empty() && Path::new(DEFAULT_KNOWN).is_file();
        // A shard's note is about the shard's run.
        report.notes.retain(|other| *other != note);
        report.notes.extend((has_news && is_unread).then_some(note));
    }

    /// Prints a whole trace in a text report, unless a finding does so with its guilty line marked.
    pub(crate) fn show_trace(&self, trace: &Trace, report: &Report) -> Result<()> {
        if self.format != Format::Text {
            return Ok(());
        }
        let (name, lines) = (trace.subject.name.as_str(), trace.lines());
        let idle = trace.idle_tail();
        let shows = |found: &Finding| {
            let mut busy = lines.iter().filter(|line| !idle.contains(&line.entry));
            let is_shown = |text: String| found.evidence.iter().any(|shown| shown.text == text);
            found.subject == name && busy.all(|line| is_shown(line.to_string()))
        };
        if report.findings.iter().any(shows) {
            return Ok(());
        }
        let lines: String = lines.iter().map(|line| printable(&line.to_string()) + "\n").collect();
        print(&format!("trace of {}:\n{lines}\n", printable(name)))
    }

    fn print(&self, report: &Report) -> Result<ExitCode> {
        print(&match self.format {
            Format::Json => report.to_json(),
            Format::Junit => report.to_junit(),
            Format::Markdown => report.to_markdown(),
            Format::Text if self.verbose => colour::paint(format!("{report:#}"), io::stdout()),
            Format::Text => colour::paint(report.to_string(), io::stdout()),
        })?;
        Ok(ExitCode::from(match report.verdict() {
            Verdict::Pass => 0,
            Verdict::Fail if report.has_failures() => 1,
            // Nothing new is wrong with the subject, but the known-findings file is out of date.
            Verdict::Fail => BAD_INPUT,
            Verdict::Inconclusive => 3,
        }))
    }

    fn folder(&self) -> &Path {
        self.out.as_deref().unwrap_or(Path::new(DEFAULT_OUT))
    }
}

/// Prints to stdout. A reader that has gone away, as `head` does, is not an error.
pub(crate) fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// Prints a message on stderr, if anyone is there. Its later lines are indented, so that text from
/// outside cannot pass for a message of ours.
pub(crate) fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let text = colour::paint(lines.join("\n  ") + "\n", io::stderr());
    let _ = io::stderr().write_all(text.as_bytes());
}

/// A path in a printed command, where it must not be taken for an option.
pub(crate) fn argument(path: &Path) -> String {
    match path.as_os_str().as_encoded_bytes() {
        [b'-', ..] => quoted(Path::new(".").join(path)),
        _ => quoted(path),
    }
}

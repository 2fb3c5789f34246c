//! Redirections, which are the work of the shell and not of the program.

use super::syntax::{Redirect, RedirectKind as Kind};
use crate::effects::walk::text::from_path;
use crate::effects::walk::{Data, Links, Pipe, Stream, Walk, descriptor};

/// Bash gives `{name}>file` a descriptor from here on.
const FIRST_NAMED_FD: i32 = 10;

/// Descriptors with what they pointed at before.
pub(super) type Replaced = Vec<(i32, Option<Stream>)>;

impl Walk<'_> {
    pub(super) fn redirect(&mut self, redirects: &[Redirect]) -> Replaced {
        let mut replaced = Vec::new();
        for redirect in redirects {
            let (stream, default_fds) = self.open(redirect);
            let named = redirect.variable.as_ref().map(|name| {
                let fd = self.free_descriptor(FIRST_NAMED_FD);
                self.set_variable(name, fd.to_string());
                fd
            });
            let given = named.or(redirect.fd).filter(|_| default_fds.len() == 1);
            for &fd in if given.is_some() { given.as_slice() } else { default_fds } {
                replaced.push((fd, self.set_stream(fd, stream.clone())));
            }
        }
        replaced
    }

    pub(super) fn undo_redirects(&mut self, replaced: Replaced) {
        for (fd, stream) in replaced.into_iter().rev() {
            self.set_stream(fd, stream);
        }
    }

    fn open(&mut self, redirect: &Redirect) -> (Option<Stream>, &'static [i32]) {
        if matches!(redirect.kind, Kind::HereDoc | Kind::HereDocStrip | Kind::HereString) {
            let end = if redirect.kind == Kind::HereString { "\n" } else { "" };
            let text = self.expand_value(&redirect.target) + end;
            return (Some(Stream::Pipe(Pipe::holding(self.data(text)))), &[0]);
        }
        let word = self.expand_word(&redirect.target, true).into_iter().next().unwrap_or_default();
        let is_input = matches!(redirect.kind, Kind::Input | Kind::DupInput | Kind::ReadWrite);
        let is_copy = matches!(redirect.kind, Kind::DupInput | Kind::DupOutput);
        let copied = if is_copy { word.trim_end_matches('-').parse().ok() } else { None };
        let fds: &[i32] = match redirect.kind {
            _ if is_input => &[0],
            Kind::OutputBoth => &[1, 2],
            Kind::DupOutput if copied.is_none() && word != "-" => &[1, 2],
            _ => &[1],
        };
        let word = self.file_behind(&word).filter(|_| !is_input).map_or(word, from_path);
        let stream = match copied.or(descriptor(&word)) {
            Some(fd) => self.stream(fd),
            None if word == "/dev/null" && is_input => {
                Some(Stream::Pipe(Pipe::holding(Data::EMPTY)))
            }
            None if word == "/dev/null" || is_copy && word == "-" => None,
            None if is_input && redirect.kind != Kind::ReadWrite => {
                self.locate(&word, Links::Follow).map(|path| {
                    self.read(&path);
                    Stream::Pipe(Pipe::from_file(path))
                })
            }
            None => self.target(&word, Links::Follow).map(|path| {
                match redirect.kind {
                    Kind::Append => self.append(&path, Data::EMPTY),
                    Kind::ReadWrite if self.kind(&path).is_some() => {
                        self.read(&path);
                        return Stream::Overwritten(path, self.actor.clone());
                    }
                    Kind::Output
                        if self.shell.has_option("noclobber") && self.kind(&path).is_some() =>
                    {
                        return Stream::Pipe(Pipe::holding(Data::EMPTY));
                    }
                    _ => self.write(&path, Data::EMPTY),
                }
                Stream::File(path, self.actor.clone())
            }),
        };
        (stream, fds)
    }

    /// Closes the process substitutions after the first `kept`, and walks each `>(…)`.
    pub(super) fn finish_consumers(&mut self, kept: usize) {
        for (fd, body) in self.shell.consumers.split_off(kept.min(self.shell.consumers.len())) {
            if let (Some(Stream::Pipe(pipe)), Some(body)) = (self.set_stream(fd, None), body) {
                // After `exec`, more may come than has been written so far.
                let written = self.drain(&pipe);
                let input = if written == Data::EMPTY { Data::UNKNOWN } else { written };
                self.feeding(input, |walk| walk.subshell(|walk| walk.run_list(&body)));
            }
        }
    }
}

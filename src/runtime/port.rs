//! An outside program that answers each line with a line. Clocks and time-outs live here, and nowhere in an actor.

use std::io::{PipeWriter, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{Instant, timeout};

const LONGEST_REPLY: u64 = 1 << 20;
/// How long a program may take to exit by itself once its input is closed.
const GRACE: Duration = Duration::from_millis(500);
/// A script that reads a process group's number, and kills that group at the next line or soon after its input closes.
/// The system closes it however we end, so no signal, not even SIGKILL, leaves a program behind.
const GUARD: &str = "trap '' HUP INT QUIT TERM; read group && { read now || sleep 0.2; kill -s KILL -- -$group; }";

/// How to run and talk to an outside program.
#[derive(Debug, Clone)]
pub struct Port {
    /// The program and its arguments. No shell sees them.
    pub command: Vec<String>,
    /// Its working directory, if not ours.
    pub directory: Option<PathBuf>,
    /// How long it may take over one reply, start-up included.
    pub timeout: Duration,
    /// Requests are sent at this period, for a plant that runs in real time.
    pub period: Option<Duration>,
}

/// One line for the program.
#[derive(Debug)]
pub struct Request {
    /// The step that the reply will carry.
    pub step: u64,
    /// The text, without its line break.
    pub line: String,
}

/// The program's answer to a [`Request`].
#[derive(Debug)]
pub struct Reply {
    /// The request's step.
    pub step: u64,
    /// The line, or why there is none.
    pub line: Result<String, PortError>,
}

/// Why a program gave no reply.
#[derive(Debug, thiserror::Error)]
pub enum PortError {
    /// It could not be started.
    #[error("could not start `{0}`: {1}")]
    Start(String, std::io::Error),
    /// It did not answer in time.
    #[error(
        "the program did not answer within {0:?}; it must print one line per request and flush it, or needs a longer `timeout`"
    )]
    TimedOut(Duration),
    /// It ended.
    #[error("the program ended before it answered ({0})")]
    Exited(std::process::ExitStatus),
    /// It closed a pipe, or printed something that is not a line of text.
    #[error("the program's answer could not be read: {0}")]
    Unreadable(std::io::Error),
}

/// A port with its place in a system.
pub(super) struct OpenPort<M> {
    pub port: Port,
    pub index: usize,
    pub client: usize,
    pub unwrap: fn(M) -> Request,
    pub wrap: fn(Reply) -> M,
}

/// A program, its output, and the shell that runs its [`GUARD`].
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
    guard: Child,
    to_guard: PipeWriter,
}

/// A port's program, started by the first request.
pub(super) struct Program<'a> {
    port: &'a Port,
    running: Option<Running>,
    due: Option<Instant>,
}

impl Port {
    pub(super) fn program(&self) -> Program<'_> {
        Program { port: self, running: None, due: None }
    }

    fn spawn(&self) -> std::io::Result<Running> {
        let (program, arguments) = self.command.split_first().ok_or(std::io::ErrorKind::InvalidInput)?;
        let mut guard = Command::new("/bin/sh");
        let (group, mut to_guard) = std::io::pipe()?;
        let guard = guard.args(["-c", GUARD]).stdin(group).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let (guard, mut command) = (guard.spawn()?, Command::new(program));
        // In a group of its own, so that its children can be ended with it.
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        let mut child = command.spawn()?;
        writeln!(to_guard, "{}", child.id().expect("it has not been awaited"))?;
        let output = BufReader::new(child.stdout.take().expect("stdout is piped"));
        Ok(Running { child, output, guard, to_guard })
    }
}

impl Program<'_> {
    pub async fn ask(&mut self, Request { step, line }: Request) -> Reply {
        if let Some(due) = self.due {
            tokio::time::sleep_until(due).await;
        }
        let limit = self.port.timeout;
        let line = timeout(limit, self.exchange(line)).await.unwrap_or(Err(PortError::TimedOut(limit)));
        // A late reply moves the clock on, instead of being made up for with a burst.
        self.due = self
            .port
            .period
            .map(|period| self.due.map_or(Instant::now() + period, |due| Instant::now().max(due + period)));
        Reply { step, line }
    }

    async fn exchange(&mut self, request: String) -> Result<String, PortError> {
        let Running { child, output, .. } = match &mut self.running {
            Some(running) => running,
            idle => {
                idle.insert(self.port.spawn().map_err(|error| PortError::Start(self.port.command.join(" "), error))?)
            }
        };
        if !output.buffer().is_empty() {
            return Err(PortError::Unreadable(std::io::Error::other("it printed more than one line for a request")));
        }
        let mut reply = String::new();
        let exchanged = async {
            child.stdin.as_mut().ok_or(std::io::ErrorKind::BrokenPipe)?.write_all((request + "\n").as_bytes()).await?;
            output.take(LONGEST_REPLY).read_line(&mut reply).await
        };
        let error = match exchanged.await {
            Ok(_) if reply.ends_with('\n') => return Ok(reply),
            Ok(length) if length as u64 == LONGEST_REPLY => std::io::Error::other("the line is longer than 1 MiB"),
            Ok(_) => std::io::ErrorKind::UnexpectedEof.into(),
            Err(error) => error,
        };
        Err(match timeout(GRACE, child.wait()).await {
            Ok(Ok(status)) => PortError::Exited(status),
            _ => PortError::Unreadable(error),
        })
    }

    /// Closes the program's input, lets it tidy up, then ends its whole process group.
    pub async fn close(self) {
        let Some(Running { mut child, output: _output, mut guard, to_guard }) = self.running else { return };
        drop(child.stdin.take());
        let _ = timeout(GRACE, child.wait()).await;
        let _ = writeln!(&to_guard);
        let _ = guard.wait().await;
        let _ = child.kill().await;
    }
}

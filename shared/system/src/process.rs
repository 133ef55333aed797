//! Runs a script with a deadline that ends its whole process group.

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::fmt;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How long a script has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(3);
const CHUNK: usize = 64 * 1024;
/// Enough chunks to empty the largest pipe, but not to be held by a daemon that never pauses.
const FINAL_READS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {}s", limit.as_secs()),
        }
    }
}

/// Sends stdout to `output`, or with stderr to `log` if there is none. An error from either
/// writer ends the script. What it leaves running after a normal exit lives on.
pub fn run(
    mut command: Command,
    timeout: Duration,
    output: Option<&mut dyn Write>,
    log: &mut dyn Write,
) -> io::Result<Ending> {
    let (log_reader, log_writer) = io::pipe()?;
    let mut streams = vec![Stream { reader: log_reader, sink: log, open: true }];
    if let Some(sink) = output {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer);
        streams.push(Stream { reader, sink, open: true });
    } else {
        command.stdout(log_writer.try_clone()?);
    }
    let group = Group::start()?;
    let mut child =
        command.stdin(Stdio::null()).stderr(log_writer).process_group(group.id.as_raw()).spawn()?;
    // It holds our copies of the pipes' write ends.
    drop(command);

    let (exited, exit_signal) = io::pipe()?;
    let waiter = std::thread::Builder::new().spawn(move || {
        let status = child.wait();
        drop(exit_signal);
        status
    })?;

    if !pump(&mut streams, &exited, timeout)? {
        group.signal(Signal::SIGTERM);
        pump(&mut streams, &exited, GRACE)?;
        return Ok(Ending::TimedOut(timeout));
    }
    for stream in streams {
        stream.finish()?;
    }
    group.release();
    waiter.join().map_err(|_| io::Error::other("lost track of the script"))?.map(ending)
}

fn ending(status: ExitStatus) -> Ending {
    status.code().map_or_else(|| Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited)
}

/// Copies output until the script exits (true) or the time is up (false).
fn pump(streams: &mut [Stream<'_>], exited: &PipeReader, limit: Duration) -> io::Result<bool> {
    let start = Instant::now();
    while let Some(left) = limit.checked_sub(start.elapsed()) {
        streams.sort_by_key(|stream| !stream.open);
        let open = streams.iter().filter(|stream| stream.open).map(|stream| stream.reader.as_fd());
        let ready = readable(std::iter::once(exited.as_fd()).chain(open), left)?;
        if ready.first() == Some(&true) {
            return Ok(true);
        }
        for (stream, _) in streams.iter_mut().zip(ready.iter().skip(1)).filter(|(_, ready)| **ready)
        {
            stream.copy_chunk()?;
        }
    }
    Ok(false)
}

fn readable<'a>(
    fds: impl Iterator<Item = BorrowedFd<'a>>,
    wait: Duration,
) -> io::Result<Vec<bool>> {
    let mut fds: Vec<PollFd<'_>> = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    match poll(&mut fds, PollTimeout::try_from(wait).unwrap_or(PollTimeout::MAX)) {
        Ok(_) | Err(Errno::EINTR) => Ok(fds.iter().map(|fd| fd.any().unwrap_or(true)).collect()),
        Err(error) => Err(error.into()),
    }
}

struct Stream<'a> {
    reader: PipeReader,
    sink: &'a mut dyn Write,
    open: bool,
}

impl Stream<'_> {
    fn copy_chunk(&mut self) -> io::Result<()> {
        let mut buffer = [0; CHUNK];
        let length = self.reader.read(&mut buffer)?;
        self.open = length > 0;
        self.sink.write_all(buffer.get(..length).unwrap_or_default())
    }

    fn finish(mut self) -> io::Result<()> {
        // A `tee` that the script started needs a moment to pass on the last lines.
        let patience = Duration::from_millis(250);
        let start = Instant::now();
        for _ in 0..FINAL_READS {
            let wait = patience.saturating_sub(start.elapsed());
            if !self.open || readable([self.reader.as_fd()].into_iter(), wait)? != [true] {
                break;
            }
            self.copy_chunk()?;
        }
        if self.open {
            // A daemon still holds the pipe. Without a reader, its next write would kill it.
            let mut reader = Command::new("/bin/sh");
            reader.args(["-c", "exec 3<&0; cat <&3 &"]).stdin(self.reader).process_group(0);
            reader.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        }
        Ok(())
    }
}

/// A process group that dies with us. Its leader waits for a word on a pipe, and kills the group
/// if the pipe closes first, so even SIGKILL or Ctrl-C leaves no script running unwatched.
struct Group {
    leader: Child,
    id: Pid,
    released: bool,
}

impl Group {
    fn start() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM; read -r _ || kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = Pid::from_raw(i32::try_from(leader.id()).map_err(io::Error::other)?);
        Ok(Self { leader, id, released: false })
    }

    fn signal(&self, signal: Signal) {
        // The only likely failure is that the group is gone already.
        let _ = killpg(self.id, signal);
    }

    fn release(mut self) {
        self.released = true;
        if let Some(word) = self.leader.stdin.as_mut() {
            let _ = word.write_all(b"\n");
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.released {
            self.signal(Signal::SIGKILL);
        }
        let _ = self.leader.wait();
    }
}

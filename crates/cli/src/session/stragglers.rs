//! Decides how long to wait for the processes that outlive the program's first.
//!
//! One may be about to use the GPU, and another may be a server that never ends.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Session;
use super::processes::{self, Process};

/// How often they are looked at.
pub const INTERVAL: Duration = Duration::from_millis(250);
/// How long they may all sleep, if none has used the GPU.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);
/// How long they may go without a launch. Importing a framework or compiling a kernel takes much of this.
const LONGEST_WITHOUT_LAUNCH: Duration = Duration::from_secs(30);
/// How many are named to the user.
const NAMED: usize = 3;

pub struct Stragglers<'a> {
    session: &'a Session,
    processes: Vec<Process>,
    launches: u64,
    looked: Instant,
    last_awake: Instant,
    last_launch: Instant,
}

impl<'a> Stragglers<'a> {
    pub fn new(session: &'a Session) -> Self {
        let (now, launches) = (Instant::now(), session.board.launches());
        let processes = processes::descendants();
        Self { session, processes, launches, looked: now, last_awake: now, last_launch: now }
    }

    pub fn are_worth_waiting_for(&mut self) -> bool {
        if self.looked.elapsed() < INTERVAL {
            return true;
        }
        let (board, now) = (self.session.board, Instant::now());
        let before = std::mem::replace(&mut self.processes, processes::descendants());
        let is_awake = self.processes != before || self.processes.iter().any(|process| process.is_active);
        let has_launched = std::mem::replace(&mut self.launches, board.launches()) != self.launches;
        let have_gpu = self.have_gpu();
        self.looked = now;
        if is_awake || have_gpu {
            self.last_awake = now;
        }
        if has_launched || (is_awake && have_gpu && board.unfinished_launches.load(Relaxed) > 0) {
            self.last_launch = now;
        }
        now - self.last_awake < LONGEST_SLEEP && now - self.last_launch < LONGEST_WITHOUT_LAUNCH
    }

    /// Whether any had made a GPU call at the last look.
    pub fn have_gpu(&self) -> bool {
        self.processes.iter().any(|process| process.maps_from(self.session.folder()))
    }

    /// `sleep (pid 7), cat (pid 8)`
    pub fn names(&self) -> String {
        let name = |process: &Process| format!("{} (pid {})", process.name, process.id);
        let mut names: Vec<String> = self.processes.iter().take(NAMED).map(name).collect();
        names
            .extend((self.processes.len() > NAMED).then(|| format!("{} more", self.processes.len() - NAMED)));
        names.join(", ")
    }
}
